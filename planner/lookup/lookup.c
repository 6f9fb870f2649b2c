#include "planner/lookup/lookup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/mount.h"
#include "planner/lookup/pool.h"

enum { NEIGHBOURS = 16, SHORTLIST = 32, MAX_SHORTLISTS = 2048, MAX_REREADS = 3 };

static ktune_status load_once(lookup *self, const lookup_scope *scope, const char *path, const logger *log)
{
    *self = (lookup){.shortlist_sizes.width = 2 * scope->kernel->template->size_count};
    store *db = NULL;
    if (path)
        TRY(store_open(path, STORE_LOOK_UP, &db));
    store_warn_if_networked(db, log);
    ktune_status status = catalog_load(&self->known, scope, db);
    store_close(db);
    return status;
}

/* On NFS, reading fails if another node replaces the file meanwhile. */
static ktune_status load(lookup *self, const lookup_scope *scope, const char *path, const logger *log)
{
    ktune_status status = load_once(self, scope, path, log);
    for (int i = 0; i < MAX_REREADS && status == KTUNE_DATABASE_FAILED && mount_network_name(path); i++) {
        lookup_free(self);
        status = load_once(self, scope, path, &(logger){0});
    }
    return status;
}

ktune_status lookup_load(lookup *self, const lookup_scope *scope, const char *path)
{
    return load(self, scope, path, &(logger){0});
}

ktune_status lookup_load_or_warn(lookup *self, const lookup_scope *scope, const char *path, const logger *log)
{
    ktune_status status = load(self, scope, path, log);
    if (!status || status == KTUNE_NO_MEMORY)
        return status;
    log_write(log, KTUNE_LOG_WARNING, "%s, so plans for %s come from the model", error_message(),
              scope->kernel->template->name);
    lookup_free(self);
    return lookup_load(self, scope, NULL);
}

void lookup_free(lookup *self)
{
    catalog_free(&self->known);
    arena_free(&self->memory);
    keyset_free(&self->shortlist_sizes);
    free(self->shortlists.items);
    *self = (lookup){0};
}

model lookup_model(const lookup *self)
{
    return (model){.speeds = self->known.speeds, .wrong = &self->known.wrong.excluded};
}

typedef struct lookup_state {
    lookup *lookup;
    kernel_instance *instance;
    uint32_t skip;
    keyset skipped;
    bool allows_suspect, met_suspect;
    bool allows_failed_elsewhere; /* accepts a configuration that has failed at other sizes */
    cheapest ranked;              /* the model's, once it is needed */
    bool found;
    answer *result;
} lookup_state;

/* Takes `result->chosen` as the answer, unless it is invalid, known to fail or to be skipped. */
static ktune_status try_candidate(lookup_state *state, ktune_origin origin, const series_entry *from_series,
                                  const size_entry *from_size)
{
    const catalog *known = &state->lookup->known;
    answer *result = state->result;
    const uint32_t *config = result->chosen.config;
    if (keyset_has(&state->skipped, config))
        return KTUNE_OK;
    /* What passed at this very size is not doubted for a failure at another. */
    const ranked_series *from = from_series ? from_series->series : NULL;
    bool is_exact = from && origin == KTUNE_ORIGIN_EXACT;
    bool has_failed =
        keyset_has(&known->failed, config) && (!(is_exact || state->allows_failed_elsewhere) ||
                                               catalog_failed_at(known, state->instance->sizes, config));
    has_failed |= !is_exact && catalog_unmet_at(known, state->instance->sizes, config);
    wrong_verdict judged = is_exact ? wrong_configs_judge_exact(&known->wrong, config, from, from_size->row)
                                    : wrong_configs_judge_guess(&known->wrong, config, from);
    bool is_avoided = judged == VERDICT_WRONG || (judged == VERDICT_SUSPECT && !state->allows_suspect);
    state->met_suspect = state->met_suspect || judged == VERDICT_SUSPECT;
    if (is_avoided && !result->has_avoided) {
        result->has_avoided = true;
        memcpy(result->avoided, config, sizeof result->avoided);
    }
    bool valid = false;
    if (!has_failed && !is_avoided)
        TRY(candidate_check(state->instance, config, &valid));
    if (valid && origin == KTUNE_ORIGIN_MODEL && !state->lookup->shows_unverified)
        valid = instance_is_verified(state->instance);
    if (!valid) {
        result->rejected++;
        return KTUNE_OK;
    }
    if (state->skipped.count < state->skip)
        return keyset_add(&state->skipped, config, NULL);
    state->found = true;
    result->origin = origin;
    result->from_series = from_series;
    result->from_size = from_size;
    result->is_suspect = judged == VERDICT_SUSPECT;
    return KTUNE_OK;
}

static ktune_status try_size_entry(lookup_state *state, ktune_origin origin, const series_entry *series,
                                   const size_entry *from)
{
    for (size_t cursor = 0; !state->found && size_entry_next(&state->lookup->known, series, from, &cursor,
                                                             &state->result->chosen);)
        if (origin == KTUNE_ORIGIN_STALE || !state->result->chosen.completed)
            TRY(try_candidate(state, origin, series, from));
    return KTUNE_OK;
}

typedef struct neighbour {
    const series_entry *series;
    const size_entry *from;
    double distance;
} neighbour;

static bool comes_before(const bound_kernel *kernel, const neighbour *a, const neighbour *b)
{
    if (a->distance != b->distance)
        return a->distance < b->distance;
    return sizes_distance(kernel, a->from->sizes, b->from->sizes) == 0 &&
           size_entry_outranks(a->series, a->from, b->series, b->from);
}

/* Tries the nearest `room` size entries of the series up to origin `worst`. Of different sizes that are
 * equally near, that of the more relevant series comes first. */
static ktune_status try_neighbours(lookup_state *state, ktune_origin worst, size_t room)
{
    const catalog *known = &state->lookup->known;
    neighbour order[NEIGHBOURS + 1];
    size_t count = 0;
    for (size_t a = 0; a < known->series.count && known->series.items[a].origin <= worst; a++) {
        const size_entry *nearest[NEIGHBOURS];
        size_t found =
            series_entry_nearest(known, &known->series.items[a], state->instance->sizes, nearest, room);
        for (size_t i = 0; i < found; i++) {
            neighbour next = {&known->series.items[a], nearest[i],
                              sizes_distance(known->scope.kernel, state->instance->sizes, nearest[i]->sizes)};
            size_t at = count;
            for (; at > 0 && comes_before(known->scope.kernel, &next, &order[at - 1]); at--)
                order[at] = order[at - 1];
            order[at] = next;
            count = MINIMUM(count + 1, room);
        }
    }
    for (size_t i = 0; i < count; i++)
        TRY(try_size_entry(
            state, worst == KTUNE_ORIGIN_NEAREST && order[i].distance == 0 ? KTUNE_ORIGIN_EXACT : worst,
            order[i].series, order[i].from));
    return KTUNE_OK;
}

/* The nearest plan. Cost terms follow the sizes, so with those it must be within a factor of two. */
static ktune_status try_stored_plan(lookup_state *state)
{
    const plan_set *set = &state->lookup->known.plans;
    const bound_kernel *kernel = state->instance->kernel;
    const stored_plan *nearest = NULL;
    double least =
        set->plans.count && model_has_costs(kernel) ? kernel->template->size_count + 1e-6 : INFINITY;
    for (size_t i = 0; i < set->plans.count; i++) {
        const stored_plan *next = &set->plans.items[i];
        double distance = sizes_distance(kernel, state->instance->sizes, next->sizes) +
                          (strcmp(next->model, kernel->key.device.model) == 0 ? 0 : 1e-9);
        nearest = distance < least ? next : nearest;
        least = MINIMUM(least, distance);
    }
    for (size_t i = 0; nearest && i < nearest->count && !state->found; i++) {
        state->result->chosen = (candidate){0};
        memcpy(state->result->chosen.config,
               set->configs.items + nearest->first + i * kernel->parameter_count,
               kernel->parameter_count * sizeof(uint32_t));
        TRY(try_candidate(state, KTUNE_ORIGIN_MODEL, NULL, NULL));
    }
    state->result->from_plan = state->found ? nearest : NULL;
    return KTUNE_OK;
}

static ktune_status try_other_devices(lookup_state *state)
{
    pool pooled;
    ktune_status status = pool_build(&state->lookup->known, state->instance->sizes, &pooled);
    if (status)
        goto done;
    for (size_t i = 0; i < pooled.order.count && !state->found; i++) {
        const pool_entry *entry = &pooled.order.items[i];
        state->result->chosen = (candidate){0};
        memcpy(state->result->chosen.config, keyset_key(&pooled.configs, entry->config),
               pooled.configs.width * sizeof(uint32_t));
        if ((status = try_candidate(state, KTUNE_ORIGIN_SIMILAR, entry->best_series, entry->best_size)))
            goto done;
    }
    state->result->pooled = state->found ? pooled.devices : 0;
done:
    pool_free(&pooled);
    return status;
}

static ktune_status try_ranking(lookup_state *state, const cheapest *ranked)
{
    for (size_t i = 0; i < ranked->order.count && !state->found; i++) {
        state->result->chosen = (candidate){0};
        memcpy(state->result->chosen.config, cheapest_at(ranked, i),
               ranked->configs.width * sizeof(uint32_t));
        TRY(try_candidate(state, KTUNE_ORIGIN_MODEL, NULL, NULL));
    }
    return KTUNE_OK;
}

/* Call instance_close whatever the outcome. */
static ktune_status open_for_model(lookup *self, const int64_t *sizes, kernel_instance *instance)
{
    const lookup_scope *scope = &self->known.scope;
    const constraint verified = {.name = "verified", .condition = scope->kernel->is_verified};
    instance->values = (expr_evaluator){0};
    if (!verified.condition || self->shows_unverified)
        self->of_model = scope->constraints;
    else if (!self->of_model.items)
        TRY(constraint_set_add(scope->constraints, verified, &self->memory, &self->of_model));
    return instance_open(instance, scope->kernel, self->of_model, sizes, ALL_SIZES);
}

/* A shortlist is its length and then SHORTLIST configurations. It is empty where the model finds none. */
static ktune_status make_shortlist(lookup *self, const int64_t *sizes, uint32_t *shortlist)
{
    kernel_instance rounded;
    cheapest ranked = {0};
    const model cost_model = lookup_model(self);
    shortlist[0] = 0;
    ktune_status status = open_for_model(self, sizes, &rounded);
    if (status)
        goto done;
    if ((status = model_plan(&cost_model, &rounded, ENGINE_NATIVE, &ranked)))
        goto done;
    shortlist[0] = (uint32_t)MINIMUM(ranked.order.count, SHORTLIST);
    for (size_t i = 0; i < shortlist[0]; i++)
        memcpy(shortlist + 1 + i * ranked.configs.width, cheapest_at(&ranked, i),
               ranked.configs.width * sizeof(uint32_t));
done:
    cheapest_free(&ranked);
    instance_close(&rounded);
    return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
}

static ktune_status find_shortlist(lookup *self, const kernel_instance *instance, const uint32_t **shortlist)
{
    const kernel_template *template = instance->kernel->template;
    size_t stride = 1 + SHORTLIST * instance->kernel->parameter_count;
    int64_t sizes[KTUNE_MAX_SIZES];
    for (uint32_t i = 0; i < template->size_count; i++) {
        int64_t power = instance->sizes[i] <= 1
                            ? instance->sizes[i]
                            : (int64_t)1 << (64 - __builtin_clzll((uint64_t)instance->sizes[i] - 1));
        sizes[i] = MINIMUM(power, template->sizes[i].max);
    }
    uint32_t number = keyset_find(&self->shortlist_sizes, sizes);
    if (number == KEYSET_ABSENT) {
        if (self->shortlist_sizes.count == MAX_SHORTLISTS)
            keyset_free(&self->shortlist_sizes);
        TRY(ARRAY_RESERVE(&self->shortlists, (self->shortlist_sizes.count + 1) * stride));
        TRY(make_shortlist(self, sizes, self->shortlists.items + self->shortlist_sizes.count * stride));
        TRY(keyset_add(&self->shortlist_sizes, sizes, &number));
    }
    *shortlist = self->shortlists.items + number * stride;
    return KTUNE_OK;
}

/* Ranks the shortlist again at the real sizes, in microseconds where a full search takes milliseconds. */
static ktune_status rank_shortlist(lookup *self, kernel_instance *instance, cheapest *ranked)
{
    const uint32_t *shortlist = NULL;
    TRY(find_shortlist(self, instance, &shortlist));
    for (uint32_t i = 0; i < shortlist[0]; i++) {
        const uint32_t *config = shortlist + 1 + i * ranked->configs.width;
        forecast expected;
        costed entry = {0};
        instance_select(instance, config);
        if (system_first_violated(&instance->planned, &instance->values))
            continue;
        TRY(model_predict(&(model){.speeds = self->known.speeds}, instance, config, &expected));
        TRY(keyset_add(&ranked->configs, config, &entry.config));
        entry.cost = expected.score;
        TRY(ARRAY_PUSH(&ranked->order, entry));
        costed *order = ranked->order.items;
        for (size_t k = ranked->order.count - 1; k > 0 && order[k - 1].cost > entry.cost; k--) {
            order[k] = order[k - 1];
            order[k - 1] = entry;
        }
    }
    return KTUNE_OK;
}

static ktune_status try_shortlist(lookup_state *state)
{
    cheapest ranked = {.configs.width = state->instance->kernel->parameter_count};
    ktune_status status = rank_shortlist(state->lookup, state->instance, &ranked);
    if (!status)
        status = try_ranking(state, &ranked);
    cheapest_free(&ranked);
    return status;
}

/* The model has found no valid configuration, but may have without the rule for unverified stages. */
static ktune_status refuse_unverified(lookup_state *state, const model *cost_model)
{
    cheapest any = {0};
    ktune_status status = model_plan(cost_model, state->instance, ENGINE_AUTO, &any);
    cheapest_free(&any);
    TRY(status);
    state->result->only_unverified = true;
    return FAIL(KTUNE_NO_CONFIGURATION, LOOKUP_ONLY_UNVERIFIED_MESSAGE,
                state->instance->kernel->template->name);
}

static ktune_status rank_all(lookup_state *state)
{
    const model cost_model = lookup_model(state->lookup);
    kernel_instance narrowed;
    ktune_status status = open_for_model(state->lookup, state->instance->sizes, &narrowed);
    if (!status)
        status = model_plan(&cost_model, &narrowed, ENGINE_AUTO, &state->ranked);
    instance_close(&narrowed);
    if (status != KTUNE_NO_CONFIGURATION)
        return status;
    if (!model_found_only_wrong(&cost_model, &state->ranked))
        return state->instance->kernel->is_verified ? refuse_unverified(state, &cost_model) : status;
    text example = {0};
    state->result->only_wrong = true;
    wrong_configs_describe(&state->lookup->known.wrong, state->instance->kernel,
                           keyset_key(&state->ranked.configs, 0), &example);
    error_append(" (%s)", text_string(&example));
    text_free(&example);
    return status;
}

static ktune_status try_model(lookup_state *state)
{
    TRY(try_shortlist(state));
    if (!state->found && !state->ranked.order.count)
        TRY(rank_all(state));
    return try_ranking(state, &state->ranked);
}

static ktune_status try_each_origin(lookup_state *state)
{
    /* The nearest size entry is nearly always enough, and one is much cheaper to find than many. */
    TRY(try_neighbours(state, KTUNE_ORIGIN_NEAREST, 1));
    for (ktune_origin worst = KTUNE_ORIGIN_NEAREST; worst <= KTUNE_ORIGIN_STALE && !state->found; worst++) {
        state->result->rejected = 0;
        TRY(try_neighbours(state, worst, NEIGHBOURS));
    }
    /* Only a measurement shows that a requirement is met. */
    bool may_guess = !state->lookup->known.scope.goal.required;
    if (!state->found && may_guess)
        TRY(try_stored_plan(state));
    if (!state->found)
        TRY(try_other_devices(state));
    return state->found || !may_guess ? KTUNE_OK : try_model(state);
}

static ktune_status try_with_rising_risk(lookup_state *state)
{
    TRY(try_each_origin(state));
    state->allows_suspect = true;
    if (!state->found && state->met_suspect)
        TRY(try_each_origin(state));
    state->allows_failed_elsewhere = true;
    TRY(try_ranking(state, &state->ranked));
    if (state->found)
        return KTUNE_OK;
    const char *require = state->lookup->known.scope.goal.require;
    if (require && !state->skip)
        return FAIL(KTUNE_NOT_TUNED, LOOKUP_UNMET_MESSAGE, state->instance->kernel->template->name, require);
    return FAIL(KTUNE_NO_CONFIGURATION, "%s of %s is known to fail on this device at this size%s",
                state->skip ? "there is no further candidate: every other valid configuration"
                            : "every valid configuration",
                state->instance->kernel->template->name,
                state->lookup->known.wrong.excluded.count ? ", or gave wrong results elsewhere" : "");
}

ktune_status lookup_answer(lookup *self, kernel_instance *instance, uint32_t skip, answer *result)
{
    *result = (answer){0};
    lookup_state state = {.lookup = self,
                          .instance = instance,
                          .skip = skip,
                          .skipped.width = instance->kernel->parameter_count,
                          .result = result};
    ktune_status status = try_with_rising_risk(&state);
    keyset_free(&state.skipped);
    cheapest_free(&state.ranked);
    return status;
}
