/* Templates written inline, for the unit tests. In their text ' stands for ", and ` for '. */
#ifndef TESTS_UNIT_FIXTURE_H
#define TESTS_UNIT_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "planner/instance/instance.h"

/* A template on the device `none`, at its default sizes. */
typedef struct fixture {
    arena memory; /* for the test's own use */
    bound_kernel *kernel;
    kernel_instance instance;
} fixture;

/* Loads `t.json` with the keys given besides `ktune` and `name`. `files` is NULL, or pairs of path and
 * contents that end with NULL. */
ktune_status fixture_load(const char *keys, const char *const *files, kernel_template **result);

/* These two fail the test on an error. */
fixture *fixture_open(const char *keys);
fixture *fixture_open_data(const char *file); /* from tests/data */
void fixture_close(fixture *opened);

/* Prints the error message of a call that should have worked. */
#define assert_ok(call) fixture_assert_ok(call, __FILE__, __LINE__)
#define assert_contains(whole, part) fixture_assert_contains(whole, part, __FILE__, __LINE__)
void fixture_assert_ok(ktune_status status, const char *file, int line);
void fixture_assert_contains(const char *whole, const char *part, const char *file, int line);

/* Declares a test that needs no state. */
#define TEST(name) static void name(void **unused __attribute__((unused)))

#endif
