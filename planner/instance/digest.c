#include "planner/instance/digest.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/source/used_macros.h"
#include "planner/instance/request.h"

typedef struct digesting {
    kernel_instance *instance;
    uint32_t index;
    const stage_source *code;
    const compile_request *request;
    arena memory;
    value *values; /* by macro of the stage */
    /* The stage's macros, and then those of the form NAME_value that their strings give. */
    ARRAY(macro_state) macros;
    ARRAY(size_t) owners; /* for each of those, the stage's macro that defines it */
    ARRAY(const char *) texts;
} digesting;

static void hash_value(hash *state, value item)
{
    hash_integer(state, item.kind);
    if (item.kind == VALUE_STRING)
        hash_string(state, item.string);
    else
        hash_integer(state, item.integer);
}

static ktune_status read_values(digesting *state)
{
    if (!(state->values = ARENA_NEW(&state->memory, value, state->code->macros.count + 1)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < state->code->macros.count; i++) {
        TRY(request_macro_value(state->instance, state->index, i, &state->values[i]));
        state->values[i] = state->code->macros.items[i].is_constant
                               ? value_integer(0)
                               : value_keep(&state->memory, state->values[i]);
        if (state->values[i].kind == VALUE_FAULT)
            return KTUNE_NO_MEMORY;
    }
    return KTUNE_OK;
}

static ktune_status add_macro(digesting *state, size_t owner, macro_state macro)
{
    TRY(macro.name ? ARRAY_PUSH(&state->macros, macro) : KTUNE_NO_MEMORY);
    return ARRAY_PUSH(&state->owners, owner);
}

static ktune_status add_string_macro(digesting *state, size_t owner, value item)
{
    if (item.kind != VALUE_STRING)
        return KTUNE_OK;
    const char *name =
        arena_format(&state->memory, "%s_%s", state->code->macros.items[owner].name, item.string);
    bool is_defined =
        state->values[owner].kind == VALUE_STRING && strcmp(item.string, state->values[owner].string) == 0;
    return add_macro(state, owner,
                     (macro_state){.name = name,
                                   .is_known = state->code->uses[owner].is_steady &&
                                               !defines_find(state->code->macros, name),
                                   .is_defined = is_defined,
                                   .number = is_defined});
}

static ktune_status list_macros(digesting *state)
{
    const stage_source *code = state->code;
    state->macros.count = state->owners.count = 0;
    for (size_t i = 0; i < code->macros.count; i++) {
        value item = state->values[i];
        TRY(add_macro(
            state, i,
            (macro_state){.name = code->macros.items[i].name,
                          .is_known = code->uses[i].is_steady && value_is_integer(item) && item.integer >= 0,
                          .is_defined = true,
                          .number = item.integer,
                          .is_used = code->uses[i].is_used_outside}));
    }
    for (size_t i = 0; i < code->macros.count; i++) {
        const stage_macro *macro = &code->macros.items[i];
        TRY(add_string_macro(state, i, state->values[i]));
        if (state->values[i].kind == VALUE_STRING)
            TRY(ARRAY_PUSH(&state->texts, state->values[i].string));
        if (!macro->choice || macro->slot < SLOT_PARAMETERS)
            continue;
        const variable *parameter = &state->instance->kernel->parameters[macro->slot - SLOT_PARAMETERS];
        for (uint32_t k = 0; k < parameter->count && !macro->is_number; k++)
            TRY(add_string_macro(state, i, parameter->values[k]));
    }
    return KTUNE_OK;
}

/* Every macro's name counts, since it decides how the source is adapted. */
static ktune_status add_macros(digesting *state, hash *digest)
{
    TRY(list_macros(state));
    macro_state *macros = state->macros.items;
    TRY(used_macros_find(state->texts.items, state->texts.count, macros, state->macros.count, digest));
    for (size_t i = 0; i < state->macros.count; i++)
        macros[state->owners.items[i]].is_used |= macros[i].is_used;
    for (size_t i = 0; i < state->code->macros.count; i++) {
        hash_string(digest, macros[i].name);
        hash_value(digest, macros[i].is_used ? state->values[i] : value_fault(FAULT_UNSET));
    }
    return KTUNE_OK;
}

static void add_options(const char *const *options, size_t count, hash *digest)
{
    hash_integer(digest, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        hash_string(digest, options[i]);
}

/* Where there is a tree, its options and its root say the same as the flat text's options, without paths. */
static ktune_status digest_forms(digesting *state, code_digest *result)
{
    const compile_request *request = state->request;
    const source_tree *tree = &request->tree;
    hash options = hash_of_string(tree->root);
    add_options(tree->root ? tree->options : request->options,
                tree->root ? tree->option_count : request->option_count, &options);
    *result = (code_digest){options, options};
    TRY(read_values(state));
    if (request->source) {
        hash_string(&result->flat, hash_hex(state->code->digest).text);
        TRY(ARRAY_PUSH(&state->texts, state->code->flat.body));
        TRY(add_macros(state, &result->flat));
    }
    if (!tree->root)
        return KTUNE_OK;
    hash_string(&result->tree, hash_hex(state->code->tree.digest).text);
    state->texts.count = 0;
    for (size_t i = 0; i < state->code->tree.header_count; i++)
        TRY(ARRAY_PUSH(&state->texts, state->code->tree.headers[i].text));
    return add_macros(state, &result->tree);
}

ktune_status digest_of_stage(kernel_instance *instance, uint32_t index, const compile_request *request,
                             code_digest *result)
{
    digesting state = {
        .instance = instance, .index = index, .code = &instance->kernel->sources[index], .request = request};
    ktune_status status = digest_forms(&state, result);
    free(state.macros.items);
    free(state.owners.items);
    free((void *)state.texts.items);
    arena_free(&state.memory);
    return status;
}

ktune_status digest_roughly(kernel_instance *instance, uint32_t index, hash *state)
{
    const stage_source *code = &instance->kernel->sources[index];
    TRY(request_variant(instance, index, state));
    for (size_t i = 0; i < code->macros.count; i++)
        if (code->macros.items[i].choice && request_uses_macro(instance, index, i))
            hash_value(state, instance->slots[code->macros.items[i].slot]);
    return KTUNE_OK;
}
