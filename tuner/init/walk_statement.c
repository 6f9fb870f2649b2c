/* Statements. Both sides of a branch are walked, and a loop's body is walked for all its iterations at once.
 */
#include "tuner/init/walk.h"

enum { MAX_CHANGED = 48 };

/* The variables that a part of the code changed, with their values at its end. */
typedef struct outcome {
    change *items;
    size_t count;
    bool ended, failed;
} outcome;

typedef struct loop {
    code_span test, body, step;
} loop;

static void take_statement(walk *state, code_span *rest);

operand walk_merge(walk *state, const quantity *condition, operand a, operand b)
{
    int64_t truth = 0;
    a.slot = b.slot = NULL;
    a.is_null = b.is_null = false;
    if (quantity_is_number(condition, &truth))
        return truth ? a : b;
    bool is_alike =
        a.kind == b.kind && (a.kind == IS_NUMBER || (a.kind == IS_POINTER && a.memory == b.memory));
    /* On the host, an unknown condition usually chooses between a default and the command line. */
    if (is_alike && !(state->on_host && condition && condition->varies)) {
        a.number = quantity_if(state->store, condition, a.number, b.number);
        return a;
    }
    if (!state->on_host)
        return a.kind == IS_POINTER ? a : b.kind == IS_POINTER ? b : (operand){.type = a.type};
    if (a.kind == IS_FUNCTION && a.name == state->code->wanted)
        return a;
    if (is_alike && quantity_as_symbol(a.number) && !quantity_as_symbol(b.number) &&
        (quantity_is_number(b.number, NULL) ||
         quantity_estimate(a.number, 0) == quantity_estimate(b.number, -1)))
        return a;
    return b.kind == IS_UNKNOWN || (a.kind == IS_POINTER && b.kind != IS_POINTER) ? a : b;
}

/* Takes back the changes since `mark` to variables of at most that age. */
static outcome undo(walk *state, size_t mark, size_t age)
{
    outcome result = {.ended = state->ended, .failed = state->failed};
    size_t room = MINIMUM(state->changes.count - mark, MAX_CHANGED);
    result.items = room ? walk_allocate(state, room, sizeof(change)) : NULL;
    for (; state->changes.count > mark; state->changes.count--) {
        const change *last = &state->changes.items[state->changes.count - 1];
        size_t i = 0;
        if (last->place->age > age)
            continue;
        while (i < result.count && result.items[i].place != last->place)
            i++;
        if (result.items && i == result.count && i < room)
            result.items[result.count++] = (change){last->place, last->place->content};
        last->place->content = last->before;
    }
    state->ended = state->failed = false;
    return result;
}

static operand value_after(const outcome *part, const slot *place)
{
    for (size_t i = 0; i < part->count && !part->ended; i++)
        if (part->items[i].place == place)
            return part->items[i].before;
    return place->content;
}

/* As [[unroll]]. */
static bool is_attribute(const code_token *word)
{
    return code_is(word, "[") && code_is(word + 1, "[");
}

static void skip_statement(code_span *rest, int depth)
{
    const code_token *word = rest->first;
    if (word >= rest->end || depth > 4 * CODE_MAX_NESTING) {
        rest->first = rest->end;
    } else if (code_is(word, "{")) {
        rest->first = code_next(word, rest->end);
    } else if (code_in(word, "if for while switch")) {
        rest->first = code_next(MINIMUM(word + 1 + code_is(word + 1, "constexpr"), rest->end), rest->end);
        skip_statement(rest, depth + 1);
        if (code_is(word, "if") && rest->first < rest->end && code_is(rest->first, "else")) {
            rest->first++;
            skip_statement(rest, depth + 1);
        }
    } else if (code_is(word, "_Pragma") || is_attribute(word)) {
        rest->first = code_next(word + !is_attribute(word), rest->end);
        skip_statement(rest, depth + 1);
    } else {
        rest->first = MINIMUM(code_find(*rest, ";") + 1, rest->end);
    }
}

static code_span take_tokens(code_span *rest)
{
    const code_token *first = rest->first;
    skip_statement(rest, 0);
    return (code_span){first, rest->first};
}

static outcome walk_branch(walk *state, code_span body, const quantity *condition)
{
    size_t mark = state->changes.count, age = state->age;
    const guard *outer = state->guards;
    int64_t truth = 1;
    if (body.first == body.end || (quantity_is_number(condition, &truth) && !truth && !state->on_host))
        return (outcome){0};
    walk_assume(state, condition, false);
    walk_block(state, body);
    state->guards = outer;
    return undo(state, mark, age);
}

static void take_if(walk *state, code_span *rest, code_span test)
{
    const quantity *condition = walk_condition(state, walk_expression(state, test)),
                   *opposite = quantity_not(state->store, condition);
    code_span then = take_tokens(rest), otherwise = {rest->first, rest->first};
    if (rest->first < rest->end && code_is(rest->first, "else")) {
        rest->first++;
        otherwise = take_tokens(rest);
    }
    outcome sides[2] = {walk_branch(state, then, condition)};
    sides[1] = walk_branch(state, otherwise, opposite);
    for (size_t i = 0; i < sides[0].count + sides[1].count; i++) {
        bool is_second = i >= sides[0].count;
        slot *place = sides[is_second].items[is_second ? i - sides[0].count : i].place;
        bool is_done = sides[is_second].ended;
        for (size_t k = 0; is_second && !sides[0].ended && k < sides[0].count; k++)
            is_done |= sides[0].items[k].place == place;
        operand a = value_after(&sides[0], place), b = value_after(&sides[1], place);
        if (!is_done)
            walk_set(state, place,
                     sides[0].ended   ? b
                     : sides[1].ended ? a
                                      : walk_merge(state, condition, a, b));
    }
    if (sides[0].ended != sides[1].ended)
        walk_assume(state, sides[0].ended ? opposite : condition, sides[0].failed || sides[1].failed);
    state->ended = sides[0].ended && sides[1].ended;
}

static void walk_iteration(walk *state, const loop *parts, bool with_step)
{
    const guard *outer = state->guards;
    if (parts->test.first < parts->test.end)
        walk_assume(state, walk_number(state, walk_expression(state, parts->test)), false);
    walk_block(state, parts->body);
    state->ended = state->failed = false;
    if (with_step && parts->step.first < parts->step.end)
        walk_expression(state, parts->step);
    state->guards = outer;
}

/* What it may be in any iteration. */
static void forget(walk *state, slot *place)
{
    operand content = place->content;
    bool is_whole = content.kind == IS_NUMBER && !content.type.is_real;
    content.number =
        is_whole ? quantity_symbol(state->store, symbol_add(state->store, place->name,
                                                            state->on_host ? FROM_HOST : FROM_UNKNOWN))
                 : NULL;
    content.is_fraction = false;
    walk_set(state, place, content);
}

/* Two rehearsals show which variables grow by the same amount in each iteration. */
static void walk_kernel_loop(walk *state, const loop *parts)
{
    size_t mark = state->changes.count, age = state->age;
    bool is_rehearsal = state->quiet++ > 0;
    walk_iteration(state, parts, true);
    outcome once = undo(state, mark, age), twice = {0};
    for (size_t i = 0; i < once.count && !is_rehearsal; i++)
        walk_set(state, once.items[i].place, once.items[i].before);
    if (!is_rehearsal) {
        walk_iteration(state, parts, true);
        twice = undo(state, mark, age);
    }
    state->quiet--;
    algebra *store = state->store;
    const quantity *counter = quantity_symbol(store, symbol_add(store, "iteration", FROM_LOOP));
    for (size_t i = 0; i < once.count && !is_rehearsal; i++) {
        slot *place = once.items[i].place;
        operand content = place->content;
        const quantity *first = once.items[i].before.number, *second = value_after(&twice, place).number,
                       *growth = quantity_subtract(store, first, content.number);

        content.number = quantity_add(store, content.number, quantity_multiply(store, growth, counter));
        if (growth && growth == quantity_subtract(store, second, first))
            walk_set(state, place, content);
        else
            forget(state, place);
    }
    if (!is_rehearsal)
        walk_iteration(state, parts, false);
    undo(state, mark, age);
    for (size_t i = 0; i < once.count; i++)
        if (once.items[i].before.number != once.items[i].place->content.number)
            forget(state, once.items[i].place);
}

/* The host's first iteration stands for all. What a `while` loop computes is not known. */
static void walk_host_loop(walk *state, const loop *parts, bool is_while)
{
    size_t mark = state->changes.count, age = state->age;
    walk_iteration(state, parts, false);
    for (size_t i = mark, end = state->changes.count; is_while && i < end; i++)
        if (state->changes.items[i].place->age <= age && state->changes.items[i].before.kind == IS_NUMBER)
            forget(state, state->changes.items[i].place);
}

static void walk_simple(walk *state, code_span statement)
{
    if (statement.first < statement.end && !walk_declaration(state, statement, false))
        walk_load(state, walk_expression(state, statement));
}

static void take_loop(walk *state, code_span *rest, code_span head, bool is_while)
{
    slot *outer = state->variables;
    loop parts = {.test = head, .body = take_tokens(rest)};
    if (!is_while) {
        const code_token *first = code_find(head, ";"), *after = MINIMUM(first + 1, head.end),
                         *second = code_find((code_span){after, head.end}, ";");
        walk_simple(state, (code_span){head.first, first});
        parts.test = (code_span){after, second};
        parts.step = (code_span){MINIMUM(second + 1, head.end), head.end};
    }
    if (state->on_host)
        walk_host_loop(state, &parts, is_while);
    else
        walk_kernel_loop(state, &parts);
    state->variables = outer;
}

/* Each case is a branch. What the cases assign holds afterwards, the likely one's last. */
static void take_switch(walk *state, code_span *rest, code_span test)
{
    const quantity *chosen = walk_number(state, walk_expression(state, test));
    code_span all = take_tokens(rest), cases = all.first < all.end ? code_inside(all.first, all.end) : all;
    while (cases.first < cases.end && !state->stopped) {
        const code_token *colon = code_find(cases, ":"), *body = MINIMUM(colon + 1, cases.end);
        const quantity *label = code_is(cases.first, "case") && colon > cases.first
                                    ? walk_number(state,
                                                  walk_expression(state, (code_span){cases.first + 1, colon}))
                                    : NULL,
                       *condition = quantity_apply(state->store, OP_EQUAL, chosen, label);
        cases.first = code_find((code_span){body, cases.end}, "case default");
        outcome part = walk_branch(state, (code_span){body, cases.first}, condition);
        for (size_t i = 0; i < part.count && !part.failed; i++) {
            slot *place = part.items[i].place;
            operand content = part.items[i].before;
            bool is_kept = place->content.kind != IS_UNKNOWN && !quantity_estimate(condition, 0) &&
                           !(content.kind == IS_FUNCTION && content.name == state->code->wanted);
            if (!state->on_host)
                forget(state, place);
            else if (!is_kept)
                walk_set(state, place, content);
        }
    }
}

static void walk_return(walk *state, code_span expression)
{
    operand result = expression.first < expression.end ? walk_load(state, walk_expression(state, expression))
                                                       : (operand){0};
    if (!state->result_count++) {
        state->result = result;
        state->result_condition = state->guards ? state->guards->condition : NULL;
    } else {
        state->result = state->result_count == 2 && state->result_condition
                            ? walk_merge(state, state->result_condition, state->result, result)
                            : (operand){0};
    }
    state->ended = true;
}

static void walk_assembly(walk *state, code_span operands)
{
    for (const code_token *at = operands.first; at < operands.end; at = code_next(at, operands.end)) {
        if (!code_is(at, "("))
            continue;
        operand item = walk_expression(state, code_inside(at, operands.end));
        if (strpbrk(at[-1].text, "=+"))
            walk_assign(state, item, (operand){0});
        else
            walk_pass(state, item);
    }
}

static void take_statement(walk *state, code_span *rest)
{
    const code_token *word = rest->first;
    if (code_in(word, "if for while switch _Pragma catch") && word + 1 < rest->end) {
        const code_token *open = MINIMUM(word + 1 + code_is(word + 1, "constexpr"), rest->end - 1);
        code_span head = code_inside(open, rest->end);
        rest->first = code_next(open, rest->end);
        if (code_is(word, "if"))
            take_if(state, rest, head);
        else if (code_is(word, "switch"))
            take_switch(state, rest, head);
        else if (code_in(word, "for while"))
            take_loop(state, rest, head, code_is(word, "while"));
        else if (code_is(word, "catch"))
            take_tokens(rest);
    } else if (is_attribute(word)) {
        rest->first = code_next(word, rest->end);
    } else if (code_is(word, "{")) {
        rest->first = code_next(word, rest->end);
        walk_block(state, code_inside(word, rest->end));
    } else if (code_in(word, "do try else")) {
        /* The body of a `do` is walked once, and without a scope, since most are a macro's brackets. */
        rest->first++;
        code_span body = take_tokens(rest);
        for (body = code_is(body.first, "{") ? code_inside(body.first, body.end) : body;
             body.first < body.end && !state->ended && walk_enter(state); walk_leave(state))
            take_statement(state, &body);
        if (code_is(word, "do"))
            rest->first = MINIMUM(code_find(*rest, ";") + 1, rest->end);
    } else {
        code_span statement = {word, code_find(*rest, ";")};
        rest->first = MINIMUM(statement.end + 1, rest->end);
        if (code_is(word, "return"))
            walk_return(state, (code_span){word + 1, statement.end});
        else if (code_in(word, "asm __asm __asm__"))
            walk_assembly(state, code_inside(code_find(statement, "("), statement.end));
        else if (code_in(word, "break continue goto throw"))
            state->ended = true;
        else
            walk_simple(state, statement);
    }
}

void walk_block(walk *state, code_span statements)
{
    slot *outer = state->variables;
    const guard *guards = state->guards;
    for (; statements.first < statements.end && !state->ended && walk_enter(state); walk_leave(state))
        take_statement(state, &statements);
    state->variables = outer;
    state->guards = state->ended ? state->guards : guards;
}
