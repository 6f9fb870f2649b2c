#include "tuner/measure/energy.h"

#include <math.h>
#include <stdbool.h>

enum {
    MAX_LAUNCHES = 4096,
    WARM_UP_STEPS = 2, /* the first still has idle time in it, and the clocks take a while to settle */
    LEAST_STEPS = 10,  /* of the counter */
    LEAST_STEPS_WHEN_LONG = 2
};

static const double BATCH_MS =
    10; /* between readings: a hundredth of the usual span, which bounds the error at its ends */
static const double LEAST_SECONDS = 0.25, LONG_SECONDS = 3, STUCK_SECONDS = 3;

typedef struct reading {
    double joules, seconds, launches;
    int steps;
} reading;

static ktune_status await_step(const energy_source *source, uint32_t launches, reading *now)
{
    const reading before = *now;
    do {
        TRY(source->run(source->context, launches, &now->joules, &now->seconds));
        now->launches += launches;
    } while (now->joules == before.joules && now->seconds - before.seconds < STUCK_SECONDS);
    now->steps++;
    if (now->joules > before.joules)
        return KTUNE_OK;
    return FAIL(KTUNE_DEVICE_FAILED,
                "the device's energy counter does not rise: it went from %.3f J to %.3f J in %.1f s of work",
                before.joules, now->joules, now->seconds - before.seconds);
}

static bool is_enough(const reading *first, const reading *now)
{
    double seconds = now->seconds - first->seconds;
    return seconds >= LEAST_SECONDS &&
           now->steps - first->steps >= (seconds < LONG_SECONDS ? LEAST_STEPS : LEAST_STEPS_WHEN_LONG);
}

/* The span runs from one step of the counter to another, so that none of its energy is still uncounted. */
ktune_status energy_measure(const energy_source *source, double time_ms, double *joules)
{
    uint32_t launches = (uint32_t)fmin(ceil(BATCH_MS / time_ms), MAX_LAUNCHES);
    reading now = {0};
    TRY(source->run(source->context, 0, &now.joules, &now.seconds));
    while (now.steps < WARM_UP_STEPS)
        TRY(await_step(source, launches, &now));
    const reading first = now;
    while (!is_enough(&first, &now))
        TRY(await_step(source, launches, &now));
    *joules = (now.joules - first.joules) / (now.launches - first.launches);
    return KTUNE_OK;
}
