/* Bayesian optimisation: propose the configuration with the greatest expected improvement.
 * A Gaussian process models a configuration's speed relative to the best so far (0 for a failure), minus its
 * prior mean. The priors come from the cost model and from stored studies. Each round of proposals looks at a
 * bounded number of results and candidates. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tuner/search/candidates.h"

enum {
    MAX_TRAINING = 160, /* results to condition on; the rest of GP_MAX_POINTS is for a batch */
    MAX_LEARNING = 100, /* of those, how many fit the hyperparameters */
    MAX_SHORTLIST = 8192,
    CARRIED = 256, /* entries of one round's shortlist that the next one keeps */
    NEIGHBOURS = 200,
    PARENTS = 4,
    PATIENCE = 15,          /* results without an improvement, before the local search starts */
    MIN_TO_TEST_PRIORS = 8, /* results before the priors can be found misleading */
    PLAIN_GP_START = 25,    /* results before the plain GP proposes even though the priors look right */
    RANDOM_START = 4,       /* random configurations to begin with, where there are no priors */
    MIN_TO_CONVERGE = 40
};

static const double LEARNING_EFFORT = 4e6, PREDICTION_EFFORT = 2.5e7;

/* The next three apply only without priors. Powers of two are favoured at first, since they divide warps and
 * cache lines. */
static const double POWER_OF_TWO_BONUS = 0.2, BONUS_HALF_LIFE = 25 /* results */;
/* A result's rank is blended into its target, since it has a gradient even where all speeds are near zero. */
static const double RANK_WEIGHT = 0.25;
/* Improvement is measured from above the best so far, because a kernel's optimum is often a narrow peak. */
static const double EXPLORATION_MARGIN = 0.1;

/* The priors are misleading if the result that they rate highest is below this relative speed. */
static const double MISLEADING_SPEED = 0.65;
static const double MIN_IMPROVEMENT = 0.01, NEGLIGIBLE_IMPROVEMENT = 0.003;

static const uint32_t UNAVAILABLE = UINT32_MAX; /* already proposed, or in another shard */

typedef struct optimiser {
    candidates pool;
    /* The informed GP uses the priors. The plain one does not, so that misleading priors are overcome. */
    gaussian_process informed_gp, plain_gp;
    gaussian_process *process; /* the one that proposes in this round */
    keyset plain_proposals;    /* candidate numbers */
    ARRAY(costed) results;     /* by candidate number, the best first */
    ARRAY(uint32_t) listed;    /* by candidate: the last round that shortlisted it, or UNAVAILABLE */
    uint32_t round;
    uint32_t seen;                   /* how many of the search's `taken` are among the candidates */
    costed shortlist[MAX_SHORTLIST]; /* the cost is minus the expected improvement */
    size_t shortlist_count;
    const float *points[MAX_SHORTLIST];
    float mean[MAX_SHORTLIST], deviation[MAX_SHORTLIST];
    double best_mean; /* the predicted speed of the first on the shortlist */
} optimiser;

static ktune_status update_candidates(optimiser *self)
{
    TRY(candidates_describe(&self->pool));
    while (self->listed.count < self->pool.configs.count) {
        bool owned = search_owns(self->pool.so_far, keyset_key(&self->pool.configs, self->listed.count));
        TRY(ARRAY_PUSH(&self->listed, owned ? 0 : UNAVAILABLE));
    }
    return KTUNE_OK;
}

static ktune_status read_results(optimiser *self, const search *so_far)
{
    for (uint32_t i = self->seen; i < so_far->taken.count; i++)
        TRY(keyset_add(&self->pool.configs, keyset_key(&so_far->taken, i), NULL));
    TRY(update_candidates(self));
    self->seen = so_far->taken.count;
    self->results.count = 0;
    for (uint32_t i = 0; i < so_far->taken.count; i++) {
        uint32_t number = keyset_find(&self->pool.configs, keyset_key(&so_far->taken, i));
        self->listed.items[number] = UNAVAILABLE;
        if (i < so_far->scores.count && !isnan(so_far->scores.items[i]))
            TRY(ARRAY_PUSH(&self->results, (costed){so_far->scores.items[i], number}));
    }
    array_sort(self->results.items, self->results.count, sizeof(costed), costed_compare);
    return KTUNE_OK;
}

static bool uses_priors(const optimiser *self)
{
    return self->process == &self->informed_gp && self->pool.prior_count;
}

static double prior_mean_of(const optimiser *self, uint32_t number)
{
    const candidate *entry = &self->pool.entries.items[number];
    double decay = BONUS_HALF_LIFE / (BONUS_HALF_LIFE + (double)self->results.count);
    return uses_priors(self) ? entry->prior_mean : POWER_OF_TWO_BONUS * decay * entry->power_of_two_share;
}

/* Whether the successful result with the highest prior mean is far slower than the best, or three in four
 * results are failures. */
static bool priors_mislead(const optimiser *self)
{
    const costed *results = self->results.items, *top_rated = results;
    const candidate *entries = self->pool.entries.items;
    if (self->results.count < MIN_TO_TEST_PRIORS)
        return false;
    for (size_t i = 1; i < self->results.count && isfinite(results[i].cost); i++)
        if (entries[results[i].config].prior_mean > entries[top_rated->config].prior_mean)
            top_rated = &results[i];
    return isinf(results[self->results.count / 4].cost) ||
           results[0].cost < MISLEADING_SPEED * top_rated->cost;
}

/* The plain GP proposes in one round of four. It proposes in three of four while the priors are misleading,
 * or the best result is one of its proposals. */
static void choose_process(optimiser *self)
{
    bool plain_preferred =
        priors_mislead(self) ||
        (self->results.count && keyset_has(&self->plain_proposals, &self->results.items[0].config));
    bool use_plain = self->pool.prior_count && (plain_preferred || self->results.count >= PLAIN_GP_START) &&
                     (self->round % 4 == 0) != plain_preferred;
    self->process = use_plain ? &self->plain_gp : &self->informed_gp;
}

static void add_point(optimiser *self, uint32_t number, double speed)
{
    const candidate *entry = &self->pool.entries.items[number];
    self->process->points[self->process->count] = entry->point;
    self->process->targets[self->process->count++] = speed - prior_mean_of(self, number);
}

/* Conditions on the best results and a stratified sample of the rest, in random order, so that the
 * hyperparameters are fitted to a random subset. */
static void train(optimiser *self, random_state *random)
{
    size_t total = self->results.count, count = MINIMUM(total, MAX_TRAINING), half = MAX_TRAINING / 2,
           order[MAX_TRAINING];
    for (size_t i = 0; i < count; i++) {
        size_t other = random_below(random, i + 1);
        order[i] = i == other ? 0 : order[other];
        order[other] = i;
        if (i >= half && total > count)
            order[other] = half + ((i - half) * (total - half) + random_below(random, total - half)) / half;
    }
    self->process->count = 0;
    for (size_t i = 0; i < count; i++) {
        const costed *result = &self->results.items[order[i]];
        double speed = isfinite(result->cost) ? self->results.items[0].cost / result->cost : 0,
               rank_weight = uses_priors(self) ? 0 : RANK_WEIGHT;
        add_point(self, result->config,
                  (1 - rank_weight) * speed + rank_weight * (1 - (double)order[i] / (double)total));
    }
    gp_learn(self->process, MINIMUM(count, MAX_LEARNING), LEARNING_EFFORT * (self->round ? 1 : 10));
}

/* As within a batch, the prediction stands in for a result that is on its way, so that the next proposal is
 * not its neighbour for the same reasons. */
static void expect_pending(optimiser *self, const search *so_far)
{
    size_t count = MINIMUM(so_far->pending.count, (GP_MAX_POINTS - self->process->count) * 3 / 4);
    uint32_t numbers[GP_MAX_POINTS];
    if (!count || !self->process->count)
        return;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = keyset_find(&self->pool.configs, keyset_key(&so_far->taken, so_far->pending.items[i]));
        self->points[i] = self->pool.entries.items[numbers[i]].point;
    }
    gp_condition(self->process, NULL);
    gp_predict(self->process, self->points, count, self->mean, NULL);
    for (size_t i = 0; i < count; i++)
        add_point(self, numbers[i], fmin(self->mean[i] + prior_mean_of(self, numbers[i]), 1));
}

static void add_to_shortlist(optimiser *self, uint32_t number)
{
    if (self->listed.items[number] < self->round && self->shortlist_count < MAX_SHORTLIST) {
        self->listed.items[number] = self->round;
        self->shortlist[self->shortlist_count++].config = number;
    }
}

/* Shortlists the last round's best candidates, neighbours of those and of the best results, and as many other
 * candidates as PREDICTION_EFFORT allows. */
static ktune_status make_shortlist(optimiser *self, search *so_far)
{
    candidates *pool = &self->pool;
    size_t carried = MINIMUM(self->shortlist_count, CARRIED);
    self->round++;
    self->shortlist_count = 0;
    for (size_t i = 0; i < carried; i++)
        add_to_shortlist(self, self->shortlist[i].config);
    carried = self->shortlist_count;
    uint32_t found[NEIGHBOURS];
    size_t count = 0;
    for (size_t i = 0; i < NEIGHBOURS && self->results.count; i++) {
        const costed *from = i % 2 && carried ? self->shortlist : self->results.items;
        size_t parents = MINIMUM(from == self->shortlist ? carried : self->results.count, PARENTS);
        size_t parent = random_below(&so_far->random, 1 + random_below(&so_far->random, parents));
        uint32_t config[KTUNE_MAX_PARAMETERS];
        if (space_neighbour(so_far->valid, &so_far->random, keyset_key(&pool->configs, from[parent].config),
                            config))
            TRY(keyset_add(&pool->configs, config, &found[count++]));
    }
    TRY(update_candidates(self));
    for (size_t i = 0; i < count; i++)
        add_to_shortlist(self, found[i]);
    double points = (double)self->process->count + 1;
    size_t total = pool->configs.count,
           wanted = (size_t)(PREDICTION_EFFORT / (points * (points / 2 + 2 * (double)pool->width + 30)));
    for (size_t i = 0, start = random_below(&so_far->random, total + 1);
         i < total && self->shortlist_count < wanted; i++)
        add_to_shortlist(self, (uint32_t)((start + i) % total));
    return KTUNE_OK;
}

/* Sorts the shortlist by expected improvement over the best so far, whose speed is 1. */
static void rank_shortlist(optimiser *self, random_state *random)
{
    double goal = uses_priors(self) ? 1 : 1 + EXPLORATION_MARGIN;
    gp_condition(self->process, uses_priors(self) ? NULL : random);
    for (size_t i = 0; i < self->shortlist_count; i++)
        self->points[i] = self->pool.entries.items[self->shortlist[i].config].point;
    gp_predict(self->process, self->points, self->shortlist_count, self->mean, self->deviation);
    double least = INFINITY;
    for (size_t i = 0; i < self->shortlist_count; i++) {
        double prior = prior_mean_of(self, self->shortlist[i].config);
        double mean = self->mean[i] + prior, spread = self->deviation[i], z = (mean - goal) / spread;
        /* Far below the goal the formula underflows, but z still orders the candidates. */
        double improvement =
            z < -6 ? 1e-12 * z : spread * (z * erfc(-z * M_SQRT1_2) / 2 + exp(-z * z / 2) / sqrt(2 * M_PI));
        self->shortlist[i].cost = self->process->count ? -improvement : -prior;
        self->best_mean = self->shortlist[i].cost < least ? mean : self->best_mean;
        least = fmin(least, self->shortlist[i].cost);
    }
    array_sort(self->shortlist, self->shortlist_count, sizeof(costed), costed_compare);
}

/* The number of results since the last significant improvement; 0 while all are failures. */
static size_t results_without_improvement(const search *so_far)
{
    size_t count = so_far->stored_scores.count - so_far->pending.count, last_improvement = count;
    double best = INFINITY;
    for (size_t i = 0; i < so_far->stored_scores.count; i++) {
        if (so_far->stored_scores.items[i] < best * (1 - MIN_IMPROVEMENT)) {
            best = so_far->stored_scores.items[i];
            last_improvement = i;
        }
    }
    return count - MINIMUM(last_improvement, count);
}

static bool has_stalled(const search *so_far)
{
    size_t count = so_far->stored_scores.count - so_far->pending.count;
    return count >= MIN_TO_CONVERGE &&
           results_without_improvement(so_far) > MAXIMUM(count / 3, MIN_TO_CONVERGE / 2);
}

/* The untried configurations that differ from the fastest by one step of one parameter. A GP can be
 * confidently wrong about them, so they get rounds of their own, and a search does not converge while one is
 * left. */
static ktune_status find_adjacent(optimiser *self, const search *so_far, uint32_t *numbers, size_t *count)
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
    return update_candidates(self);
}

static ktune_status start(search *so_far, void **state)
{
    optimiser *self = *state = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY();
    TRY(candidates_gather(&self->pool, so_far));
    gp_start(&self->informed_gp, self->pool.width, self->pool.prior_count);
    gp_start(&self->plain_gp, self->pool.features.count, 0);
    self->plain_proposals.width = 1;
    return KTUNE_OK;
}

/* Proposes the winners of other studies. Without priors, proposes random configurations until a few have been
 * tried and one has worked. */
static ktune_status propose_seed_configs(optimiser *self, search *so_far, size_t wanted)
{
    for (uint32_t i = 0; i < self->pool.seed_configs.count && so_far->taken.count < wanted; i++)
        if (search_owns(so_far, keyset_key(&self->pool.seed_configs, i)))
            TRY(keyset_add(&so_far->taken, keyset_key(&self->pool.seed_configs, i), NULL));
    bool at_random = !self->pool.prior_count && (so_far->taken.count < RANDOM_START || !self->results.count ||
                                                 !isfinite(self->results.items[0].cost));
    return at_random ? search_sample(so_far, wanted - so_far->taken.count) : KTUNE_OK;
}

static ktune_status propose(search *so_far, void **state, size_t count, bool *converged)
{
    size_t wanted = so_far->taken.count + count;
    bool resumed = !*state;
    if (!*state)
        TRY(start(so_far, state));
    optimiser *self = *state;
    TRY(read_results(self, so_far));
    TRY(propose_seed_configs(self, so_far, wanted));
    *converged = false;
    if (so_far->taken.count == wanted)
        return KTUNE_OK;
    TRY(read_results(self, so_far));
    choose_process(self);
    train(self, &so_far->random);
    expect_pending(self, so_far);
    TRY(make_shortlist(self, so_far));
    uint32_t adjacent[2 * KTUNE_MAX_PARAMETERS];
    size_t adjacent_count = 0;
    if (results_without_improvement(so_far) > PATIENCE)
        TRY(find_adjacent(self, so_far, adjacent, &adjacent_count));
    if (adjacent_count && self->round % 2) {
        for (self->shortlist_count = 0; self->shortlist_count < adjacent_count; self->shortlist_count++)
            self->shortlist[self->shortlist_count].config = adjacent[self->shortlist_count];
    }
    for (bool first = true; so_far->taken.count < wanted && self->shortlist_count; first = false) {
        rank_shortlist(self, &so_far->random);
        /* A resumed sweep that had stalled stays converged, whatever the new fit predicts. */
        *converged = *converged || (first && !adjacent_count && has_stalled(so_far) &&
                                    (resumed || -self->shortlist[0].cost < NEGLIGIBLE_IMPROVEMENT));
        uint32_t chosen = self->shortlist[0].config;
        TRY(keyset_add(&so_far->taken, keyset_key(&self->pool.configs, chosen), NULL));
        if (self->process == &self->plain_gp)
            TRY(keyset_add(&self->plain_proposals, &chosen, NULL));
        self->listed.items[chosen] = UNAVAILABLE;
        self->shortlist_count = MINIMUM(self->shortlist_count - 1, 2 * CARRIED);
        self->shortlist[0] = self->shortlist[self->shortlist_count];
        /* Treating the prediction as a result removes the variance around it, which spreads out a batch. */
        if (self->process->count < GP_MAX_POINTS)
            add_point(self, chosen, fmin(self->best_mean, 1));
    }
    return so_far->taken.count < wanted ? search_sample(so_far, wanted - so_far->taken.count) : KTUNE_OK;
}

static void close_optimiser(void *state)
{
    optimiser *self = state;
    if (!self)
        return;
    candidates_free(&self->pool);
    keyset_free(&self->plain_proposals);
    free(self->results.items);
    free(self->listed.items);
    free(self);
}

const strategy strategy_auto = {"auto", false, true, propose, close_optimiser};
