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
    assert_true(__builtin_types_compatible_p(CUarray_format, unsigned));
    assert_true(__builtin_types_compatible_p(CUresourcetype, unsigned));
    assert_true(__builtin_types_compatible_p(CUaddress_mode, unsigned));
    assert_true(__builtin_types_compatible_p(CUfilter_mode, unsigned));
    assert_true(__builtin_types_compatible_p(CUmemorytype, unsigned));
    assert_true(__builtin_types_compatible_p(CUstreamCaptureMode, unsigned));
    assert_true(__builtin_types_compatible_p(CUstreamCaptureStatus, unsigned));
    assert_true(__builtin_types_compatible_p(CUlaunchAttributeID, unsigned));
    assert_true(__builtin_types_compatible_p(CUtensorMapDataType, unsigned));
    assert_true(__builtin_types_compatible_p(CUtensorMapInterleave, unsigned));
    assert_true(__builtin_types_compatible_p(CUtensorMapSwizzle, unsigned));
    assert_true(__builtin_types_compatible_p(CUtensorMapL2promotion, unsigned));
    assert_true(__builtin_types_compatible_p(CUtensorMapFloatOOBfill, unsigned));
    assert_true(__builtin_types_compatible_p(CUtexObject, unsigned long long));
    assert_true(__builtin_types_compatible_p(CUdevice, int));
    assert_true(__builtin_types_compatible_p(CUdeviceptr, unsigned long long));
    assert_true(__builtin_types_compatible_p(CUhostFn, void (*)(void *)));
}

#define SAME_SIZE(ours, theirs)                                                                              \
    assert_int_equal(sizeof(struct ours), sizeof(theirs));                                                   \
    assert_int_equal(_Alignof(struct ours), _Alignof(theirs))
#define SAME_MEMBER(ours, theirs, member)                                                                    \
    assert_int_equal(offsetof(struct ours, member), offsetof(theirs, member));                               \
    assert_true(__builtin_types_compatible_p(__typeof__(((struct ours *)0)->member),                         \
                                             __typeof__(((theirs *)0)->member)))

static void the_resource_descriptor_matches(void **state)
{
    (void)state;
    SAME_SIZE(cuda_resource, CUDA_RESOURCE_DESC);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, resType);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.array.hArray);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.linear.devPtr);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.linear.format);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.linear.numChannels);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.linear.sizeInBytes);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.pitch2D.devPtr);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.pitch2D.format);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.pitch2D.numChannels);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.pitch2D.width);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.pitch2D.height);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, res.pitch2D.pitchInBytes);
    SAME_MEMBER(cuda_resource, CUDA_RESOURCE_DESC, flags);
}

static void the_texture_descriptor_matches(void **state)
{
    (void)state;
    SAME_SIZE(cuda_sampling, CUDA_TEXTURE_DESC);
    SAME_MEMBER(cuda_sampling, CUDA_TEXTURE_DESC, addressMode);
    SAME_MEMBER(cuda_sampling, CUDA_TEXTURE_DESC, filterMode);
    SAME_MEMBER(cuda_sampling, CUDA_TEXTURE_DESC, flags);
}

static void the_array_descriptor_matches(void **state)
{
    (void)state;
    SAME_SIZE(cuda_array_shape, CUDA_ARRAY3D_DESCRIPTOR);
    SAME_MEMBER(cuda_array_shape, CUDA_ARRAY3D_DESCRIPTOR, Width);
    SAME_MEMBER(cuda_array_shape, CUDA_ARRAY3D_DESCRIPTOR, Height);
    SAME_MEMBER(cuda_array_shape, CUDA_ARRAY3D_DESCRIPTOR, Depth);
    SAME_MEMBER(cuda_array_shape, CUDA_ARRAY3D_DESCRIPTOR, Format);
    SAME_MEMBER(cuda_array_shape, CUDA_ARRAY3D_DESCRIPTOR, NumChannels);
    SAME_MEMBER(cuda_array_shape, CUDA_ARRAY3D_DESCRIPTOR, Flags);
}

static void the_copy_descriptor_matches(void **state)
{
    (void)state;
    SAME_SIZE(cuda_copy, CUDA_MEMCPY3D);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, srcMemoryType);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, srcDevice);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, srcPitch);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, srcHeight);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, dstMemoryType);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, dstArray);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, WidthInBytes);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, Height);
    SAME_MEMBER(cuda_copy, CUDA_MEMCPY3D, Depth);
}

static void the_launch_configuration_matches(void **state)
{
    (void)state;
    SAME_SIZE(cuda_launch, CUlaunchConfig);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, gridDimX);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, gridDimY);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, gridDimZ);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, blockDimX);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, blockDimY);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, blockDimZ);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, sharedMemBytes);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, hStream);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, attrs);
    SAME_MEMBER(cuda_launch, CUlaunchConfig, numAttrs);
    SAME_SIZE(cuda_launch_attribute, CUlaunchAttribute);
    SAME_MEMBER(cuda_launch_attribute, CUlaunchAttribute, id);
    SAME_MEMBER(cuda_launch_attribute, CUlaunchAttribute, value.cooperative);
    SAME_MEMBER(cuda_launch_attribute, CUlaunchAttribute, value.clusterDim.x);
    SAME_MEMBER(cuda_launch_attribute, CUlaunchAttribute, value.clusterDim.y);
    SAME_MEMBER(cuda_launch_attribute, CUlaunchAttribute, value.clusterDim.z);
}

static void the_tensor_map_matches(void **state)
{
    (void)state;
    assert_int_equal(sizeof(struct cuda_tensor_map), sizeof(CUtensorMap));
    assert_int_equal(_Alignof(struct cuda_tensor_map) % _Alignof(CUtensorMap), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(driver_signatures_match),
        cmocka_unit_test(compiler_signatures_match),
        cmocka_unit_test(no_name_is_a_superseded_version),
        cmocka_unit_test(constants_match),
        cmocka_unit_test(the_resource_descriptor_matches),
        cmocka_unit_test(the_texture_descriptor_matches),
        cmocka_unit_test(the_array_descriptor_matches),
        cmocka_unit_test(the_copy_descriptor_matches),
        cmocka_unit_test(the_launch_configuration_matches),
        cmocka_unit_test(the_tensor_map_matches),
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
