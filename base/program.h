/* Where this program is, and running another to its end. */
#ifndef BASE_PROGRAM_H
#define BASE_PROGRAM_H

#include <limits.h>

#include "base/text.h"

/* `arguments` starts with the program's path and ends with NULL. `variable` is "NAME=value", which replaces
 * that variable of the environment, or NULL. What it prints on both streams is appended to `output`.
 *
 * There is no exit status, since a host program that ignores SIGCHLD or reaps its children loses it. Judge by
 * what the program produced. */
ktune_status program_run(const char *const *arguments, const char *variable, text *output);

/* The folder of the library or program that holds this code. */
bool program_own_folder(char folder[PATH_MAX]);

#endif
