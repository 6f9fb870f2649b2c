#include "tuner/api/callbacks.h"

#include <math.h>

static _Thread_local bool in_callback;

bool callbacks_are_running(void)
{
    return in_callback;
}

static void enter(callbacks *self)
{
    pthread_mutex_lock(&self->lock);
    in_callback = true;
}

static void leave(callbacks *self)
{
    in_callback = false;
    pthread_mutex_unlock(&self->lock);
}

static void write_message(void *context, ktune_log_level level, const char *message)
{
    callbacks *self = context;
    if (level > (self->options->log_level ? self->options->log_level : KTUNE_LOG_INFO))
        return;
    /* The handle's function was promised the calling thread. */
    if (!self->options->log && !pthread_equal(pthread_self(), self->caller))
        return;
    enter(self);
    self->destination.write(self->destination.context, level, message);
    leave(self);
}

void callbacks_open(callbacks *self, const ktune_tune_options *options, logger otherwise)
{
    *self = (callbacks){.options = options,
                        .destination = options->log ? (logger){options->log, options->context} : otherwise,
                        .caller = pthread_self(),
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    if (self->destination.write)
        self->log = (logger){write_message, self};
}

void callbacks_close(callbacks *self)
{
    pthread_mutex_destroy(&self->lock);
}

ktune_status callbacks_status(const callbacks *self)
{
    return atomic_load(&self->cancelled) ? FAIL(KTUNE_INTERRUPTED, "cancelled; what was measured is saved")
                                         : KTUNE_OK;
}

static ktune_status take_answer(callbacks *self, bool cancels)
{
    if (cancels)
        atomic_store(&self->cancelled, true);
    leave(self);
    return callbacks_status(self);
}

ktune_status callbacks_progress(callbacks *self, const ktune_tune_result *so_far, ktune_tune_event event)
{
    const ktune_tune_options *options = self->options;
    enter(self);
    return take_answer(self, options->on_progress && options->on_progress(options->context, so_far, event));
}

ktune_status callbacks_trial(callbacks *self, const ktune_tune_result *so_far, const ktune_trial *trial)
{
    const ktune_tune_options *options = self->options;
    enter(self);
    return take_answer(self, options->on_trial && options->on_trial(options->context, so_far, trial));
}

ktune_status callbacks_guide(callbacks *self, const ktune_trial *trial, double *rating)
{
    enter(self);
    *rating = self->options->guide(self->options->context, trial);
    return take_answer(self, !(*rating > 0 && isfinite(*rating)));
}

ktune_status callbacks_verify(callbacks *self, ktune_verification *run, bool *wrong)
{
    enter(self);
    int answer = self->options->verify(self->options->context, run);
    *wrong = answer > 0;
    return take_answer(self, answer < 0);
}
