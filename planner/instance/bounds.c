#include "planner/instance/bounds.h"

#include <stdlib.h>

#include "kernels/source/signature.h"

/* With its number among the stage's macros, this stands for one whose value varies. It is a reserved name, so
 * the code under an #if that tests it counts as uncertain. */
#define PLACEHOLDER "__ktune_"
#define AT_MOST "__launch_bounds__"
#define EXACTLY "reqd_work_group_size"

enum { MAX_DEPTH = 16, MAX_LENGTH = 4096 };

typedef struct reading {
    const limit_builder *builder;
    const bounded_stage *subject;
    code_unit unit;
    code_entry entry;
    text source, options, formula;
} reading;

static ktune_status write_macro(reading *state, size_t number, const char *prefix)
{
    const stage_macro *macro = &state->subject->source->macros.items[number];
    const char *name = arena_format(state->builder->memory, "%s%s", prefix, macro->name);
    if (!name)
        return KTUNE_NO_MEMORY;
    if (macro->choice && macro->slot < SLOT_SIZES)
        return define_write(name, state->subject->slots[macro->slot], &state->source);
    text_format(&state->source, "#define %s " PLACEHOLDER "%zu\n", name, number);
    const variable *parameter =
        macro->choice ? &state->subject->parameters[macro->slot - SLOT_PARAMETERS] : NULL;
    for (uint32_t i = 0; parameter && !macro->is_number && i < parameter->count; i++)
        if (parameter->values[i].kind == VALUE_STRING)
            text_format(&state->options, "-D%s_%s ", name, parameter->values[i].string);
    return KTUNE_OK;
}

static ktune_status write_macros(reading *state, bool late)
{
    const stage_source *source = state->subject->source;
    for (size_t i = 0; i < source->macros.count; i++) {
        TRY(source->uses[i].is_late == late ? write_macro(state, i, "") : KTUNE_OK);
        TRY(source->uses[i].outline.needs_value && !late ? write_macro(state, i, DEFINE_VALUE_PREFIX)
                                                         : KTUNE_OK);
    }
    return KTUNE_OK;
}

static ktune_status write_source(reading *state)
{
    const template_stage *stage = state->subject->stage;
    const stage_source *source = state->subject->source;
    bool undefines = false;
    for (uint32_t i = 0; i < stage->option_count; i++)
        undefines = undefines || name_starts_with(stage->options[i].name, "-U") ||
                    strstr(stage->options[i].name, "-undefine");
    for (const named_expr *option = stage->options; option < stage->options + stage->option_count; option++) {
        const char *equals = strchr(option->name, '=');
        if (!option->tree && !undefines && name_starts_with(option->name, "-D") && equals &&
            !strpbrk(equals, " ,"))
            text_format(&state->source, "#define %.*s %s\n", (int)(equals - option->name - 2),
                        option->name + 2, equals + 1);
        else
            text_format(&state->options, "%s ", option->name);
    }
    text_add(&state->source, source->flat.body ? source->flat.prelude : "");
    for (const char *part = source->outline; *part;) {
        size_t length = flat_part_length(part);
        TRY(write_macros(state, false));
        text_append(&state->source, part, length);
        part += length;
    }
    TRY(write_macros(state, true));
    return state->options.failed ? FAIL_MEMORY() : text_status(&state->source);
}

/* What the entry passes for a parameter of the kernel's C++ template. */
static bool find_template_argument(const reading *state, const code_token *name, code_span *found)
{
    code_span parameters = state->entry.found->template_parameters,
              arguments = state->entry.template_arguments;
    while (parameters.first < parameters.end) {
        code_span fallback, given = code_take_item(&arguments);
        const code_token *own = signature_template_parameter(code_take_item(&parameters), &fallback);
        *found = given.first < given.end ? given : fallback;
        if (own && code_is(own, name->text))
            return true;
    }
    return false;
}

/* The value of a constant in a scope around the kernel, if nothing else of that name is declared anywhere
 * before it but in functions. */
static bool find_constant(const reading *state, const code_token *name, code_span *found)
{
    code_span all = state->unit.code.tokens;
    const code_token *kernel = state->entry.found->head.first, *closed_until = all.first;
    size_t count = 0;
    bool is_around = false;
    for (const code_token *at = all.first; at < kernel;) {
        const code_token *after = code_next(at, all.end);
        if (code_is(at, name->text) &&
            (code_in(at + 1, "= { (") || (code_in(at - 1, "{ , ::") && code_in(at + 1, ", } ;")))) {
            *found = (code_span){at + 2, code_find((code_span){at + 2, all.end}, ", ; }")};
            is_around = code_is(at + 1, "=") && !at->uncertain && at >= closed_until;
            count++;
        }
        closed_until = code_is(at, "{") && after <= kernel ? MAXIMUM(closed_until, after) : closed_until;
        at = code_is(at, "(") || (code_is(at, "{") && code_in(at - 1, ") const noexcept")) ? after : at + 1;
    }
    return count == 1 && is_around;
}

/* Appends C's whole-number arithmetic as an expression of a template. False for anything else. */
static bool translate(reading *state, code_span tokens, int depth)
{
    text_add(&state->formula, "(");
    CODE_EACH (at, tokens) {
        code_span meaning;
        char *end = NULL;
        long long number = strtoll(at->text, &end, 0);
        if (at->uncertain || depth == MAX_DEPTH || state->formula.length > MAX_LENGTH)
            return false;
        if (name_is_digit(*at->text) && !end[strspn(end, "uUlL")])
            text_format(&state->formula, " %lld ", number);
        else if (code_in(at, "+ - * / % << >> ( )") || name_starts_with(at->text, PLACEHOLDER))
            text_format(&state->formula, " %s ", code_is(at, "/") ? "//" : at->text);
        else if (!code_is_name(at) ||
                 !((!depth && find_template_argument(state, at, &meaning)) ||
                   find_constant(state, at, &meaning)) ||
                 !translate(state, meaning, depth + 1))
            return false;
    }
    text_add(&state->formula, ")");
    return true;
}

static const expr *resolve(void *context, const char *name)
{
    const reading *state = context;
    stage_macros macros = state->subject->source->macros;
    size_t number = strtoul(name + strlen(PLACEHOLDER), NULL, 10);
    const stage_macro *macro = number < macros.count ? &macros.items[number] : NULL;
    if (!macro || !macro->is_number)
        return NULL;
    return macro->choice ? expr_variable(state->builder->memory, macro->name, macro->slot) : macro->tree;
}

/* The next argument of the attribute, or NULL. */
static const expr *take_bound(reading *state, code_span *arguments, const char *what)
{
    const expr *tree = NULL;
    code_span tokens = {arguments->first, code_find(*arguments, ",")};
    arguments->first = MINIMUM(tokens.end + 1, arguments->end);
    text_truncate(&state->formula, 0);
    const char *formula = translate(state, tokens, 0)
                              ? arena_string(state->builder->memory, text_string(&state->formula))
                              : NULL;
    /* C rounds a negative quotient the other way. */
    if (!formula || (strchr(formula, '-') && strpbrk(formula, "/%")) ||
        expr_parse(state->builder->memory, formula, &(expr_scope){resolve, state}, &tree, &(size_t){0}))
        return NULL;
    return expr_named(state->builder->memory, tree, what);
}

static ktune_status require(const reading *state, const char *name, const expr *condition,
                            constraint_list *list)
{
    arena *memory = state->builder->memory;
    const template_stage *stage = state->subject->stage;
    if (stage->when)
        condition = expr_binary(memory, OP_OR, expr_unary(memory, OP_NOT, stage->when), condition);
    if (state->builder->template->stage_count > 1)
        name = arena_format(memory, "%s[%td]", name, stage - state->builder->template->stages.items);
    return name && condition
               ? ARRAY_PUSH(list, (constraint){.name = name, .place = stage->place, .condition = condition})
               : KTUNE_NO_MEMORY;
}

static ktune_status add_at_most(reading *state, code_span arguments, constraint_list *list)
{
    arena *memory = state->builder->memory;
    const expr *const *block = state->subject->stage->block;
    const expr *most = take_bound(state, &arguments, AT_MOST);
    const expr *threads =
        expr_binary(memory, OP_MULTIPLY, expr_binary(memory, OP_MULTIPLY, block[0], block[1]), block[2]);
    if (!most)
        return KTUNE_OK;
    const expr *fits =
        expr_binary(memory, OP_LESS_EQUAL, expr_named(memory, threads, "threads per block"), most);
    bool is_positive = most->op == OP_CONSTANT && most->constant.integer > 0;
    /* A bound of 0 is none. */
    const expr *is_none = expr_binary(memory, OP_LESS_EQUAL, most, expr_constant(memory, value_integer(0)));
    return require(state, "source.launch_bounds",
                   is_positive ? fits : expr_binary(memory, OP_OR, fits, is_none), list);
}

static ktune_status add_exactly(reading *state, code_span arguments, constraint_list *list)
{
    static const char *const names[][2] = {{"threads along x", EXACTLY "'s x"},
                                           {"threads along y", EXACTLY "'s y"},
                                           {"threads along z", EXACTLY "'s z"}};
    arena *memory = state->builder->memory;
    const expr *all = NULL;
    for (int axis = 0; axis < 3; axis++) {
        const expr *wanted = take_bound(state, &arguments, names[axis][1]),
                   *given = state->subject->stage->block[axis];
        hash left = hash_start(), right = left;
        expr_hash(wanted, &left);
        expr_hash(given, &right);
        if (!wanted || memcmp(&left, &right, sizeof left) == 0)
            continue;
        const expr *equal = expr_binary(memory, OP_EQUAL, expr_named(memory, given, names[axis][0]), wanted);
        if (!(all = all ? expr_binary(memory, OP_AND, all, equal) : equal))
            return KTUNE_NO_MEMORY;
    }
    return all ? require(state, "source." EXACTLY, all, list) : KTUNE_OK;
}

static ktune_status read_bounds(reading *state, constraint_list *list)
{
    /* A source that exceeds the parser's limits may still compile. */
    if (write_source(state) ||
        signature_scan(text_string(&state->source), text_string(&state->options), state->subject->language,
                       &state->unit) ||
        signature_find(&state->unit, state->subject->stage->entry, &state->entry) || !state->entry.found)
        return state->source.failed ? FAIL_MEMORY() : KTUNE_OK;
    code_span head = state->entry.found->head;
    CODE_EACH (at, head) {
        if (at->uncertain || !code_is(at + 1, "("))
            continue;
        if (code_is(at, AT_MOST))
            return add_at_most(state, code_inside(at + 1, head.end), list);
        if (code_is(at, EXACTLY))
            return add_exactly(state, code_inside(at + 1, head.end), list);
    }
    return KTUNE_OK;
}

static bool may_have_bounds(const stage_source *source)
{
    for (size_t i = 0; i < source->macros.count; i++)
        if (!source->macros.items[i].choice && !source->macros.items[i].is_number)
            return false; /* it defines further macros, whose names are not known */
    return strstr(source->outline, AT_MOST) || strstr(source->outline, EXACTLY) ||
           strstr(source->outline, PORTABLE_BLOCK_SHAPE);
}

ktune_status bounds_add(const limit_builder *builder, const bounded_stage *subject, constraint_list *list)
{
    /* A built-in's block is its bound. */
    if (template_is_builtin(builder->template) || !may_have_bounds(subject->source))
        return KTUNE_OK;
    reading state = {.builder = builder, .subject = subject};
    ktune_status status = read_bounds(&state, list);
    signature_free(&state.unit);
    text_free(&state.source);
    text_free(&state.options);
    text_free(&state.formula);
    return status;
}
