/* A thread that does periodic work until its owner stops it. All signals are blocked in it. */
#ifndef BASE_BACKGROUND_THREAD_H
#define BASE_BACKGROUND_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* It must not be moved while it runs. */
typedef struct background_thread {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool ending;
} background_thread;

/* Returns 0, or the errno of why no thread could be started. */
int background_thread_start(background_thread *self, void *(*work)(void *context), void *context);
/* For `work`: sleeps that long and returns true, or returns false as soon as the thread is told to stop. */
bool background_thread_sleep(background_thread *self, double seconds);
/* Tells the thread to stop, and joins it. Call it only after a successful start. */
void background_thread_end(background_thread *self);

#endif
