/* The order of a study that several hosts have measured. */
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "db/ranking/ranking.h"
#include "db/ranking/transaction.h"
#include "tests/unit/fixture.h"

static const study_key key = {{"k", "", "v1", {"cuda", "GPU", "sm_90", "13.0", 8}, "", "", "warm", "r", "d"},
                              "n=8"};

enum { MEASURED = 0, IMPORTED = -100 };

typedef struct timed {
    const char *host, *config;
    double time_ms;
    int64_t kind; /* one of the above, or the generation of a round with this one member */
} timed;

static void add(store *db, uint64_t id, const timed *fact)
{
    stamp made = {{.low = id}, fact->host, "0", 0};
    timing time = {fact->time_ms, fact->time_ms, fact->time_ms, fact->kind != IMPORTED};
    measurement trial = {.made = made, .config = fact->config, .metrics.time = time, .metrics.work = 1};
    final_round round = {made, fact->kind, &(finalist){fact->config, {.time = time, .work = 1}, NULL}, 1};
    assert_ok(fact->kind == MEASURED || fact->kind == IMPORTED ? store_add_measurement(db, &key, &trial, NULL)
                                                               : store_add_round(db, &key, &round));
}

static store *open_with(const timed *facts, size_t count)
{
    store *db = NULL;
    assert_ok(store_open(":memory:", STORE_WRITE, &db));
    for (size_t i = 0; i < count; i++)
        add(db, i, &facts[i]);
    return db;
}

typedef struct listing {
    int digits;
    text out;
} listing;

static ktune_status list_entry(void *context, const finalist *entry, bool *done)
{
    listing *list = context;
    text_format(&list->out, "%s%s:%.*g", list->out.length ? " " : "", entry->config, list->digits,
                entry->metrics.time.time_ms);
    *done = false;
    return KTUNE_OK;
}

static text order_of(store *db, int digits)
{
    listing list = {.digits = digits};
    int64_t study = 0;
    assert_ok(store_find_study(db, &key, &study));
    assert_ok(ranking_each(db, study, list_entry, &list));
    return list.out;
}

static void assert_order(store *db, const char *expected)
{
    text found = order_of(db, 4);
    assert_string_equal(text_string(&found), expected);
    text_free(&found);
}

#define ASSERT_ORDER(expected, ...)                                                                          \
    do {                                                                                                     \
        const timed facts[] = {__VA_ARGS__};                                                                 \
        store *db = open_with(facts, COUNT_OF(facts));                                                       \
        assert_order(db, expected);                                                                          \
        store_close(db);                                                                                     \
    } while (0)

TEST(the_better_configuration_wins_although_its_host_is_slower)
{
    ASSERT_ORDER("B:95 A:100 D:200", {"fast", "D", 200, MEASURED}, {"fast", "A", 100, MEASURED},
                 {"slow", "D", 240, MEASURED}, {"slow", "B", 114, MEASURED});
}

TEST(a_host_reference_timing_scales_a_host_and_chooses_no_winner)
{
    ASSERT_ORDER("B:95 A:100 D:200", {"fast", "D", 200, MEASURED}, {"fast", "A", 100, MEASURED},
                 {"slow", "D", 240, ROUND_HOST_REFERENCE}, {"slow", "B", 114, MEASURED});
}

TEST(the_time_in_a_shards_round_does_not_count)
{
    ASSERT_ORDER("A:100 B:150 D:200", {"a", "D", 200, MEASURED}, {"a", "A", 100, MEASURED},
                 {"b", "D", 200, MEASURED}, {"b", "B", 1, ROUND_OF_SHARD}, {"b", "B", 150, MEASURED});
}

TEST(a_round_of_a_reserved_generation_is_ignored)
{
    ASSERT_ORDER("A:100 B:150", {"a", "A", 100, MEASURED}, {"b", "B", 150, MEASURED}, {"b", "B", 1, -3});
}

TEST(hosts_with_nothing_in_common_are_compared_through_a_third)
{
    ASSERT_ORDER("B:95 A:100 D:200 E:300", {"a", "A", 100, MEASURED}, {"a", "D", 200, MEASURED},
                 {"b", "D", 220, MEASURED}, {"b", "E", 330, MEASURED}, {"c", "E", 360, MEASURED},
                 {"c", "B", 114, MEASURED});
}

TEST(one_disturbed_time_does_not_make_a_host_look_slow)
{
    ASSERT_ORDER("A:100 B:105 D:200 E:300 F:800", {"a", "A", 100, MEASURED}, {"a", "D", 200, MEASURED},
                 {"a", "E", 300, MEASURED}, {"a", "F", 400, MEASURED}, {"b", "B", 105, MEASURED},
                 {"b", "D", 200, MEASURED}, {"b", "E", 300, MEASURED}, {"b", "F", 1200, MEASURED});
}

TEST(imported_times_belong_to_no_host)
{
    ASSERT_ORDER("B:95 A:100 D:200", {"a", "D", 200, IMPORTED}, {"b", "A", 100, IMPORTED},
                 {"a", "D", 240, MEASURED}, {"a", "B", 114, MEASURED});
}

TEST(a_better_result_that_a_round_has_not_seen_leads_until_a_sweep_has)
{
    const timed facts[] = {{"fast", "D", 200, MEASURED},
                           {"fast", "A", 100, MEASURED},
                           {"fast", "A", 100, 1},
                           {"slow", "D", 240, MEASURED},
                           {"slow", "B", 114, MEASURED}};
    store *db = open_with(facts, COUNT_OF(facts));
    assert_order(db, "B:95 A:100 D:200");
    assert_ok(store_add_completion(db, &key, &(stamp){{.low = 99}, "fast", "0", 0}));
    assert_order(db, "A:100 B:95 D:200");
    store_close(db);
}

TEST(a_rounds_winner_stays_first_despite_a_faster_host_or_noise)
{
    ASSERT_ORDER("A:120 B:126 D:240", {"slow", "D", 240, MEASURED}, {"slow", "A", 120, MEASURED},
                 {"slow", "A", 120, 1}, {"fast", "D", 200, MEASURED}, {"fast", "B", 105, MEASURED});
    ASSERT_ORDER("A:120 B:105", {"slow", "A", 120, MEASURED}, {"slow", "A", 120, 1},
                 {"unrelated", "B", 105, MEASURED});
    ASSERT_ORDER("A:100 B:99", {"a", "A", 100, MEASURED}, {"a", "A", 100, 1}, {"b", "A", 100, MEASURED},
                 {"b", "B", 99, MEASURED});
}

TEST(any_order_of_arrival_gives_the_same_bits)
{
    enum { FACTS = 60, CONFIGS = 25 };
    static const char *const hosts[] = {"a", "b", "c", "d", "e", "f", "g"};
    static const int64_t kinds[] = {MEASURED, MEASURED, MEASURED, MEASURED, IMPORTED, ROUND_HOST_REFERENCE,
                                    1};
    char configs[CONFIGS][16];
    for (int i = 0; i < CONFIGS; i++)
        snprintf(configs[i], sizeof configs[i], "A=%d", i);
    for (uint64_t seed = 0; seed < 10; seed++) {
        random_state random = random_seeded(seed);
        timed facts[FACTS];
        size_t pending[FACTS];
        /* So few different times that there are ties. */
        for (size_t i = 0; i < FACTS; i++) {
            facts[i].host = hosts[random_below(&random, COUNT_OF(hosts))];
            facts[i].config = configs[random_below(&random, CONFIGS)];
            facts[i].time_ms = 1 + (double)random_below(&random, 12) / 7;
            facts[i].kind = kinds[random_below(&random, COUNT_OF(kinds) - seed % 2)];
            pending[i] = i;
        }
        store *ordered = open_with(facts, FACTS), *shuffled = open_with(NULL, 0);
        for (size_t left = FACTS; left > 0; left--) {
            size_t pick = random_below(&random, left);
            add(shuffled, pending[pick], &facts[pending[pick]]);
            pending[pick] = pending[left - 1];
        }
        text expected = order_of(ordered, 17), found = order_of(shuffled, 17);
        assert_true(expected.length > 0);
        assert_string_equal(text_string(&found), text_string(&expected));
        text_free(&expected);
        text_free(&found);
        store_close(ordered);
        store_close(shuffled);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_better_configuration_wins_although_its_host_is_slower),
        cmocka_unit_test(a_host_reference_timing_scales_a_host_and_chooses_no_winner),
        cmocka_unit_test(the_time_in_a_shards_round_does_not_count),
        cmocka_unit_test(a_round_of_a_reserved_generation_is_ignored),
        cmocka_unit_test(hosts_with_nothing_in_common_are_compared_through_a_third),
        cmocka_unit_test(one_disturbed_time_does_not_make_a_host_look_slow),
        cmocka_unit_test(imported_times_belong_to_no_host),
        cmocka_unit_test(a_better_result_that_a_round_has_not_seen_leads_until_a_sweep_has),
        cmocka_unit_test(a_rounds_winner_stays_first_despite_a_faster_host_or_noise),
        cmocka_unit_test(any_order_of_arrival_gives_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
