#include "kernels/source/version.h"

#include <stdlib.h>
#include <string.h>

/* These codes are part of the versions that results are stored under. Never change or reuse one. */
static const int64_t role_codes[] = {
    [ROLE_RUN] = 0, [ROLE_SETUP] = 1, [ROLE_CHECK] = 2, [ROLE_REFERENCE] = 3};
static const int64_t access_codes[] = {
    [ACCESS_IN] = 0, [ACCESS_OUT] = 1, [ACCESS_INOUT] = 2, [ACCESS_SCRATCH] = 3};
static const int64_t kind_codes[] = {
    [ARGUMENT_SHARED] = 4, [ARGUMENT_SCALAR] = 5}; /* a buffer has its access's */

static void hash_arguments(const argument_list *list, hash *state)
{
    hash_integer(state, list->count);
    hash_bytes(state, list->items, list->count);
}

/* An include folder is hashed through the headers found in it, and not by its path. */
static void hash_options(const template_stage *stage, hash *state)
{
    hash_integer(state, stage->option_count);
    for (uint32_t i = 0; i < stage->option_count; i++) {
        hash_string(state,
                    include_read_option(stage, i).role == OPTION_FOLDER ? "-I" : stage->options[i].name);
        expr_hash(stage->options[i].tree, state);
    }
}

static void hash_defines(const template_stage *stage, hash *state)
{
    hash_integer(state, stage->define_count);
    for (uint32_t i = 0; i < stage->define_count; i++) {
        hash_string(state, stage->defines[i].name);
        expr_hash(stage->defines[i].tree, state);
    }
    if (stage->constant_count)
        hash_integer(state, stage->constant_count);
}

/* A key that came after the first release leaves the versions of templates without it as they were. */
static void hash_if_given(const char *key, const expr *tree, hash *state)
{
    if (!tree)
        return;
    hash_string(state, key);
    expr_hash(tree, state);
}

static void hash_stages(const kernel_template *template, const stage_source *sources, size_t first,
                        size_t count, hash *state)
{
    hash_integer(state, (int64_t)count);
    for (size_t i = first; i < first + count; i++) {
        const template_stage *stage = &template->stages.items[i];
        hash_string(state, sources ? hash_hex(sources[i].digest).text : "");
        hash_string(state, stage->entry);
        hash_integer(state, role_codes[stage->role]);
        hash_arguments(&stage->arguments, state);
        hash_arguments(&stage->clear, state);
        hash_arguments(&stage->symbols, state);
        for (uint32_t k = 0; k < stage->symbols.count; k++)
            hash_string(state, stage->symbol_names[k]);
        for (int axis = 0; axis < 3; axis++) {
            expr_hash(stage->block[axis], state);
            expr_hash(stage->grid[axis], state);
        }
        expr_hash(stage->when, state);
        expr_hash(stage->dynamic_shared_bytes, state);
        expr_hash(stage->max_registers, state);
        hash_options(stage, state);
        hash_defines(stage, state);
        for (int axis = 0; axis < 3; axis++)
            hash_if_given("cluster", stage->cluster[axis], state);
        hash_if_given("cooperative", stage->cooperative, state);
        hash_if_given("warp_size", stage->warp_size, state);
    }
}

static void hash_texture(const template_texture *texture, hash *state)
{
    const ktune_texture *sampling = &texture->sampling;
    hash_if_given("texture", texture->texel.name, state);
    hash_integer(state, texture->buffer);
    for (int axis = 0; axis < 3; axis++) {
        expr_hash(texture->extents[axis], state);
        hash_integer(state, sampling->address_modes[axis]);
    }
    expr_hash(texture->pitch, state);
    hash_integer(state, sampling->linear_filter);
    hash_integer(state, sampling->normalized_coordinates);
    hash_integer(state, sampling->normalized_read);
}

static void hash_tensor_map(const template_tensor_map *map, hash *state)
{
    const expr *parts[] = {map->shape,  map->strides, map->box,         map->element_strides,
                           map->offset, map->swizzle, map->l2_promotion};
    hash_if_given("tensor_map", map->element.name, state);
    hash_integer(state, map->buffer);
    hash_integer(state, map->fills_with_nan);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        expr_hash(parts[i], state);
}

/* Expressions are hashed with the names of arguments, and stages with their positions. This ties the two. */
static void hash_targets(const kernel_template *template, const template_argument *argument, hash *state)
{
    for (uint32_t i = 0; i < template->argument_count; i++) {
        if (argument->targets >> i & 1) {
            hash_integer(state, i);
            hash_string(state, template->arguments[i].name);
        }
    }
}

hash version_of_code(const kernel_template *template, const stage_source *sources)
{
    hash state = hash_start();
    hash_stages(template, sources, 0, template->stage_count, &state);
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *argument = &template->arguments[i];
        hash_integer(&state, argument_is_buffer(argument) ? access_codes[argument->access]
                                                          : kind_codes[argument->kind]);
        expr_hash(argument->type.name, &state);
        expr_hash(argument->count, &state);
        expr_hash(argument->align, &state);
        expr_hash(argument->value, &state);
        hash_if_given("null", argument->null, &state);
        if (argument->is_unchecked)
            hash_string(&state, "unchecked");
        hash_if_given("table", argument->is_table ? argument->fill : NULL, &state);
        if (argument->texture)
            hash_texture(argument->texture, &state);
        else if (argument->tensor_map)
            hash_tensor_map(argument->tensor_map, &state);
        else if (argument->value || argument->is_table)
            hash_targets(template, argument, &state);
    }
    for (const template_struct *record = template->structs;
         record < template->structs + template->struct_count; record++) {
        hash_string(&state, record->name);
        for (uint32_t i = 0; i < record->field_count; i++) {
            expr_hash(record->fields[i].type.name, &state);
            hash_integer(&state, record->fields[i].count);
            hash_integer(&state, record->fields[i].align);
        }
    }
    expr_hash(template->work, &state);
    return state;
}

hash version_of_rule(const kernel_template *template, const stage_source *sources)
{
    hash state = hash_start();
    bool against_default = false;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_check *check = &template->written_checks[i];
        expr_hash(template->arguments[i].fill, &state);
        if (template->arguments[i].fill)
            hash_targets(template, &template->arguments[i], &state);
        expr_hash(check->expect, &state);
        expr_hash(check->rtol, &state);
        expr_hash(check->atol, &state);
        hash_integer(&state, check->file != NULL);
        hash_stages(template, sources, check->first_reference, check->reference_count, &state);
        against_default =
            against_default || (argument_is_output(&template->arguments[i]) && check_is_empty(check));
    }
    for (uint32_t i = 0; against_default && i < template->parameter_count; i++) {
        if (template->parameters[i].fallback) {
            hash_string(&state, template->parameters[i].name);
            expr_hash(template->parameters[i].fallback, &state);
        }
    }
    return state;
}

hash_text version_as_stored(hash version)
{
    hash_text own = hash_hex(version);
    const char *listed = strstr(file_set_builtin(BUILTIN_FOLDER "versions.txt"), own.text);
    if (listed && listed[-1] == '\n' && hash_parse(listed + sizeof own.text, &version))
        return hash_hex(version);
    return own;
}

static ktune_status hash_file(kernel_template *template, const char *path, const char *place, hash *state)
{
    stored_file file = {0};
    ktune_status status = path ? file_set_data(&template->files, path, &file) : KTUNE_OK;
    if (status)
        return FAIL_AT(status, "%s: ", place);
    hash_integer(state, (int64_t)file.length);
    hash_bytes(state, file.data, file.length);
    return KTUNE_OK;
}

static uint32_t released_argument_count(const char *version)
{
    const char *listed = version ? strstr(file_set_builtin(BUILTIN_FOLDER "versions.txt"), version) : NULL;
    return listed ? (uint32_t)strtoul(listed + strlen(version), NULL, 10) : TEMPLATE_MAX_ARGUMENTS;
}

ktune_status version_of_data(kernel_template *template, const char *version, hash *result)
{
    uint32_t released = released_argument_count(version);
    *result = hash_start();
    for (uint32_t i = 0; i < template->argument_count; i++) {
        if (i >= released && !template->arguments[i].fill_file && !template->checks[i].file)
            continue;
        TRY(hash_file(template, template->arguments[i].fill_file, template->arguments[i].place, result));
        TRY(hash_file(template, template->checks[i].file, template->checks[i].place, result));
    }
    for (size_t i = 0; i < COUNT_OF(template->given_tolerances); i++) {
        if (template->given_tolerances[i]) {
            hash_integer(result, (int64_t)i);
            hash_string(result, template->given_tolerances[i]);
        }
    }
    return KTUNE_OK;
}
