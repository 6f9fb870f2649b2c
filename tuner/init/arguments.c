/* Gives each argument what the user and the host code have left open: its count, access, contents or value.
 */
#include "tuner/init/draft.h"

enum { ROOM_FOR_DATA = 1 << 15 };
enum { SCATTER = 7919 /* a prime, so that neighbours get distant indices */ };

static bool is_mentioned(const draft *state, const draft_argument *buffer)
{
    if (state->is_shader)
        return buffer->known_uses != 0;
    CODE_EACH (at, state->kernel->body)
        if (buffer->declared.name && code_is(at, buffer->declared.name))
            return true;
    return false;
}

/* A buffer that is too large is harmless, so the fallback is the product of the sizes. */
static const quantity *product_of_sizes(draft *state)
{
    const quantity *product = quantity_number(&state->store, 1);
    int count = 0;
    EACH_SYMBOL (name, &state->store) {
        const quantity *next =
            quantity_multiply(&state->store, product, quantity_symbol(&state->store, name));
        if (name->role == AS_SIZE && !name->alias && !name->follows && name->number > 3 &&
            quantity_estimate(next, INT64_MAX) <= 1 << 27 && count++ < 4)
            product = next;
    }
    if (count)
        return product;
    product = draft_threads(state);
    for (int axis = 0; axis < 3; axis++)
        product = quantity_multiply(&state->store, product, draft_resolve(state, state->grid[axis].value));
    return draft_simplify(state, product);
}

/* What a count loses with a term that it subtracts is only a little room. */
static const quantity *tidy(draft *state, const quantity *count)
{
    const quantity *kept = count ? quantity_number(&state->store, 0) : NULL;
    if (quantity_as_atom(count) && quantity_as_atom(count)->op == OP_MAX)
        return quantity_apply(&state->store, OP_MAX, tidy(state, quantity_as_atom(count)->operands[0]),
                              tidy(state, quantity_as_atom(count)->operands[1]));
    for (size_t i = 0; count && i < count->count; i++)
        if (count->terms[i].factor > 0)
            kept = quantity_add(&state->store, kept, quantity_of_term(&state->store, &count->terms[i]));
    return quantity_estimate(kept, 0) / 2 > quantity_estimate(count, 0) ? count : kept;
}

static void guess_count(draft *state, draft_argument *buffer)
{
    const quantity *reach = draft_reach(state, buffer);
    bool is_local = buffer->kind == ARGUMENT_SHARED;
    const quantity *count = is_local ? draft_assume_exact(state, reach)
                                     : tidy(state, draft_simplify(state, reach)),
                   *fallback = is_local ? draft_threads(state) : product_of_sizes(state);
    bool is_constant = !quantity_find(count, draft_is_size, NULL);
    if (quantity_estimate(count, 0) < 1 || (buffer->is_unseen && (is_constant || is_local) &&
                                            quantity_estimate(fallback, 0) > quantity_estimate(count, 0)))
        count = is_mentioned(state, buffer) ? fallback : NULL;
    /* An index that cannot be followed often comes from the data, whose values are below 128. */
    if (count && buffer->is_unseen && !is_local && is_mentioned(state, buffer) &&
        quantity_estimate(count, 0) < ROOM_FOR_DATA)
        count = quantity_apply(&state->store, OP_MAX, count, quantity_number(&state->store, ROOM_FOR_DATA));
    buffer->count = (fact){count ? count : quantity_number(&state->store, 1), NULL, GUESSED};
}

static void guess_access(draft *state, draft_argument *buffer)
{
    unsigned uses = draft_uses(state, buffer->memory);
    if (buffer->declared.type.is_const || buffer->symbol || !is_mentioned(state, buffer))
        buffer->access = ACCESS_IN;
    else if (!uses || state->is_partly_read)
        buffer->access = ACCESS_INOUT;
    else
        buffer->access = !(uses & USE_WRITE) ? ACCESS_IN : uses & USE_READ ? ACCESS_INOUT : ACCESS_OUT;
    buffer->access_by = uses & USE_UNSEEN || !uses ? GUESSED : READ;
}

static bool has_signed_field(element_type type)
{
    for (uint32_t i = 0; i < element_field_count(type); i++)
        if (element_field_at(type, i).type.kind == ELEMENT_SIGNED)
            return true;
    return false;
}

static void guess_fill(draft *state, draft_argument *buffer)
{
    const memory_block *memory = buffer->memory;
    element_type type = buffer->declared.type.element;
    const char *range = memory ? draft_print(state, (fact){.value = memory->range}) : NULL;
    if (!memory || buffer->access == ACCESS_OUT || buffer->access == ACCESS_SCRATCH ||
        (buffer->scalars && buffer->declared.type.record))
        return;
    if (draft_uses(state, memory) & USE_ATOMIC || (memory->is_zeroed && buffer->access == ACCESS_INOUT))
        buffer->fill.text = "0";
    else if (buffer->declared.type.record ? has_signed_field(type)
                                          : type.kind == ELEMENT_SIGNED && !range && !memory->run_length)
        buffer->fill.text = "abs(random)"; /* it may hold indices */
    else if (memory->run_length)
        buffer->fill.text = draft_format(state, "%lld * i", (long long)memory->run_length);
    else if (range && type.scalar_bytes >= sizeof(int32_t))
        buffer->fill.value = quantity_apply(
            &state->store, OP_MODULO,
            quantity_multiply(&state->store,
                              quantity_symbol(&state->store, symbol_add(&state->store, "i", FROM_DEVICE)),
                              quantity_number(&state->store, SCATTER)),
            memory->range);
    else if (range)
        buffer->fill.text = draft_format(state, "i %% %lld",
                                         (long long)MINIMUM(draft_estimate(state, memory->range, 1), 100));
}

static void guess_dynamic_shared(draft *state)
{
    algebra *store = &state->store;
    const quantity *hosts = draft_resolve(state, state->site.shared_bytes), *bytes = NULL;
    for (size_t i = 0; i < state->arrays.count; i++) {
        const memory_block *array = state->arrays.items[i];
        bool is_unseen = false;
        if (!array->is_extern)
            continue;
        /* Bytes are cast to something wider. */
        const quantity *reach = draft_assume_exact(state, draft_reach_bytes(state, array, &is_unseen)),
                       *each = quantity_multiply(store, draft_threads(state),
                                                 quantity_number(store, array->element_bytes > 1
                                                                            ? array->element_bytes
                                                                            : sizeof(double)));
        reach =
            !reach || (is_unseen && quantity_estimate(each, 0) > quantity_estimate(reach, 0)) ? each : reach;
        bytes = quantity_estimate(reach, 0) > quantity_estimate(bytes, 0) ? reach : bytes;
    }
    if (state->has_shared_parameter)
        bytes = quantity_multiply(store, draft_threads(state), quantity_number(store, sizeof(double)));
    bool is_for_this_block = state->block[0].by != GIVEN || draft_resolve(state, state->site.block[0]) ==
                                                                draft_resolve(state, state->block[0].value);
    if (hosts && !hosts->varies && hosts->count && (is_for_this_block || !bytes))
        state->dynamic_shared_bytes = (fact){hosts, NULL, READ};
    else
        state->dynamic_shared_bytes = (fact){bytes, NULL, GUESSED};
}

void draft_complete_arguments(draft *state)
{
    EACH_ARGUMENT (one, state) {
        if (one->kind == ARGUMENT_SCALAR)
            continue;
        draft_reach(state, one); /* which chooses the ranges of the indices that it meets */
        if (!one->count.text && !draft_resolve(state, one->count.value))
            guess_count(state, one);
        if (one->kind == ARGUMENT_BUFFER && one->access_by != GIVEN && !state->is_shader)
            guess_access(state, one);
    }
    EACH_ARGUMENT (one, state) {
        if (one->kind == ARGUMENT_BUFFER && !one->target && one->fill.by != GIVEN && !one->input.path)
            guess_fill(state, one);
        for (draft_scalar *scalar = one->scalars; scalar && scalar < one->scalars + one->scalar_count;
             scalar++) {
            if (scalar->whole && !scalar->value.text)
                scalar->value.value = quantity_symbol(&state->store, scalar->whole);
            else if (!scalar->value.value && !scalar->value.text)
                scalar->value.text = !scalar->is_real                                     ? "1"
                                     : name_suggests(scalar->name, "^lo$ ^low ^min min$") ? "0"
                                                                                          : "0.5";
        }
    }
    if (state->dynamic_shared_bytes.by != GIVEN)
        guess_dynamic_shared(state);
}
