/* Walks a source file line by line, to find its directives and to replace some. */
#ifndef KERNELS_SOURCE_LINES_H
#define KERNELS_SOURCE_LINES_H

#include "kernels/data/file_set.h"

/* One line of a file, with the lines that backslashes join to it. */
typedef struct source_line {
    const char *path, *start, *end;
    const char *word; /* the directive's name, or NULL */
    size_t number, next_number;
    bool began_in_comment, ends_in_comment;
} source_line;

bool line_next(source_line *line);
/* Moves on to the line that holds `at`, and gives the number that a compiler has for that byte. */
size_t line_number_at(source_line *line, const char *at);

#define EACH_LINE(line, file)                                                                                \
    for (source_line(line) = {.path = (file)->path, .end = (file)->data, .next_number = 1};                  \
         line_next(&(line));)

const char *line_skip_blanks(const char *at);
/* What follows `word` at `at`, or NULL if another word stands there. `at` may be NULL. */
const char *line_after_word(const char *at, const char *word);
/* 1 for a line that opens a conditional, -1 for one that ends it, else 0. */
int line_nesting(const source_line *line);
/* The name that a #define or an #undef starts at, or NULL. */
const char *line_macro(const source_line *line);
bool line_is_pragma_once(const source_line *line);

/* Appends a #line directive. */
void line_mark(text *out, size_t number, const char *path);
/* These enclose the text that takes a directive's place, so that comments and line numbers stay right. */
void line_begin_replacement(text *out, const source_line *line);
void line_end_replacement(text *out, const source_line *line, const char *shown_path);
/* Opens a guard that does what #pragma once does, in a text that is no longer that file. */
void line_begin_guard(text *out, const stored_file *file);

#endif
