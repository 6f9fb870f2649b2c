#include "planner/api/recipe.h"

#include <stdlib.h>
#include <string.h>

#include "planner/instance/tensor_map.h"

enum { WORD = sizeof(uint64_t), KEY_PARTS = 4 };

/* The words of a plan that decide its recipe. A caller may have changed its stages, so those count too. */
typedef struct key_part {
    const char *words;
    size_t count;
} key_part;

static inline void list_key(const bound_kernel *kernel, const ktune_plan *plan, const void *const context[2],
                            key_part *parts)
{
    parts[0] = (key_part){(const char *)context, 2 * sizeof *context / WORD};
    parts[1] = (key_part){(const char *)plan->sizes, kernel->template->size_count};
    parts[2] = (key_part){(const char *)plan->configuration, (kernel->parameter_count + 1) / 2};
    parts[3] = (key_part){(const char *)plan->stages, plan->stage_count * sizeof *plan->stages / WORD};
}

static inline uint64_t word_at(key_part part, size_t index)
{
    uint64_t word = 0;
    memcpy(&word, part.words + index * WORD, WORD);
    return word;
}

/* The stages follow from the rest in all but a few plans. */
static inline size_t first_slot(const key_part *parts)
{
    uint64_t sum = 0;
    for (size_t k = 0; k + 1 < KEY_PARTS; k++)
        for (size_t i = 0; i < parts[k].count; i++)
            sum = (sum + word_at(parts[k], i)) * 0x9e3779b97f4a7c15U;
    return (size_t)(sum >> 40) % RECIPE_SLOTS;
}

static inline bool has_key(const launch_recipe *recipe, const key_part *parts)
{
    const uint64_t *kept = recipe->key;
    for (size_t k = 0; k < KEY_PARTS; k++)
        for (size_t i = 0; i < parts[k].count; i++)
            if (*kept++ != word_at(parts[k], i))
                return false;
    return true;
}

const launch_recipe *recipe_find(recipe_cache *cache, const bound_kernel *kernel, const ktune_plan *plan,
                                 const void *const context[2])
{
    key_part parts[KEY_PARTS];
    list_key(kernel, plan, context, parts);
    for (size_t slot = first_slot(parts);; slot = (slot + 1) % RECIPE_SLOTS) {
        const launch_recipe *kept = atomic_load_explicit(&cache->slots[slot], memory_order_acquire);
        if (!kept || (kept->stage_count == plan->stage_count && has_key(kept, parts)))
            return kept;
    }
}

static ktune_status keep_key(const key_part *parts, launch_recipe *recipe)
{
    size_t count = 0;
    for (size_t k = 0; k < KEY_PARTS; k++)
        count += parts[k].count;
    uint64_t *next = ARENA_NEW(&recipe->memory, uint64_t, count);
    if (!(recipe->key = next))
        return KTUNE_NO_MEMORY;
    for (size_t k = 0; k < KEY_PARTS; k++)
        for (size_t i = 0; i < parts[k].count; i++)
            *next++ = word_at(parts[k], i);
    recipe->first_slot = first_slot(parts);
    return KTUNE_OK;
}

void recipe_free(launch_recipe *recipe)
{
    if (recipe)
        arena_free(&recipe->memory);
    free(recipe);
}

void recipe_keep(recipe_cache *cache, launch_recipe *recipe)
{
    if (atomic_fetch_add(&cache->count, 1) >= RECIPE_SLOTS / 2) {
        recipe_free(recipe);
        return;
    }
    size_t slot = recipe->first_slot;
    while (!atomic_compare_exchange_strong(&cache->slots[slot], &(launch_recipe *){NULL}, recipe))
        slot = (slot + 1) % RECIPE_SLOTS;
}

void recipe_cache_free(recipe_cache *cache)
{
    for (size_t i = 0; cache->count && i < RECIPE_SLOTS; i++)
        recipe_free(cache->slots[i]);
}

static uint8_t position_of(const kernel_template *template, uint8_t argument)
{
    unsigned position = 0;
    for (uint8_t i = 0; i < argument; i++)
        position += argument_origin(&template->arguments[i]) == KTUNE_ARGUMENT_CALLER;
    return (uint8_t)position;
}

static ktune_status resolve_stage(const kernel_template *template, const ktune_stage *shape,
                                  launch_recipe *recipe, stage_recipe *stage)
{
    resolved_launch launch;
    launch_resolve(template, shape, recipe->arguments, &launch);
    launch_argument *values = ARENA_NEW(&recipe->memory, launch_argument, launch.parameters.count + 1);
    caller_parameter *given = ARENA_NEW(&recipe->memory, caller_parameter, launch.parameters.count + 1);
    if (!(stage->values = values) || !(stage->given = given))
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < launch.parameters.count; i++) {
        uint8_t argument = launch.parameters.items[i].argument;
        values[stage->value_count++] = launch.values[i];
        if (!launch.parameters.items[i].derived && !recipe->arguments[argument].is_null &&
            argument_origin(&template->arguments[argument]) == KTUNE_ARGUMENT_CALLER)
            given[stage->given_count++] =
                (caller_parameter){(uint8_t)i, argument, position_of(template, argument)};
    }
    return KTUNE_OK;
}

static ktune_status bind_arguments(kernel_instance *instance, launch_recipe *recipe)
{
    size_t count = instance->kernel->template->argument_count + 1;
    bound_argument *arguments = ARENA_NEW(&recipe->memory, bound_argument, count);
    size_t *offsets = ARENA_NEW(&recipe->memory, size_t, count);
    if (!(recipe->arguments = arguments) || !(recipe->offsets = offsets))
        return KTUNE_NO_MEMORY;
    TRY(launch_bind(instance, arguments));
    return instance_workspace(instance, offsets, &recipe->workspace_bytes);
}

static ktune_status describe_tensor_maps(kernel_instance *instance, launch_recipe *recipe)
{
    const kernel_template *template = instance->kernel->template;
    ktune_tensor_map *maps = NULL;
    EACH_BIT (index, recipe->used) {
        if (!template->arguments[index].tensor_map)
            continue;
        if (!maps && !(recipe->tensor_maps = maps =
                           ARENA_NEW(&recipe->memory, ktune_tensor_map, template->argument_count)))
            return KTUNE_NO_MEMORY;
        TRY(tensor_map_describe(instance, (uint32_t)index, &maps[index]));
    }
    return KTUNE_OK;
}

ktune_status recipe_make(prepared_set *programs, kernel_instance *instance, const ktune_plan *plan,
                         const void *const context[2], launch_recipe **result)
{
    const kernel_template *template = instance->kernel->template;
    launch_recipe *recipe = *result = calloc(1, sizeof *recipe);
    key_part parts[KEY_PARTS];
    if (!recipe)
        return FAIL_MEMORY();
    recipe->stage_count = plan->stage_count;
    list_key(instance->kernel, plan, context, parts);
    TRY(keep_key(parts, recipe));
    TRY(bind_arguments(instance, recipe));
    bool copies = false;
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        const template_stage *declared = &template->stages.items[plan->stages[i].index];
        stage_recipe *stage = &recipe->stages[i];
        TRY(prepared_find(programs, instance, plan->configuration, &plan->stages[i], context,
                          &stage->prepared));
        TRY(launch_check_resources(&instance->kernel->device.properties, &plan->stages[i],
                                   &stage->prepared.used));
        TRY(resolve_stage(template, &plan->stages[i], recipe, stage));
        recipe->used |= stage_used(declared);
        copies = copies || declared->clear.count || declared->symbols.count;
    }
    EACH_BIT (index, recipe->used)
        recipe->needs_instance |=
            template->arguments[index].texture || template->arguments[index].type.has_pointers;
    TRY(describe_tensor_maps(instance, recipe));
    recipe->is_plain = !copies && !recipe->tensor_maps && !recipe->needs_instance && !recipe->workspace_bytes;
    return KTUNE_OK;
}
