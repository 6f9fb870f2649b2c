/* C's expressions, by precedence climbing. */
#include <math.h>
#include <strings.h>

#include "base/number.h"
#include "kernels/source/constant.h"
#include "tuner/init/walk.h"

static operand take_unary(walk *state, code_span *rest);
static operand take_assignment(walk *state, code_span *rest);

static bool accept(code_span *rest, const char *spelling)
{
    bool found = rest->first < rest->end && code_is(rest->first, spelling);
    rest->first += found;
    return found;
}

static code_span take_brackets(code_span *rest)
{
    code_span inside = code_inside(rest->first, rest->end);
    rest->first = code_next(rest->first, rest->end);
    return inside;
}

static operand make_real(walk *state, double real)
{
    bool is_whole = fabs(real) < 1e15 && floor(real) == real;
    return (operand){.kind = IS_NUMBER,
                     .type.is_real = true,
                     .number = is_whole ? quantity_number(state->store, (int64_t)real) : NULL,
                     .real = real,
                     .is_fraction = !is_whole};
}

static operand read_literal(walk *state, const code_token *word)
{
    int64_t number = 0;
    const char *end = NULL;
    if (*word->text == '"')
        return (operand){.kind = IS_STRING, .name = word->text};
    if (*word->text == '\'')
        return walk_integer(quantity_number(state->store, word->text[1]));
    if (!code_constant((code_span){word, word + 1}, &number))
        return name_is_digit(word->text[*word->text == '.'])
                   ? make_real(state, number_parse(word->text, &end))
                   : (operand){0};
    return word->macro && *word->macro != '_' ? walk_definition(state, word->macro, number)
                                              : walk_integer(quantity_number(state->store, number));
}

operand *walk_arguments(walk *state, code_span list, size_t *count)
{
    size_t room = 1;
    for (const code_token *at = list.first; at < list.end; at = code_next(at, list.end))
        room += code_is(at, ",");
    room = MINIMUM(room, WALK_MAX_ARGUMENTS);
    operand *items = walk_allocate(state, room, sizeof *items);
    for (*count = 0; items && list.first < list.end && *count < room; accept(&list, ",")) {
        items[(*count)++] = take_assignment(state, &list);
        list.first = code_find(list, ",");
    }
    return items;
}

static operand take_list(walk *state, code_span *rest, const walk_type *type)
{
    size_t count = 0;
    const operand *items = walk_arguments(state, take_brackets(rest), &count);
    return type ? walk_construct(state, *type, items, count) : walk_list(state, items, count);
}

/* The body of a lambda is walked where it is written. */
static void take_lambda(walk *state, code_span *rest)
{
    rest->first = code_find(*rest, "{");
    if (rest->first == rest->end)
        return;
    size_t results = state->result_count;
    operand result = state->result;
    walk_block(state, take_brackets(rest));
    state->ended = state->failed = false;
    state->result_count = results;
    state->result = result;
}

static operand take_primary(walk *state, code_span *rest)
{
    const code_token *word = rest->first;
    if (code_is(word, "("))
        return walk_expression(state, take_brackets(rest));
    if (code_is(word, "{"))
        return take_list(state, rest, NULL);
    if (code_is(word, "[")) {
        take_lambda(state, rest);
        return (operand){0};
    }
    if (code_in(word, "static_cast reinterpret_cast const_cast") && word + 1 < rest->end) {
        walk_type type = walk_type_of(state, code_inside_angles(word + 1, rest->end));
        rest->first = code_after_angles(word + 1, rest->end);
        return rest->first < rest->end
                   ? walk_convert(state, walk_expression(state, take_brackets(rest)), type)
                   : (operand){0};
    }
    if (code_is_name(word) || code_is(word, "::"))
        return walk_take_name(state, rest);
    return read_literal(state, rest->first++);
}

/* `sizes[j]` in a loop of the host is any of the array's values. */
static operand choose_item(walk *state, operand array)
{
    symbol *choice = symbol_add(state->store, *array.members->name ? array.members->name : "n", FROM_HOST);
    for (const slot *item = array.members->next; item; item = item->next)
        if (item->content.kind == IS_NUMBER && quantity_estimate(item->content.number, 0) > 0)
            symbol_add_value(choice, quantity_estimate(item->content.number, 0));
    choice->has_number = choice->count > 0;
    choice->number = choice->count ? choice->values[choice->count / 2] : 1;
    return walk_integer(quantity_symbol(state->store, choice));
}

static operand subscript(walk *state, operand array, operand index, bool is_literal)
{
    array = walk_load(state, array);
    if (array.kind == IS_ADDRESS)
        return walk_read(array.target);
    if (array.kind == IS_UNKNOWN && array.type.pointers && !array.members &&
        state->quiet) /* as in sizeof *p */
        return (operand){.type = array.type, .in_memory = true};
    if (array.kind == IS_POINTER) {
        array = walk_operate(state, OP_ADD, array, index);
        array.in_memory = !array.strides[0];
        memmove((void *)array.strides, (void *)(array.strides + 1), sizeof array.strides - sizeof(void *));
        array.strides[WALK_MAX_RANK - 1] = NULL;
        return array;
    }
    int64_t position = quantity_estimate(walk_number(state, index), 0);
    if (!state->on_host && !is_literal)
        return (operand){0};
    const slot *last = array.members ? array.members->next : NULL;
    if (!is_literal && last && last->next && quantity_is_number(last->content.number, NULL))
        return choose_item(state, array);
    return walk_read(walk_item(state, &array, (size_t)MAXIMUM(position, 0)));
}

bool walk_device_property(walk *state, const char *name, operand *result)
{
    static const char *const properties[][2] = {{"multiProcessorCount", "device.compute_units"},
                                                {"maxThreadsPerMultiProcessor", "device.threads_per_unit"},
                                                {"maxThreadsPerBlock", "device.max_threads"}};
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (strcasecmp(name, properties[i][0]) == 0)
            return state->hooks->name(state, properties[i][1], result);
    return false;
}

static operand take_member(walk *state, code_span *rest, operand owner)
{
    accept(rest, "template");
    if (rest->first == rest->end)
        return (operand){0};
    const char *name = rest->first++->text;
    operand result = {0};
    if (rest->first < rest->end && code_is(rest->first, "(")) {
        call made = {.name = name, .function = owner, .is_method = true};
        made.arguments = walk_arguments(state, take_brackets(rest), &made.count);
        return walk_call(state, &made);
    }
    if (walk_swizzle(state, owner, name, &result) || walk_device_property(state, name, &result))
        return result;
    const declaration *member = outline_find(state->code, name);
    if (member && member->is_member && owner.kind != IS_POINTER) {
        code_span own = {rest->first - 1, rest->first};
        if (owner.type.definition ? owner.type.definition->is_launcher : code_is(rest->first - 3, "this"))
            return walk_take_name(state, &own);
    }
    owner = owner.in_memory && owner.type.pointers > 1 ? walk_load(state, owner) : owner;
    if (owner.kind == IS_POINTER) { /* a field is used as its struct is */
        owner.type.is_integer = owner.type.is_real = false;
        owner.in_memory = true;
        return owner;
    }
    if (owner.kind == IS_NUMBER && strcmp(name, "value") == 0)
        return owner;
    owner = owner.kind == IS_ADDRESS ? walk_read(owner.target) : owner;
    result = walk_static_member(state, &owner.type, name);
    return result.kind != IS_UNKNOWN ? result : walk_read(walk_member(state, &owner, name));
}

static operand take_call(walk *state, code_span *rest, operand function)
{
    call made = {.name = function.kind == IS_FUNCTION ? function.name : "", .function = function};
    if (code_is(rest->first, "<<")) {
        const code_token *close = rest->first + 2;
        while (close < rest->end &&
               !(code_is(close, ">>") && code_is(close + 1, ">") && code_is(close + 2, "(")))
            close = code_next(close, rest->end);
        made.launch = walk_arguments(state, (code_span){rest->first + 2, close}, &made.launch_count);
        if ((rest->first = MINIMUM(close + 2, rest->end)) == rest->end)
            return (operand){0};
    }
    made.arguments = walk_arguments(state, take_brackets(rest), &made.count);
    return walk_call(state, &made);
}

static operand step(walk *state, operand place, const code_token *sign)
{
    operand next = walk_operate(state, code_is(sign, "++") ? OP_ADD : OP_SUBTRACT, place,
                                walk_integer(quantity_number(state->store, 1)));
    if (place.in_memory)
        walk_use(state, &place, USE_WRITE);
    else if (place.slot)
        walk_set(state, place.slot, next);
    return next;
}

static operand take_postfix(walk *state, code_span *rest)
{
    operand item = take_primary(state, rest);
    while (rest->first < rest->end && !state->stopped) {
        const code_token *at = rest->first;
        if (code_is(at, "[")) {
            bool is_literal = name_is_digit(*at[1].text);
            item = subscript(state, item, walk_expression(state, take_brackets(rest)), is_literal);
        } else if (code_in(at, "( {") && item.kind == IS_TYPE) {
            item = take_list(state, rest, &item.type);
        } else if (code_is(at, "(") || (code_is(at, "<<") && at + 2 < rest->end && code_is(at + 1, "<"))) {
            item = take_call(state, rest, item);
        } else if (code_is(at, "{")) {
            item = take_list(state, rest, NULL);
        } else if (accept(rest, ".") || accept(rest, "->")) {
            item = take_member(state, rest, item);
        } else if (code_in(at, "++ --")) {
            step(state, item, rest->first++);
            item.slot = NULL;
        } else {
            break;
        }
    }
    return item;
}

/* `(name) x`, `(name *)` and `(known type) - x` are casts. */
static bool is_cast(walk *state, code_span rest)
{
    code_span inside = code_inside(rest.first, rest.end);
    const code_token *after = walk_after_type(inside), *next = code_next(rest.first, rest.end);
    if (!after || next == rest.end)
        return false;
    if (after < inside.end)
        return code_in(inside.end - 1, "* & const") && code_in(after, "* &");
    if (name_is_part(*next->text))
        return !code_in(next, "and or");
    return code_in(next, "( - & *") && walk_type_of(state, inside).name;
}

static operand size_of(walk *state, code_span inside)
{
    state->quiet++;
    walk_type type = walk_type_of(state, inside);
    operand item = type.bytes || type.pointers ? (operand){.type = type} : walk_expression(state, inside);
    state->quiet--;
    if (item.kind == IS_POINTER && !item.in_memory && item.memory && item.memory->element_bytes)
        return walk_integer(item.memory->bytes);
    uint32_t bytes = item.type.pointers > item.in_memory ? sizeof(void *) : item.type.bytes;
    return walk_integer(bytes ? quantity_number(state->store, bytes) : NULL);
}

static operand apply_prefix(walk *state, const code_token *sign, operand item)
{
    if (code_in(sign, "++ --"))
        return step(state, item, sign);
    if (code_is(sign, "*"))
        return item.kind == IS_FUNCTION
                   ? item
                   : subscript(state, item, walk_integer(quantity_number(state->store, 0)), true);
    if (code_in(sign, "! not"))
        return walk_integer(quantity_not(state->store, walk_number(state, item)));
    if (code_in(sign, "- ~"))
        return walk_operate(state, OP_SUBTRACT,
                            walk_integer(quantity_number(state->store, -code_is(sign, "~"))), item);
    if (!code_is(sign, "&") || item.kind == IS_FUNCTION)
        return item;
    if (!item.in_memory)
        return item.slot ? (operand){.kind = IS_ADDRESS, .target = item.slot} : item;
    item.in_memory = false;
    return item;
}

static operand take_prefixed(walk *state, code_span *rest)
{
    const code_token *sign = rest->first;
    if (code_in(sign, "+ - ! not ~ * & ++ --")) {
        rest->first++;
        return apply_prefix(state, sign, take_unary(state, rest));
    }
    if (code_is(sign, "(") && is_cast(state, *rest)) {
        walk_type type = walk_type_of(state, take_brackets(rest));
        return walk_convert(state, take_unary(state, rest), type);
    }
    if (code_is(sign, "sizeof") && sign + 1 < rest->end) {
        rest->first++;
        code_span operand_tokens = {rest->first, rest->first};
        if (code_is(rest->first, "("))
            return size_of(state, take_brackets(rest));
        state->quiet++;
        take_unary(state, rest);
        state->quiet--;
        operand_tokens.end = rest->first;
        return size_of(state, operand_tokens);
    }
    return take_postfix(state, rest);
}

static operand take_unary(walk *state, code_span *rest)
{
    if (rest->first >= rest->end || !walk_enter(state)) {
        rest->first = rest->end;
        return (operand){0};
    }
    operand item = take_prefixed(state, rest);
    walk_leave(state);
    return item;
}

static operand operate_on_reals(walk *state, operation op, const operand *a, const operand *b)
{
    value sides[2];
    for (int i = 0; i < 2; i++) {
        const operand *side = i ? b : a;
        sides[i] = side->is_fraction ? value_real(side->real) : quantity_value(side->number);
    }
    value result = value_apply(op, sides[0], sides[1], sides[1]);
    return result.kind == VALUE_REAL ? make_real(state, result.real) : (operand){.type.is_real = true};
}

operand walk_operate(walk *state, operation op, operand a, operand b)
{
    algebra *store = state->store;
    a = walk_load(state, a);
    b = walk_load(state, b);
    if (a.lanes || b.lanes)
        return walk_operate_on_lanes(state, op, a, b);
    if (b.kind == IS_POINTER && a.kind != IS_POINTER && op == OP_ADD)
        return walk_operate(state, op, b, a);
    if (a.kind == IS_POINTER && b.kind != IS_POINTER && (op == OP_ADD || op == OP_SUBTRACT)) {
        const quantity *unit = a.strides[0]             ? a.strides[0]
                               : walk_element_bytes(&a) ? quantity_number(store, walk_element_bytes(&a))
                                                        : NULL;
        a.number = quantity_apply(store, op, a.number, quantity_multiply(store, walk_number(state, b), unit));
        a.slot = NULL;
        return a;
    }
    if (a.kind == IS_POINTER && b.kind == IS_POINTER && a.memory == b.memory && operation_is_comparison(op))
        return walk_integer(quantity_apply(store, op, a.number, b.number));
    if (a.kind > IS_NUMBER || b.kind > IS_NUMBER)
        return (operand){0};
    bool is_real = (a.type.is_real || b.type.is_real) && op < OP_EQUAL;
    a.number = walk_number(state, a);
    b.number = walk_number(state, b);
    op = is_real && op == OP_FLOOR_DIVIDE ? OP_DIVIDE : op;
    if (is_real && (a.is_fraction || b.is_fraction ||
                    (quantity_is_number(a.number, NULL) && quantity_is_number(b.number, NULL))))
        return operate_on_reals(state, op, &a, &b);
    if (op == OP_FLOOR_DIVIDE && a.number && b.number && !state->quiet && state->hooks->division)
        state->hooks->division(state, a.number, b.number);
    operand result = walk_integer(quantity_apply(store, op, a.number, b.number));
    result.type = (walk_type){.is_real = is_real, .is_integer = !is_real};
    return result;
}

const quantity *walk_condition(walk *state, operand item)
{
    const quantity *truth =
        (item.kind == IS_POINTER || item.type.pointers) && !item.in_memory ? NULL : walk_number(state, item);
    return truth ? truth : quantity_symbol(state->store, symbol_add(state->store, "condition", FROM_UNKNOWN));
}

static operand take_binary(walk *state, code_span *rest, int least)
{
    operand left = take_unary(state, rest);
    operation op = OP_ADD;
    for (int level; rest->first < rest->end && !code_is(rest->first + 1, "=") &&
                    (level = code_infix(rest->first, &op)) >= least;) {
        const guard *outer = state->guards;
        rest->first++;
        if (op != OP_AND && op != OP_OR) {
            left = walk_operate(state, op, left, take_binary(state, rest, level + 1));
            continue;
        }
        const quantity *first = walk_condition(state, left);
        walk_assume(state, op == OP_AND ? first : quantity_not(state->store, first), false);
        const quantity *second = walk_condition(state, take_binary(state, rest, level + 1));
        left = walk_integer(quantity_apply(state->store, op, first, second));
        state->guards = outer;
    }
    return left;
}

static operand take_choice(walk *state, code_span *rest, const quantity *condition)
{
    const guard *outer = state->guards;
    operand sides[2];
    for (int i = 0; i < 2; i++) {
        walk_assume(state, i ? quantity_not(state->store, condition) : condition, false);
        sides[i] = walk_load(state, take_assignment(state, rest));
        state->guards = outer;
        rest->first += !i && rest->first < rest->end;
    }
    for (int i = 0; i < 2; i++)
        if (sides[i].kind == IS_UNKNOWN && sides[!i].kind == IS_NUMBER && sides[!i].type.is_integer)
            sides[i] = walk_integer(walk_number(state, sides[i]));
    return walk_merge(state, condition, sides[0], sides[1]);
}

static operand take_assignment(walk *state, code_span *rest)
{
    if (!walk_enter(state)) {
        rest->first = rest->end;
        return (operand){0};
    }
    operand left = take_binary(state, rest, 1), result = left;
    const code_token *sign = rest->first;
    operation op = OP_ADD;
    if (accept(rest, "?")) {
        result = take_choice(state, rest, walk_condition(state, left));
    } else if (accept(rest, "=")) {
        result = walk_load(state, take_assignment(state, rest));
        result.is_null = false;
        walk_assign(state, left, result);
    } else if (sign < rest->end && (code_in(sign, "+= -= /= %= |= &= ^= << >>") || code_is(sign, "*="))) {
        code_infix(&(code_token){.text = code_in(sign, "<< >>") ? sign->text : (char[]){*sign->text, 0}},
                   &op);
        rest->first = MINIMUM(sign + 1 + code_in(sign, "<< >>"), rest->end);
        walk_assign(state, left, result = walk_operate(state, op, left, take_assignment(state, rest)));
    }
    walk_leave(state);
    return result;
}

operand walk_expression(walk *state, code_span tokens)
{
    operand result = take_assignment(state, &tokens);
    while (tokens.first < tokens.end && !state->stopped) {
        bool understood = accept(&tokens, ",");
        operand next = take_assignment(state, &tokens);
        result = understood ? next : (operand){0};
    }
    return result;
}
