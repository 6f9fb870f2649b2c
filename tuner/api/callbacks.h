/* The caller's callbacks, for all the sweeps of one call. It lets one run at a time, and remembers whether
 * one has cancelled. Thread-safe. */
#ifndef TUNER_API_CALLBACKS_H
#define TUNER_API_CALLBACKS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/log.h"
#include "ktune_tune.h"

/* It must not be moved. */
typedef struct callbacks {
    const ktune_tune_options *options;
    logger log; /* for the sweeps to write to */
    logger destination;
    pthread_t caller;
    pthread_mutex_t lock;
    atomic_bool cancelled;
} callbacks;

/* If the options have no `log`, `otherwise` takes the messages of the calling thread. */
void callbacks_open(callbacks *self, const ktune_tune_options *options, logger otherwise);
void callbacks_close(callbacks *self);

/* Whether this thread is inside a callback of any call. */
bool callbacks_are_running(void);

/* All of these give KTUNE_INTERRUPTED once any callback has cancelled. */
ktune_status callbacks_status(const callbacks *self);
ktune_status callbacks_progress(callbacks *self, const ktune_tune_result *so_far, ktune_tune_event event);
ktune_status callbacks_trial(callbacks *self, const ktune_tune_result *so_far, const ktune_trial *trial);
ktune_status callbacks_guide(callbacks *self, const ktune_trial *trial, double *rating);
ktune_status callbacks_verify(callbacks *self, ktune_verification *run, bool *wrong);

#endif
