/* The user's files, uncut, in a form that a compiler can be given anywhere. Each gets a number for its name,
 * and includes are rewritten to those names. So the compiler reads nothing of the user's but what was hashed.
 *
 * Each file defines the template's macros anew, except where it declares their names itself. System headers
 * see none of them. */
#ifndef KERNELS_SOURCE_TREE_H
#define KERNELS_SOURCE_TREE_H

#include "device/compiler.h"
#include "kernels/source/declared.h"
#include "kernels/source/files.h"

/* The header with a configuration's macros, which the caller adds. It must start with `undefine`. */
#define TREE_MACROS "ktune-macros.h"

typedef struct stage_tree {
    const char *root; /* includes the stage's files; NULL where there is no tree */
    const char *undefine;
    const source_header *headers;
    size_t header_count;
    /* By option: the #include line that takes its place, "" if nothing does, and NULL if it stays. */
    const char *const *replaced_options;
    const macro_reach *reach; /* of each of the stage's macros */
    hash digest;              /* independent of paths */
} stage_tree;

/* The result lives as long as the template. */
ktune_status tree_build(source_files *set, stage_tree *result);

#endif
