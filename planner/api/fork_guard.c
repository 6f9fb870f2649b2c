#include "planner/api/fork_guard.h"

#include <pthread.h>

/* The library's calls hold it for reading, and fork() for writing. */
static pthread_rwlock_t guard = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void before_fork(void)
{
    pthread_rwlock_wrlock(&guard);
}

static void after_fork_in_child(void)
{
    /* The lock records its writer's thread id, and the child's thread has another. */
    guard = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void register_handlers(void)
{
    pthread_atfork(before_fork, fork_guard_leave, after_fork_in_child);
}

void fork_guard_install(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
}

void fork_guard_enter(void)
{
    pthread_rwlock_rdlock(&guard);
}

void fork_guard_leave(void)
{
    pthread_rwlock_unlock(&guard);
}
