/* Finds the user's headers, as a compiler would with a stage's options. */
#ifndef KERNELS_SOURCE_INCLUDE_PATH_H
#define KERNELS_SOURCE_INCLUDE_PATH_H

#include "kernels/template/template.h"

typedef enum option_role {
    OPTION_OTHER,
    OPTION_FOLDER,     /* such as -I */
    OPTION_PRE_INCLUDE /* such as -include */
} option_role;

typedef struct path_option {
    option_role role;
    const char *path; /* as written. NULL for a flag whose path is the next option */
    bool is_system;   /* a folder that is searched after the others */
} path_option;

path_option include_read_option(const template_stage *stage, uint32_t index);
/* The folder that an option names, relative to the template. `of_toolkit` tells that its headers are left to
 * the compiler, and so are neither read nor hashed. */
ktune_status include_folder(kernel_template *template, const char *written, const char **folder,
                            bool *of_toolkit);

typedef struct include_name {
    const char *name;
    bool quoted;
} include_name;

/* Reads a "name" or a <name>. `result->name` is NULL for anything else. */
ktune_status include_read_name(const char *operand, arena *memory, include_name *result);

/* Looks beside the file `from` if the name is quoted, and then in the folders of the options from `*position`
 * on, which moves past the one that has it. KTUNE_NOT_FOUND leaves the include to the compiler: it may be a
 * system header, or under a false #if. */
ktune_status include_find(kernel_template *template, const template_stage *stage, const char *from,
                          include_name wanted, uint32_t *position, stored_file *file);

#endif
