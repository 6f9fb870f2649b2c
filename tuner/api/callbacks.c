#include "tuner/api/callbacks.h"

static void write_message(void *context, ktune_log_level level, const char *message)
{
    callbacks *self = context;
    pthread_mutex_lock(&self->lock);
    self->destination.write(self->destination.context, level, message);
    pthread_mutex_unlock(&self->lock);
}

void callbacks_open(callbacks *self, const ktune_tune_options *options, logger otherwise)
{
    *self = (callbacks){.options = options,
                        .destination = options->log ? (logger){options->log, options->context} : otherwise,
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

static ktune_status leave(callbacks *self, bool cancels)
{
    if (cancels)
        atomic_store(&self->cancelled, true);
    pthread_mutex_unlock(&self->lock);
    return callbacks_status(self);
}

ktune_status callbacks_progress(callbacks *self, const ktune_tune_result *so_far, ktune_tune_event event)
{
    const ktune_tune_options *options = self->options;
    pthread_mutex_lock(&self->lock);
    return leave(self, options->on_progress && options->on_progress(options->context, so_far, event));
}

ktune_status callbacks_trial(callbacks *self, const ktune_tune_result *so_far, const ktune_trial *trial)
{
    const ktune_tune_options *options = self->options;
    pthread_mutex_lock(&self->lock);
    return leave(self, options->on_trial && options->on_trial(options->context, so_far, trial));
}

ktune_status callbacks_verify(callbacks *self, ktune_verification *run, bool *wrong)
{
    pthread_mutex_lock(&self->lock);
    int answer = self->options->verify(self->options->context, run);
    *wrong = answer > 0;
    return leave(self, answer < 0);
}
