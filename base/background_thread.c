#include "base/background_thread.h"

#include <math.h>
#include <signal.h>

#include "base/clock.h"

static void release(background_thread *self)
{
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
}

int background_thread_start(background_thread *self, void *(*work)(void *context), void *context)
{
    *self = (background_thread){.lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&self->thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        release(self);
    return failure;
}

bool background_thread_sleep(background_thread *self, double seconds)
{
    double wake = clock_seconds() + fmax(seconds, 0);
    struct timespec until = {(time_t)wake, (long)((wake - floor(wake)) * 1e9)};
    pthread_mutex_lock(&self->lock);
    for (int timed_out = 0; !self->ending && !timed_out;)
        timed_out = pthread_cond_timedwait(&self->changed, &self->lock, &until);
    bool keep_running = !self->ending;
    pthread_mutex_unlock(&self->lock);
    return keep_running;
}

void background_thread_end(background_thread *self)
{
    pthread_mutex_lock(&self->lock);
    self->ending = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    release(self);
}
