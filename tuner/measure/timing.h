/* How many samples to take, and what they say. Knows no device: samples come from a callback. */
#ifndef TUNER_MEASURE_TIMING_H
#define TUNER_MEASURE_TIMING_H

#include "base/random.h"
#include "db/store/facts.h"

enum { TIMING_MAX_SAMPLES = 64, FINAL_MAX_MEMBERS = 10 };

/* Gives the time of one launch, as the mean of `launches` in a row, of configuration number `member`.
 * `warm_up` asks for an untimed launch first. */
typedef struct sampler {
    ktune_status (*take)(void *context, size_t member, uint32_t launches, bool warm_up, double *time_ms);
    void *context;
    bool single_launch; /* as with a cold cache, where a second launch would find it warm */
    double first_ms;    /* of the run that was verified, which may spare a sample; 0 if it was not timed */
} sampler;

/* The median, and an interval that holds the true one 95 times in 100; from fewer than six samples, their
 * range. */
timing timing_summarise(const double *samples, size_t count);

/* Whether the time of a kernel's very first run can stand as a sample. What a driver does at a first launch
 * may be in it, and must not make a contender look like a loser. */
bool timing_trusts_first_run(double time_ms, double rival_ms);
/* Repeats until the interval is tight, or it is clear that the time is above `rival_ms` (0 for none).
 * KTUNE_UNDECIDED if the timer gives no plausible reading. */
ktune_status timing_measure(const sampler *source, size_t member, double rival_ms, timing *result);

typedef struct repetition {
    size_t count;
    /* Unless it is 0, fewer will do once they have taken `loser_ms`, if the time is clearly above `rival_ms`.
     */
    double loser_ms, rival_ms;
} repetition;

/* Takes that many samples, after one that is discarded if the kernel is short. */
ktune_status timing_repeat(const sampler *source, repetition wanted, double *samples, timing *result);

typedef struct contender {
    double known_ms, work; /* from its trial */
    double samples[TIMING_MAX_SAMPLES];
    timing time;
} contender;

/* Times the members in turns until one is clearly the fastest, or they are too close to tell. `order` takes
 * their numbers, the verdict first. The `incumbent`, unless it is SIZE_MAX, wins unless it is clearly beaten.
 */
ktune_status timing_final_round(const sampler *source, contender *members, size_t count, size_t incumbent,
                                random_state *random, size_t *order);

#endif
