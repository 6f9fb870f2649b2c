/* Joins what the host code passes to what the kernel takes. */
#include "base/number.h"
#include "tuner/init/draft.h"

static bool is_hosts_own(const symbol *name)
{
    return name && !name->role &&
           (name->origin == FROM_HOST || (name->origin == FROM_DEFINITION && !name->in_kernel));
}

/* The host's variable takes the name of what it is passed to. */
static void identify(draft *state, symbol *own, symbol *name)
{
    own->alias = quantity_symbol(&state->store, name);
    if (name->has_number || !own->has_number)
        return;
    name->number = own->number;
    name->has_number = true;
    for (size_t i = 0; i < own->count && !name->is_given; i++)
        symbol_add_value(name, own->values[i]);
}

static bool is_in(const symbol *name, const void *sum)
{
    return !name->is_given && quantity_has(sum, name);
}

/* Where the host writes a number, any other number may have been worked out from it. */
static bool may_follow(draft *state, const quantity *other, const quantity *replaced)
{
    other = draft_resolve(state, other);
    if (!quantity_is_number(replaced, NULL))
        return quantity_find(other, is_in, replaced) != NULL;
    return quantity_estimate(other, 0) > 1 && !quantity_find(other, draft_is_size, NULL);
}

/* The user has replaced a value of the host, and so all else that the host derives from it. */
static void distrust(draft *state, const quantity *replaced)
{
    launch_site *site = &state->site;
    for (int axis = 0; axis < 3; axis++)
        if (may_follow(state, site->grid[axis], replaced))
            site->grid[axis] = NULL;
    EACH_ARGUMENT (one, state)
        if (one->count.by == READ && !one->symbol && may_follow(state, one->count.value, replaced))
            one->count = (fact){0};
}

static fact literal_of(draft *state, const operand *passed, const quantity *number)
{
    return (fact){number,
                  passed->is_fraction ? draft_format(state, "%s", number_shortest(passed->real).text) : NULL,
                  READ};
}

static void bind_scalar(draft *state, draft_scalar *scalar, const operand *passed, bool is_compound_pass)
{
    const quantity *number = passed->kind == IS_NUMBER ? draft_resolve(state, passed->number) : NULL;
    symbol *name = scalar->whole, *own = quantity_as_symbol(number);
    if (!name && scalar->value.by != GIVEN && passed->kind == IS_NUMBER &&
        (passed->is_fraction || quantity_is_number(number, NULL)))
        scalar->value = literal_of(state, passed, number);
    if (!name || !number || number->varies || quantity_has(number, name) ||
        (is_hosts_own(own) == is_compound_pass))
        return;
    bool is_given = name->is_given || scalar->value.by == GIVEN;
    int64_t constant = 0;
    const atom *ratio = quantity_as_atom(number);
    symbol *bytes = ratio && ratio->op == OP_FLOOR_DIVIDE ? quantity_as_symbol(ratio->operands[0]) : NULL;
    if (is_hosts_own(own) && scalar->is_word && !is_given) {
        name->alias = number;
        own->is_mentioned |= scalar->is_packed;
    } else if (is_hosts_own(own)) {
        identify(state, own, name);
    } else if (bytes && is_hosts_own(bytes) && !bytes->has_number &&
               quantity_is_number(ratio->operands[1], NULL)) {
        bytes->alias =
            quantity_multiply(&state->store, quantity_symbol(&state->store, name), ratio->operands[1]);
        return;
    } else if (is_given) {
        if (number != draft_symbol(state, name) &&
            (name->role == AS_SIZE || !quantity_is_number(number, NULL)))
            distrust(state, number);
    } else if (quantity_is_number(number, &constant) && constant > 1 && !state->site.grid[0]) {
        name->number = constant;
        name->has_number = true;
    } else {
        name->alias = number;
    }
    if (!is_given && (!is_hosts_own(own) || own->has_number))
        scalar->value.by = READ;
}

/* A struct of unknown layout has the run-time numbers that it was made of, in their order. */
static void bind_words(draft *state, draft_argument *argument, operand passed, size_t *count,
                       bool is_compound_pass, int depth)
{
    if (passed.kind == IS_NUMBER && passed.type.is_integer && *count < argument->scalar_count)
        bind_scalar(state, &argument->scalars[(*count)++], &passed, is_compound_pass);
    for (size_t i = 0; passed.members && depth < CODE_MAX_NESTING / 8; i++) {
        const slot *part = walk_find(passed.members->next, draft_format(state, "%zu", i));
        if (!part)
            return;
        bind_words(state, argument, part->content, count, is_compound_pass, depth + 1);
    }
}

static void bind_buffer(draft *state, draft_argument *buffer, const operand *passed)
{
    algebra *store = &state->store;
    buffer->is_null = buffer->kind == ARGUMENT_BUFFER && buffer->count.by != GIVEN &&
                      passed->kind == IS_NUMBER && passed->is_null;
    if (passed->kind != IS_POINTER || !passed->memory)
        return;
    const quantity *bytes = quantity_subtract(store, passed->memory->bytes, passed->number);
    if (bytes && !bytes->varies && buffer->count.by != GIVEN)
        buffer->count =
            (fact){quantity_apply(store, OP_CEIL_DIVIDE, bytes,
                                  quantity_number(store, MAXIMUM(buffer->declared.type.element.bytes, 1))),
                   NULL, READ};
    if (passed->memory->is_zeroed && buffer->memory)
        buffer->memory->is_zeroed = true;
}

static void bind_argument(draft *state, draft_argument *argument, const operand *passed,
                          bool is_compound_pass)
{
    const code_type *type = &argument->declared.type;
    bool has_parts = type->record || type->element.lanes > 1;
    if (argument->is_stand_in && argument->scalar_count && !argument->scalars->is_real) {
        size_t count = 0;
        bind_words(state, argument, *passed, &count, is_compound_pass, 0);
        argument->unknown_type = count && count == argument->scalar_count ? NULL : argument->unknown_type;
        return;
    }
    for (size_t i = 0; i < argument->scalar_count; i++) {
        const slot *part =
            has_parts && passed->members
                ? walk_find(passed->members->next,
                            type->record ? type->element.fields[i].name : draft_format(state, "%zu", i))
                : NULL;
        part = part || !has_parts || !passed->members
                   ? part
                   : walk_find(passed->members->next, draft_format(state, "%zu", i));
        if (part && argument->scalars[i].target)
            bind_buffer(state, argument->scalars[i].target, &part->content);
        else if (part || !has_parts)
            bind_scalar(state, &argument->scalars[i], part ? &part->content : passed, is_compound_pass);
    }
}

static bool has_value(const symbol *name, const void *number)
{
    return is_hosts_own(name) && name->has_number && name->number == *(const int64_t *)number;
}

static void bind_item(draft *state, const template_item *item, const quantity *passed)
{
    symbol *name = item->name, *own = quantity_as_symbol(passed);
    int64_t number = 0;
    /* As in `if (threads == 256) kernel<256><<<blocks, threads>>>()`. */
    for (int axis = 0; axis < 3 && !own && quantity_is_number(passed, &number); axis++)
        own = quantity_find(draft_resolve(state, state->site.block[axis]), has_value, &number);
    if (!name && is_hosts_own(own) && number_parse_integer(item->text, &number))
        own->alias = quantity_number(&state->store, number);
    if (!name || name->word || !passed || passed->varies || quantity_has(passed, name))
        return;
    if (is_hosts_own(own))
        identify(state, own, name);
    else if (!name->is_given && !quantity_is_number(passed, NULL))
        name->alias = passed;
}

/* What the host has checked on its way to the launch tells the values of its variables. */
static void bind_equalities(draft *state)
{
    for (const guard *at = state->site.guards; at; at = at->next) {
        const atom *test = quantity_as_atom(draft_resolve(state, at->condition));
        symbol *own = test && test->op == OP_EQUAL ? quantity_as_symbol(test->operands[0]) : NULL,
               *other = own ? quantity_as_symbol(test->operands[1]) : NULL;
        if (!own || own->origin != FROM_HOST)
            continue;
        if (at->is_asserted && other && other->origin == FROM_HOST)
            identify(state, other, own);
        else if (quantity_is_number(test->operands[1], &own->number))
            own->has_number = true;
    }
}

static void bind_constant(draft *state, draft_argument *constant)
{
    const slot *copied = walk_find(state->site.constants, constant->declared.name);
    const operand *held = copied ? &copied->content : NULL;
    if (!held || constant->fill.by == GIVEN || draft_estimate(state, constant->count.value, 0) != 1)
        return;
    if (held->kind == IS_NUMBER && (held->is_fraction || (held->number && !held->number->varies)))
        constant->fill = literal_of(state, held, held->number);
}

void draft_bind_host(draft *state)
{
    launch_site *site = &state->site;
    /* A lone unknown, such as the size of a struct, tells nothing. */
    const symbol *lone = quantity_as_symbol(site->shared_bytes);
    if (lone && lone->origin == FROM_HOST && !lone->has_number &&
        name_suggests(lone->name, "mem byte shared"))
        site->shared_bytes = NULL;
    bind_equalities(state);
    EACH_SYMBOL (given, &state->store)
        for (symbol *own = given->is_given && given->role ? state->store.symbols : NULL; own; own = own->next)
            if (own->origin == FROM_HOST && !own->alias && strcmp(own->name, given->name) == 0)
                identify(state, own, given);
    for (size_t i = 0; site->template_arguments.members && i < state->item_count; i++) {
        const slot *passed = walk_find(site->template_arguments.members->next, draft_format(state, "%zu", i));
        if (passed && passed->content.kind == IS_NUMBER)
            bind_item(state, &state->items[i], draft_resolve(state, passed->content.number));
    }
    EACH_ARGUMENT (one, state)
        if (one->kind != ARGUMENT_SCALAR && !one->symbol && !one->owner)
            bind_buffer(state, one, &site->arguments[one - state->arguments]);
    EACH_ARGUMENT (one, state)
        if (one->symbol)
            bind_constant(state, one);
    for (int pass = 0; pass < 2; pass++)
        EACH_ARGUMENT (one, state)
            bind_argument(state, one, &site->arguments[one - state->arguments], pass);
}
