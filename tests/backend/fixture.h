/* An open device and the test kernels, for the backend's tests. A helper that fails, fails the test. */
#ifndef TESTS_BACKEND_FIXTURE_H
#define TESTS_BACKEND_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "device/device.h"

#define assert_status(call, expected) check_status(call, expected, __FILE__, __LINE__)
#define assert_ok(call) assert_status(call, KTUNE_OK)
#define assert_message(part) check_message(part, __FILE__, __LINE__)

#define BUFFER(handle)                                                                                       \
    {                                                                                                        \
        ARGUMENT_BUFFER, &(handle), sizeof(handle)                                                           \
    }
#define SCALAR(type, number)                                                                                 \
    {                                                                                                        \
        ARGUMENT_SCALAR, &(type){number}, sizeof(type)                                                       \
    }

extern device_info tested;
extern const backend *api;
extern backend_session *session;
extern void *queue;

void check_status(ktune_status found, ktune_status expected, const char *file, int line);
void check_message(const char *part, const char *file, int line);

/* Fills in `tested` and `api`. */
ktune_status fixture_choose(const char *name);
/* A test's setup and teardown. The latter frees whatever the helpers below made. */
int fixture_open(void **state);
int fixture_close(void **state);

compile_request fixture_request(const char *entry);
backend_function *fixture_load(compile_request request, kernel_usage *used); /* `used` may be NULL */
/* Floats that hold their own index. */
device_buffer fixture_ramp(size_t count);
const void *fixture_read(device_buffer buffer, size_t words); /* valid until the test ends */

/* One-dimensional, on `queue`. */
ktune_status fixture_launch(backend_function *function, uint32_t blocks, uint32_t threads,
                            const launch_argument *arguments, size_t count);
/* Milliseconds for `launches` runs of the kernel `spin`. */
double fixture_time(backend_function *spin, device_buffer out, int rounds, int launches);

#endif
