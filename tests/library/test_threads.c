/* Lookups from many threads, beside refreshes and forks. It is also built with ThreadSanitizer. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/library/fixture.h"

enum { THREADS = 16, SIZES = 96 };

typedef struct lookup_threads {
    ktune_kernel *tile;
    ktune_plan expected[SIZES];
    pthread_t threads[THREADS];
    atomic_int started, rounds, errors;
    atomic_bool stop;
    bool opens_views;
} lookup_threads;

static bool answers_as_expected(lookup_threads *all, int index)
{
    ktune_plan plan;
    return ktune_best(all->tile, all->expected[index].sizes, 2, &plan) == KTUNE_OK &&
           same_plan(&plan, &all->expected[index]);
}

static void *look_up(void *context)
{
    lookup_threads *all = context;
    int offset = all->started++ * 7;
    while (!all->stop) {
        for (int i = 0; i < SIZES; i++)
            if (!answers_as_expected(all, (i + offset) % SIZES))
                all->errors++;
        all->rounds++;
        sched_yield();
    }
    return NULL;
}

static void *refresh(void *context)
{
    lookup_threads *all = context;
    all->started++;
    while (!all->stop) {
        ktune_kernel *view = NULL;
        all->errors += ktune_refresh(library) || ktune_write_misses(library) ||
                       (all->opens_views && ktune_kernel_restrict(all->tile, "KIB == 1", &view));
        ktune_kernel_close(view);
    }
    return NULL;
}

/* Odd sizes fall through to the model. The threads get a handle that has answered nothing yet. */
static lookup_threads *start_threads(int count, bool opens_views, pthread_t *refresher)
{
    static lookup_threads all;
    RECORD({.m = 8, .n = 8, .block = 32, .vector = 2}, {.m = 80, .n = 80, .block = 512, .vector = 2});
    setenv("KTUNE_MISS_LOG", "misses", 1);
    all = (lookup_threads){.tile = open_tile(NULL), .opens_views = opens_views};
    for (int i = 0; i < SIZES; i++)
        all.expected[i] = best(all.tile, 1 + i, 1 + i);
    ktune_kernel_close(all.tile);
    all.tile = open_tile(NULL);
    for (int i = 0; i < count; i++)
        assert_int_equal(pthread_create(&all.threads[i], NULL, look_up, &all), 0);
    assert_int_equal(pthread_create(refresher, NULL, refresh, &all), 0);
    return &all;
}

static void stop_threads(lookup_threads *all, int count, pthread_t refresher)
{
    all->stop = true;
    for (int i = 0; i < count; i++)
        pthread_join(all->threads[i], NULL);
    pthread_join(refresher, NULL);
    assert_int_equal(all->errors, 0);
}

static void sixteen_threads_on_a_cold_handle_agree_during_refreshes(void **state)
{
    (void)state;
    pthread_t refresher;
    lookup_threads *all = start_threads(THREADS, true, &refresher);
    for (int i = 0; i < 10; i++) {
        for (int goal = all->rounds + THREADS; all->rounds < goal;)
            clock_sleep(1e-3);
        all->errors += ktune_refresh(library) != KTUNE_OK;
    }
    stop_threads(all, THREADS, refresher);
}

/* ThreadSanitizer treats the parent's other threads as still running in a forked child. */
#ifndef __SANITIZE_THREAD__
static void a_child_forked_amid_lookups_can_look_up_and_refresh(void **state)
{
    (void)state;
    pthread_t refresher;
    /* Unlike the C library's allocator, AddressSanitizer's can be left locked by a fork. So no thread starts
     * or frees a view meanwhile. */
    lookup_threads *all = start_threads(3, false, &refresher);
    while (all->started < 4)
        clock_sleep(1e-3);
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(20);
            bool fine =
                answers_as_expected(all, i) && !ktune_refresh(library) && answers_as_expected(all, i + 1);
            ktune_close(library);
            _exit(!fine);
        }
        int outcome = -1;
        all->errors += waitpid(child, &outcome, 0) != child || outcome != 0;
    }
    stop_threads(all, 3, refresher);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(sixteen_threads_on_a_cold_handle_agree_during_refreshes),

#ifndef __SANITIZE_THREAD__
        TEST(a_child_forked_amid_lookups_can_look_up_and_refresh),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
