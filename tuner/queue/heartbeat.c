#include "tuner/queue/heartbeat.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"

/* The second is also how long a cancelled job may run on. */
static const double RENEWALS_PER_LEASE = 4, LONGEST_PAUSE = 5;

static bool ends_within(heartbeat *beat, double seconds)
{
    double until = clock_seconds() + seconds;
    struct timespec moment = {(time_t)until, (long)(fmod(until, 1) * 1e9)};
    while (sem_clockwait(&beat->ended, CLOCK_MONOTONIC, &moment) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

/* While the server is away the sweep goes on: its results are worth having whoever ends up with the job. */
static void *renew(void *context)
{
    heartbeat *beat = context;
    bool warned = false;
    while (!ends_within(beat, fmin(beat->held->seconds / RENEWALS_PER_LEASE, LONGEST_PAUSE))) {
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
    sem_init(&beat->ended, 0, 0);
    int error = pthread_create(&beat->thread, NULL, renew, beat);
    if (!error)
        return KTUNE_OK;
    sem_destroy(&beat->ended);
    return FAIL(KTUNE_IO_FAILED, "cannot start a thread: %s", strerror(error));
}

void heartbeat_stop(heartbeat *beat)
{
    sem_post(&beat->ended);
    pthread_join(beat->thread, NULL);
    sem_destroy(&beat->ended);
}
