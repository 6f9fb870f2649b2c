#include "base/fork_guard.h"

#include <pthread.h>
#include <unistd.h>

/* The library's calls hold it for reading, and fork() for writing. */
static pthread_rwlock_t guard = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int depth;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static _Atomic pid_t process;

/* A thread that forks does not wait for itself. */
static void before_fork(void)
{
    if (depth)
        pthread_rwlock_unlock(&guard);
    pthread_rwlock_wrlock(&guard);
}

static void after_fork_in_parent(void)
{
    pthread_rwlock_unlock(&guard);
    if (depth)
        pthread_rwlock_rdlock(&guard);
}

static void after_fork_in_child(void)
{
    process = getpid();
    /* The lock records its writer's thread id, and the child's thread has another. */
    guard = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (depth)
        pthread_rwlock_rdlock(&guard);
}

static void register_handlers(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    process = getpid();
}

void fork_guard_enter(void)
{
    if (depth++)
        return;
    pthread_once(&once, register_handlers);
    pthread_rwlock_rdlock(&guard);
}

void fork_guard_leave(void)
{
    if (--depth == 0)
        pthread_rwlock_unlock(&guard);
}

pid_t fork_guard_process(void)
{
    if (!process)
        pthread_once(&once, register_handlers);
    return process;
}
