/* The audit ties a CPU driver's threads to different cores, so that a race between them can show. */
#include <pthread.h>
#include <sched.h>

#include "tests/unit/fixture.h"
#include "tuner/measure/thread_spread.h"

static void *await_end(void *barrier)
{
    pthread_barrier_wait(barrier);
    return NULL;
}

static cpu_set_t cores_of(pthread_t thread)
{
    cpu_set_t cores;
    assert_int_equal(pthread_getaffinity_np(thread, sizeof cores, &cores), 0);
    return cores;
}

static void threads_get_a_core_each_and_then_their_own_cores_back(void **state)
{
    (void)state;
    pthread_barrier_t end;
    pthread_t threads[2];
    cpu_set_t all = cores_of(pthread_self()), tied[2], freed[2];
    pthread_barrier_init(&end, NULL, 3);
    for (size_t i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, await_end, &end), 0);
    thread_spread_set(true);
    cpu_set_t own = cores_of(pthread_self());
    for (size_t i = 0; i < 2; i++)
        tied[i] = cores_of(threads[i]);
    thread_spread_set(false);
    for (size_t i = 0; i < 2; i++)
        freed[i] = cores_of(threads[i]);
    pthread_barrier_wait(&end);
    for (size_t i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(CPU_COUNT(&tied[i]), 1);
        assert_true(CPU_EQUAL(&freed[i], &all));
    }
    assert_true(CPU_EQUAL(&own, &all));
    assert_int_equal(CPU_EQUAL(&tied[0], &tied[1]), CPU_COUNT(&all) == 1);
    pthread_barrier_destroy(&end);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_get_a_core_each_and_then_their_own_cores_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
