/* A temporary folder with a template and a database, and the library opened on them. */
#ifndef TESTS_LIBRARY_FIXTURE_H
#define TESTS_LIBRARY_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "db/store/store.h"

#define ASSERT_OK(call) assert_status(KTUNE_OK, call)
#define assert_status(wanted, call) check_status(wanted, call, __FILE__, __LINE__)
#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)
#define DATABASE "store/ktune.db"

void check_status(ktune_status wanted, ktune_status got, const char *file, int line);

/* The template "tile", of sizes m, n and stride, and its source. VECTOR must divide n and the stride; KIB=128
 * fits an A100 and not a T4; MODE='scratch' needs a workspace. */
extern const ktune_file tile_files[2];

/* The test runs in the folder, which has those files. */
int enter_folder(void **state);
int leave_folder(void **state);
void write_file(const char *path, const void *data, size_t length);

/* A measurement of "tile". Zero is an A100, the present driver and version, VECTOR=1, KIB=1 and 1 ms. */
typedef struct result {
    const char *device, *driver, *version, *tag;
    int64_t m, n;
    int block, vector, kib;
    bool scratch, cold, unfinished;
    double time_ms;
    trial_status status;
} result;

void record_all(const result *results, size_t count);
#define RECORD(...)                                                                                          \
    record_all((const result[]){__VA_ARGS__}, sizeof((const result[]){__VA_ARGS__}) / sizeof(result))

/* The handle of open_tile, which leave_folder closes, and all that it has logged. */
extern ktune *library;
extern text warnings;

ktune_options logging_options(void);
/* NULL is an A100. It opens the library first, unless that is open. */
ktune_kernel *open_tile(const char *device);
void close_library(void);
ktune_kernel *view_of(ktune_kernel *base, ktune_view options);

ktune_plan best(ktune_kernel *tile, int64_t m, int64_t n);
int64_t value_of(const ktune_plan *plan, const char *name);
#define assert_answer(tile, m, n, wanted_origin, block)                                                      \
    do {                                                                                                     \
        ktune_plan answer_ = best(tile, m, n);                                                               \
        assert_string_equal(ktune_origin_name(answer_.origin), wanted_origin);                               \
        assert_int_equal(value_of(&answer_, "BLOCK"), block);                                                \
    } while (0)
/* Whichever handles they came from. */
bool same_plan(const ktune_plan *a, const ktune_plan *b);

#endif
