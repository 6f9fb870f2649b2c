#include "solver/diagram.h"

#include <stdlib.h>
#include <string.h>

enum { NODE_DEAD, NODE_COMPLETE };
enum { STEPS_PER_STATE = 8 }; /* so that a limit on steps bounds memory too */

typedef struct builder {
    diagram *out;
    program *compiled;
    uint64_t last_step;
    bool first_only;
    keyset states[SYSTEM_MAX_VARIABLES];
    ARRAY(uint32_t) nodes[SYSTEM_MAX_VARIABLES]; /* by state */
    ARRAY(diagram_edge) pending;                 /* of the nodes being built, deepest last */
    uint32_t *key;
} builder;

static bool fits_one_word(const bounds *range)
{
    return bounds_safe(*range) && range->low >= INT32_MIN && range->high <= INT32_MAX;
}

/* Writes the state at a level into the key, and returns its width. */
static size_t make_key(const builder *state, uint32_t depth, bool erred)
{
    const level *here = &state->compiled->levels[depth];
    size_t width = 0;
    state->key[width++] = erred;
    for (uint32_t i = 0; i < here->live_count; i++) {
        value item = state->compiled->registers[here->live[i]];
        state->key[width++] = (uint32_t)item.integer;
        if (!fits_one_word(&formula_term(state->compiled->graph, here->live[i])->range)) {
            state->key[width++] = (uint32_t)((uint64_t)item.integer >> 32);
            state->key[width++] = item.kind;
        }
    }
    return width;
}

static ktune_status add_node(builder *state, uint32_t depth, size_t first_pending, uint32_t *node)
{
    diagram *out = state->out;
    size_t count = state->pending.count - first_pending;
    *node = count ? (uint32_t)out->nodes.count : NODE_DEAD;
    if (!count)
        return KTUNE_OK;
    diagram_node fresh = {(uint32_t)out->edges.count, (uint32_t)count, depth, 0};
    TRY(ARRAY_RESERVE(&out->edges, out->edges.count + count));
    for (size_t i = first_pending; i < state->pending.count; i++) {
        out->edges.items[out->edges.count++] = state->pending.items[i];
        fresh.count += out->nodes.items[state->pending.items[i].child].count;
    }
    state->pending.count = first_pending;
    return ARRAY_PUSH(&out->nodes, fresh);
}

/* An error counts only in a configuration that no other condition rules out, so it is deferred to the last
 * level as `erred`. */
static ktune_status build(builder *state, uint32_t depth, bool erred, uint32_t *node)
{
    program *compiled = state->compiled;
    *node = NODE_COMPLETE;
    if (depth == compiled->level_count)
        return erred ? system_fail(compiled->graph->system, compiled->config) : KTUNE_OK;

    uint32_t number = 0;
    size_t width = state->states[depth].width = make_key(state, depth, erred);
    TRY(keyset_add(&state->states[depth], state->key, &number));
    if (number < state->nodes[depth].count) {
        *node = state->nodes[depth].items[number];
        return KTUNE_OK;
    }
    if ((compiled->steps += STEPS_PER_STATE + width) > state->last_step)
        return FAIL(KTUNE_UNDECIDED, "the space is too large to list");

    const domain *values = compiled->levels[depth].values;
    size_t first_pending = state->pending.count;
    for (uint32_t i = 0; i < values->count && !(state->first_only && state->pending.count > first_pending);
         i++) {
        step_outcome outcome = program_step(compiled, depth, values->indices[i]);
        uint32_t child = NODE_DEAD;
        if (outcome != STEP_FAILS)
            TRY(build(state, depth + 1, erred || outcome == STEP_ERRS, &child));
        if (child != NODE_DEAD)
            TRY(ARRAY_PUSH(&state->pending, (diagram_edge){values->indices[i], child}));
    }
    compiled->steps += state->pending.count - first_pending;
    TRY(add_node(state, depth, first_pending, node));
    return ARRAY_PUSH(&state->nodes[depth], *node);
}

static ktune_status open_diagram(diagram *out, const constraint_system *system)
{
    *out = (diagram){.system = system};
    TRY(ARRAY_PUSH(&out->nodes, (diagram_node){.count = 0}));
    return ARRAY_PUSH(&out->nodes, (diagram_node){.count = 1});
}

ktune_status diagram_build(diagram *out, program *compiled, uint64_t max_steps, bool first_only)
{
    TRY(open_diagram(out, compiled->graph->system));
    for (uint32_t depth = 0; depth < compiled->level_count; depth++)
        out->variables[depth] = compiled->levels[depth].variable;
    if (compiled->start == STEP_FAILS)
        return KTUNE_OK;
    builder state = {
        .out = out, .compiled = compiled, .last_step = compiled->steps + max_steps, .first_only = first_only};
    uint32_t *key = state.key = malloc((3 * compiled->graph->terms.count + 1) * sizeof *state.key);
    ktune_status status =
        state.key ? build(&state, 0, compiled->start == STEP_ERRS, &out->root) : FAIL_MEMORY();
    for (uint32_t i = 0; i < compiled->level_count; i++) {
        keyset_free(&state.states[i]);
        free(state.nodes[i].items);
    }
    free(state.pending.items);
    free(key);
    return status;
}

static int by_value_at(const void *left, const void *right, void *depth)
{
    return THREE_WAY((*(const uint32_t *const *)left)[*(uint32_t *)depth],
                     (*(const uint32_t *const *)right)[*(uint32_t *)depth]);
}

/* The rows agree in all variables before `depth`. */
static ktune_status build_from_rows(builder *state, uint32_t depth, const uint32_t **rows, size_t count,
                                    uint32_t *node)
{
    *node = count ? NODE_COMPLETE : NODE_DEAD;
    if (depth == state->out->system->variable_count)
        return KTUNE_OK;
    size_t first_pending = state->pending.count;
    qsort_r((void *)rows, count, sizeof *rows, by_value_at, &depth);
    for (size_t first = 0, end = 0; first < count; first = end) {
        diagram_edge edge = {.index = rows[first][depth]};
        while (end < count && rows[end][depth] == edge.index)
            end++;
        TRY(build_from_rows(state, depth + 1, rows + first, end - first, &edge.child));
        TRY(ARRAY_PUSH(&state->pending, edge));
    }
    return add_node(state, depth, first_pending, node);
}

ktune_status diagram_of_list(diagram *out, const constraint_system *system, const keyset *configs)
{
    TRY(open_diagram(out, system));
    for (uint32_t depth = 0; depth < system->variable_count; depth++)
        out->variables[depth] = depth;
    const uint32_t **rows = calloc((size_t)configs->count + 1, sizeof *rows);
    if (!rows)
        return FAIL_MEMORY();
    for (uint32_t i = 0; i < configs->count; i++)
        rows[i] = keyset_key(configs, i);
    builder state = {.out = out};
    ktune_status status = build_from_rows(&state, 0, rows, configs->count, &out->root);
    free(state.pending.items);
    free((void *)rows);
    return status;
}

void diagram_free(diagram *tree)
{
    free(tree->nodes.items);
    free(tree->edges.items);
    *tree = (diagram){0};
}

double diagram_count(const diagram *tree)
{
    return tree->nodes.items[tree->root].count;
}

size_t diagram_bytes(const diagram *tree)
{
    return tree->nodes.capacity * sizeof(diagram_node) + tree->edges.capacity * sizeof(diagram_edge);
}

static uint32_t variable_of(const diagram *tree, const diagram_node *node)
{
    return tree->variables[node->depth];
}

/* Follows the edge that holds `rank`, and makes the rank relative to it. */
static uint32_t descend(const diagram *tree, const diagram_node *node, double *rank, uint32_t *config)
{
    const diagram_edge *edge = &tree->edges.items[node->first_edge];
    for (uint32_t i = 1; i < node->edge_count && *rank >= tree->nodes.items[edge->child].count; i++)
        *rank -= tree->nodes.items[edge++->child].count;
    config[variable_of(tree, node)] = edge->index;
    return edge->child;
}

void diagram_at(const diagram *tree, double rank, uint32_t *config)
{
    for (uint32_t at = tree->root; at != NODE_COMPLETE;)
        at = descend(tree, &tree->nodes.items[at], &rank, config);
}

/* A fresh draw at every level stays uniform where one double could not hold the rank. */
void diagram_draw(const diagram *tree, random_state *random, uint32_t *config)
{
    for (uint32_t at = tree->root; at != NODE_COMPLETE;) {
        double rank = random_unit(random) * tree->nodes.items[at].count;
        at = descend(tree, &tree->nodes.items[at], &rank, config);
    }
}

ktune_status diagram_nearest(const diagram *tree, const uint32_t *target, uint32_t *config)
{
    struct route {
        uint32_t distance, edge;
    } *best = calloc(tree->nodes.count, sizeof *best);
    if (!best)
        return FAIL_MEMORY();
    for (size_t at = NODE_COMPLETE + 1; at < tree->nodes.count; at++) {
        const diagram_node *node = &tree->nodes.items[at];
        uint32_t index = variable_of(tree, node);
        const variable *entry = &tree->system->variables[index];
        best[at].distance = UINT32_MAX;
        for (uint32_t i = node->first_edge; i < node->first_edge + node->edge_count; i++) {
            const diagram_edge *edge = &tree->edges.items[i];
            uint32_t distance =
                best[edge->child].distance + variable_distance(entry, target[index], edge->index);
            if (distance < best[at].distance)
                best[at] = (struct route){distance, i};
        }
    }
    for (uint32_t at = tree->root; at != NODE_COMPLETE; at = tree->edges.items[best[at].edge].child)
        config[variable_of(tree, &tree->nodes.items[at])] = tree->edges.items[best[at].edge].index;
    free(best);
    return KTUNE_OK;
}

static const diagram_edge *closest_edge(const diagram *tree, const diagram_node *node, uint32_t index)
{
    const diagram_edge *edge = &tree->edges.items[node->first_edge], *last = edge + node->edge_count - 1;
    while (edge < last && llabs((long long)edge[1].index - index) < llabs((long long)edge->index - index))
        edge++;
    return edge;
}

void diagram_vary(const diagram *tree, random_state *random, const uint32_t *from, uint32_t *config)
{
    uint32_t branching = NODE_COMPLETE;
    for (uint32_t at = tree->root, choices = 0; at != NODE_COMPLETE;) {
        const diagram_node *node = &tree->nodes.items[at];
        if (node->edge_count > 1 && random_below(random, ++choices) == 0)
            branching = at;
        at = closest_edge(tree, node, from[variable_of(tree, node)])->child;
    }
    for (uint32_t at = tree->root; at != NODE_COMPLETE;) {
        const diagram_node *node = &tree->nodes.items[at];
        const diagram_edge *first = &tree->edges.items[node->first_edge],
                           *edge = closest_edge(tree, node, from[variable_of(tree, node)]);
        if (at == branching && node->edge_count > 1)
            edge = first + ((size_t)(edge - first) + 1 + random_below(random, node->edge_count - 1)) %
                               node->edge_count;
        config[variable_of(tree, node)] = edge->index;
        at = edge->child;
    }
}

static ktune_status walk(const diagram *tree, uint32_t at, uint32_t *config, config_visitor visit,
                         void *context)
{
    if (at == NODE_COMPLETE)
        return visit(context, config);
    const diagram_node *node = &tree->nodes.items[at];
    for (uint32_t i = node->first_edge; i < node->first_edge + node->edge_count; i++) {
        config[variable_of(tree, node)] = tree->edges.items[i].index;
        TRY(walk(tree, tree->edges.items[i].child, config, visit, context));
    }
    return KTUNE_OK;
}

ktune_status diagram_each(const diagram *tree, config_visitor visit, void *context)
{
    uint32_t config[SYSTEM_MAX_VARIABLES] = {0};
    return walk(tree, tree->root, config, visit, context);
}

void diagram_mark_used(const diagram *tree, uint32_t index, bool *used)
{
    for (size_t at = NODE_COMPLETE + 1; at < tree->nodes.count; at++) {
        const diagram_node *node = &tree->nodes.items[at];
        for (uint32_t i = 0; variable_of(tree, node) == index && i < node->edge_count; i++)
            used[tree->edges.items[node->first_edge + i].index] = true;
    }
}
