#include "tuner/measure/time_spent.h"

#include <math.h>
#include <string.h>

const char *const activity_names[ACTIVITY_COUNT] = {"compile", "verify", "time", "search", "waiting"};

time_spent time_spent_since(const time_spent *now, const time_spent *earlier, double total)
{
    time_spent between = {.device_seconds = now->device_seconds - earlier->device_seconds,
                          .compiled = now->compiled - earlier->compiled,
                          .cached = now->cached - earlier->cached};
    for (int i = 0; i < ACTIVITY_WAITING; i++)
        total -= between.seconds[i] = now->seconds[i] - earlier->seconds[i];
    between.seconds[ACTIVITY_WAITING] = fmax(total, 0);
    return between;
}

static const char *member_name(size_t index)
{
    return index < ACTIVITY_COUNT ? activity_names[index] : "device";
}

void time_spent_write(const time_spent *spent, finalist members[TIME_SPENT_MEMBERS])
{
    for (size_t i = 0; i < TIME_SPENT_MEMBERS; i++) {
        double seconds = i < ACTIVITY_COUNT ? spent->seconds[i] : spent->device_seconds;
        members[i] = (finalist){.config = member_name(i),
                                .metrics = {.time.time_ms = round(1e6 * fmax(seconds, 0)) / 1e3, .work = 1}};
    }
}

void time_spent_add_stored(time_spent *sum, const final_round *stored)
{
    for (const finalist *next = stored->members; next < stored->members + stored->member_count; next++)
        for (size_t i = 0; i < TIME_SPENT_MEMBERS; i++)
            if (strcmp(next->config, member_name(i)) == 0)
                *(i < ACTIVITY_COUNT ? &sum->seconds[i] : &sum->device_seconds) +=
                    next->metrics.time.time_ms / 1e3;
}
