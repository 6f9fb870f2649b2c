#include "tuner/measure/verdicts.h"

#include <stdlib.h>

#include "planner/instance/digest.h"
#include "tuner/measure/host_data.h"

void verdicts_free(verdict_table *table)
{
    keyset_free(&table->keys);
    free(table->verdicts.items);
    arena_free(&table->memory);
    *table = (verdict_table){0};
}

const trial *verdicts_find(const verdict_table *table, hash key)
{
    uint32_t number = table->keys.count ? keyset_find(&table->keys, &key) : KEYSET_ABSENT;
    return number == KEYSET_ABSENT ? NULL : &table->verdicts.items[number];
}

ktune_status verdicts_add(verdict_table *table, hash key, const trial *outcome)
{
    trial kept = *outcome;
    if (verdicts_find(table, key))
        return KTUNE_OK;
    kept.config = NULL;
    if (kept.message && !(kept.message = arena_string(&table->memory, kept.message)))
        return KTUNE_NO_MEMORY;
    table->keys.width = HASH_WORDS;
    TRY(ARRAY_RESERVE(&table->verdicts, table->verdicts.count + 1));
    TRY(keyset_add(&table->keys, &key, NULL));
    return ARRAY_PUSH(&table->verdicts, kept);
}

static void hash_shape(hash *key, const ktune_stage *shape)
{
    hash_integer(key, shape->index);
    hash_bytes(key, shape->block, sizeof shape->block);
    hash_bytes(key, shape->grid, sizeof shape->grid);
    hash_integer(key, shape->dynamic_shared_bytes);
}

/* A CPU's driver compiles for each block shape. */
ktune_status verdicts_key_of_source(kernel_instance *instance, const uint32_t *config, hash *key)
{
    const bound_kernel *kernel = instance->kernel;
    *key = hash_start();
    instance_select(instance, config);
    for (uint32_t i = 0; kernel->sources && i < kernel->template->stage_count; i++) {
        ktune_stage shape;
        bool active = false;
        TRY(instance_stage(instance, i, &active, &shape));
        if (active)
            TRY(digest_roughly(instance, i, key));
        if (active && kernel->device.properties.is_cpu)
            hash_bytes(key, shape.block, sizeof shape.block);
    }
    return KTUNE_OK;
}

static void hash_argument(const kernel_instance *instance, const uint32_t *config, uint32_t index,
                          const bound_argument *bound, hash *key)
{
    const kernel_template *template = instance->kernel->template;
    const template_argument *argument = &template->arguments[index];
    const template_check *check = &template->checks[index];
    hash_integer(key, bound->is_null ? -1 : (int64_t)bound->bytes);
    if (argument->kind == ARGUMENT_SCALAR)
        hash_bytes(key, bound->scalar, bound->bytes);
    for (uint32_t p = 0, slot = SLOT_PARAMETERS; p < template->parameter_count; p++, slot++)
        if (host_view_depends_on(argument, slot) || expr_find_variable(check->rtol, slot, 1) ||
            expr_find_variable(check->atol, slot, 1))
            hash_integer(key, config[p]);
}

ktune_status verdicts_key_of_trial(kernel_instance *instance, const uint32_t *config, hash code, hash *key)
{
    const kernel_template *template = instance->kernel->template;
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS] = {{0}};
    double work = 0;
    instance_select(instance, config);
    TRY(host_bind(instance, arguments));
    TRY(instance_work(instance, &work));
    *key = host_data_key(instance, config, arguments);
    hash_bytes(key, &code, sizeof code);
    hash_real(key, work);
    for (uint32_t i = 0; i < template->argument_count; i++)
        hash_argument(instance, config, i, &arguments[i], key);
    for (uint32_t i = 0; i < template->stage_count; i++) {
        ktune_stage shape;
        bool active = false;
        TRY(instance_stage(instance, i, &active, &shape));
        if (active)
            hash_shape(key, &shape);
    }
    return KTUNE_OK;
}

ktune_status verdicts_key_before_compiling(kernel_instance *instance, const uint32_t *config, hash *key)
{
    hash source;
    TRY(verdicts_key_of_source(instance, config, &source));
    return verdicts_key_of_trial(instance, config, source, key);
}
