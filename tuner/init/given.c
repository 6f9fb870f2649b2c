/* Applies what the user said. */
#include "kernels/source/constant.h"
#include "solver/evaluate.h"
#include "tuner/init/draft.h"
#include "tuner/init/quantity_text.h"

static ktune_status split(draft *state, const char *pair, const char *what, const char **name,
                          const char **rest)
{
    const char *equals = strchr(pair, '=');
    *name = draft_format(state, "%.*s", (int)strcspn(pair, "= \t"), pair);
    *rest = equals ? equals + 1 + strspn(equals + 1, " \t") : "";
    if (!**rest || !**name)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s is written name=value, not '%s'", what, pair);
    return KTUNE_OK;
}

static ktune_status evaluate_constant(draft *state, const char *source, value *result)
{
    const expr *tree = NULL;
    size_t offset = 0;
    TRY(expr_parse(&state->memory, source, NULL, &tree, &offset));
    expr_evaluator constants = {0};
    *result = value_keep(&state->memory, evaluate(&constants, tree));
    ktune_status status = result->kind == VALUE_FAULT ? evaluator_fail(&constants, *result) : KTUNE_OK;
    evaluator_free(&constants);
    return status;
}

static void take_value(draft *state, symbol *name, value item)
{
    text printed = {0};
    if (item.kind == VALUE_REAL)
        value_print(item, &printed);
    name->number = value_is_integer(item) ? item.integer : 1;
    name->word = item.kind == VALUE_STRING ? item.string
                 : printed.length          ? draft_keep(state, &printed)
                                           : NULL;
}

static ktune_status take_values(draft *state, symbol *name, const char *source)
{
    value list = {0};
    name->given_values = source;
    if (strstr(source, "device."))
        return KTUNE_OK;
    TRY(evaluate_constant(state, source, &list));
    if (list.kind != VALUE_LIST || !list.list->count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' is no list of values", source);
    take_value(state, name, value_item(list.list, 0));
    for (size_t i = 0; i < list.list->count; i++)
        if (value_item(list.list, i).kind == VALUE_INTEGER)
            symbol_add_value(name, value_item(list.list, i).integer);
    name->given_values = name->count == list.list->count ? NULL : source;
    return KTUNE_OK;
}

/* How the source has the name. A macro that it defines keeps that value as its default, and the #define is
 * blanked out. */
static void find_origin(draft *state, symbol *name)
{
    code_span all = state->unit.code.written;
    size_t skipped = strlen(state->prelude);
    CODE_EACH (at, all) {
        if (code_is(at, "template") && code_is(at + 1, "<")) {
            for (code_span rest = code_inside_angles(at + 1, all.end), fallback; rest.first < rest.end;) {
                const code_token *own = signature_template_parameter(code_take_item(&rest), &fallback);
                name->origin =
                    own && code_is(own, name->name) && name->role != AS_SIZE ? FROM_TEMPLATE : name->origin;
            }
        }
        if (!code_is(at, name->name) || name->role == AS_SIZE || name->origin != FROM_MACRO ||
            !code_in(at - 1, "int unsigned long size_t uint int32_t int64_t uint32_t auto float double") ||
            !code_in(at + 1, "= , ) ;"))
            continue;
        bool is_constant = (code_in(at - 2, "const constexpr") || code_in(at - 3, "const constexpr")) &&
                           code_is(at + 1, "=") && name_is_digit(*at[2].text) && code_in(at + 3, "; ,");
        name->origin = is_constant ? FROM_DEFINITION : FROM_TEMPLATE;
        if (is_constant && name->role == AS_PARAMETER)
            name->has_number = code_constant((code_span){at + 2, at + 3}, &name->number);
    }
    for (size_t i = 0; i < state->unit.code.uses.count; i++) {
        const macro_use *use = &state->unit.code.uses.items[i];
        int64_t number = 0;
        if (strcmp(use->name, name->name) != 0)
            continue;
        name->origin = FROM_MACRO;
        if (name->role == AS_PARAMETER && use->kind != MACRO_TESTED && !name->word &&
            code_constant(use->tokens, &number)) {
            name->number = number;
            name->has_number = true;
        }
        if (use->kind == MACRO_FIXED && use->at[-1].offset >= skipped) {
            memcpy(state->body + use->at[-1].offset - skipped, "pragma", strlen("define"));
            name->overrides = true;
        }
    }
}

static ktune_status take_name(draft *state, const char *pair, symbol_role role, const char *what)
{
    const char *typed = NULL, *source = NULL;
    TRY(split(state, pair, what, &typed, &source));
    EACH_SYMBOL (other, &state->store)
        if (strcmp(other->name, typed) == 0)
            return FAIL(KTUNE_INVALID_ARGUMENT, "%s is given twice", typed);
    if (!name_is_identifier(typed) || expr_is_keyword(typed))
        return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' cannot be the name of %s", typed, what);
    if (role == AS_SIZE && strstr(source, ".."))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the size %s takes one default here; give a range when you tune",
                    typed);
    symbol *name = symbol_add(&state->store, typed, role == AS_SIZE ? FROM_NOWHERE : FROM_MACRO);
    value item = {0};
    name->role = role;
    name->is_given = true;
    name->has_number = role != AS_PARAMETER;
    if (role == AS_SETTING)
        take_value(state, name, value_parse(&state->memory, source));
    ktune_status status = role == AS_PARAMETER ? take_values(state, name, source)
                          : role == AS_SIZE    ? evaluate_constant(state, source, &item)
                                               : KTUNE_OK;
    if (status)
        return FAIL_AT(KTUNE_INVALID_ARGUMENT, "%s: ", typed);
    if (role == AS_SIZE && (!value_as_whole(item, &name->number) || name->number < 0))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the size %s must be a whole number, not '%s'", typed, source);
    element_type type;
    name->role = role == AS_SETTING && name->word && !element_parse(name->word, &type) ? AS_TYPE : role;
    find_origin(state, name);
    return KTUNE_OK;
}

ktune_status draft_take_names(draft *state)
{
    TRY(draft_scan(state, state->body, &state->unit, &state->code));
    EACH_GIVEN (pair, state, INIT_SIZES)
        TRY(take_name(state, *pair, AS_SIZE, "a size"));
    EACH_GIVEN (pair, state, INIT_SETTINGS)
        TRY(take_name(state, *pair, AS_SETTING, "a setting"));
    EACH_GIVEN (pair, state, INIT_PARAMETERS)
        TRY(take_name(state, *pair, AS_PARAMETER, "a parameter"));
    return KTUNE_OK;
}

typedef struct lookup {
    draft *state;
    bool is_fill;
} lookup;

/* The user's own names come first, then the kernel's, then the host's. */
static const expr *resolve(void *context, const char *name)
{
    const lookup *scope = context;
    draft *state = scope->state;
    suggestion nearest = {.typed = name};
    symbol *best = NULL;
    uint32_t chosen = 0, position = 0;
    if (name_starts_with(name, "device.") || (scope->is_fill && code_word_in(name, "i random")))
        symbol_add(&state->store, name, FROM_DEVICE)->is_given = true;
    else if (code_word_in(name, "block_size_x block_size_y block_size_z"))
        draft_add_macro(state, name);
    EACH_SYMBOL (one, &state->store) {
        int rank = one->is_given ? 2 : one->origin != FROM_HOST, best_rank = !best ? -1
                                                                             : best->is_given
                                                                                 ? 2
                                                                                 : best->origin != FROM_HOST;
        if (one->origin < FROM_SHAPE)
            suggestion_offer(&nearest, one->name);
        if (one->origin < FROM_SHAPE && strcmp(one->name, name) == 0 && rank > best_rank) {
            best = one;
            chosen = position;
        }
        position++;
    }
    if (best) {
        best->is_mentioned = true;
        return expr_variable(&state->memory, best->name, chosen);
    }
    error_set("'%s' is no size, parameter or whole-number argument", name);
    suggestion_append(&nearest);
    return NULL;
}

/* The text is kept only where a quantity cannot say the same, since the names in it may change. */
static ktune_status read_fact(draft *state, const char *source, const char *what, bool is_fill, fact *result)
{
    const expr *tree = NULL;
    size_t offset = 0;
    if (expr_parse(&state->memory, source, &(expr_scope){resolve, &(lookup){state, is_fill}}, &tree, &offset))
        return FAIL_AT(KTUNE_INVALID_ARGUMENT, "%s '%s': ", what, source);
    const quantity *sum = quantity_of_tree(&state->store, tree);
    *result = (fact){sum, sum ? NULL : source, GIVEN};
    return KTUNE_OK;
}

static ktune_status take_axes(draft *state, init_list list, const char *what, fact axes[3])
{
    size_t count = 0;
    EACH_GIVEN (source, state, list) {
        if (count == 3)
            return FAIL(KTUNE_INVALID_ARGUMENT, "%s has at most three axes", what);
        TRY(read_fact(state, *source, what, false, &axes[count++]));
    }
    for (size_t i = 0; count && i < 3; i++) {
        axes[i].value = axes[i].value ? axes[i].value : quantity_number(&state->store, 1);
        axes[i].by = GIVEN;
    }
    return KTUNE_OK;
}

static ktune_status find_buffer(draft *state, const char *name, draft_argument **found)
{
    suggestion nearest = {.typed = name};
    EACH_ARGUMENT (one, state) {
        if (one->kind != ARGUMENT_SCALAR && strcmp(one->name, name) == 0) {
            *found = one;
            return KTUNE_OK;
        }
        if (one->kind != ARGUMENT_SCALAR)
            suggestion_offer(&nearest, one->name);
    }
    error_set("%s takes no buffer named '%s'", state->kernel->name, name);
    suggestion_append(&nearest);
    return KTUNE_INVALID_ARGUMENT;
}

static ktune_status take_buffer_fact(draft *state, init_list list, const char *pair)
{
    static const char *const accesses[] = {"in", "out", "inout", "scratch", NULL};
    const char *name = NULL, *source = NULL;
    draft_argument *buffer = NULL;
    int index = 0;
    TRY(split(state, pair, "a fact about a buffer", &name, &source));
    TRY(find_buffer(state, name, &buffer));
    if (list == INIT_COUNTS || list == INIT_FILLS)
        return read_fact(state, source,
                         draft_format(state, "the %s of %s,", list == INIT_FILLS ? "fill" : "count", name),
                         list == INIT_FILLS, list == INIT_FILLS ? &buffer->fill : &buffer->count);
    if (list != INIT_ACCESSES)
        return draft_take_file(state, buffer, source,
                               list == INIT_INPUTS ? &buffer->input : &buffer->expected);
    TRY(name_choose(source, accesses, "access", KTUNE_INVALID_ARGUMENT, &index));
    buffer->access = (argument_access)(ACCESS_IN + index);
    buffer->access_by = GIVEN;
    return KTUNE_OK;
}

/* A field is named alone, or after its struct and a dot. */
static ktune_status take_scalar(draft *state, const char *pair)
{
    const char *name = NULL, *source = NULL;
    bool found = false;
    TRY(split(state, pair, "a scalar's value", &name, &source));
    suggestion nearest = {.typed = name};
    EACH_ARGUMENT (one, state) {
        for (draft_scalar *scalar = one->scalars; scalar && scalar < one->scalars + one->scalar_count;
             scalar++) {
            suggestion_offer(&nearest, scalar->name);
            if (strcmp(name, scalar->name) != 0 && strcmp(name, one->name) != 0 &&
                strcmp(name, draft_format(state, "%s.%s", one->name, scalar->name)) != 0)
                continue;
            found = true;
            TRY(read_fact(state, source, draft_format(state, "the value of %s,", name), false,
                          &scalar->value));
            if (scalar->whole && scalar->value.value && !scalar->whole->is_given &&
                !quantity_has(scalar->value.value, scalar->whole))
                scalar->whole->alias = scalar->value.value;
        }
    }
    if (found)
        return KTUNE_OK;
    error_set("%s takes no scalar named '%s'", state->kernel->name, name);
    suggestion_append(&nearest);
    return KTUNE_INVALID_ARGUMENT;
}

ktune_status draft_take_facts(draft *state)
{
    TRY(take_axes(state, INIT_BLOCK, "the block", state->block));
    TRY(take_axes(state, INIT_GRID, "the grid", state->grid));
    EACH_GIVEN (source, state, INIT_SHARED_BYTES)
        TRY(read_fact(state, *source, "the dynamic shared memory", false, &state->dynamic_shared_bytes));
    EACH_GIVEN (source, state, INIT_CONSTRAINTS) {
        fact condition = {0};
        TRY(read_fact(state, *source, "the condition", false, &condition));
        draft_add_constraint(state, "condition", condition);
    }
    EACH_GIVEN (pair, state, INIT_SCALARS)
        TRY(take_scalar(state, *pair));
    for (init_list list = INIT_COUNTS; list < INIT_LIST_COUNT; list++)
        EACH_GIVEN (pair, state, list)
            TRY(list == INIT_SCALARS ? KTUNE_OK : take_buffer_fact(state, list, *pair));
    return KTUNE_OK;
}
