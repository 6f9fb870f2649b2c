/* Guesses each argument's access, count and contents from how the kernel uses it. */
#include "tuner/init/draft.h"

typedef struct usage {
    bool read, written, accumulated;
    bool by_block; /* written at the index of a block */
    extent reach;
} usage;

static void note_subscript(draft *state, const code_token *name, usage *found)
{
    code_span body = state->kernel->body, index = code_inside(name + 1, body.end);
    const code_token *after = code_next(name + 1, body.end);
    while (after < body.end && code_in(after, ". ["))
        after = code_next(after + code_is(after, "."), body.end);
    bool addressed = code_is(name - 1, "&") && code_in(name - 2, "( , = )");
    bool changed = addressed || code_in(after, "+= -= /= %= |= &= ^= ++ --") || code_is(after, "*=") ||
                   code_in(name - 1, "++ --");
    found->written |= changed || code_is(after, "=");
    found->read |= !code_is(after, "=");
    found->by_block |= code_is(after, "=") && draft_axis_of(index.first, "blockIdx get_group_id") &&
                       index.end - index.first <= 4;
    extent reach = draft_extent(state, index);
    /* An unknown row number times a size: the rows are probably counted by another size. */
    if (reach.unknown && extent_degree(&reach)) {
        size_t other = 0;
        for (size_t i = state->size_count; i-- > 0;)
            other = reach.powers[i] ? other : i;
        reach.powers[other]++;
    }
    if (extent_degree(&reach) > extent_degree(&found->reach) ||
        (reach.factor && extent_degree(&reach) == extent_degree(&found->reach)))
        found->reach = reach;
}

static usage analyse_use(draft *state, const char *name)
{
    usage found = {0};
    CODE_EACH (at, state->kernel->body) {
        if (!name || !code_is(at, name) || code_in(at - 1, ". ->"))
            continue;
        const code_token *before = at - 1 - code_is(at - 1, "&");
        found.accumulated |= code_is(before, "(") && code_in(before - 1, "atomic* atom_*");
        if (code_is(at + 1, "["))
            note_subscript(state, at, &found);
        else
            found.read = found.written = true;
    }
    /* A buffer that is too large is harmless, so the fallback is the product of the sizes. */
    if (!extent_degree(&found.reach)) {
        found.reach = (extent){0};
        for (size_t i = 0; i < MINIMUM(state->size_count, 3); i++)
            found.reach.powers[i] = 1;
    }
    return found;
}

const char *draft_type_name(draft *state, const code_type *type)
{
    const draft_macro *setting = draft_find_macro(state, type->macro);
    if (setting && setting->role == AS_TYPE)
        return setting->name;
    return type->record ? type->record->name : draft_format(state, "%s", element_name(type->element).text);
}

static const char *choose_type(draft *state, const code_variable *declared, const char *name)
{
    const code_type *type = &declared->type;
    if (type->known && type->element.bytes && type->pointers <= 1)
        return draft_type_name(state, type);
    const char *stand_in = type->pointers ? "uint8" : "int32";
    log_write(state->log, KTUNE_LOG_WARNING,
              "%s has a type that ktune cannot work out (%s%s), and is written as %s", name,
              type->name ? type->name : "?",
              type->pointers > 1 ? " **"
              : type->pointers   ? " *"
                                 : "",
              stand_in);
    return stand_in;
}

static draft_argument *add_argument(draft *state, const code_variable *declared, bool by_value)
{
    const char *name =
        declared->name ? declared->name : draft_format(state, "argument%zu", state->argument_count + 1);
    /* A scalar may have the name of the size that it passes. */
    name = by_value && draft_find_size(state, name) >= 0 ? name : draft_free_name(state, name);
    draft_argument *added = &state->arguments[state->argument_count++];
    *added = (draft_argument){.name = name,
                              .declared = declared,
                              .kind = by_value ? ARGUMENT_SCALAR : ARGUMENT_BUFFER,
                              .access = by_value ? ACCESS_NONE : ACCESS_IN};
    added->type = choose_type(state, declared, name);
    return added;
}

/* The upper bound of a variable in the last loop or condition before `use`, or NULL. */
static const char *limit_of(draft *state, const code_token *use)
{
    code_span body = state->kernel->body;
    for (const code_token *at = use; at-- > body.first;)
        if (code_is(at, use->text) && code_is(at + 1, "<") && !code_in(at - 1, ". -> + - *"))
            return draft_expression(state,
                                    (code_span){at + 2, code_find((code_span){at + 2, body.end}, "; ) &&")});
    return NULL;
}

/* A tile is filled by loops whose limits include its halo. Else each thread has one element. */
static const char *count_local(draft *state, const char *name)
{
    code_span body = state->kernel->body;
    CODE_EACH (at, body) {
        if (!name || !code_is(at, name) || !code_is(at + 1, "[") ||
            !code_is(code_next(at + 1, body.end), "="))
            continue;
        code_span index = code_inside(at + 1, body.end);
        text product = {0};
        bool bounded = true;
        CODE_EACH (word, index) {
            const char *limit = code_is_name(word) ? limit_of(state, word) : "";
            bounded = bounded && limit && !code_in(word, "/ %");
            if (bounded && *limit)
                text_join(&product, " * ", strchr(limit, ' ') ? draft_format(state, "(%s)", limit) : limit);
        }
        const char *count = draft_keep(state, &product);
        return bounded && *count && strcmp(count, state->threads) != 0
                   ? draft_format(state, "max(%s, %s)", count, state->threads)
                   : state->threads;
    }
    return state->threads;
}

/* Returns the degree of its count. */
static int guess_buffer(draft *state, draft_argument *buffer)
{
    const code_type *type = &buffer->declared->type;
    if (type->space == SPACE_LOCAL) {
        buffer->kind = ARGUMENT_SHARED;
        buffer->access = ACCESS_NONE;
        buffer->count = count_local(state, buffer->declared->name);
        return 0;
    }
    usage found = analyse_use(state, buffer->declared->name);
    buffer->count = draft_print_extent(state, &found.reach);
    if (!type->is_const && found.written)
        buffer->access = found.read ? ACCESS_INOUT : ACCESS_OUT;
    if (found.accumulated && buffer->access == ACCESS_INOUT)
        buffer->fill = "0";
    else if (buffer->access != ACCESS_OUT && type->known && type->element.bytes &&
             type->element.kind == ELEMENT_SIGNED)
        buffer->fill = "abs(random)"; /* it may hold indices */
    if (found.by_block && strncmp(state->grid[0], "ceil_div", strlen("ceil_div")) == 0)
        log_write(
            state->log, KTUNE_LOG_WARNING,
            "%s gets one result from each block, and so differs between block sizes. Sum it in a stage whose "
            "\"role\" is \"check\", or give \"verify\" an \"expect\" that uses the block size",
            buffer->name);
    return extent_degree(&found.reach);
}

static void add_symbol(draft *state, const code_symbol *symbol)
{
    draft_argument *buffer = add_argument(state, &symbol->variable, false);
    code_span extents = symbol->variable.extents;
    text count = {0};
    for (const code_token *at = extents.first; at < extents.end; at = code_next(at, extents.end)) {
        const char *axis = draft_expression(state, code_inside(at, extents.end));
        bool alone = at == extents.first && code_next(at, extents.end) == extents.end;
        text_join(&count, " * ",
                  !axis                         ? "1"
                  : alone || !strchr(axis, ' ') ? axis
                                                : draft_format(state, "(%s)", axis));
    }
    text_add(&count, count.length ? "" : "1");
    buffer->count = draft_keep(state, &count);
    buffer->symbol = symbol->full_name;
}

static bool is_used(const draft *state, const char *name)
{
    size_t mentions = 0;
    CODE_EACH (at, state->unit.code.tokens)
        mentions += code_is(at, name) && !draft_is_in_other_kernel(state, at);
    return mentions > 1;
}

void draft_guess_arguments(draft *state)
{
    static const int64_t defaults[] = {1 << 20, 1 << 20, 512, 64,
                                       16}; /* by the number of sizes in the product */
    int degree = state->axis_count;
    for (size_t i = 0; i < MINIMUM(state->taken.count, TEMPLATE_MAX_ARGUMENTS); i++) {
        const code_variable *parameter = &state->taken.parameters[i];
        draft_argument *added = add_argument(state, parameter, !parameter->type.pointers);
        int own = parameter->type.pointers ? guess_buffer(state, added) : 0;
        degree = MAXIMUM(degree, own);
    }
    for (size_t i = 0; i < state->unit.symbols.count && state->argument_count < TEMPLATE_MAX_ARGUMENTS; i++)
        if (is_used(state, state->unit.symbols.items[i].variable.name))
            add_symbol(state, &state->unit.symbols.items[i]);
    state->default_size = defaults[MINIMUM(degree, (int)COUNT_OF(defaults) - 1)];
    /* Where each thread loops over a size, the work grows with its square. */
    for (size_t i = 0; i < state->local_count; i++)
        if (!state->locals[i].block_axes && extent_degree(&state->locals[i].bound))
            state->default_size = MINIMUM(state->default_size, 4096);
}
