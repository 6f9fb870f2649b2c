#include "planner/api/recipe.h"

#include <stdlib.h>
#include <string.h>

/* A caller may have changed a plan's stages, so those are part of it. */
typedef struct recipe_key {
    size_t count;
    uint64_t words[2 + KTUNE_MAX_SIZES +
                   (sizeof(ktune_stage) * KTUNE_MAX_STAGES + sizeof(uint32_t) * KTUNE_MAX_PARAMETERS) / 8];
} recipe_key;

typedef struct kept_recipe {
    recipe_key key;
    alignas(launch_recipe) unsigned char recipe[]; /* up to the template's last argument */
} kept_recipe;

void recipe_cache_open(recipe_cache *cache)
{
    *cache = (recipe_cache){0};
    pthread_rwlock_init(&cache->lock, NULL);
}

void recipe_cache_free(recipe_cache *cache)
{
    for (size_t i = 0; cache->slots && i < RECIPE_SLOTS; i++)
        free(cache->slots[i]);
    free((void *)cache->slots);
}

static void add_to_key(recipe_key *key, const void *data, size_t bytes)
{
    memcpy(key->words + key->count, data, bytes);
    key->count += bytes / sizeof *key->words;
}

/* Returns its slot. */
static size_t make_key(const bound_kernel *kernel, const ktune_plan *plan, const void *const context[2],
                       recipe_key *key)
{
    uint64_t mixed = 0;
    key->words[0] = (uintptr_t)context[0];
    key->words[1] = (uintptr_t)context[1];
    key->count = 2;
    add_to_key(key, plan->sizes, kernel->template->size_count * sizeof *plan->sizes);
    add_to_key(key, plan->configuration, (size_t)(kernel->parameter_count + 1) / 2 * sizeof *key->words);
    for (size_t i = 0; i < key->count; i++)
        mixed = (mixed ^ key->words[i]) * 0x9e3779b97f4a7c15U + (mixed >> 32);
    add_to_key(key, plan->stages, plan->stage_count * sizeof *plan->stages);
    return hash_mix(mixed) % RECIPE_SLOTS;
}

static size_t recipe_bytes(const bound_kernel *kernel)
{
    return offsetof(launch_recipe, arguments) + kernel->template->argument_count * sizeof(bound_argument);
}

bool recipe_find(recipe_cache *cache, const bound_kernel *kernel, const ktune_plan *plan,
                 const void *const context[2], launch_recipe *recipe)
{
    recipe_key key;
    size_t slot = make_key(kernel, plan, context, &key);
    pthread_rwlock_rdlock(&cache->lock);
    const kept_recipe *kept = cache->slots ? cache->slots[slot] : NULL;
    bool found = kept && kept->key.count == key.count &&
                 memcmp(kept->key.words, key.words, key.count * sizeof *key.words) == 0;
    if (found)
        memcpy(recipe, kept->recipe, recipe_bytes(kernel));
    pthread_rwlock_unlock(&cache->lock);
    return found;
}

/* Without memory, the next launch makes it again. */
static void keep(recipe_cache *cache, const bound_kernel *kernel, const ktune_plan *plan,
                 const void *const context[2], const launch_recipe *recipe)
{
    kept_recipe *fresh = malloc(sizeof *fresh + recipe_bytes(kernel)), *old = fresh;
    if (!fresh)
        return;
    size_t slot = make_key(kernel, plan, context, &fresh->key);
    memcpy(fresh->recipe, recipe, recipe_bytes(kernel));
    pthread_rwlock_wrlock(&cache->lock);
    if (cache->slots || (cache->slots = calloc(RECIPE_SLOTS, sizeof(kept_recipe *)))) {
        old = cache->slots[slot];
        cache->slots[slot] = fresh;
    }
    pthread_rwlock_unlock(&cache->lock);
    free(old);
}

ktune_status recipe_make(recipe_cache *cache, prepared_set *programs, kernel_instance *instance,
                         const ktune_plan *plan, const void *const context[2], launch_recipe *recipe)
{
    const bound_kernel *kernel = instance->kernel;
    const kernel_template *template = kernel->template;
    memset(recipe, 0, recipe_bytes(kernel));
    for (uint32_t i = 0; i < plan->stage_count; i++) {
        TRY(prepared_find(programs, instance, plan->configuration, &plan->stages[i], context,
                          &recipe->stages[i]));
        TRY(launch_check_resources(&kernel->device.properties, &plan->stages[i], &recipe->stages[i].used));
        recipe->used |= stage_used(&template->stages.items[plan->stages[i].index]);
    }
    EACH_BIT (index, recipe->used)
        recipe->needs_instance |=
            template->arguments[index].texture || template->arguments[index].type.has_pointers;
    TRY(launch_bind(instance, recipe->arguments));
    TRY(instance_workspace(instance, recipe->offsets, &recipe->workspace_bytes));
    keep(cache, kernel, plan, context, recipe);
    return KTUNE_OK;
}
