/* A thread that works now and then beside its owner, until the owner ends it. It takes no signals. */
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
/* For `work`: waits that long, and returns true; or false as soon as it should end. */
bool background_thread_sleep(background_thread *self, double seconds);
/* Waits for `work` to return. It follows only a start that worked. */
void background_thread_end(background_thread *self);

#endif
