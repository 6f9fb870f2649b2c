/* What a name suggests. */
#ifndef TUNER_INIT_WORDS_H
#define TUNER_INIT_WORDS_H

#include <stdbool.h>

/* Whether the name, in lower case, has one of the words in it. A word may start with ^ and end with $. */
bool name_suggests(const char *name, const char *words);
bool name_suggests_block(const char *name);
bool name_suggests_size(const char *name);
bool name_suggests_tuning(const char *name);

/* The default of a number that is no extent of the data, such as a radius; else -1. */
int name_small_default(const char *name);

#endif
