#include "solver/evaluate.h"

#include <string.h>

#include "base/array.h"

enum { MAX_SCRATCH_BYTES = 96 << 20, REAL_REMAINDER_STEPS = 64 };

/* Takes the items of a list one by one, so that sum(x for ...) never stores them. */
typedef struct sink {
    operation op; /* OP_TO_LIST to OP_ANY */
    value result;
    value *items;
    size_t count, capacity, total_size;
    bool done;
} sink;

static value run(expr_evaluator *state, const expr *tree);

static bool count_steps(expr_evaluator *state, uint64_t steps)
{
    state->steps += steps;
    return state->steps <= (state->max_steps ? state->max_steps : EXPR_MAX_STEPS) &&
           state->scratch.bytes <= MAX_SCRATCH_BYTES;
}

/* The size of a value with its nested lists flattened, in items. It also bounds the work of comparing it. */
static size_t flat_size(value item)
{
    if (item.kind != VALUE_LIST)
        return item.kind == VALUE_STRING ? 1 + strlen(item.string) / sizeof(value) : 1;
    size_t total_size = item.list->items ? 1 : 1 + item.list->count;
    for (size_t i = 0; item.list->items && i < item.list->count; i++)
        total_size += flat_size(item.list->items[i]);
    return total_size;
}

/* Counts the steps of an operator that may read all of an operand. A range is never read item by item. */
static bool count_steps_for(expr_evaluator *state, value item)
{
    bool range = item.kind == VALUE_LIST && !item.list->items && !item.list->item;
    return range || count_steps(state, flat_size(item) - 1);
}

static value make_list(expr_evaluator *state, value_list contents)
{
    const value_list *list = arena_copy(&state->scratch, &contents, sizeof contents);
    return list ? value_of_list(list) : value_fault(FAULT_MEMORY);
}

static void stop(sink *into, value result)
{
    into->result = result;
    into->done = true;
}

static value apply(const expr_evaluator *state, operation op, value a, value b)
{
    value result = value_apply(op, a, b, b);
    if (state->widen && result.kind == VALUE_FAULT && result.integer == FAULT_OVERFLOW && value_is_integer(a))
        return value_apply(op, value_real(value_as_real(a)), b, b);
    return result;
}

static void store_item(expr_evaluator *state, sink *into, value item)
{
    /* Lists of lists could otherwise double their true size at every step. */
    size_t total_size = flat_size(item);
    if ((into->total_size += total_size) > EXPR_MAX_LIST || !count_steps(state, total_size - 1)) {
        stop(into, value_fault(FAULT_LIMIT));
        return;
    }
    if (item.kind == VALUE_LIST && item.list->items && item.list->count &&
        item.list->items[0].kind == VALUE_LIST) {
        stop(into, value_fault(FAULT_TYPE));
        return;
    }
    if (into->count == into->capacity) {
        into->capacity = into->capacity ? into->capacity * 4 : 16;
        value *larger = ARENA_NEW(&state->scratch, value, into->capacity);
        if (!larger) {
            stop(into, value_fault(FAULT_MEMORY));
            return;
        }
        if (into->count)
            memcpy(larger, into->items, into->count * sizeof *larger);
        into->items = larger;
    }
    into->items[into->count] = item;
}

static void take(expr_evaluator *state, sink *into, value item)
{
    if (item.kind == VALUE_FAULT)
        stop(into, item);
    else if (into->op == OP_TO_LIST)
        store_item(state, into, item);
    else if (item.kind == VALUE_STRING && !count_steps_for(state, item))
        stop(into, value_fault(FAULT_LIMIT));
    else if (into->op == OP_SUM)
        into->result = apply(state, OP_ADD, into->result, item);
    else if ((into->op == OP_MIN_OF || into->op == OP_MAX_OF) && !into->count)
        into->result = item;
    else if (into->op == OP_MIN_OF || into->op == OP_MAX_OF)
        into->result = apply(state, into->op == OP_MIN_OF ? OP_MIN : OP_MAX, into->result, item);
    else if (value_is_true(item) == (into->op == OP_ANY))
        stop(into, value_boolean(into->op == OP_ANY));
    into->count++;
}

static void take_all(expr_evaluator *state, sink *into, const value_list *list)
{
    for (size_t i = 0; i < list->count && !into->done; i++)
        take(state, into, count_steps(state, 1) ? value_item(list, i) : value_fault(FAULT_LIMIT));
}

static void pour(expr_evaluator *state, const expr *tree, sink *into)
{
    bool clause = tree->op == OP_COMPREHENSION || tree->op == OP_FLATTEN;
    value source = run(state, clause ? tree->operands[0] : tree);
    if (source.kind != VALUE_LIST) {
        stop(into, source.kind == VALUE_FAULT ? source : value_fault(FAULT_TYPE));
        return;
    }
    if (!clause) {
        take_all(state, into, source.list);
        return;
    }
    /* A named expression numbers its own locals from zero, wherever it is used. */
    value outer = state->locals[tree->slot];
    for (size_t i = 0; i < source.list->count && !into->done; i++) {
        state->locals[tree->slot] = value_item(source.list, i);
        value wanted = count_steps(state, 1 + tree->weight / 8) ? run(state, tree->operands[1])
                                                                : value_fault(FAULT_LIMIT);
        if (wanted.kind == VALUE_FAULT)
            stop(into, wanted);
        else if (value_is_true(wanted) && tree->op == OP_FLATTEN)
            pour(state, tree->operands[2], into);
        else if (value_is_true(wanted))
            take(state, into, run(state, tree->operands[2]));
    }
    state->locals[tree->slot] = outer;
}

static value drain(expr_evaluator *state, const sink *from)
{
    if (from->op == OP_TO_LIST && !from->done)
        return make_list(state, (value_list){.count = from->count, .items = from->items});
    if ((from->op == OP_MIN_OF || from->op == OP_MAX_OF) && !from->count && !from->done)
        return value_fault(FAULT_DOMAIN);
    return from->result;
}

static value make_range(expr_evaluator *state, const expr *tree)
{
    int64_t limits[3] = {0, 0, 1};
    for (uint32_t i = 0; i < tree->count; i++) {
        value limit = run(state, tree->operands[i]);
        if (!value_is_integer(limit))
            return limit.kind == VALUE_FAULT ? limit : value_fault(FAULT_TYPE);
        limits[tree->count == 1 ? 1 : i] = limit.integer;
    }
    if (limits[2] == 0)
        return value_fault(FAULT_DOMAIN);
    value count = apply(state, OP_CEIL_DIVIDE,
                        apply(state, OP_SUBTRACT, value_integer(limits[1]), value_integer(limits[0])),
                        value_integer(limits[2]));
    if (!value_is_integer(count))
        return value_fault(FAULT_OVERFLOW);
    return make_list(
        state,
        (value_list){.count = (size_t)MAXIMUM(count.integer, 0), .start = limits[0], .step = limits[2]});
}

static value run_list_operation(expr_evaluator *state, const expr *tree)
{
    if (tree->op == OP_RANGE)
        return make_range(state, tree);
    sink into = {.op = MAXIMUM(tree->op, OP_TO_LIST)};
    into.result = into.op >= OP_ALL ? value_boolean(into.op == OP_ALL) : value_integer(0);
    if (tree->op != OP_LIST)
        pour(state, tree->op >= OP_TO_LIST ? tree->operands[0] : tree, &into);
    for (uint32_t i = 0; tree->op == OP_LIST && i < tree->count && !into.done; i++)
        take(state, &into, run(state, tree->operands[i]));
    return drain(state, &into);
}

/* + and * on lists and strings. */
static value join(expr_evaluator *state, operation op, value a, value b)
{
    if (op == OP_ADD && a.kind == VALUE_STRING && b.kind == VALUE_STRING) {
        size_t length = strlen(a.string) + strlen(b.string);
        if (length > VALUE_MAX_STRING || !count_steps(state, length))
            return value_fault(FAULT_LIMIT);
        const char *joined = arena_format(&state->scratch, "%s%s", a.string, b.string);
        return joined ? value_string(joined) : value_fault(FAULT_MEMORY);
    }
    sink into = {.op = OP_TO_LIST};
    value list = a.kind == VALUE_LIST ? a : b, other = a.kind == VALUE_LIST ? b : a;
    if (op == OP_ADD && a.kind == VALUE_LIST && b.kind == VALUE_LIST) {
        take_all(state, &into, a.list);
        take_all(state, &into, b.list);
    } else if (op == OP_MULTIPLY && list.kind == VALUE_LIST && value_is_integer(other)) {
        for (int64_t i = 0; i < other.integer && list.list->count && !into.done; i++)
            take_all(state, &into, list.list);
    } else {
        return value_fault(FAULT_TYPE);
    }
    return drain(state, &into);
}

static value run_operator(expr_evaluator *state, const expr *tree)
{
    value a = run(state, tree->operands[0]);
    if (a.kind == VALUE_STRING && !count_steps_for(state, a))
        return value_fault(FAULT_LIMIT);
    if (a.kind == VALUE_FAULT || tree->count == 1)
        return apply(state, tree->op, a, a);
    if (tree->op == OP_IF)
        return run(state, tree->operands[value_is_true(a) ? 1 : 2]);
    if ((tree->op == OP_AND || tree->op == OP_OR) && value_is_true(a) != (tree->op == OP_AND))
        return a;
    value b = run(state, tree->operands[1]);
    /* fmod may iterate once for each bit of difference between the exponents. */
    if ((tree->op == OP_MODULO || tree->op == OP_FLOOR_DIVIDE) &&
        (a.kind == VALUE_REAL || b.kind == VALUE_REAL))
        state->steps += REAL_REMAINDER_STEPS;
    if (b.kind == VALUE_FAULT || (value_is_number(a) && value_is_number(b)))
        return apply(state, tree->op, a, b);
    if (tree->op == OP_ADD || tree->op == OP_MULTIPLY)
        return join(state, tree->op, a, b);
    if (tree->op != OP_INDEX && !(count_steps_for(state, a) && count_steps_for(state, b)))
        return value_fault(FAULT_LIMIT);
    return apply(state, tree->op, a, b);
}

static value run(expr_evaluator *state, const expr *tree)
{
    value result;
    if (tree->op == OP_CONSTANT)
        return tree->constant;
    if (tree->op == OP_LOCAL)
        return state->locals[tree->slot];
    if (tree->op == OP_VARIABLE)
        result = state->slots[tree->slot];
    else
        result = tree->op <= OP_IF ? run_operator(state, tree) : run_list_operation(state, tree);
    if (result.kind == VALUE_FAULT && !state->fault_site && (tree->text || tree->name))
        state->fault_site = tree;
    return result;
}

value evaluate(expr_evaluator *state, const expr *tree)
{
    state->steps = 0;
    state->fault_site = NULL;
    if (state->scratch.bytes)
        arena_reset(&state->scratch);
    return run(state, tree);
}

void evaluator_free(expr_evaluator *state)
{
    arena_free(&state->scratch);
}

ktune_status evaluator_fail(const expr_evaluator *state, value outcome)
{
    if (outcome.integer == FAULT_MEMORY)
        return FAIL_MEMORY();
    const expr *fault_site = state->fault_site;
    if (fault_site && fault_site->text)
        return FAIL(KTUNE_INVALID_INPUT, "%s, in '%.*s'", fault_text(outcome),
                    (int)MINIMUM(fault_site->length, 200), fault_site->text);
    return FAIL(KTUNE_INVALID_INPUT, "%s%s%s", fault_text(outcome), fault_site ? ": " : "",
                fault_site ? fault_site->name : "");
}

static ktune_status wrong_type(const expr_evaluator *state, const expr *tree, value found, const char *wanted)
{
    if (found.kind == VALUE_FAULT)
        return evaluator_fail(state, found);
    text message = {0};
    expr_print(tree, &message);
    text_format(&message, " must be %s, but is ", wanted);
    value_print(found, &message);
    error_set("%s", text_string(&message));
    text_free(&message);
    return KTUNE_INVALID_INPUT;
}

ktune_status evaluate_whole(expr_evaluator *state, const expr *tree, int64_t *result)
{
    value found = evaluate(state, tree);
    return value_as_whole(found, result) ? KTUNE_OK : wrong_type(state, tree, found, "a whole number");
}

ktune_status evaluate_real(expr_evaluator *state, const expr *tree, double *result)
{
    bool widen = state->widen;
    state->widen = true;
    value found = evaluate(state, tree);
    state->widen = widen;
    *result = value_is_number(found) ? value_as_real(found) : 0;
    return value_is_number(found) ? KTUNE_OK : wrong_type(state, tree, found, "a number");
}

value value_keep(arena *memory, value item)
{
    if (item.kind == VALUE_STRING)
        return (item.string = arena_string(memory, item.string)) ? item : value_fault(FAULT_MEMORY);
    if (item.kind != VALUE_LIST)
        return item;
    size_t count = item.list->count;
    if (count > EXPR_MAX_LIST || memory->bytes > MAX_SCRATCH_BYTES)
        return value_fault(FAULT_LIMIT);
    value_list *list = ARENA_NEW(memory, value_list, 1);
    value *items = ARENA_NEW(memory, value, count);
    if (!list || !items)
        return value_fault(FAULT_MEMORY);
    for (size_t i = 0; i < count; i++)
        if ((items[i] = value_keep(memory, value_item(item.list, i))).kind == VALUE_FAULT)
            return items[i];
    *list = (value_list){.count = count, .items = items};
    return value_of_list(list);
}

const expr *evaluate_branch(const value *slots, uint32_t known, const expr *tree)
{
    expr_evaluator state = {.slots = slots};
    while (tree && tree->op == OP_IF && !expr_find_variable(tree->operands[0], known, UINT32_MAX - known)) {
        value condition = evaluate(&state, tree->operands[0]);
        if (condition.kind == VALUE_FAULT)
            break;
        tree = tree->operands[value_is_true(condition) ? 1 : 2];
    }
    evaluator_free(&state);
    return tree;
}
