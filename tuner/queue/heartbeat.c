#include "tuner/queue/heartbeat.h"

#include <math.h>
#include <string.h>

/* The second is also how long a cancelled job may run on. */
static const double RENEWALS_PER_LEASE = 4, LONGEST_PAUSE = 5;

/* While the server is away the sweep goes on: its results are worth having whoever ends up with the job. */
static void *renew(void *context)
{
    heartbeat *beat = context;
    bool warned = false;
    while (background_thread_sleep(&beat->thread,
                                   fmin(beat->held->seconds / RENEWALS_PER_LEASE, LONGEST_PAUSE))) {
        bool kept = true;
        ktune_status status = lease_renew(beat->held, &kept);
        if (status && !warned)
            log_write(beat->log, KTUNE_LOG_WARNING, "job %lld goes on, but its lease cannot be renewed: %s",
                      (long long)beat->held->job, error_message());
        warned = status != KTUNE_OK;
        if (!status && !kept) {
            atomic_store(&beat->lost, true);
            atomic_store(beat->drop_job, true);
            break;
        }
    }
    return NULL;
}

ktune_status heartbeat_start(heartbeat *beat, lease *held, atomic_bool *drop_job, const logger *log)
{
    *beat = (heartbeat){.held = held, .log = log, .drop_job = drop_job};
    int error = background_thread_start(&beat->thread, renew, beat);
    return error ? FAIL(KTUNE_IO_FAILED, "cannot start a thread: %s", strerror(error)) : KTUNE_OK;
}

void heartbeat_stop(heartbeat *beat)
{
    background_thread_end(&beat->thread);
}
