/* The guided search: measure where the surrogate expects the greatest improvement.
 * Its target is a configuration's speed as a share of the best so far, and 0 for a failure, less what other
 * sources expected of it. Every choice looks at a bounded number of results and candidates. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/search/candidates.h"

enum {
    MAX_TRAINING = 160, /* the rest of the surrogate's room is for a batch */
    MAX_LEARNING = 100,
    MAX_SHORTLIST = 8192,
    CARRIED = 256, /* of one choice's shortlist into the next */
    NEIGHBOURS = 200,
    PARENTS = 4,
    PATIENCE = 15, /* results without a gain, before the best one's neighbours have turns */
    /* Results before the sceptic has a turn: where the advice disappoints, and in any case. */
    DOUBT_FROM = 8,
    BELIEF_ALONE = 25,
    BLIND_START = 4,
    LEAST_TO_CONVERGE = 40
};

static const double LEARNING_EFFORT = 4e6, PREDICTION_EFFORT = 2.5e7;
/* With nobody's advice, powers of two get the benefit of the doubt, since they divide warps and cache lines;
 * and a result's rank is mixed into its target, since it shows a slope even where all speeds are near zero.
 */
static const double TIDY_BONUS = 0.2, TIDY_HALF_LIFE = 25 /* results */, RANK_SHARE = 0.25;
/* It also aims above the best so far, because a kernel's best often lies on a spike, far from the second. */
static const double AMBITION = 0.1;
static const double DISAPPOINTING = 0.65; /* a speed, for the result that was advised most */
static const double REAL_GAIN = 0.01, NEGLIGIBLE_IMPROVEMENT = 0.003;

typedef struct guide {
    candidates pool;
    /* The first listens to the other sources. The second does not, and so finds out when they mislead. */
    gaussian_process informed_gp, plain_gp, *process;
    keyset sceptics_choices;
    ARRAY(costed) results;  /* by candidate number, the best first */
    ARRAY(uint32_t) listed; /* by candidate: the last choice to list it; UINT32_MAX if taken, or not ours */
    uint32_t choice, seen;  /* `seen` of the search's `taken` */
    costed shortlist[MAX_SHORTLIST]; /* the cost is minus the expected improvement */
    size_t shortlist_count;
    const float *points[MAX_SHORTLIST];
    float mean[MAX_SHORTLIST], deviation[MAX_SHORTLIST];
    double best_mean; /* of the first on the shortlist */
} guide;

static ktune_status describe(guide *self)
{
    TRY(candidates_describe(&self->pool));
    while (self->listed.count < self->pool.configs.count) {
        bool owned = search_owns(self->pool.so_far, keyset_key(&self->pool.configs, self->listed.count));
        TRY(ARRAY_PUSH(&self->listed, owned ? 0 : UINT32_MAX));
    }
    return KTUNE_OK;
}

static ktune_status read_results(guide *self, const search *so_far)
{
    for (uint32_t i = self->seen; i < so_far->taken.count; i++)
        TRY(keyset_add(&self->pool.configs, keyset_key(&so_far->taken, i), NULL));
    TRY(describe(self));
    self->seen = so_far->taken.count;
    self->results.count = 0;
    for (uint32_t i = 0; i < so_far->taken.count; i++) {
        uint32_t number = keyset_find(&self->pool.configs, keyset_key(&so_far->taken, i));
        self->listed.items[number] = UINT32_MAX;
        if (i < so_far->scores.count && !isnan(so_far->scores.items[i]))
            TRY(ARRAY_PUSH(&self->results, (costed){so_far->scores.items[i], number}));
    }
    array_sort(self->results.items, self->results.count, sizeof(costed), costed_compare);
    return KTUNE_OK;
}

static bool is_advised(const guide *self)
{
    return self->process == &self->informed_gp && self->pool.opinions;
}

static double expected_of(const guide *self, uint32_t number)
{
    const prospect *entry = &self->pool.prospects.items[number];
    double fading = TIDY_HALF_LIFE / (TIDY_HALF_LIFE + (double)self->results.count);
    return is_advised(self) ? entry->expected : TIDY_BONUS * fading * entry->tidy;
}

/* Whether the result that was advised most strongly, of those that ran, is far behind the best; or
 * three in four have failed. */
static bool advice_disappoints(const guide *self)
{
    const costed *results = self->results.items, *favourite = results;
    const prospect *prospects = self->pool.prospects.items;
    if (self->results.count < DOUBT_FROM)
        return false;
    for (size_t i = 1; i < self->results.count && isfinite(results[i].cost); i++)
        favourite = prospects[results[i].config].expected > prospects[favourite->config].expected
                        ? &results[i]
                        : favourite;
    return isinf(results[self->results.count / 4].cost) || results[0].cost < DISAPPOINTING * favourite->cost;
}

/* The sceptic has one turn in four, and three in four while the advice disappoints or the best result is its
 * own find. */
static void take_turns(guide *self)
{
    bool leads = advice_disappoints(self) ||
                 (self->results.count && keyset_has(&self->sceptics_choices, &self->results.items[0].config));
    bool doubts = self->pool.opinions && (leads || self->results.count >= BELIEF_ALONE) &&
                  (self->choice % 4 == 0) != leads;
    self->process = doubts ? &self->plain_gp : &self->informed_gp;
}

static void add_point(guide *self, uint32_t number, double speed)
{
    const prospect *entry = &self->pool.prospects.items[number];
    self->process->points[self->process->count] = entry->point;
    self->process->targets[self->process->count++] = speed - expected_of(self, number);
}

/* Trains on the better results and a spread of the rest, and learns from a random part of those. */
static void train(guide *self, random_state *random)
{
    size_t total = self->results.count, count = MINIMUM(total, MAX_TRAINING), half = MAX_TRAINING / 2,
           order[MAX_TRAINING];
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(random, i + 1);
        order[i] = i == other ? 0 : order[other];
        order[other] = i < half || total == count
                           ? i
                           : half + ((i - half) * (total - half) + random_below(random, total - half)) / half;
    }
    self->process->count = 0;
    for (size_t i = 0; i < count; i++) {
        const costed *result = &self->results.items[order[i]];
        double speed = isfinite(result->cost) ? self->results.items[0].cost / result->cost : 0,
               rank_share = is_advised(self) ? 0 : RANK_SHARE;
        add_point(self, result->config,
                  (1 - rank_share) * speed + rank_share * (1 - (double)order[i] / (double)total));
    }
    gp_learn(self->process, MINIMUM(count, MAX_LEARNING), LEARNING_EFFORT * (self->choice ? 1 : 10));
}

static void list(guide *self, uint32_t number)
{
    if (self->listed.items[number] < self->choice && self->shortlist_count < MAX_SHORTLIST) {
        self->listed.items[number] = self->choice;
        self->shortlist[self->shortlist_count++].config = number;
    }
}

/* What looked best last time, the neighbours of that and of the best results, and as many others as are
 * cheap. */
static ktune_status make_shortlist(guide *self, search *so_far)
{
    candidates *pool = &self->pool;
    size_t carried = MINIMUM(self->shortlist_count, CARRIED);
    self->choice++;
    self->shortlist_count = 0;
    for (size_t i = 0; i < carried; i++)
        list(self, self->shortlist[i].config);
    carried = self->shortlist_count;
    uint32_t found[NEIGHBOURS];
    size_t count = 0;
    for (size_t i = 0; i < NEIGHBOURS && self->results.count; i++) {
        const costed *from = i % 2 && carried ? self->shortlist : self->results.items;
        size_t parent = random_below(
            &so_far->random,
            1 + random_below(&so_far->random,
                             MINIMUM(from == self->shortlist ? carried : self->results.count, PARENTS)));
        uint32_t config[KTUNE_MAX_PARAMETERS];
        if (space_neighbour(so_far->valid, &so_far->random, keyset_key(&pool->configs, from[parent].config),
                            config))
            TRY(keyset_add(&pool->configs, config, &found[count++]));
    }
    TRY(describe(self));
    for (size_t i = 0; i < count; i++)
        list(self, found[i]);
    double points = (double)self->process->count + 1;
    size_t total = pool->configs.count,
           wanted = (size_t)(PREDICTION_EFFORT / (points * (points / 2 + 2 * (double)pool->width + 30)));
    for (size_t i = 0, start = random_below(&so_far->random, total + 1);
         i < total && self->shortlist_count < wanted; i++)
        list(self, (uint32_t)((start + i) % total));
    return KTUNE_OK;
}

/* Sorts the shortlist by expected improvement over the best so far, whose speed is 1. */
static void appraise(guide *self, random_state *random)
{
    double goal = is_advised(self) ? 1 : 1 + AMBITION;
    gp_condition(self->process, is_advised(self) ? NULL : random);
    for (size_t i = 0; i < self->shortlist_count; i++)
        self->points[i] = self->pool.prospects.items[self->shortlist[i].config].point;
    gp_predict(self->process, self->points, self->shortlist_count, self->mean, self->deviation);
    double least = INFINITY;
    for (size_t i = 0; i < self->shortlist_count; i++) {
        double expected = expected_of(self, self->shortlist[i].config);
        double mean = self->mean[i] + expected, spread = self->deviation[i], z = (mean - goal) / spread;
        /* Far below, the formula rounds to nothing, and z alone still orders the candidates. */
        double improvement =
            z < -6 ? 1e-12 * z : spread * (z * erfc(-z * M_SQRT1_2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
        self->shortlist[i].cost = self->process->count ? -improvement : -expected;
        self->best_mean = self->shortlist[i].cost < least ? mean : self->best_mean;
        least = fmin(least, self->shortlist[i].cost);
    }
    array_sort(self->shortlist, self->shortlist_count, sizeof(costed), costed_compare);
}

/* How many results have come since the last real gain; 0 while none is right. */
static size_t results_without_gain(const search *so_far)
{
    size_t count = so_far->stored_scores.count, last_gain = count;
    double best = INFINITY;
    for (size_t i = 0; i < count; i++) {
        if (so_far->stored_scores.items[i] < best * (1 - REAL_GAIN)) {
            best = so_far->stored_scores.items[i];
            last_gain = i;
        }
    }
    return count - last_gain;
}

static bool has_stalled(const search *so_far)
{
    size_t count = so_far->stored_scores.count;
    return count >= LEAST_TO_CONVERGE &&
           results_without_gain(so_far) > MAXIMUM(count / 3, LEAST_TO_CONVERGE / 2);
}

/* The untried configurations that differ from the fastest by one step of one parameter. A surrogate can be
 * sure of them and wrong, so they get turns of their own, and no search ends while one is left. */
static ktune_status find_adjacent(guide *self, const search *so_far, uint32_t *numbers, size_t *count)
{
    size_t fastest = 0;
    *count = 0;
    for (size_t i = 0; i < so_far->stored_scores.count; i++)
        if (so_far->stored_scores.items[i] < so_far->stored_scores.items[fastest] ||
            isnan(so_far->stored_scores.items[fastest]))
            fastest = i;
    for (size_t move = 0; move < 2 * so_far->taken.width; move++) {
        uint32_t config[KTUNE_MAX_PARAMETERS];
        memcpy(config, keyset_key(&so_far->taken, fastest), so_far->taken.width * sizeof *config);
        config[move / 2] += move % 2 ? 1 : UINT32_MAX;
        if (config[move / 2] < so_far->instance->kernel->parameters[move / 2].count &&
            !keyset_has(&so_far->taken, config) && space_contains(so_far->valid, config) &&
            search_owns(so_far, config))
            TRY(keyset_add(&self->pool.configs, config, &numbers[(*count)++]));
    }
    return describe(self);
}

static ktune_status start(search *so_far, void **state)
{
    guide *self = *state = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    TRY(candidates_gather(&self->pool, so_far));
    gp_start(&self->informed_gp, self->pool.width, self->pool.opinions);
    gp_start(&self->plain_gp, self->pool.features.count, 0);
    self->sceptics_choices.width = 1;
    return KTUNE_OK;
}

/* Other studies' winners; or, where nobody has an opinion, a few at random to learn from. */
static ktune_status open_game(guide *self, search *so_far, size_t wanted)
{
    for (uint32_t i = 0; i < self->pool.openings.count && so_far->taken.count < wanted; i++)
        if (search_owns(so_far, keyset_key(&self->pool.openings, i)))
            TRY(keyset_add(&so_far->taken, keyset_key(&self->pool.openings, i), NULL));
    bool blind = !self->pool.opinions && (so_far->taken.count < BLIND_START || !self->results.count ||
                                          !isfinite(self->results.items[0].cost));
    return blind ? search_sample(so_far, wanted - so_far->taken.count) : KTUNE_OK;
}

static ktune_status propose(search *so_far, void **state, size_t count, bool *converged)
{
    size_t wanted = so_far->taken.count + count;
    bool resumed = !*state;
    if (!*state)
        TRY(start(so_far, state));
    guide *self = *state;
    TRY(read_results(self, so_far));
    TRY(open_game(self, so_far, wanted));
    *converged = false;
    if (so_far->taken.count == wanted)
        return KTUNE_OK;
    TRY(read_results(self, so_far));
    take_turns(self);
    train(self, &so_far->random);
    TRY(make_shortlist(self, so_far));
    uint32_t adjacent[2 * KTUNE_MAX_PARAMETERS];
    size_t adjacent_count = 0;
    if (results_without_gain(so_far) > PATIENCE)
        TRY(find_adjacent(self, so_far, adjacent, &adjacent_count));
    if (adjacent_count && self->choice % 2) {
        for (self->shortlist_count = 0; self->shortlist_count < adjacent_count; self->shortlist_count++)
            self->shortlist[self->shortlist_count].config = adjacent[self->shortlist_count];
    }
    for (bool first = true; so_far->taken.count < wanted && self->shortlist_count; first = false) {
        appraise(self, &so_far->random);
        /* A sweep that had stalled when it ended is not taken up again on a new guess at the improvement. */
        *converged = *converged || (first && !adjacent_count && has_stalled(so_far) &&
                                    (resumed || -self->shortlist[0].cost < NEGLIGIBLE_IMPROVEMENT));
        uint32_t chosen = self->shortlist[0].config;
        TRY(keyset_add(&so_far->taken, keyset_key(&self->pool.configs, chosen), NULL));
        if (self->process == &self->plain_gp)
            TRY(keyset_add(&self->sceptics_choices, &chosen, NULL));
        self->listed.items[chosen] = UINT32_MAX;
        self->shortlist_count = MINIMUM(self->shortlist_count - 1, 2 * CARRIED);
        self->shortlist[0] = self->shortlist[self->shortlist_count];
        /* Believing the prediction removes the doubt around it, which spreads a batch out. */
        if (self->process->count < GP_MAX_POINTS)
            add_point(self, chosen, fmin(self->best_mean, 1));
    }
    return so_far->taken.count < wanted ? search_sample(so_far, wanted - so_far->taken.count) : KTUNE_OK;
}

static void close_guide(void *state)
{
    guide *self = state;
    if (!self)
        return;
    candidates_free(&self->pool);
    keyset_free(&self->sceptics_choices);
    free(self->results.items);
    free(self->listed.items);
    free(self);
}

const strategy strategy_auto = {"auto", false, propose, close_guide};
