/* The store: ranking, deletion, damaged files and killed writers. */
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "db/ranking/ranking.h"
#include "db/ranking/transaction.h"
#include "db/store/sql.h"
#include "tests/unit/fixture.h"

static const study_key key = {{"k", "", "v1", {"cuda", "GPU", "sm_90", "13.0", 8}, "", "", "warm", "r", "d"},
                              "n=8"};

static char folder[4096], path[4200];

static int make_folder(void **unused)
{
    (void)unused;
    snprintf(folder, sizeof folder, "%s/ktune-store-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    bool made = mkdtemp(folder) != NULL;
    snprintf(path, sizeof path, "%s/ktune.db", folder);
    return !made;
}

/* Fails if anything was left beside the database. */
static int remove_folder(void **unused)
{
    (void)unused;
    unlink(path);
    return rmdir(folder);
}

static store *open_store(const char *name)
{
    store *db = NULL;
    assert_ok(store_open(name, STORE_WRITE, &db));
    return db;
}

/* Facts with odd numbers come from host "odd", and a fact's date is its number. */
static stamp stamped(uint64_t number)
{
    return (stamp){{.low = number}, number % 2 ? "odd" : "even", "0", (int64_t)number};
}

static measurement measured(uint64_t number, const char *config, trial_status status, double time_ms)
{
    return (measurement){.made = stamped(number),
                         .config = config,
                         .status = status,
                         .metrics.time = {time_ms, time_ms, time_ms, 1},
                         .metrics.work = 1};
}

static bool add(store *db, uint64_t number, const char *config, trial_status status, double time_ms)
{
    measurement fact = measured(number, config, status, time_ms);
    bool added = false;
    assert_ok(store_add_measurement(db, &key, &fact, &added));
    return added;
}

static void add_round(store *db, uint64_t number, int64_t generation, const char *first, const char *second)
{
    const finalist members[] = {{first, {.time = {5, 4, 6, 2}, .work = 1}, (double[]){4, 6}},
                                {second, {.time = {7, 7, 7, 1}, .work = 1}, (double[]){7}}};
    assert_ok(store_add_round(db, &key, &(final_round){stamped(number), generation, members, 2}));
}

static void add_tombstone(store *db, uint64_t number, uint64_t deleted)
{
    assert_ok(store_add_tombstone(db, &(tombstone){.made = stamped(number), .target = {.low = deleted}}));
}

/* Checks the ranked table, which is what lookups read. */
static void assert_ranking(store *db, const char *expected)
{
    ranked_table table;
    text found = {0};
    top_config entry;
    assert_ok(ranking_load(db, "k", "", &table));
    const ranked_series *series = table.series.items;
    for (size_t offset = 0; table.series.count && series->study_count &&
                            top_config_next(series, series->studies, &offset, &entry);) {
        text_add(&found, found.length ? " " : "");
        top_config_print(series, &entry, &found);
    }
    assert_string_equal(text_string(&found), expected);
    text_free(&found);
    ranking_free(&table);
}

static void run_sql(const char *sql)
{
    sqlite3 *connection = NULL;
    assert_int_equal(sqlite3_open(path, &connection), SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
}

TEST(the_lowest_time_over_work_wins)
{
    store *db = open_store(":memory:");
    measurement more_work = measured(3, "A=3,S='x,y'", TRIAL_OK, 6);
    more_work.metrics.work = 4;
    add(db, 1, "A=1", TRIAL_OK, 3);
    add(db, 2, "A=2", TRIAL_OK, 2);
    add(db, 4, "A=4", TRIAL_CRASH, 0);
    assert_ok(store_add_measurement(db, &key, &more_work, NULL));
    assert_ranking(db, "A=3,S='x,y' A=2 A=1");
    store_close(db);
}

static ktune_status copy_metrics(void *context, const measurement *fact)
{
    *(metrics *)context = fact->metrics;
    return KTUNE_OK;
}

TEST(every_metric_in_the_table_is_stored_and_read_back)
{
    store *db = open_store(":memory:");
    measurement fact = measured(1, "A=1", TRIAL_OK, 1);
    for (metric_id i = 0; i < METRIC_COUNT; i++)
        metrics_set(&fact.metrics, i, 10 + i);
    assert_ok(store_add_measurement(db, &key, &fact, NULL));
    metrics found = {0};
    int64_t study = 0;
    assert_ok(store_find_study(db, &key, &study));
    assert_ok(store_each_measurement(db, study, copy_metrics, &found));
    for (metric_id i = 0; i < METRIC_COUNT; i++)
        assert_true(metrics_get(&found, i) == 10 + i);
    store_close(db);
}

/* Otherwise every trial would sort its whole study. */
TEST(sorting_by_the_objective_uses_the_index)
{
    store *db = open_store(":memory:");
    sqlite3_stmt *rows = NULL;
    add(db, 1, "A=1", TRIAL_OK, 2);
    add(db, 2, "A=2", TRIAL_OK, 1);
    ktune_status status = sql_query(
        db, &rows, "SELECT config FROM measurement WHERE study = 1 AND status = 0 ORDER BY {score}", "");
    assert_true(sql_next(db, rows, &status));
    assert_string_equal(sql_text(rows, 0), "A=2");
    assert_int_equal(sqlite3_stmt_status(rows, SQLITE_STMTSTATUS_SORT, 0), 0);
    store_close(db);
}

TEST(a_configuration_that_was_ever_wrong_is_excluded_even_if_it_won_a_round)
{
    store *db = open_store(":memory:");
    add(db, 1, "A=1", TRIAL_OK, 1);
    add(db, 2, "A=2", TRIAL_OK, 2);
    add_round(db, 3, 0, "A=1", "A=2");
    add(db, 4, "A=1", TRIAL_WRONG, 0);
    add(db, 5, "A=1", TRIAL_OK, 1);
    assert_ranking(db, "A=2");
    add_tombstone(db, 6, 4);
    assert_ranking(db, "A=1 A=2");
    store_close(db);
}

TEST(a_new_round_outranks_those_before_it_whatever_its_id)
{
    store *db = open_store(":memory:");
    add(db, 1, "A=1", TRIAL_OK, 1);
    add(db, 2, "A=2", TRIAL_OK, 2);
    add_round(db, 9, 7, "A=1", "A=2");
    add_round(db, 3, 0, "A=2", "A=1");
    assert_ranking(db, "A=2 A=1");
    store_close(db);
}

static void add_numbered_fact(store *db, uint64_t number)
{
    static const char *const configs[] = {"A=0", "A=1", "A=2", "A=3", "A=4", "A=5", "A=6"};
    static const double times[] = {1, 8, 9, 9, 5, 7, 0.5};
    if (number < COUNT_OF(configs))
        add(db, number, configs[number], TRIAL_OK, times[number]);
    else if (number == 7)
        add(db, number, "A=0", TRIAL_WRONG, 0);
    else if (number < 11) /* of one generation, as from three hosts that had not synced */
        add_round(db, number, 1, configs[number - 5], number == 9 ? "A=5" : "A=1");
    else
        add_tombstone(db, number, number == 11 ? 10 : 6);
}

TEST(the_same_facts_in_any_order_and_twice_over_give_the_same_ranking)
{
    enum { FACTS = 13 };
    random_state random = random_seeded(0);
    for (int repeat = 0; repeat < 40; repeat++) {
        store *db = open_store(":memory:");
        uint64_t pending[2 * FACTS];
        for (size_t i = 0; i < COUNT_OF(pending); i++)
            pending[i] = i % FACTS;
        for (size_t left = COUNT_OF(pending); left > 0; left--) {
            size_t pick = random_below(&random, left);
            add_numbered_fact(db, pending[pick]);
            pending[pick] = pending[left - 1];
        }
        assert_ranking(db, "A=4 A=5 A=3 A=1 A=2");
        store_close(db);
    }
}

TEST(a_tombstone_deletes_a_hosts_period_and_its_late_arrivals)
{
    store *db = open_store(":memory:");
    add(db, 11, "A=1", TRIAL_OK, 1);
    add(db, 12, "A=2", TRIAL_OK, 2);
    assert_ok(
        store_add_tombstone(db, &(tombstone){.made = stamped(100), .host = "odd", .since = 11, .until = 15}));
    assert_false(add(db, 15, "A=3", TRIAL_OK, 1));
    add_round(db, 13, 0, "A=3", "A=1");
    assert_true(add(db, 17, "A=4", TRIAL_OK, 4));
    assert_ranking(db, "A=2 A=4");
    store_close(db);
}

TEST(a_time_that_is_not_positive_is_refused)
{
    store *db = open_store(":memory:");
    const double times[] = {0, -1, __builtin_nan("")};
    add(db, 1, "A=1", TRIAL_OK, 1);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        measurement fact = measured(2, "A=2", TRIAL_OK, times[i]);
        assert_int_equal(store_add_measurement(db, &key, &fact, NULL), KTUNE_DATABASE_FAILED);
    }
    assert_ranking(db, "A=1");
    store_close(db);
}

TEST(a_transaction_that_fails_leaves_nothing)
{
    store *db = open_store(":memory:");
    assert_ok(store_begin(db, STORE_WRITE));
    add(db, 1, "A=1", TRIAL_OK, 1);
    assert_int_equal(store_end(db, KTUNE_INVALID_INPUT), KTUNE_INVALID_INPUT);
    add(db, 2, "A=2", TRIAL_OK, 2);
    assert_ranking(db, "A=2");
    store_close(db);
}

TEST(the_ranked_table_is_rebuilt_from_the_facts)
{
    store *db = open_store(path);
    add(db, 1, "A=1", TRIAL_OK, 2);
    add(db, 2, "A=2", TRIAL_OK, 1);
    run_sql("UPDATE ranking SET packed = x'ffffff'; UPDATE pair SET pair = pair || '0'");
    assert_ranking(db, "");
    assert_ok(ranking_rebuild(db));
    assert_ranking(db, "A=2 A=1");
    store_close(db);
}

static void assert_refused_untouched(const char *reason)
{
    text before = {0}, after = {0};
    assert_ok(file_read(path, SIZE_MAX / 2, &before));
    for (store_mode mode = STORE_READ; mode <= STORE_WRITE; mode++) {
        store *db = NULL;
        assert_int_equal(store_open(path, mode, &db), KTUNE_DATABASE_FAILED);
        assert_contains(error_message(), reason);
    }
    assert_ok(file_read(path, SIZE_MAX / 2, &after));
    assert_int_equal(before.length, after.length);
    assert_memory_equal(before.data, after.data, before.length);
    text_free(&before);
    text_free(&after);
}

TEST(another_programs_database_is_refused_untouched)
{
    run_sql("CREATE TABLE addresses (street TEXT)");
    assert_refused_untouched("not a ktune database");
}

TEST(a_newer_format_is_refused_untouched)
{
    store_close(open_store(path));
    run_sql("PRAGMA user_version = 999");
    assert_refused_untouched("upgrade ktune");
}

TEST(a_truncated_file_is_refused_untouched)
{
    store_close(open_store(path));
    assert_int_equal(truncate(path, 6000), 0);
    assert_refused_untouched("malformed");
}

TEST(a_text_file_is_refused_untouched)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("These are somebody's notes, and no database.\n", file);
    fclose(file);
    assert_refused_untouched("not a database");
}

enum { WRITERS = 32, FACTS_EACH = 3 };

/* Writer 0 dies inside a transaction that is large enough to have reached the file. */
static int write_as(uint64_t writer)
{
    store *db = NULL;
    ktune_status status = store_open(path, STORE_WRITE, &db);
    for (uint64_t i = 0; i < FACTS_EACH && !status; i++) {
        measurement fact =
            measured(writer * FACTS_EACH + i, writer == 7 ? "A=7" : "A=1", TRIAL_OK, writer == 7 ? 1 : 2);
        status = store_add_measurement(db, &key, &fact, NULL);
    }
    static char long_message[4 << 20];
    if (writer == 0 && !status && !store_begin(db, STORE_WRITE)) {
        measurement fact = measured(1000, "A=7", TRIAL_WRONG, 0);
        fact.message = memset(long_message, 'x', sizeof long_message - 1);
        if (!store_add_measurement(db, &key, &fact, NULL))
            raise(SIGKILL);
    }
    store_close(db);
    return status != KTUNE_OK;
}

static pid_t start_writer(uint64_t writer)
{
    pid_t child = fork();
    if (child == 0)
        _exit(write_as(writer));
    assert_true(child > 0);
    return child;
}

static void assert_ends_with(pid_t child, int wait_status)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, wait_status);
}

static void assert_holds(int64_t measurements, const char *ranking)
{
    store *db = NULL;
    int64_t count = 0;
    assert_ok(store_open(path, STORE_READ, &db));
    assert_ok(store_count_measurements(db, &count));
    assert_int_equal(count, measurements);
    assert_ranking(db, ranking);
    store_close(db);
}

TEST(many_writers_create_one_store_and_lose_nothing_although_one_is_killed)
{
    pid_t children[WRITERS];
    for (uint64_t i = 0; i < WRITERS; i++)
        children[i] = start_writer(i);
    for (size_t i = 0; i < WRITERS; i++)
        assert_ends_with(children[i], i ? 0 : SIGKILL);
    assert_holds((int64_t)WRITERS * FACTS_EACH, "A=7 A=1");
}

TEST(a_reader_rolls_back_a_killed_writers_transaction)
{
    assert_ends_with(start_writer(0), SIGKILL);
    assert_holds(FACTS_EACH, "A=1");
}

#define ON_DISK(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

static pthread_barrier_t step;

static void *write_slowly(void *outcome)
{
    store *db = NULL;
    measurement fact = measured(1, "A=1", TRIAL_OK, 1);
    ktune_status status = store_open(path, STORE_WRITE, &db);
    bool began = !status && !(status = store_begin(db, STORE_WRITE));
    pthread_barrier_wait(&step);
    usleep(200000);
    *(ktune_status *)outcome = began ? store_end(db, store_add_measurement(db, &key, &fact, NULL)) : status;
    pthread_barrier_wait(&step);
    store_close(db);
    return NULL;
}

/* SQLite keeps its record of a file's locks in the process, where a child would find them held for ever. */
static void a_fork_waits_for_another_threads_transaction(void **unused)
{
    (void)unused;
    pthread_t writer;
    ktune_status written = KTUNE_UNDECIDED;
    int status = 0;
    pthread_barrier_init(&step, NULL, 2);
    assert_int_equal(pthread_create(&writer, NULL, write_slowly, &written), 0);
    pthread_barrier_wait(&step);
    pid_t child = fork();
    if (!child) {
        store *db = NULL;
        measurement fact = measured(2, "A=2", TRIAL_OK, 1);
        alarm(10);
        _exit(store_open(path, STORE_WRITE, &db) || store_add_measurement(db, &key, &fact, NULL));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    pthread_barrier_wait(&step);
    pthread_join(writer, NULL);
    pthread_barrier_destroy(&step);
    assert_ok(written);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lowest_time_over_work_wins),
        cmocka_unit_test(every_metric_in_the_table_is_stored_and_read_back),
        cmocka_unit_test(sorting_by_the_objective_uses_the_index),
        cmocka_unit_test(a_configuration_that_was_ever_wrong_is_excluded_even_if_it_won_a_round),
        cmocka_unit_test(a_new_round_outranks_those_before_it_whatever_its_id),
        cmocka_unit_test(the_same_facts_in_any_order_and_twice_over_give_the_same_ranking),
        cmocka_unit_test(a_tombstone_deletes_a_hosts_period_and_its_late_arrivals),
        cmocka_unit_test(a_time_that_is_not_positive_is_refused),
        cmocka_unit_test(a_transaction_that_fails_leaves_nothing),
        cmocka_unit_test_setup_teardown(a_fork_waits_for_another_threads_transaction, make_folder,
                                        remove_folder),
        ON_DISK(the_ranked_table_is_rebuilt_from_the_facts),
        ON_DISK(another_programs_database_is_refused_untouched),
        ON_DISK(a_newer_format_is_refused_untouched),
        ON_DISK(a_truncated_file_is_refused_untouched),
        ON_DISK(a_text_file_is_refused_untouched),
        ON_DISK(many_writers_create_one_store_and_lose_nothing_although_one_is_killed),
        ON_DISK(a_reader_rolls_back_a_killed_writers_transaction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
