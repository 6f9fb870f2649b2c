/* Moves the default configuration to where the constraints hold, and drops what then excludes nothing. */
#include "tuner/init/draft.h"

enum { MOST_SHARED_BYTES = 48 << 10, MOST_MOVABLE = 16, MOST_SAMPLES = 1 << 14 };

typedef struct mover {
    draft *state;
    symbol *names[MOST_MOVABLE];
    int64_t wanted[MOST_MOVABLE];
    size_t count;
} mover;

static bool holds(const draft_constraint *rule)
{
    return !rule->condition.value || quantity_estimate(rule->condition.value, 0);
}

/* A guess gives way to a guessed constraint, and a value of the source only to a certain one. */
static int64_t penalty(const mover *search)
{
    enum { STEP = 1, WISH = 10, GUESS = 40, SOURCE = 2000, CERTAIN = 100000 };
    draft *state = search->state;
    int64_t threads = draft_estimate(state, draft_threads(state), 0),
            total = (int64_t)CERTAIN * ((threads < 1 || threads > DRAFT_MAX_THREADS) +
                                        (quantity_estimate(state->shared_bytes, 0) > MOST_SHARED_BYTES));
    for (int axis = 0; axis < 3; axis++)
        total += draft_estimate(state, state->grid[axis].value, 0) < 1 ? CERTAIN : 0;
    total += quantity_estimate(state->local_bytes, 0) > MOST_SHARED_BYTES ? CERTAIN : 0;
    total += draft_estimate(state, state->site.shared_bytes, 0) > 2 * MOST_SHARED_BYTES ? CERTAIN : 0;
    for (size_t i = 0; i < state->constraint_count; i++)
        total += holds(&state->constraints[i])                   ? 0
                 : state->constraints[i].is_wish                 ? WISH
                 : state->constraints[i].condition.by == GUESSED ? GUESS
                                                                 : CERTAIN;
    for (size_t i = 0; i < search->count; i++) {
        const symbol *name = search->names[i];
        for (int64_t low = MINIMUM(name->number, search->wanted[i]);
             low < MAXIMUM(name->number, search->wanted[i]) && low < INT32_MAX; low = MAXIMUM(2 * low, 1))
            total += name->has_number || name->is_tried || name->role == AS_SIZE ? SOURCE : STEP;
    }
    return total;
}

static bool improve_pair(const mover *search, symbol *a, symbol *b, int64_t *least)
{
    int64_t best[2] = {a->number, b->number}, before = *least;
    for (size_t i = 0; i < a->count * b->count; i++) {
        a->number = a->values[i / b->count];
        b->number = b->values[i % b->count];
        int64_t now = penalty(search);
        if (now < *least) {
            *least = now;
            best[0] = a->number;
            best[1] = b->number;
        }
    }
    a->number = best[0];
    b->number = best[1];
    return *least < before;
}

static mover list_movable(draft *state, bool with_sizes)
{
    mover search = {.state = state};
    EACH_SYMBOL (name, &state->store) {
        bool is_guessed_size = with_sizes && name->role == AS_SIZE && !name->has_number && !name->follows;
        for (int64_t size = 1; is_guessed_size && size < (int64_t)1 << SYMBOL_MAX_VALUES; size *= 2)
            symbol_add_value(name, size);
        if ((is_guessed_size || (name->role == AS_PARAMETER && !name->word)) && !name->alias && name->count &&
            search.count < MOST_MOVABLE) {
            search.names[search.count] = name;
            search.wanted[search.count++] = name->number;
        }
    }
    return search;
}

void draft_choose_defaults(draft *state, bool with_sizes)
{
    enum { MOST_ROUNDS = 8 };
    mover search = list_movable(state, with_sizes);
    int64_t least = penalty(&search);
    bool has_improved = true;
    for (int round = 0; round < MOST_ROUNDS && least && has_improved; round++) {
        has_improved = false;
        for (size_t i = 0; i < search.count; i++)
            for (size_t k = i; k < search.count; k++)
                has_improved |= improve_pair(&search, search.names[i], search.names[k], &least);
    }
}

/* Sample 0 is the default. If there are too many configurations, each other sample changes a few parameters.
 */
static void select_sample(const mover *search, uint64_t sample, bool is_exhaustive)
{
    uint64_t rest = sample;
    for (size_t i = 0; i < search->count; i++) {
        symbol *name = search->names[i];
        uint64_t draw = is_exhaustive ? rest : hash_mix(sample * MOST_MOVABLE + i);
        bool is_changed = is_exhaustive || (draw >> 32) % search->count < 3;
        name->number = is_changed ? name->values[draw % name->count] : search->wanted[i];
        rest /= name->count;
    }
}

/* Whether it alone rules out some configuration; or, where only samples are tried, any at all. */
static bool is_decisive(const mover *search, size_t index, uint64_t samples)
{
    const draft *state = search->state;
    bool found = false;
    for (uint64_t sample = 0; sample < MINIMUM(samples, MOST_SAMPLES) && !found; sample++) {
        select_sample(search, sample, samples <= MOST_SAMPLES);
        found = !holds(&state->constraints[index]);
        for (size_t i = 0; found && samples <= MOST_SAMPLES && i < state->constraint_count; i++)
            found = i == index || holds(&state->constraints[i]);
    }
    for (size_t i = 0; i < search->count; i++)
        search->names[i]->number = search->wanted[i];
    return found;
}

static void remove_constraint(draft *state, size_t index)
{
    memmove(&state->constraints[index], &state->constraints[index + 1],
            (--state->constraint_count - index) * sizeof *state->constraints);
}

/* A list of guessed values keeps those that some valid configuration has. */
static void drop_dead_values(const mover *search, uint64_t samples)
{
    const draft *state = search->state;
    symbol alive[MOST_MOVABLE] = {0};
    for (uint64_t sample = 0; sample < samples; sample++) {
        bool is_valid = true;
        select_sample(search, sample, true);
        for (size_t i = 0; is_valid && i < state->constraint_count; i++)
            is_valid = holds(&state->constraints[i]) || state->constraints[i].is_about_sizes;
        for (size_t i = 0; is_valid && i < search->count; i++)
            symbol_add_value(&alive[i], search->names[i]->number);
    }
    for (size_t i = 0; i < search->count; i++) {
        symbol *name = search->names[i];
        name->number = search->wanted[i];
        if (name->is_given || !alive[i].count)
            continue;
        memcpy(name->values, alive[i].values, sizeof name->values);
        name->count = alive[i].count;
    }
}

void draft_prune_constraints(draft *state)
{
    mover search = list_movable(state, false);
    uint64_t samples = 1;
    for (size_t i = 0; i < search.count; i++)
        samples = MINIMUM(samples * search.names[i]->count, MOST_SAMPLES + 1);
    for (size_t i = state->constraint_count; i-- > 0;) {
        const draft_constraint *rule = &state->constraints[i];
        if (rule->is_wish || (rule->condition.by == GUESSED && !holds(rule)))
            remove_constraint(state, i);
    }
    if (samples <= MOST_SAMPLES) {
        drop_dead_values(&search, samples);
        samples = 1;
        for (size_t i = 0; i < search.count; i++)
            samples *= search.names[i]->count;
    }
    for (size_t i = state->constraint_count; i-- > 0;) {
        const draft_constraint *rule = &state->constraints[i];
        if (rule->condition.by == GUESSED && !rule->is_about_sizes && !is_decisive(&search, i, samples))
            remove_constraint(state, i);
    }
}
