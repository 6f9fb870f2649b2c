#include "solver/program.h"

#include <math.h>
#include <stdlib.h>

#include "solver/propagate.h"

typedef struct compiler {
    program *out;
    formula *graph;
    term_list conditions;
    uint64_t bound;
    uint32_t level_of[SYSTEM_MAX_VARIABLES];
    term_id *regrouped;  /* by term; 0 until done */
    uint32_t *last_read; /* by term: the last level that reads it, plus one; 0 if nothing needs it */
    bool *emitted;
} compiler;

static double log_size(const formula *graph, uint64_t variables)
{
    double sum = 0;
    EACH_BIT (index, variables)
        sum += log(graph->domains[index].count);
    return sum;
}

/* The unbound variables of the condition that is cheapest to finish, among those whose unbound variables
 * are a proper part of `within`. Conditions already begun come first, which keeps few registers live. */
static uint64_t next_group(const compiler *state, uint64_t within)
{
    uint64_t best = 0;
    double best_score = INFINITY;
    for (size_t i = 0; i < state->conditions.count; i++) {
        uint64_t all = formula_term(state->graph, state->conditions.items[i])->variables,
                 open = all & ~state->bound;
        if (!open || (open & ~within) || open == within)
            continue;
        double score = log_size(state->graph, open) + (open == all ? 1e6 : 0);
        if (score < best_score) {
            best_score = score;
            best = open;
        }
    }
    return best;
}

static void bind_group(compiler *state, uint64_t group)
{
    for (uint64_t open; (open = group & ~state->bound);) {
        uint64_t inner = next_group(state, open);
        if (inner) {
            bind_group(state, inner);
            continue;
        }
        uint32_t smallest = (uint32_t)__builtin_ctzll(open);
        EACH_BIT (index, open)
            if (state->graph->domains[index].count < state->graph->domains[smallest].count)
                smallest = (uint32_t)index;
        state->level_of[smallest] = state->out->level_count;
        state->out->levels[state->out->level_count++] =
            (level){.variable = smallest, .values = &state->graph->domains[smallest]};
        state->bound |= 1ULL << smallest;
    }
}

/* The level at which a term becomes known, plus one; 0 for a constant. */
static uint32_t rank_of(const compiler *state, term_id id)
{
    uint32_t rank = 0;
    EACH_BIT (index, formula_term(state->graph, id)->variables)
        rank = MAXIMUM(rank, state->level_of[index] + 1);
    return rank;
}

/* Rewrites sums and products so that what is bound early is combined early. */
static term_id regroup(compiler *state, term_id id)
{
    const term node = *formula_term(state->graph, id);
    if (!node.count || state->regrouped[id])
        return node.count ? state->regrouped[id] : id;
    term_id links[CHAIN_CAPACITY] = {0}, result = id;
    if ((node.op == OP_ADD || node.op == OP_MULTIPLY) && bounds_safe(node.range)) {
        uint32_t count = propagate_chain(state->graph, id, node.op, links);
        for (uint32_t i = 0; i < count; i++) {
            term_id link = regroup(state, links[i]);
            uint32_t at = i;
            for (; at > 0 && rank_of(state, links[at - 1]) > rank_of(state, link); at--)
                links[at] = links[at - 1];
            links[at] = link;
        }
        result = links[0];
        for (uint32_t i = 1; i < count; i++)
            result = formula_binary(state->graph, node.op, result, links[i]);
        if (!bounds_safe(formula_term(state->graph, result)->range))
            result = id;
    } else {
        for (uint32_t i = 0; i < node.count; i++)
            links[i] = regroup(state, node.operands[i]);
        result = formula_make(state->graph, node.op, links[0], links[1], links[2]);
    }
    return state->regrouped[id] = result;
}

static ktune_status add_implied_conditions(compiler *state)
{
    for (size_t i = 0, count = state->conditions.count; i < count; i++) {
        term_id condition = state->conditions.items[i];
        uint64_t variables = formula_term(state->graph, condition)->variables, known = 0;
        for (uint32_t depth = 0; depth < state->out->level_count; depth++) {
            uint64_t bit = 1ULL << state->out->levels[depth].variable;
            known |= bit & variables;
            /* What follows for one variable alone is already in its domain. */
            if ((bit & variables) && known != bit && known != variables)
                TRY(formula_conjuncts(state->graph, propagate_implied(state->graph, condition, known),
                                      &state->conditions));
        }
    }
    return formula_status(state->graph);
}

static void mark_read(compiler *state, term_id id, uint32_t rank)
{
    bool first_time = state->last_read[id] == 0;
    state->last_read[id] = MAXIMUM(state->last_read[id], rank);
    const term *node = formula_term(state->graph, id);
    if (!first_time || !node->variables)
        return;
    for (uint32_t i = 0; i < node->count; i++)
        mark_read(state, node->operands[i], rank_of(state, id));
    if (node->op == OP_OPAQUE)
        EACH_BIT (index, node->variables)
            mark_read(state, state->graph->domains[index].term, rank_of(state, id));
}

static ktune_status emit(compiler *state, term_id id)
{
    const term *node = formula_term(state->graph, id);
    if (state->emitted[id] || node->op == OP_CONSTANT || node->op == OP_VARIABLE)
        return KTUNE_OK;
    state->emitted[id] = true;
    for (uint32_t i = 0; i < node->count; i++)
        TRY(emit(state, node->operands[i]));
    return ARRAY_PUSH(&state->out->code, (instruction){node->op, false, id, node->operands[0],
                                                       node->operands[1], node->operands[2]});
}

/* Tests come first, so that what only later levels need is computed only for values that pass. */
static ktune_status emit_level(compiler *state, uint32_t depth, const uint32_t *ranks)
{
    level *here = &state->out->levels[depth];
    here->first = state->out->code.count;
    for (size_t i = 0; i < state->conditions.count; i++) {
        term_id condition = state->conditions.items[i];
        if (ranks[condition] == depth + 1) {
            TRY(emit(state, condition));
            TRY(ARRAY_PUSH(&state->out->code, (instruction){.is_test = true, .target = condition}));
        }
    }
    term_list live = {0};
    ktune_status status = KTUNE_OK;
    for (term_id id = 0; id < state->graph->terms.count && !status; id++) {
        if (state->last_read[id] && ranks[id] == depth + 1)
            status = emit(state, id);
        else if (ranks[id] && ranks[id] <= depth && state->last_read[id] > depth)
            status = ARRAY_PUSH(&live, id);
    }
    here->end = state->out->code.count;
    here->live_count = (uint32_t)live.count;
    here->live = arena_copy(&state->graph->memory, live.items, live.count * sizeof *live.items);
    free(live.items);
    return here->live ? status : KTUNE_NO_MEMORY;
}

static ktune_status emit_program(compiler *state)
{
    formula *graph = state->graph;
    program *out = state->out;
    size_t count = graph->terms.count;
    uint32_t *ranks = ARENA_NEW(&graph->memory, uint32_t, count);
    state->last_read = ARENA_NEW(&graph->memory, uint32_t, count);
    state->emitted = ARENA_NEW(&graph->memory, bool, count);
    out->registers = ARENA_NEW(&graph->memory, value, count);
    if (!ranks || !state->last_read || !state->emitted || !out->registers)
        return KTUNE_NO_MEMORY;
    for (term_id id = 0; id < count; id++) {
        ranks[id] = rank_of(state, id);
        out->registers[id] = formula_term(graph, id)->constant;
    }
    for (size_t i = 0; i < state->conditions.count; i++) {
        term_id condition = state->conditions.items[i];
        if (ranks[condition])
            mark_read(state, condition, ranks[condition]);
        else if (out->start != STEP_FAILS && !value_is_true(out->registers[condition]))
            out->start = value_is_error(out->registers[condition]) ? STEP_ERRS : STEP_FAILS;
    }
    for (uint32_t depth = 0; depth < out->level_count; depth++)
        TRY(emit_level(state, depth, ranks));
    return KTUNE_OK;
}

static ktune_status compile(compiler *state)
{
    formula *graph = state->graph;
    for (uint32_t i = 0; i < graph->system->constraint_count; i++)
        TRY(formula_conjuncts(graph, graph->constraints[i], &state->conditions));
    uint32_t count = graph->system->variable_count;
    bind_group(state, count == 64 ? UINT64_MAX : (1ULL << count) - 1);

    if (!(state->regrouped = ARENA_NEW(&graph->memory, term_id, graph->terms.count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < state->conditions.count; i++)
        state->conditions.items[i] = regroup(state, state->conditions.items[i]);
    TRY(add_implied_conditions(state));
    return emit_program(state);
}

ktune_status program_compile(program *out, formula *graph)
{
    *out = (program){.graph = graph, .start = STEP_PASSES};
    compiler state = {.out = out, .graph = graph};
    ktune_status status = compile(&state);
    free(state.conditions.items);
    return status;
}

void program_free(program *compiled)
{
    free(compiled->code.items);
    *compiled = (program){0};
}

/* The commonest operators on integers, without the call. False leaves the rest to value_apply. */
static inline bool compute_quickly(operation op, int64_t a, int64_t b, value *result)
{
    result->kind = operation_is_comparison(op) ? VALUE_BOOLEAN : VALUE_INTEGER;
    switch (op) {
    case OP_ADD:
        return !__builtin_add_overflow(a, b, &result->integer);
    case OP_MULTIPLY:
        return !__builtin_mul_overflow(a, b, &result->integer);
    case OP_MODULO:
        result->integer = a >= 0 && b > 0 ? a % b : 0;
        return a >= 0 && b > 0;
    case OP_EQUAL:
        result->integer = a == b;
        return true;
    case OP_LESS_EQUAL:
        result->integer = a <= b;
        return true;
    case OP_LESS:
        result->integer = a < b;
        return true;
    default:
        return false;
    }
}

step_outcome program_step(program *compiled, uint32_t depth, uint32_t index)
{
    const level *here = &compiled->levels[depth];
    formula *graph = compiled->graph;
    const variable *entry = &graph->system->variables[here->variable];
    value *registers = compiled->registers;
    compiled->config[here->variable] = index;
    compiled->steps += 1 + (here->end - here->first) / 8;
    registers[here->values->term] = graph->slots[entry->slot] = entry->values[index];

    step_outcome outcome = STEP_PASSES;
    for (size_t i = here->first; i < here->end; i++) {
        const instruction *next = &compiled->code.items[i];
        value *target = &registers[next->target];
        const value *a = &registers[next->a], *b = &registers[next->b];
        if (next->is_test) {
            if (value_is_error(*target))
                outcome = STEP_ERRS;
            else if (value_is_integer(*target) ? !target->integer : !value_is_true(*target))
                return STEP_FAILS;
        } else if (next->op == OP_OPAQUE) {
            *target = formula_run_opaque(graph, formula_term(graph, next->target));
            compiled->steps += 4 + graph->trees.steps;
        } else if (!value_is_integer(*a) || !value_is_integer(*b) ||
                   !compute_quickly(next->op, a->integer, b->integer, target)) {
            *target = value_apply(next->op, *a, *b, registers[next->c]);
        }
    }
    return outcome;
}

static bool domain_has(const domain *values, uint32_t index)
{
    uint32_t low = 0, high = values->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (values->indices[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low < values->count && values->indices[low] == index;
}

bool program_accepts(program *compiled, const uint32_t *config)
{
    for (uint32_t depth = 0; depth < compiled->level_count; depth++) {
        const level *here = &compiled->levels[depth];
        uint32_t index = config[here->variable];
        if (!domain_has(here->values, index) || program_step(compiled, depth, index) != STEP_PASSES)
            return false;
    }
    return compiled->start == STEP_PASSES;
}
