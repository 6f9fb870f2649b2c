/* A thread that works now and then beside its owner, until the owner ends it. It takes no signals. */
#ifndef BASE_COMPANION_H
#define BASE_COMPANION_H

#include <pthread.h>
#include <stdbool.h>

/* It must not be moved while it runs. */
typedef struct companion {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool ending;
} companion;

/* Returns 0, or the errno of why no thread could be started. */
int companion_start(companion *self, void *(*work)(void *context), void *context);
/* For `work`: waits that long, and returns true; or false as soon as it should end. */
bool companion_rest(companion *self, double seconds);
/* Waits for `work` to return. It follows only a start that worked. */
void companion_end(companion *self);

#endif
