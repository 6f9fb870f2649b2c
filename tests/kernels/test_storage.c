/* The narrow types' conversions, on the host and in storage.gpu, against those of NVIDIA's headers: every
 * code, every tie between two codes, and the floats on both sides of each tie. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/kernels/conversion_reference.h"
#include "tests/kernels/interpreted.h"

enum { FORMS = 6, REALS_PER_CODE = 4 }; /* as in conversions.json */

static const char *const NAMES[] = {"half", "bfloat16", "float8_e4m3", "float8_e5m2"};

static uint32_t code_count(narrow_type type)
{
    return type < NARROW_E4M3 ? 1 << 16 : 1 << 8;
}

static uint32_t bits_of(float real)
{
    uint32_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static float real_of(uint32_t bits)
{
    float real = 0;
    memcpy(&real, &bits, sizeof real);
    return real;
}

/* A finite code gives itself, its tie with the next, and that tie's neighbours. The others give extremes. */
static float tested_real(narrow_type type, uint32_t index)
{
    uint32_t code = index / REALS_PER_CODE, turn = index % REALS_PER_CODE;
    double exact = reference_widen(type, code);
    if (!isfinite(exact)) {
        const float extremes[] = {INFINITY, FLT_MAX, FLT_TRUE_MIN, real_of(0x7f800001U | code << 7)};
        return copysignf(extremes[turn], code < code_count(type) / 2 ? 1 : -1);
    }
    double next = reference_widen(type, code + 1);
    double gap = isfinite(next) ? next - exact : exact - reference_widen(type, code - 1);
    return turn == 0 ? (float)exact : real_of(bits_of((float)(exact + gap / 2)) + turn - 2);
}

static bool are_same(float left, float right)
{
    return bits_of(left) == bits_of(right) || (isnan(left) && isnan(right));
}

static void assert_widened(narrow_type type, uint32_t code, float found, uint32_t form)
{
    if (!are_same(found, reference_widen(type, code)))
        fail_msg("form %u widens the %s %#x to %a", form, NAMES[type], code, found);
}

static void assert_narrowed(narrow_type type, float real, uint32_t found, uint32_t form)
{
    if (!are_same(reference_widen(type, found), reference_widen(type, reference_narrow(type, real))))
        fail_msg("form %u narrows %a to the %s %#x", form, real, NAMES[type], found);
}

static void the_host_converts_as_nvidia_does(void **state)
{
    (void)state;
    for (narrow_type type = NARROW_HALF; type <= NARROW_E5M2; type++) {
        element_type element;
        MUST(element_parse(NAMES[type], &element));
        for (uint32_t code = 0; code < code_count(type); code++)
            assert_widened(type, code, (float)element_load(element, &code, 0).real, 0);
        for (uint32_t i = 0; i < REALS_PER_CODE * code_count(type); i++) {
            float real = tested_real(type, i);
            uint32_t found = 0;
            element_store(element, &found, 0, value_real(real));
            if (type == NARROW_E5M2 && isinf(real)) /* which a fill may ask for, and no kernel makes */
                assert_true(reference_widen(type, found) == real);
            else
                assert_narrowed(type, real, found, 0);
        }
    }
}

static double *new_numbers(size_t count)
{
    double *numbers = calloc(count, sizeof *numbers);
    if (!numbers)
        abort();
    return numbers;
}

static void check_kernels(const device_info *device, narrow_type type)
{
    size_t code_total = code_count(type), real_total = REALS_PER_CODE * code_total;
    double *codes = new_numbers(code_total), *widened = new_numbers(FORMS * code_total);
    double *reals = new_numbers(real_total), *narrowed = new_numbers(FORMS * real_total);
    for (uint32_t code = 0; code < code_total; code++)
        codes[code] = code;
    for (uint32_t i = 0; i < real_total; i++)
        reals[i] = bits_of(tested_real(type, i));

    char setting[32];
    snprintf(setting, sizeof setting, "type=%s", NAMES[type]);
    harness self = harness_open(device, CONVERSIONS_TEMPLATE, (const char *[]){setting, NULL});
    harness_run(&self, NULL, ROLE_RUN, (double *[]){codes, widened, reals, narrowed, NULL});
    harness_close(&self);

    for (uint32_t form = 0; form < FORMS; form++) {
        for (uint32_t code = 0; code < code_total; code++)
            assert_widened(type, code, real_of((uint32_t)widened[form * code_total + code]), form);
        for (uint32_t i = 0; i < real_total; i++)
            assert_narrowed(type, real_of((uint32_t)reals[i]), (uint32_t)narrowed[form * real_total + i],
                            form);
    }
    free(codes);
    free(widened);
    free(reals);
    free(narrowed);
}

static void opencl_converts_as_nvidia_does(void **state)
{
    (void)state;
    device_info device = harness_opencl_device(NULL);
    for (narrow_type type = NARROW_HALF; type <= NARROW_E5M2; type++)
        check_kernels(&device, type);
}

/* Each of these has instructions that the one before lacks. */
static void cuda_converts_as_nvidia_does(void **state)
{
    (void)state;
    static const char *const profiles[] = {"profile:t4", "profile:a100", "profile:h100"};
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        device_info device = interpreted_device(profiles[i], 0);
        for (narrow_type type = NARROW_HALF; type <= NARROW_E5M2; type++)
            check_kernels(&device, type);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_converts_as_nvidia_does),
        cmocka_unit_test(opencl_converts_as_nvidia_does),
        cmocka_unit_test(cuda_converts_as_nvidia_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
