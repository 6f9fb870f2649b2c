/* A stage's source and arguments, for callers who compile and launch by themselves. */
#include <stdlib.h>

#include "planner/api/handles.h"
#include "planner/instance/pointers.h"
#include "planner/instance/request.h"
#include "planner/instance/tensor_map.h"
#include "planner/instance/texture.h"

typedef struct owned_source {
    ktune_source public; /* first, so that the caller's pointer is this struct's */
    arena memory;
    ARRAY(ktune_pointer) pointers;
} owned_source;

/* Completes what `all` says of one argument, if that is made from other arguments. */
static ktune_status describe_indirect(kernel_instance *instance, uint32_t index, arena *memory,
                                      ktune_argument *all)
{
    const template_argument *declared = &instance->kernel->template->arguments[index];
    ktune_argument *argument = &all[index];
    if (argument->kind == KTUNE_ARGUMENT_TEXTURE) {
        ktune_texture *texture = ARENA_NEW(memory, ktune_texture, 1);
        if (!(argument->value = texture))
            return KTUNE_NO_MEMORY;
        TRY(texture_describe(instance, index, texture));
        texture->buffer = &all[declared->texture->buffer];
    } else if (argument->kind == KTUNE_ARGUMENT_TENSOR_MAP) {
        ktune_tensor_map *map = ARENA_NEW(memory, ktune_tensor_map, 1);
        if (!(argument->value = map))
            return KTUNE_NO_MEMORY;
        TRY(tensor_map_describe(instance, index, map));
        map->buffer = &all[declared->tensor_map->buffer];
    } else if (argument->kind == KTUNE_ARGUMENT_TABLE) {
        void *contents = arena_array(memory, argument->bytes, 1);
        if (!(argument->value = contents))
            return KTUNE_NO_MEMORY;
        TRY(launch_make_value(instance, index, contents, argument->bytes));
    } else if (declared->value && declared->type.has_pointers) {
        argument->kind = KTUNE_ARGUMENT_POINTERS;
    }
    return KTUNE_OK;
}

typedef struct pointer_lister {
    const ktune_argument *all, *holder;
    owned_source *out;
} pointer_lister;

static ktune_status list_pointer(void *context, const found_pointer *pointer)
{
    const pointer_lister *lister = context;
    const ktune_argument *target = pointer->target == POINTER_NULL ? NULL : &lister->all[pointer->target];
    return ARRAY_PUSH(&lister->out->pointers,
                      (ktune_pointer){lister->holder, target, pointer->at, pointer->offset});
}

/* Describes each of the template's arguments. */
static ktune_status describe_all(kernel_instance *instance, const bound_argument *bound, arena *memory,
                                 ktune_argument *all)
{
    const kernel_template *template = instance->kernel->template;
    size_t offsets[TEMPLATE_MAX_ARGUMENTS] = {0};
    uint64_t total = 0;
    TRY(instance_workspace(instance, offsets, &total));
    for (uint32_t i = 0, callers = 0; i < template->argument_count; i++) {
        all[i] = (ktune_argument){.name = arena_string(memory, template->arguments[i].name),
                                  .kind = argument_origin(&template->arguments[i]),
                                  .offset = offsets[i],
                                  .bytes = bound[i].bytes};
        all[i].index = all[i].kind == KTUNE_ARGUMENT_CALLER ? callers++ : 0;
        all[i].value = all[i].kind == KTUNE_ARGUMENT_CONSTANT ? bound[i].scalar : NULL;
        all[i].kind = bound[i].is_null ? KTUNE_ARGUMENT_NULL : all[i].kind;
        if (!all[i].name)
            return KTUNE_NO_MEMORY;
    }
    return KTUNE_OK;
}

static ktune_argument *pick(arena *memory, const ktune_argument *all, const argument_list *list,
                            size_t *count)
{
    ktune_argument *picked = ARENA_NEW(memory, ktune_argument, list->count);
    for (*count = 0; picked && *count < list->count; ++*count)
        picked[*count] = all[list->items[*count]];
    return picked;
}

static ktune_status describe_arguments(kernel_instance *instance, const ktune_stage *shape,
                                       owned_source *owner)
{
    arena *memory = &owner->memory;
    ktune_source *out = &owner->public;
    const kernel_template *template = instance->kernel->template;
    const template_stage *stage = &template->stages.items[shape->index];
    bound_argument *bound = ARENA_NEW(memory, bound_argument, template->argument_count);
    ktune_argument *all = ARENA_NEW(memory, ktune_argument, template->argument_count);
    if (!bound || !all)
        return KTUNE_NO_MEMORY;
    resolved_launch launch;
    TRY(launch_bind(instance, bound));
    TRY(describe_all(instance, bound, memory, all));
    EACH_BIT (index, stage_used(stage)) {
        TRY(describe_indirect(instance, (uint32_t)index, memory, all));
        /* The pointers in a buffer of the caller's are the caller's. */
        if (all[index].kind != KTUNE_ARGUMENT_CALLER)
            TRY(pointers_visit(instance, (uint32_t)index, list_pointer,
                               &(pointer_lister){all, &all[index], owner}));
    }
    launch_resolve(template, shape, bound, &launch);

    ktune_argument *arguments = ARENA_NEW(memory, ktune_argument, launch.parameters.count);
    ktune_argument *symbols = pick(memory, all, &stage->symbols, &out->symbol_count);
    out->cleared = pick(memory, all, &stage->clear, &out->cleared_count);
    if (!(out->arguments = arguments) || !(out->symbols = symbols) || !out->cleared)
        return KTUNE_NO_MEMORY;
    out->argument_count = launch.parameters.count;
    for (uint32_t i = 0; i < launch.parameters.count; i++) {
        const stage_parameter *parameter = &launch.parameters.items[i];
        if (parameter->derived)
            arguments[i] = (ktune_argument){
                .name = parameter->name, .kind = KTUNE_ARGUMENT_LOCAL, .bytes = launch.values[i].bytes};
        else
            arguments[i] = all[parameter->argument];
    }
    for (size_t i = 0; i < out->symbol_count; i++)
        if (!(symbols[i].symbol = arena_string(memory, stage->symbol_names[i])))
            return KTUNE_NO_MEMORY;
    return KTUNE_OK;
}

static ktune_status describe(kernel_instance *instance, const ktune_stage *shape, owned_source *owner)
{
    arena *memory = &owner->memory;
    ktune_source *out = &owner->public;
    compile_request request;
    TRY(request_make(instance, shape->index, memory, &request));
    text macros = {0};
    ktune_status status = request_macros(instance, shape->index, &macros);
    const char **options = ARENA_NEW(memory, const char *, request.option_count + 1);
    *out = (ktune_source){.text = request.module ? NULL : request.source,
                          .macros = text_keep(&macros, memory),
                          .entry = arena_string(memory, request.entry),
                          .options = options,
                          .option_count = request.option_count,
                          .max_registers = request.max_registers};
    TRY(status);
    if (!out->macros || !out->entry || !options)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < request.option_count; i++)
        if (!(options[i] = arena_string(memory, request.options[i])))
            return KTUNE_NO_MEMORY;
    return describe_arguments(instance, shape, owner);
}

ktune_status ktune_plan_source(const ktune_plan *plan, size_t stage, ktune_source **source)
{
    REQUIRE(source);
    kernel_instance instance;
    owned_source *result = NULL;
    ktune_status status = plan_instance_at_stage(plan, stage, &instance);
    if (status)
        goto done;
    if (!(result = calloc(1, sizeof *result))) {
        status = FAIL_MEMORY();
        goto done;
    }
    status = describe(&instance, &plan->stages[stage], result);
done:
    instance_close(&instance);
    if (status)
        ktune_source_free((ktune_source *)result);
    *source = status ? NULL : (ktune_source *)result;
    return status;
}

const ktune_pointer *ktune_source_pointer(const ktune_source *source, size_t index)
{
    const owned_source *owner = (const owned_source *)source;
    return owner && index < owner->pointers.count ? &owner->pointers.items[index] : NULL;
}

void ktune_source_free(ktune_source *source)
{
    owned_source *owner = (owned_source *)source;
    if (!owner)
        return;
    free(owner->pointers.items);
    arena_free(&owner->memory);
    free(owner);
}
