/* --problem: sizes, ranges of sizes, and files of them. */
#ifndef CLI_SIZES_H
#define CLI_SIZES_H

#include "cli/options.h"
#include "kernels/template/template.h"

typedef struct size_choice {
    int64_t sizes[KTUNE_MAX_SIZES];
    uint32_t given; /* a bit for each */
} size_choice;

typedef ARRAY(size_choice) size_list;

/* Without --problem, one choice that gives no size. The caller frees `items`. */
ktune_status sizes_read(options *given, const kernel_template *template, size_list *result);
/* One size, which may be an expression such as 2**20. */
ktune_status sizes_read_number(arena *memory, const char *start, size_t length, int64_t *result);
/* Appends the values of a range such as 16..128:x2, with commas between them. */
ktune_status sizes_print_range(arena *memory, const char *typed, text *out);

#endif
