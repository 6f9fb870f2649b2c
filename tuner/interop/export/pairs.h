/* The store's lists of "name=value" pairs, taken apart. */
#ifndef TUNER_INTEROP_EXPORT_PAIRS_H
#define TUNER_INTEROP_EXPORT_PAIRS_H

#include "solver/value_json.h"

typedef struct named_value {
    const char *name;
    value item;
} named_value;

typedef struct pair_list {
    named_value *items;
    size_t count;
} pair_list;

ktune_status pairs_parse(arena *memory, const char *pairs, pair_list *result);
const value *pairs_find(pair_list pairs, const char *name); /* NULL if absent */
bool pairs_have_same_names(pair_list left, pair_list right);
/* As an object. */
void pairs_write_json(json_writer *json, const char *key, pair_list pairs);
/* As Python's str: a string has no quotes. */
void pairs_print_value(value item, text *out);

#endif
