/* Tuning in a program that has signal handlers, children, threads and descriptors of its own. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "tests/tuning/fixture.h"

/* On a CPU, only the signal that ended a worker tells a crash from a kill from outside. */
static void assert_a_crash_costs_one_trial(ktune_kernel *faults, int64_t n)
{
    ktune_tune_result *result = NULL;
    ASSERT_OK(ktune_tune(faults, &n, 1, OPTIONS(WHERE("MODE in [0, 2]")), &result));
    assert_int_equal(result->trial_count, 2);
    assert_int_equal(result->first_failure->status, KTUNE_TRIAL_CRASH);
    assert_winner_is_served(faults, result);
    ktune_tune_result_free(result);
}

static void reap_every_child(int cause)
{
    int kept = errno;
    while (cause == SIGCHLD && waitpid(-1, NULL, WNOHANG) > 0) {
    }
    errno = kept;
}

static void a_program_may_reap_or_ignore_its_children_and_be_interrupted_all_the_time(void **state)
{
    (void)state;
    ktune_kernel *faults = open_faults();
    struct sigaction child, timer, handler = {.sa_handler = reap_every_child}; /* no SA_RESTART */
    sigaction(SIGCHLD, &handler, &child);
    sigaction(SIGALRM, &handler, &timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    assert_a_crash_costs_one_trial(faults, 1000);
    signal(SIGCHLD, SIG_IGN);
    assert_a_crash_costs_one_trial(faults, 2000);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    sigaction(SIGCHLD, &child, NULL);
    sigaction(SIGALRM, &timer, NULL);
}

static void its_blocked_signals_and_closed_streams_do_not_reach_the_workers(void **state)
{
    (void)state;
    ktune_kernel *faults = open_faults();
    ktune_tune_result *result = NULL;
    sigset_t all, before;
    int kept[3];
    sigfillset(&all);
    fflush(NULL);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int i = 0; i < 3; i++)
        kept[i] = fcntl(i, F_DUPFD_CLOEXEC, 20);
    for (int i = 0; i < 3; i++)
        close(i);
    ktune_status status = ktune_tune(faults, NULL, 0, OPTIONS(WHERE("MODE in [0, 2]")), &result);
    for (int i = 0; i < 3; i++) {
        dup2(kept[i], i);
        close(kept[i]);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    ASSERT_OK(status);
    assert_int_equal(result->first_failure->status, KTUNE_TRIAL_CRASH);
    ktune_tune_result_free(result);
}

/* NULL on a device of another backend. */
static void *current_cuda_context(void)
{
    void *context = NULL, *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*get_current)(void **) = NULL;
    if (!driver)
        return NULL;
    *(void **)&get_current = dlsym(driver, "cuCtxGetCurrent");
    get_current(&context);
    dlclose(driver);
    return context;
}

typedef struct process_state {
    void *handlers[NSIG];
    bool blocked[NSIG], open[256];
    hash environment;
    void *context;
} process_state;

static void read_process_state(process_state *found)
{
    sigset_t mask;
    memset(found, 0, sizeof *found);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int cause = 1; cause < NSIG; cause++) {
        struct sigaction action = {0};
        sigaction(cause, NULL, &action);
        memcpy((void *)&found->handlers[cause], (const void *)&action.sa_handler, sizeof(void *));
        found->blocked[cause] = sigismember(&mask, cause) == 1;
    }
    for (int descriptor = 0; descriptor < (int)COUNT_OF(found->open); descriptor++)
        found->open[descriptor] = fcntl(descriptor, F_GETFD) >= 0;
    for (char **entry = environ; *entry; entry++)
        hash_string(&found->environment, *entry);
    found->context = current_cuda_context();
}

static void its_handlers_mask_environment_descriptors_context_and_children_are_left_alone(void **state)
{
    (void)state;
    ktune_kernel *faults = open_faults();
    backend_session *own = NULL; /* the driver has opened what it keeps open */
    process_state before, after;
    struct sigaction interrupt;
    int status = 0;
    ASSERT_OK(tested.backend->open(tested.index, &own));
    sigaction(SIGINT, &(struct sigaction){.sa_handler = reap_every_child}, &interrupt);
    pid_t child = fork();
    if (!child)
        _exit(42);
    read_process_state(&before);
    assert_a_crash_costs_one_trial(faults, 1000);
    ASSERT_OK(
        ktune_tune(faults, NULL, 0, OPTIONS(WHERE("MODE == 7"), .engine = "z3", .in_process = 1), NULL));
    read_process_state(&after);
    sigaction(SIGINT, &interrupt, NULL);
    tested.backend->close(own);
    assert_memory_equal((void *)before.handlers, (void *)after.handlers, sizeof before.handlers);
    sigaction(SIGUSR2, NULL, &interrupt);
    assert_true(interrupt.sa_handler == note_signal);
    assert_memory_equal(before.blocked, after.blocked, sizeof before.blocked);
    assert_memory_equal(before.open, after.open, sizeof before.open);
    assert_memory_equal(&before.environment, &after.environment, sizeof before.environment);
    assert_ptr_equal(before.context, after.context);
    assert_int_equal(wait(&status), child);
    assert_int_equal(WEXITSTATUS(status), 42);
    assert_int_equal(wait(&status), -1);
}

static int close_pipe_and_expect_its_end(void *context, const ktune_tune_result *so_far,
                                         const ktune_trial *trial)
{
    const int *ends = context;
    struct pollfd reader = {.fd = ends[0]};
    (void)so_far;
    (void)trial;
    close(ends[1]);
    return poll(&reader, 1, 0) != 1;
}

static void a_worker_does_not_hold_its_pipes_open(void **state)
{
    (void)state;
    int ends[2], low[2];
    assert_int_equal(pipe(low), 0);
    for (int i = 0; i < 2; i++) {
        ends[i] = fcntl(low[i], F_DUPFD, 30);
        close(low[i]);
    }
    ASSERT_OK(ktune_tune(
        open_faults(), NULL, 0,
        OPTIONS(WHERE("MODE == 0"), .on_trial = close_pipe_and_expect_its_end, .context = ends), NULL));
    close(ends[0]);
}

static atomic_int sweeping, overlaps, finished;

static int count_sweeps(void *context, const ktune_tune_result *so_far, ktune_tune_event event)
{
    (void)context;
    (void)so_far;
    if (event == KTUNE_TUNE_STARTED && sweeping++)
        overlaps++;
    if (event == KTUNE_TUNE_FINISHED)
        sweeping--;
    return 0;
}

typedef struct tuning_thread {
    pthread_t thread;
    ktune_kernel *kernel;
    int64_t n;
    ktune_status status;
    ktune_tune_result *result;
} tuning_thread;

static void *tune_own_size(void *context)
{
    tuning_thread *self = context;
    self->status = ktune_tune(self->kernel, &self->n, 1,
                              OPTIONS(WHERE("MODE in [0, 2]"), .on_progress = count_sweeps), &self->result);
    finished++;
    return NULL;
}

static void threads_take_turns_on_a_device_while_another_looks_up(void **state)
{
    (void)state;
    ktune_kernel *faults = open_faults();
    tuning_thread threads[3];
    ktune_status looked_up = KTUNE_OK;
    for (int i = 0; i < 3; i++) {
        threads[i] = (tuning_thread){.kernel = faults, .n = 512 << i / 2}; /* two meet at one size */
        assert_int_equal(pthread_create(&threads[i].thread, NULL, tune_own_size, &threads[i]), 0);
    }
    for (ktune_plan plan; finished < 3 && !looked_up; usleep(200))
        looked_up = ktune_best(faults, &threads[0].n, 1, &plan);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i].thread, NULL);
    ASSERT_OK(looked_up);
    assert_int_equal(overlaps, 0);
    for (int i = 0; i < 3; i++) {
        ASSERT_OK(threads[i].status);
        assert_winner_is_served(faults, threads[i].result);
    }
    assert_int_equal(threads[0].result->trial_count + threads[1].result->trial_count, 2);
    for (int i = 0; i < 3; i++)
        ktune_tune_result_free(threads[i].result);
}

static void a_forked_child_is_refused_the_driver_that_it_would_hang_in(void **state)
{
    (void)state;
    ktune_kernel *faults = open_faults();
    int status = 0;
    pid_t child = fork();
    if (!child) {
        alarm(30);
        _exit(ktune_tune(faults, NULL, 0, OPTIONS(WHERE("MODE == 0"), .in_process = 1), NULL));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == KTUNE_NO_DEVICE);
}

static void a_worker_that_is_missing_broken_or_of_another_version_blames_no_configuration(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {NULL, "cannot run ./worker"},
        {"#!/bin/sh\necho no libz3 >&2; exit 127\n", "status 127; it last printed: no libz3"},
        {"#!/bin/sh\nprintf '%-64s' 'ktune 9.9' >&3; exec sleep 100\n", "of another version (ktune 9.9"}};
    ktune_kernel *faults = open_faults();
    ktune_tune_result *result = NULL;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (cases[i][0]) {
            write_file("worker", cases[i][0], strlen(cases[i][0]));
            assert_int_equal(chmod("worker", 0700), 0);
        }
        assert_status(KTUNE_IO_FAILED, ktune_tune(faults, NULL, 0, OPTIONS(.worker = "./worker"), NULL));
        assert_message(cases[i][1]);
    }
    assert_int_equal(wait(NULL), -1);
    ASSERT_OK(ktune_tune(faults, NULL, 0, OPTIONS(.max_evaluations = 1, WHERE("MODE == 0")), &result));
    assert_int_equal(result->reused, 0);
    ktune_tune_result_free(result);
}

int run_host_tests(void)
{
    const struct CMUnitTest tests[] = {
        TEST(its_handlers_mask_environment_descriptors_context_and_children_are_left_alone),
        TEST(a_program_may_reap_or_ignore_its_children_and_be_interrupted_all_the_time),
        TEST(its_blocked_signals_and_closed_streams_do_not_reach_the_workers),
        TEST(a_worker_does_not_hold_its_pipes_open),
        TEST(threads_take_turns_on_a_device_while_another_looks_up),
        TEST(a_forked_child_is_refused_the_driver_that_it_would_hang_in),
        TEST(a_worker_that_is_missing_broken_or_of_another_version_blames_no_configuration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
