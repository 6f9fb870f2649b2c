/* Every file of the user's that a stage may include, under any macros. */
#ifndef KERNELS_SOURCE_FILES_H
#define KERNELS_SOURCE_FILES_H

#include "kernels/source/computed.h"

enum { NO_SOURCE_FILE = -1 };

typedef struct source_file {
    stored_file stored;
    const char *plain_path; /* without "." and ".." in it */
    bool is_own;       /* the stage's, one that names its kernel, or one beside those that they include */
    uint32_t position; /* in the include path, after where it was found; 0 if it was not found there */
} source_file;

/* A name that is included, and the file that it finds. */
typedef struct included_name {
    const char *name;
    int file;
} included_name;

typedef struct source_files {
    kernel_template *template;
    const template_stage *stage;
    const kernel_language *language;
    const value *slots;
    stage_macros macros;
    ARRAY(source_file) files; /* the stage's own come first */
    size_t root_count;
    /* Those in angle brackets or computed, which may be asked for in ways that cannot be rewritten; and those
     * that find no file. */
    ARRAY(included_name) names;
    bool needs_files; /* what is included cannot be decided without a compiler, so no single text will do */
    /* A directive asks about what only a compiler with the system's headers knows. */
    bool tests_system;
    include_macros definitions;
    size_t defined_count; /* of the files whose definitions are known */
    keyset paths, noted;  /* of the files, and the names */
    size_t bytes_before;  /* in the template's file set */
} source_files;

/* `slots` is as for defines_list. Call files_free whatever the outcome. */
ktune_status files_gather(kernel_template *template, const template_stage *stage,
                          const kernel_language *language, const value *slots, source_files *result);
void files_free(source_files *set);

/* What follows #include or #include_next, or NULL. */
const char *files_include_operand(const source_line *line);
/* The file that the line of file `from` includes, or NO_SOURCE_FILE. A computed include gives one only if it
 * can stand for no other name. */
ktune_status files_follow(source_files *set, size_t from, const source_line *line, int *file);
/* The file that a name would find there, or NO_SOURCE_FILE. */
ktune_status files_find(source_files *set, size_t from, include_name wanted, int *file);
/* The file that an option includes before the source, or NO_SOURCE_FILE. */
ktune_status files_pre_include(source_files *set, uint32_t option, int *file);
/* The next "__has_include(name)" in the line from `*start` on, which then spans [start, end). `wanted->name`
 * is NULL if there is none. */
ktune_status files_next_query(source_files *set, const source_line *line, const char **start,
                              const char **end, include_name *wanted);

#endif
