/* Whole sweeps on a simulated device. Only the executor is not the real one. */
#include <math.h>
#include <stdio.h>

#include "tests/unit/fixture.h"

#include "tuner/sweep/sweep.h"

enum { SEEDS = 100, SAMPLES_PER_TRIAL = 40 };

/* Variant `fastest` takes `fastest_ms`, and every other 5% longer. */
static struct simulated_device {
    random_state random;
    uint32_t fastest;
    double fastest_ms;
    double noise;       /* a launch's standard deviation, over its time */
    double drift, ramp; /* the change in time, and the number of launches over which it comes about */
    double launches;
} device;

#define UNUSED __attribute__((unused))

static ktune_status open_device(const bound_kernel *kernel UNUSED, const executor_options *options UNUSED,
                                executor **result)
{
    static executor only = {0};
    *result = &only;
    return KTUNE_OK;
}

static void close_device(executor *self UNUSED)
{
}

static void begin(executor *self UNUSED, kernel_instance *instance UNUSED)
{
}

static ktune_status load(executor *self UNUSED, attempt *one)
{
    one->verified = true;
    return KTUNE_OK;
}

static double normal(random_state *random)
{
    double radius = sqrt(-2 * log(1 - random_unit(random)));
    return radius * cos(2 * M_PI * random_unit(random));
}

static ktune_status sample(executor *self UNUSED, attempt *one, uint32_t launches, bool warm_up)
{
    device.launches += launches + warm_up;
    one->measured.time.time_ms = device.fastest_ms * (one->config[0] == device.fastest ? 1 : 1.05) *
                                 (1 + device.drift * fmin(device.launches / device.ramp, 1)) *
                                 (1 + device.noise * normal(&device.random));
    return KTUNE_OK;
}

static ktune_status take(void *context, size_t member UNUSED, uint32_t launches, bool warm_up,
                         double *time_ms)
{
    attempt *one = context;
    TRY(sample(NULL, one, launches, warm_up));
    *time_ms = one->measured.time.time_ms;
    return KTUNE_OK;
}

static ktune_status take_time(executor *self UNUSED, attempt *one, double rival_ms, double first_ms)
{
    timing result = {0};
    TRY(timing_measure(&(sampler){take, one, false, first_ms}, 0, rival_ms, &result));
    one->measured.time = result;
    return KTUNE_OK;
}

static bound_kernel *open_variants(uint32_t count)
{
    char keys[64];
    kernel_template *template = NULL;
    bound_kernel *kernel = NULL;
    device_info none;
    snprintf(keys, sizeof keys, "'parameters': {'V': 'range(%u)'}", count);
    assert_ok(fixture_load(keys, NULL, &template));
    assert_ok(device_open("none", &none));
    assert_ok(kernel_open(template, &none, NULL, &kernel));
    return kernel;
}

static uint32_t winner_of(const bound_kernel *kernel, store *db, uint64_t seed, int64_t max_evaluations)
{
    static const executor_table simulated = {.open = open_device,
                                             .close = close_device,
                                             .begin = begin,
                                             .load = load,
                                             .sample = sample,
                                             .time = take_time};
    sweep_options options = {
        .method = &strategy_random, .max_evaluations = max_evaluations, .seed = seed, .executor = &simulated};
    tuner self;
    sweep result;
    assert_ok(tuner_open(&self, kernel, kernel->constraints, &options, NULL));
    self.db = db; /* the tuner has opened none, since this kernel has no stages */
    assert_ok(sweep_run(&result, &self, NULL, 0, (sweep_listener){0}));
    uint32_t winner = result.best.config[0];
    sweep_free(&result);
    self.db = NULL;
    tuner_close(&self);
    return winner;
}

static int count_wins(uint32_t variants, double drift)
{
    bound_kernel *kernel = open_variants(variants);
    int wins = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        store *db = NULL;
        device = (struct simulated_device){.random = random_seeded(seed + SEEDS),
                                           .fastest_ms = 1,
                                           .noise = 0.03,
                                           .drift = drift,
                                           .ramp = SAMPLES_PER_TRIAL * variants};
        device.fastest = (uint32_t)random_below(&device.random, variants);
        assert_ok(store_open(":memory:", STORE_WRITE, &db));
        wins += winner_of(kernel, db, seed, variants) == device.fastest;
        store_close(db);
    }
    kernel_close(kernel);
    print_message("%u variants, drift %+.0f%%: %d wins in %d\n", variants, 100 * drift, wins, SEEDS);
    return wins;
}

TEST(the_true_best_of_many_wins_while_the_device_speeds_up)
{
    assert_in_range(count_wins(100, -0.2), 95, SEEDS);
}

TEST(the_true_best_of_many_wins_while_the_device_slows_down)
{
    assert_in_range(count_wins(100, 0.2), 95, SEEDS);
}

TEST(the_true_best_of_a_few_wins_although_the_drift_is_steep)
{
    assert_in_range(count_wins(12, -0.2), 95, SEEDS);
    assert_in_range(count_wins(12, 0.2), 95, SEEDS);
}

TEST(equal_challengers_seldom_replace_the_winner_of_an_earlier_sweep)
{
    bound_kernel *kernel = open_variants(20);
    int kept = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        store *db = NULL;
        device = (struct simulated_device){
            .random = random_seeded(seed), .fastest = ANY_VALUE, .fastest_ms = 1, .noise = 0.03, .ramp = 1};
        assert_ok(store_open(":memory:", STORE_WRITE, &db));
        uint32_t first = winner_of(kernel, db, seed, 5);
        kept += winner_of(kernel, db, seed, 20) == first;
        store_close(db);
    }
    kernel_close(kernel);
    print_message("the winner is kept %d times in %d\n", kept, SEEDS);
    assert_in_range(kept, 90, SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_true_best_of_many_wins_while_the_device_speeds_up),
        cmocka_unit_test(the_true_best_of_many_wins_while_the_device_slows_down),
        cmocka_unit_test(the_true_best_of_a_few_wins_although_the_drift_is_steep),
        cmocka_unit_test(equal_challengers_seldom_replace_the_winner_of_an_earlier_sweep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
