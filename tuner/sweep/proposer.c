#include "tuner/sweep/proposer.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"

static void propose(proposer *self)
{
    double start = clock_seconds();
    self->converged = false;
    self->status = self->method->propose(self->so_far, &self->strategy_state, self->count, &self->converged);
    if (self->status)
        text_add(&self->message, error_message());
    self->seconds = clock_seconds() - start;
    atomic_store(&self->is_done, true);
}

static void *propose_and_signal(void *context)
{
    proposer *self = context;
    propose(self);
    eventfd_write(self->signal, 1);
    return NULL;
}

/* A strategy reads the database when it starts, and the connection is the caller's. */
void proposer_ask(proposer *self, size_t count, bool in_background)
{
    self->count = count;
    self->is_asked = true;
    atomic_store(&self->is_done, false);
    in_background = in_background && self->strategy_state;
    if (in_background && !self->has_signal)
        self->has_signal = (self->signal = eventfd(0, EFD_CLOEXEC)) >= 0;
    self->has_thread = in_background && self->has_signal &&
                       background_thread_start(&self->thread, propose_and_signal, self) == 0;
    if (!self->has_thread)
        propose(self);
}

int proposer_signal(const proposer *self)
{
    return self->has_thread ? self->signal : -1;
}

static void join(proposer *self)
{
    if (self->has_thread) {
        background_thread_end(&self->thread);
        eventfd_read(self->signal, &(eventfd_t){0});
    }
    self->has_thread = self->is_asked = false;
}

ktune_status proposer_collect(proposer *self)
{
    join(self);
    return self->status ? FAIL(self->status, "%s", text_string(&self->message)) : KTUNE_OK;
}

void proposer_close(proposer *self)
{
    join(self);
    if (self->method)
        self->method->close(self->strategy_state);
    if (self->has_signal)
        close(self->signal);
    text_free(&self->message);
    *self = (proposer){.method = self->method, .so_far = self->so_far};
}
