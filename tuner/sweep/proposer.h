/* Asks a strategy for configurations, on a thread of its own where the device would otherwise wait for it. */
#ifndef TUNER_SWEEP_PROPOSER_H
#define TUNER_SWEEP_PROPOSER_H

#include <stdatomic.h>

#include "base/background_thread.h"
#include "tuner/search/search.h"

/* Set the first two members, and leave the rest zero. It must not be moved. */
typedef struct proposer {
    const strategy *method;
    search *so_far; /* which nobody else may touch while it `is_asked`, nor what it points to */
    void *strategy_state;
    bool is_asked;
    bool has_thread, has_signal;
    int signal; /* readable once the thread is done */
    background_thread thread;
    atomic_bool is_done;
    size_t count;
    bool converged;
    double seconds; /* that the last answer took */
    ktune_status status;
    text message;
} proposer;

/* For up to `count` more. The first time, and without `in_background`, it answers at once. */
void proposer_ask(proposer *self, size_t count, bool in_background);
/* A descriptor that is readable once there is an answer; -1 if none is awaited. */
int proposer_signal(const proposer *self);
static inline bool proposer_has_answer(const proposer *self)
{
    return self->is_asked && atomic_load(&self->is_done);
}
/* Waits for the answer, which is then in the search's `taken`, and in `converged` and `seconds`. */
ktune_status proposer_collect(proposer *self);
/* Leaves it as it was at the start. */
void proposer_close(proposer *self);

#endif
