/* The occupancy formula on NVIDIA's architectures. */
#include "device/amd.h"
#include "device/nvidia.h"
#include "device/occupancy.h"
#include "tests/backend/fixture.h"

int reference_blocks(int capability, int unit_threads, int unit_shared, int reserved, int threads,
                     int registers, int shared_bytes);

static device_properties describe(int capability)
{
    device_properties device = {.backend = "cuda"};
    nvidia_describe_architecture(capability, &device);
    return device;
}

static void known_cases_give_their_blocks_and_their_limit(void **state)
{
    (void)state;
    static const struct {
        int capability, threads, registers, shared_bytes, blocks;
        const char *limited_by;
    } cases[] = {
        {80, 256, 32, 0, 8, "threads"},
        {80, 256, 33, 0, 6, "registers"},
        {80, 32, 16, 0, 32, "blocks"},
        {80, 800, 80, 0, 0, "registers"}, /* 64000 registers, but they do not divide among the partitions */
        {80, 1025, 16, 0, 0, "threads"},
        {75, 128, 32, 32768, 2, "shared memory"},
        {86, 128, 32, 51200, 1, "shared memory"}, /* half of the unit's, until the reserved part is added */
        {89, 32, 16, 0, 24, "blocks"},
        {90, 128, 32, 232448, 1, "shared memory"},
        {100, 128, 32, 232449, 0, "shared memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        device_properties device = describe(cases[i].capability);
        occupancy found = occupancy_of(&device, cases[i].threads, cases[i].registers, cases[i].shared_bytes);
        assert_int_equal(found.blocks, cases[i].blocks);
        assert_string_equal(found.limited_by, cases[i].limited_by);
    }
}

/* test_hiprtc compares the same rule with the compiler's own figure. */
static void amd_follows_its_runtimes_rule(void **state)
{
    (void)state;
    static const struct {
        const char *architecture;
        int threads, registers, scalars, wave_size, shared_bytes, blocks;
        const char *limited_by;
    } cases[] = {
        {"gfx942", 256, 64, 96, 64, 0, 8, "threads"},
        {"gfx942", 256, 65, 96, 64, 0, 7, "registers"},
        {"gfx942", 256, 64, 97, 64, 0, 7, "scalar registers"},
        {"gfx942", 256, 512, 16, 64, 0, 1, "registers"},
        {"gfx942", 320, 512, 16, 64, 0, 0, "registers"},
        {"gfx942", 64, 8, 16, 64, 20000, 3, "shared memory"},
        {"gfx1100", 128, 96, 106, 32, 0, 16, "threads"},
        {"gfx1100", 128, 97, 106, 32, 0, 12, "registers"},
        {"gfx1100", 256, 48, 16, 64, 0, 16, "threads"},
        {"gfx1100", 256, 49, 16, 64, 0, 12, "registers"},
        {"gfx1100", 32, 8, 16, 32, 65536, 2, "shared memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        device_properties device;
        amd_describe_in_full(cases[i].architecture, &device);
        occupancy found = occupancy_of_compiled(
            &device, cases[i].threads, cases[i].registers, cases[i].shared_bytes,
            (warp_usage){cases[i].wave_size, amd_waves_by_scalars(&device, cases[i].scalars)});
        assert_int_equal(found.blocks, cases[i].blocks);
        assert_string_equal(found.limited_by, cases[i].limited_by);
    }
}

static void the_fraction_counts_whole_warps(void **state)
{
    (void)state;
    device_properties device = describe(86);
    assert_float_equal(occupancy_of(&device, 33, 16, 0).fraction, 16 * 2 / 48.0F, 1e-6);
}

#ifdef HAVE_OCCUPANCY_REFERENCE
static void compare_architecture(int capability)
{
    device_properties device = describe(capability);
    const int most = (int)device.shared_bytes;
    const int shared[] = {0, 1, 1000, 2049, 4096, 7297, 20000, 32768, 49152, 50176, most / 2, most, most + 1};
    for (int threads = 1; threads <= 1056; threads += threads % 32 ? 31 : 1)
        for (int registers = 0; registers <= 255; registers += registers % 8 ? 7 : 1)
            for (size_t i = 0; i < COUNT_OF(shared); i++) {
                int ours = (int)occupancy_of(&device, threads, registers, shared[i]).blocks;
                int theirs =
                    reference_blocks(capability, (int)device.threads_per_unit, (int)device.shared_per_unit,
                                     (int)device.shared_reserved, threads, registers, shared[i]);
                if (ours != theirs)
                    fail_msg("sm_%d, %d threads, %d registers, %d bytes: %d blocks, not %d", capability,
                             threads, registers, shared[i], ours, theirs);
            }
}
#endif

static void blocks_equal_those_of_nvidias_calculator(void **state)
{
    (void)state;
#ifdef HAVE_OCCUPANCY_REFERENCE
    static const int capabilities[] = {75, 80, 86, 89, 90, 100, 120};
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        compare_architecture(capabilities[i]);
#else
    fail_msg("this test needs a C++ compiler, and cuda_occupancy.h from CUDA 13 or later");
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_cases_give_their_blocks_and_their_limit),
        cmocka_unit_test(amd_follows_its_runtimes_rule),
        cmocka_unit_test(the_fraction_counts_whole_warps),
        cmocka_unit_test(blocks_equal_those_of_nvidias_calculator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
