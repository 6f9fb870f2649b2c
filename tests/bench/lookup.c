/* Lookups of gemm beside a prepared SQLite SELECT by primary key.
 *
 * usage: lookup FOLDER [MEASUREMENTS]
 *
 * FOLDER keeps the databases, which are built on first use. The measurements, a million by default, are
 * spread over one size for each hundred, and one in twenty is a failure. Each figure is a median. */
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "db/ranking/transaction.h"
#include "planner/api/handles.h"

enum { PER_SIZE = 100, ROUNDS = 9, NEW_SIZES = 200, CALLS_PER_SIZE = 100 };
static const char DEVICE[] = "profile:a100";

static void require(bool ok, const char *what)
{
    if (!ok) {
        fprintf(stderr, "lookup: %s failed. %s\n", what, error_message());
        exit(1);
    }
}

#define MUST(call) require((call) == 0, #call)

static void tuned_size(int64_t number, int64_t *sizes)
{
    sizes[0] = 64 * (1 + number % 25);
    sizes[1] = 64 * (1 + number / 25 % 20);
    sizes[2] = 64 * (1 + number / 500);
}

static ktune_kernel *open_gemm(const char *database, ktune **kt)
{
    ktune_device *device = NULL;
    ktune_kernel *gemm = NULL;
    MUST(ktune_open(
        &(ktune_options){.struct_size = sizeof(ktune_options), .database = database, .miss_log = ""}, kt));
    MUST(ktune_device_open(*kt, DEVICE, &device));
    MUST(ktune_kernel_open(device, "gemm", NULL, &gemm));
    return gemm;
}

static void add_size(store *db, const bound_kernel *kernel, const text *configs, int64_t number)
{
    int64_t sizes[KTUNE_MAX_SIZES] = {0};
    text named = {0};
    for (uint32_t i = 0; i < kernel->template->size_count; i++)
        sizes[i] = kernel->template->sizes[i].implied;
    tuned_size(number, sizes);
    kernel_print_sizes(kernel, sizes, &named);
    study_key key = {kernel->key, text_string(&named)};
    measurement fact = {.metrics.work = 1};
    for (int i = 0; i < PER_SIZE; i++) {
        fact.config = configs[i].data;
        fact.status = i % 20 == 19 ? TRIAL_RESOURCES : TRIAL_OK;
        fact.metrics.time.time_ms =
            1 + (double)(hash_mix((uint64_t)(number * PER_SIZE + i)) % 100003) / 100003;
        MUST(stamp_now(&fact.made));
        MUST(store_add_measurement(db, &key, &fact, NULL));
    }
    MUST(store_add_completion(db, &key, &fact.made));
    text_free(&named);
}

/* The file is renamed into place last, so that an interrupted run leaves no partial database. */
static void build_database(const char *path, int64_t size_count)
{
    ktune *kt = NULL;
    ktune_plan plan;
    text configs[PER_SIZE] = {{0}}, draft = {0};
    ktune_kernel *gemm = open_gemm(path, &kt);
    MUST(ktune_best(gemm, NULL, 0, &plan));
    for (int i = 0; i < PER_SIZE; i++) {
        kernel_print_config(gemm->scope.kernel, plan.configuration, &configs[i]);
        MUST(ktune_next(&plan, &plan));
    }
    store *db = NULL;
    text_format(&draft, "%s.draft", path);
    remove(text_string(&draft));
    MUST(store_open(text_string(&draft), STORE_WRITE, &db));
    MUST(store_begin(db, STORE_WRITE));
    for (int64_t number = 0; number < size_count; number++)
        add_size(db, gemm->scope.kernel, configs, number);
    MUST(store_end(db, KTUNE_OK));
    store_close(db);
    MUST(rename(text_string(&draft), path));
    for (int i = 0; i < PER_SIZE; i++)
        text_free(&configs[i]);
    text_free(&draft);
    ktune_close(kt);
}

typedef struct conditions {
    const char *database;
    int64_t tuned;   /* sizes in the database */
    int64_t visited; /* how many of them are looked up, in turn */
    int64_t calls, round;
    ktune_kernel *gemm;
} conditions;

/* Each of these returns seconds per call. */
typedef double (*experiment)(const conditions *setup);

static double time_select(const conditions *setup)
{
    sqlite3 *connection = NULL;
    sqlite3_stmt *rows = NULL;
    MUST(sqlite3_open_v2(setup->database, &connection, SQLITE_OPEN_READONLY, NULL));
    MUST(sqlite3_prepare_v2(connection, "SELECT config FROM measurement WHERE serial = ?", -1, &rows, NULL));
    int64_t calls = 1 + setup->calls / 50;
    double start = clock_seconds();
    for (int64_t i = 0; i < calls; i++) {
        sqlite3_bind_int64(rows, 1, 1 + i % PER_SIZE);
        require(sqlite3_step(rows) == SQLITE_ROW && sqlite3_column_text(rows, 0), "the SELECT");
        sqlite3_reset(rows);
    }
    double seconds = clock_seconds() - start;
    sqlite3_finalize(rows);
    sqlite3_close(connection);
    return seconds / (double)calls;
}

static double time_repeated(const conditions *setup)
{
    int64_t(*sizes)[3] = calloc((size_t)setup->visited, sizeof *sizes);
    ktune_plan plan;
    require(sizes, "calloc");
    for (int64_t i = 0; i < setup->visited; i++) {
        tuned_size(i, sizes[i]);
        MUST(ktune_best(setup->gemm, sizes[i], 3, &plan));
    }
    double start = clock_seconds();
    for (int64_t i = 0, next = 0; i < setup->calls; i++, next = next + 1 == setup->visited ? 0 : next + 1)
        require(!ktune_best(setup->gemm, sizes[next], 3, &plan) && plan.origin == KTUNE_ORIGIN_EXACT,
                "a lookup");
    double seconds = clock_seconds() - start;
    free((void *)sizes);
    return seconds / (double)setup->calls;
}

typedef struct second_thread {
    const conditions *setup;
    double seconds;
} second_thread;

static void *run_second_thread(void *context)
{
    second_thread *self = context;
    self->seconds = time_repeated(self->setup);
    return NULL;
}

static double time_two_threads(const conditions *setup)
{
    pthread_t thread;
    second_thread other = {setup, 0};
    MUST(pthread_create(&thread, NULL, run_second_thread, &other));
    double seconds = time_repeated(setup);
    pthread_join(thread, NULL);
    return MAXIMUM(seconds, other.seconds);
}

static double time_new_size(const conditions *setup)
{
    double start = clock_seconds();
    for (int64_t i = 0; i < NEW_SIZES; i++) {
        int64_t sizes[3];
        ktune_plan plan;
        tuned_size(i * 47 % setup->tuned, sizes);
        sizes[0] += 1 + setup->round;
        sizes[1] += i;
        require(!ktune_best(setup->gemm, sizes, 3, &plan) && plan.origin == KTUNE_ORIGIN_NEAREST,
                "a new size");
    }
    return (clock_seconds() - start) / NEW_SIZES;
}

static double time_open(const conditions *setup)
{
    ktune *kt = NULL;
    ktune_plan plan;
    int64_t sizes[3];
    tuned_size(setup->tuned / 2, sizes);
    double start = clock_seconds();
    require(!ktune_best(open_gemm(setup->database, &kt), sizes, 3, &plan) &&
                plan.origin == KTUNE_ORIGIN_EXACT,
            "the first lookup");
    double seconds = clock_seconds() - start;
    ktune_close(kt);
    return seconds;
}

static int by_value(const void *left, const void *right)
{
    return THREE_WAY(*(const double *)left, *(const double *)right);
}

static double median(experiment run, conditions setup)
{
    double seconds[ROUNDS];
    for (setup.round = 0; setup.round < ROUNDS; setup.round++)
        seconds[setup.round] = run(&setup);
    qsort(seconds, ROUNDS, sizeof *seconds, by_value);
    return seconds[ROUNDS / 2];
}

static void report(const char *what, const conditions *setup, double seconds, double select)
{
    printf("%-28s %6lld tuned sizes %12.1f ns %10.4f SELECTs\n", what, (long long)setup->tuned, seconds * 1e9,
           seconds / select);
}

static void measure(const char *folder, int64_t tuned, int64_t calls)
{
    text path = {0};
    text_format(&path, "%s/gemm-%lld.db", folder, (long long)tuned);
    if (!file_exists(text_string(&path)))
        build_database(text_string(&path), tuned);
    ktune *kt = NULL;
    conditions one = {text_string(&path), tuned, 1, calls, 0, open_gemm(text_string(&path), &kt)}, all = one;
    all.visited = tuned;
    double select = median(time_select, one);
    report("SELECT by primary key", &one, select, select);
    report("repeated, one size", &one, median(time_repeated, one), select);
    report("repeated, on two threads", &one, median(time_two_threads, one), select);
    report("repeated, each size in turn", &all, median(time_repeated, all), select);
    report("first of a new size", &one, median(time_new_size, one), select);
    report("open to first exact answer", &one, median(time_open, one), select);
    ktune_close(kt);
    text_free(&path);
}

int main(int count, char **arguments)
{
    int64_t measurements = 1000000;
    if (count < 2 || count > 3 || (count == 3 && !number_parse_integer(arguments[2], &measurements)) ||
        measurements < PER_SIZE) {
        fprintf(stderr, "usage: lookup FOLDER [MEASUREMENTS], with %d measurements or more\n", PER_SIZE);
        return 2;
    }
    int64_t tuned = measurements / PER_SIZE;
    measure(arguments[1], 10, tuned * CALLS_PER_SIZE);
    measure(arguments[1], tuned, tuned * CALLS_PER_SIZE);
    return 0;
}
