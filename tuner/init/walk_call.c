/* Calls: of the source's own functions, which are walked, and of the arithmetic that libraries supply. */
#include "tuner/init/walk.h"
#include "tuner/init/words.h"

enum { MAX_CALLS = 12, SHORT_FUNCTION = 300 /* tokens */ };

static const declaration *choose_function(walk *state, const call *made);

operand walk_construct(walk *state, walk_type type, const operand *arguments, size_t count)
{
    if (type.definition && type.definition->is_launcher && state->on_host) {
        call made = {.name = type.definition->name, .arguments = (operand *)arguments, .count = count};
        const declaration *constructor = choose_function(state, &made);
        if (constructor)
            walk_function(state, constructor, &made);
        return (operand){.type = type};
    }
    if (type.lanes && !type.pointers)
        return walk_construct_vector(state, type, arguments, count);
    if (count == 1 && arguments->is_view)
        return *arguments; /* an address, cast to a reference to a buffer */
    bool is_dim3 = type.name && strcmp(type.name, "dim3") == 0;
    if (count == 1 && (type.is_integer || type.is_real || type.pointers))
        return walk_convert(state, arguments[0], type);
    if (count == 1 && is_dim3 && arguments[0].kind == IS_UNKNOWN && arguments[0].members) {
        operand other = arguments[0], axes[3];
        for (size_t i = 0; i < COUNT_OF(axes); i++)
            axes[i] = walk_read(walk_item(state, &other, i));
        return walk_construct(state, type, axes, COUNT_OF(axes));
    }
    operand made = count ? (operand){0} : walk_static_member(state, &type, "value");
    if (made.kind == IS_NUMBER) /* as std::integral_constant */
        return (operand){.kind = IS_NUMBER, .number = made.number};
    made = walk_list(state, arguments, is_dim3 ? 0 : count);
    for (size_t i = 0; is_dim3 && i < 3; i++) {
        operand axis = i < count ? arguments[i] : walk_integer(quantity_number(state->store, 1));
        walk_item(state, &made, i)->content = walk_convert(state, axis, (walk_type){.is_integer = true});
    }
    for (size_t i = 0; type.record && i < MINIMUM(count, type.record->member_count); i++)
        walk_member(state, &made, type.record->members[i].name)->content =
            walk_item(state, &made, i)->content;
    made.type = type;
    return made;
}

static operand round_up(walk *state, operand item)
{
    const atom *ratio = quantity_as_atom(walk_number(state, item));
    if (ratio && ratio->op == OP_DIVIDE)
        return walk_integer(
            quantity_apply(state->store, OP_CEIL_DIVIDE, ratio->operands[0], ratio->operands[1]));
    return item.type.is_integer ? item : (operand){0};
}

static bool call_arithmetic(walk *state, const call *made, operand *result)
{
    static const struct {
        const char *names;
        operation op;
    } binary[] = {{"^min$ ^umin$ ^llmin$", OP_MIN},
                  {"^max$ ^umax$ ^llmax$", OP_MAX},
                  {"mul24$ ^__umul$", OP_MULTIPLY},
                  {"ceil_div ceildiv div_up divup div_ceil divceil ^cdiv$ div_round_up", OP_CEIL_DIVIDE},
                  {"round_up roundup", OP_ROUND_UP}};
    const operand *given = made->arguments;
    for (size_t i = 0; made->count == 2 && i < COUNT_OF(binary); i++) {
        if (name_suggests(made->name, binary[i].names)) {
            *result = walk_operate(state, binary[i].op, given[0], given[1]);
            return true;
        }
    }
    if (made->count == 3 && code_word_in(made->name, "clamp"))
        *result = walk_operate(state, OP_MIN, walk_operate(state, OP_MAX, given[0], given[1]), given[2]);
    else if (made->count == 3 && code_word_in(made->name, "mad24"))
        *result = walk_operate(state, OP_ADD, walk_operate(state, OP_MULTIPLY, given[0], given[1]), given[2]);
    else if (made->count == 1 && code_word_in(made->name, "ceil ceilf"))
        *result = round_up(state, given[0]);
    else if (made->count == 1 && code_word_in(made->name, "floor floorf convert_int convert_uint"))
        *result = walk_convert(state, given[0], (walk_type){.is_integer = true});
    else if (made->count && (code_word_in(made->name, "move forward raw_pointer_cast abs __builtin_expect") ||
                             (code_word_in(made->name, "size") && given->kind == IS_NUMBER)))
        *result = given[0];
    else if (code_word_in(made->name, "make_*"))
        *result = walk_list(state, given, made->count);
    else
        return false;
    return true;
}

static size_t count_items(code_span list, size_t *required)
{
    size_t count = 0;
    for (*required = 0; list.first < list.end; count++) {
        code_span item = code_take_item(&list);
        *required += code_find(item, "= ...") == item.end &&
                     !(item.end - item.first == 1 && code_is(item.first, "void"));
    }
    return count;
}

/* The host's own work, such as a reference on the CPU, is not worth the steps. */
static const declaration *choose_function(walk *state, const call *made)
{
    const declaration *chosen = NULL;
    for (const declaration *one = outline_find(state->code, made->name); one && state->calls < MAX_CALLS;
         one = one->same_name) {
        size_t required = 0, count = count_items(one->parameters, &required);
        bool is_worth = !state->on_host || one->distance || one->is_member ||
                        (one->body.end - one->body.first < SHORT_FUNCTION &&
                         !name_suggests(one->name, "cmd command parse argument option rand"));
        /* Nor is a library's metaprogram, whose overloads cannot be told apart. */
        is_worth = is_worth &&
                   (one->distance || !one->space || code_find(one->tokens, "auto") >= one->parameters.first);
        if (one->kind == DECLARES_FUNCTION && !one->is_kernel && !one->is_running && is_worth &&
            (one->is_member ? state->on_host : !made->is_method) && made->count >= required &&
            made->count <= count && (!chosen || (one->distance && !chosen->distance)))
            chosen = one;
    }
    return chosen;
}

/* The `a(x), b(y)` between a constructor's parameters and its body. */
static void initialise_members(walk *state, const declaration *constructor)
{
    code_span rest = {constructor->parameters.end + 1, constructor->body.first - 1};
    for (rest.first = code_find(rest, ":") + 1; rest.first < rest.end;) {
        code_span item = code_take_item(&rest);
        slot *parameters = state->variables;
        operand content = walk_expression(state, code_inside(code_find(item, "("), item.end));
        state->variables = NULL;
        operand member = walk_expression(state, (code_span){item.first, MINIMUM(item.first + 1, item.end)});
        state->variables = parameters;
        walk_assign(state, member, content);
    }
}

operand walk_function(walk *state, const declaration *function, const call *made)
{
    walk outer = *state;
    declaration *running = &state->code->declarations.items[function - state->code->declarations.items];
    running->is_running = true;
    state->calls++;
    state->in_helper = !function->distance && !function->is_member;
    state->variables = NULL;
    state->result = (operand){0};
    state->result_count = 0;
    walk_bind_template(state, function->template_parameters, made->function.members);
    code_span rest = function->parameters;
    for (size_t i = 0; rest.first < rest.end; i++)
        walk_parameter(state, code_take_item(&rest), i < made->count ? &made->arguments[i] : NULL);
    if (function->is_member)
        initialise_members(state, function);
    walk_block(state, function->body);
    operand result = state->result;
    running->is_running = false;
    state->calls--;
    state->in_helper = outer.in_helper;
    state->variables = outer.variables;
    state->guards = outer.guards;
    state->result = outer.result;
    state->result_count = outer.result_count;
    state->result_condition = outer.result_condition;
    state->ended = state->failed;
    result.slot = NULL;
    return result;
}

operand walk_call(walk *state, const call *made)
{
    operand result = {0};
    if (!made->arguments || state->hooks->call(state, made, &result))
        return result;
    if (made->launch)
        return result;
    if (made->count && code_word_in(made->name, "assert static_assert _Static_assert")) {
        walk_assume(state, walk_number(state, made->arguments[0]), true);
        return result;
    }
    if (name_suggests(made->name, "^exit$ ^_exit$ abort ^__trap$ ^terminate$")) {
        state->ended = state->failed = true;
        return result;
    }
    const declaration *function = choose_function(state, made);
    bool is_rounding = name_suggests(made->name, "ceil div");
    if ((is_rounding || !function) && !made->is_method && call_arithmetic(state, made, &result))
        return result;
    if (function)
        return walk_function(state, function, made);
    state->hooks->unknown_call(state, made);
    return result;
}
