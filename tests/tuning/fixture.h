/* An application that tunes through the two shared libraries, on the device that its argument names. A
 * backend session stands in for its own use of the driver. */
#ifndef TESTS_TUNING_FIXTURE_H
#define TESTS_TUNING_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "device/device.h"
#include "ktune_tune.h"

#define ASSERT_OK(call) assert_status(KTUNE_OK, call)
#define assert_status(wanted, call) check_status(wanted, call, __FILE__, __LINE__)
#define assert_message(part) check_contains(ktune_error_message(), part, __FILE__, __LINE__)
#define assert_contains(whole, part) check_contains(whole, part, __FILE__, __LINE__)
#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)
#define OPTIONS(...) (&(ktune_tune_options){.struct_size = sizeof(ktune_tune_options), __VA_ARGS__})
#define WHERE(condition) .conditions = ((const char *const[]){condition, NULL})

void check_status(ktune_status wanted, ktune_status got, const char *file, int line);
void check_contains(const char *whole, const char *part, const char *file, int line);

extern device_info tested;
extern const char *faults_folder; /* has faults.json */
extern ktune *library;
extern ktune_device *opened_device; /* from the application's own handle for it */

/* Each test has a temporary working folder, with the library open on a database in it. */
int enter_folder(void **state);
int leave_folder(void **state);
void write_file(const char *path, const void *data, size_t length);

/* NAME.json in `faults_folder`. */
ktune_kernel *open_shared(const char *name);
/* MODE 0 and 7 are right, 1 does not compile, 2 crashes, 3 hangs, and 4 to 6 are wrong. */
ktune_kernel *open_faults(void);
/* A template, with single quotes, whose stages are scale(y, x, a, length) in blocks of BLOCK. */
ktune_kernel *open_with_scale_sources(const char *quoted);
#define SCALE_STAGE                                                                                          \
    "'source': {'cuda': 'scale.cu', 'opencl': 'scale.cl', 'vulkan': 'scale.comp'}, 'entry': 'scale',"        \
    "'block': ['BLOCK'], 'grid': ['ceil_div(n, BLOCK)'],"
/* y = a * x over n floats, with the arguments y, x and a, and three values of BLOCK. With BAD == 1 it also
 * scales x, which is an input. `more` is members for its template, each with a comma after it. */
ktune_kernel *open_scale_with(const char *more, bool bad_is_layout);
#define open_scale(more) open_scale_with(more, false)

int64_t value_of(const ktune_trial *trial, const char *name);
/* Asserts that a lookup at these sizes is exact, and gives the result's winner. */
void assert_winner_is_served(ktune_kernel *kernel, const ktune_tune_result *result);

/* The handler of SIGUSR2, from before the device was opened. */
void note_signal(int cause);

int run_api_tests(void);
int run_data_tests(void);
int run_host_tests(void);
int run_indirect_tests(void); /* where buffers have addresses */
/* It leaves the process without a usable context. */
int run_lost_context_test(void);

#endif
