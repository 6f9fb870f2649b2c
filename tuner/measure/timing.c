#include "tuner/measure/timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum { MAX_LAUNCHES = 256, MAX_BAD_READINGS = 8, TRIAL_SAMPLES = 24, TIGHT_SAMPLES = 6 };

static const double SHORTEST_SPAN_MS = 0.1; /* two hundred ticks of a CUDA event */
static const double WARM_UP_BELOW_MS = 5;   /* a longer kernel warms the caches by itself */
static const double LONGEST_START_MS = 250; /* that a driver may add to a first launch */
static const double TRIAL_BUDGET_MS = 100, TRIAL_LIMIT_MS = 1500, FINAL_BUDGET_MS = 3000;
static const double TIGHT = 0.02;      /* half of a trial's interval, over its median */
static const double NEGLIGIBLE = 0.01; /* a gain that is too small to replace a winner */

static int ascending(const void *left, const void *right)
{
    return THREE_WAY(*(const double *)left, *(const double *)right);
}

static timing sort_and_summarise(double *sorted, size_t count)
{
    array_sort(sorted, count, sizeof *sorted, ascending);
    /* The number of samples below the true median is binomial, so the interval is a pair of order statistics.
     */
    size_t outside = (size_t)fmax(floor((double)count / 2 - 0.98 * sqrt((double)count) - 0.45), 0);
    return (timing){(sorted[(count - 1) / 2] + sorted[count / 2]) / 2, sorted[outside],
                    sorted[count - 1 - outside], (int64_t)count};
}

timing timing_summarise(const double *samples, size_t count)
{
    double copy[TIMING_MAX_SAMPLES] = {0};
    memcpy(copy, samples, count * sizeof *copy);
    return sort_and_summarise(copy, count);
}

static uint32_t launches_for(const sampler *source, double time_ms)
{
    return source->single_launch ? 1 : (uint32_t)fmin(ceil(SHORTEST_SPAN_MS / time_ms), MAX_LAUNCHES);
}

/* A reading of zero may only mean that the launch is too short for the timer. */
static ktune_status take_plausible(const sampler *source, size_t member, uint32_t launches, bool warm_up,
                                   double *time_ms)
{
    for (int attempt = 0; attempt < MAX_BAD_READINGS; attempt++) {
        TRY(source->take(source->context, member, launches, warm_up, time_ms));
        if (*time_ms > 0 && isfinite(*time_ms))
            return KTUNE_OK;
        launches = source->single_launch ? 1 : MINIMUM(launches * 4, MAX_LAUNCHES);
    }
    return FAIL(KTUNE_UNDECIDED, "the device's timer gave no plausible reading; the last was %g ms",
                *time_ms);
}

/* Noise only ever adds time, so even the fastest sample must lose, by a margin that shrinks as they add up.
 */
static bool clearly_loses(const double *samples, size_t count, double rival_ms)
{
    /* A long sample is less at the mercy of one disturbance. */
    static const double short_margins[] = {8, 2, 1.4, 1.3, 1.2, 1.1},
                        long_margins[] = {3, 1.5, 1.3, 1.2, 1.15, 1.1};
    const double *margins = rival_ms < WARM_UP_BELOW_MS ? short_margins : long_margins;
    double fastest = INFINITY;
    for (size_t i = 0; i < count; i++)
        fastest = fmin(fastest, samples[i]);
    return rival_ms > 0 && fastest > rival_ms * margins[MINIMUM(count, COUNT_OF(short_margins)) - 1];
}

bool timing_trusts_first_run(double time_ms, double rival_ms)
{
    return isfinite(time_ms) &&
           time_ms >= (rival_ms >= WARM_UP_BELOW_MS ? WARM_UP_BELOW_MS : LONGEST_START_MS);
}

static ktune_status take_first(const sampler *source, size_t member, double rival_ms, double *time_ms)
{
    *time_ms = source->first_ms;
    return timing_trusts_first_run(*time_ms, rival_ms) ? KTUNE_OK
                                                       : take_plausible(source, member, 1, false, time_ms);
}

ktune_status timing_measure(const sampler *source, size_t member, double rival_ms, timing *result)
{
    double samples[TRIAL_SAMPLES], spent = 0;
    TRY(take_first(source, member, rival_ms, samples));
    uint32_t launches = launches_for(source, samples[0]);
    *result = timing_summarise(samples, 1);
    if (clearly_loses(samples, 1, rival_ms) && samples[0] >= SHORTEST_SPAN_MS)
        return KTUNE_OK;
    /* The first sample of a short kernel was its warm-up. */
    for (size_t count = samples[0] < WARM_UP_BELOW_MS ? 0 : 1;
         count < TRIAL_SAMPLES && samples[0] < TRIAL_LIMIT_MS;) {
        TRY(take_plausible(source, member, launches, false, &samples[count]));
        spent += samples[count++] * launches;
        *result = timing_summarise(samples, count);
        bool tight =
            count >= TIGHT_SAMPLES && result->high_ms - result->low_ms <= 2 * TIGHT * result->time_ms;
        if (tight || clearly_loses(samples, count, rival_ms) ||
            spent > (count >= 3 ? TRIAL_BUDGET_MS : TRIAL_LIMIT_MS))
            break;
    }
    return KTUNE_OK;
}

ktune_status timing_repeat(const sampler *source, repetition wanted, double *samples, timing *result)
{
    TRY(take_first(source, 0, wanted.rival_ms, samples));
    uint32_t launches = launches_for(source, *samples);
    size_t count = *samples < WARM_UP_BELOW_MS ? 0 : 1;
    double spent = (double)count * *samples;
    while (!count || (count < wanted.count && !(wanted.loser_ms > 0 && spent >= wanted.loser_ms &&
                                                clearly_loses(samples, count, wanted.rival_ms)))) {
        TRY(take_plausible(source, 0, launches, false, &samples[count]));
        spent += samples[count++] * launches;
    }
    double *copy = malloc(count * sizeof *copy);
    if (!copy)
        return FAIL_MEMORY();
    *result = sort_and_summarise(memcpy(copy, samples, count * sizeof *copy), count);
    free(copy);
    return KTUNE_OK;
}

static double log_score(const contender *member, size_t turn)
{
    return log(objective_score(&objective_time,
                               &(metrics){.time.time_ms = member->samples[turn], .work = member->work}));
}

/* The logarithm of a's score over b's. Samples of one turn are paired, so that drift cancels. */
static timing log_ratio(const contender *a, const contender *b)
{
    double ratios[TIMING_MAX_SAMPLES];
    size_t turns = (size_t)MINIMUM(a->time.samples, b->time.samples);
    for (size_t i = 0; i < turns; i++)
        ratios[i] = log_score(a, i) - log_score(b, i);
    return timing_summarise(ratios, turns);
}

typedef struct round_state {
    contender *members;
    size_t count, incumbent, leader;
    bool out[FINAL_MAX_MEMBERS];
} round_state;

/* The leader has the least total log ratio to those still in. */
static void find_leader(round_state *state)
{
    double least = INFINITY;
    for (size_t a = 0; a < state->count; a++) {
        double total = 0;
        for (size_t b = 0; b < state->count && !state->out[a]; b++)
            total += state->out[b] ? 0 : log_ratio(&state->members[a], &state->members[b]).time_ms;
        if (!state->out[a] && total < least) {
            least = total;
            state->leader = a;
        }
    }
}

/* Retires those that have clearly lost, and tells whether another turn could still change the verdict. */
static bool judge_turn(round_state *state, size_t turns)
{
    bool open = false;
    find_leader(state);
    for (size_t i = 0; i < state->count; i++) {
        if (state->out[i] || i == state->leader)
            continue;
        timing gap = log_ratio(&state->members[i], &state->members[state->leader]);
        /* With few turns the interval is only the range, and it is looked at often: ask for more. */
        double needed = turns < 3                   ? log(4)
                        : turns < TIGHT_SAMPLES     ? log(1.5)
                        : turns < 2 * TIGHT_SAMPLES ? 2 * NEGLIGIBLE
                                                    : 0;
        state->out[i] = gap.low_ms > (i == state->incumbent ? fmax(needed, NEGLIGIBLE) : needed);
        open = open || (!state->out[i] && (turns < TIGHT_SAMPLES || gap.high_ms - gap.low_ms > NEGLIGIBLE));
    }
    return open;
}

static void rank_members(const round_state *state, size_t *order)
{
    double gaps[FINAL_MAX_MEMBERS];
    for (size_t i = 0; i < state->count; i++) {
        timing gap = log_ratio(&state->members[i], &state->members[state->leader]);
        /* The leader is the minimum of several noisy estimates, so an interval that only just clears zero is
         * not enough. */
        bool keeps_first_place = i == state->incumbent && !state->out[i] &&
                                 (gap.low_ms <= NEGLIGIBLE / 2 || gap.time_ms <= NEGLIGIBLE);
        gaps[i] = keeps_first_place ? -2 : i == state->leader ? -1 : fmax(gap.time_ms, 0);
        size_t at = i;
        for (; at > 0 && gaps[order[at - 1]] > gaps[i]; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
}

ktune_status timing_final_round(const sampler *source, contender *members, size_t count, size_t incumbent,
                                random_state *random, size_t *order)
{
    round_state state = {.members = members, .count = count, .incumbent = incumbent};
    double spent = 0;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    for (size_t turns = 1; turns <= TIMING_MAX_SAMPLES; turns++) {
        for (size_t left = count; left > 0; left--) {
            size_t pick = random_below(random, left), next = order[pick];
            order[pick] = order[left - 1];
            order[left - 1] = next;
            contender *member = &members[next];
            uint32_t launches = launches_for(source, member->known_ms);
            if (state.out[next])
                continue;
            TRY(take_plausible(source, next, launches, member->known_ms < WARM_UP_BELOW_MS,
                               &member->samples[turns - 1]));
            spent += member->samples[turns - 1] * launches;
            member->time = timing_summarise(member->samples, turns);
        }
        if (!judge_turn(&state, turns) ||
            (turns >= 3 && spent > FINAL_BUDGET_MS * (turns < TIGHT_SAMPLES ? 3 : 1)))
            break;
    }
    rank_members(&state, order);
    return KTUNE_OK;
}
