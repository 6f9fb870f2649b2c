/* Our declarations of the CUDA driver API and NVRTC, against the toolkit's headers. The compiler decides each
 * comparison, and the tests report them by name. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#ifdef HAVE_CUDA_HEADERS
#include <cuda.h>
#include <nvrtc.h>

#include "tests/backend/application_calls.h"

/* The headers hide an older version of a function behind a macro. */
#define EXPANDED(name) #name

static void driver_signatures_match(void **state)
{
    (void)state;
#define CHECK(member, name, optional, parameters)                                                            \
    if (!__builtin_types_compatible_p(__typeof__(name), CUresult parameters))                                \
        fail_msg("%s has another signature", #name);
    CUDA_FUNCTIONS(CHECK)
    APPLICATION_FUNCTIONS(CHECK)
#undef CHECK
}

static void compiler_signatures_match(void **state)
{
    (void)state;
#define CHECK(member, name, optional, parameters)                                                            \
    if (!__builtin_types_compatible_p(__typeof__(name), nvrtcResult parameters))                             \
        fail_msg("%s has another signature", #name);
    NVRTC_FUNCTIONS(CHECK)
#undef CHECK
}

static void no_name_is_a_superseded_version(void **state)
{
    (void)state;
#define PAIR(member, name, optional, parameters) {#name, EXPANDED(name)},
    static const char *const names[][2] = {CUDA_FUNCTIONS(PAIR) APPLICATION_FUNCTIONS(PAIR)
                                               NVRTC_FUNCTIONS(PAIR)};
#undef PAIR
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(names[i][0], "cuEventElapsedTime") != 0) /* the fallback for drivers before 12.8 */
            assert_string_equal(names[i][0], names[i][1]);
}

static void constants_match(void **state)
{
    (void)state;
#define CHECK(ours, theirs, number)                                                                          \
    if ((int)(ours) != (int)(theirs))                                                                        \
        fail_msg("%s is %d", #theirs, (int)(theirs));
    CUDA_CONSTANTS(CHECK)
#undef CHECK
    assert_int_equal(DEVICE_MAX_BLOCK_X + 2, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
    assert_int_equal(DEVICE_MAX_GRID_X + 2, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z);
}

static void the_types_that_stand_in_without_a_toolkit_match(void **state)
{
    (void)state;
    assert_true(__builtin_types_compatible_p(CUresult, unsigned));
    assert_true(__builtin_types_compatible_p(nvrtcResult, unsigned));
    assert_true(__builtin_types_compatible_p(CUdevice_attribute, unsigned));
    assert_true(__builtin_types_compatible_p(CUfunction_attribute, unsigned));
    assert_true(__builtin_types_compatible_p(CUjit_option, unsigned));
    assert_true(__builtin_types_compatible_p(CUdevice, int));
    assert_true(__builtin_types_compatible_p(CUdeviceptr, unsigned long long));
    assert_true(__builtin_types_compatible_p(CUhostFn, void (*)(void *)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(driver_signatures_match),
        cmocka_unit_test(compiler_signatures_match),
        cmocka_unit_test(no_name_is_a_superseded_version),
        cmocka_unit_test(constants_match),
        cmocka_unit_test(the_types_that_stand_in_without_a_toolkit_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
    puts("cuda.h and nvrtc.h of CUDA 13 or later are not under CUDA_PATH or /usr/local/cuda");
    return 1;
}
#endif
