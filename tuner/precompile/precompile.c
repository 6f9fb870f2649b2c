#include "tuner/precompile/precompile.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "device/binary_cache.h"
#include "device/diagnostic.h"
#include "planner/analysis/preflight.h"
#include "tuner/measure/verdicts.h"
#include "tuner/sweep/tuner.h"

enum { DEFAULT_MOST = 1000, AHEAD = 2 /* builds for each builder */ };

static const executor_table *const table = &executor_workers;

ktune_status precompile_open(precompiler *self, const bound_kernel *kernel, const precompile_options *options)
{
    *self = (precompiler){.options = *options};
    if (kernel->template->unrunnable_reason)
        return FAIL(KTUNE_INVALID_INPUT, "%s", kernel->template->unrunnable_reason);
    if (!kernel->sources || !kernel->template->stage_count ||
        (kernel->compiler->needs_device && kernel->device.kind != DEVICE_PRESENT))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "compiling ahead needs a template with stages, and a device that is present or a profile "
                    "whose compiler needs none, such as profile:h100");
    if (!kernel->cache)
        return FAIL(KTUNE_INVALID_ARGUMENT, "there is no cache to fill: set KTUNE_CACHE to a folder");
    tuner_fill_in_limits(kernel, 1, &self->options.compiling);
    self->options.compiling.only_builds = true;
    if (!options->most && options->seconds <= 0 && !options->method->runs_to_the_end)
        self->options.most = DEFAULT_MOST;
    self->mark = hash_start();
    hash_real(&self->mark, clock_seconds());
    TRY(binary_cache_set_mark(kernel->cache, self->mark));
    self->cache = kernel->cache;
    return table->open(kernel, &self->options.compiling, &self->workers);
}

ktune_status precompile_finish(precompiler *self)
{
    if (binary_cache_remove_mark(self->cache, self->mark))
        return KTUNE_OK;
    return FAIL(KTUNE_IO_FAILED,
                "%s has reached its limit, and has dropped some of that again: raise KTUNE_CACHE_SIZE",
                self->cache);
}

void precompile_close(precompiler *self)
{
    if (self->cache)
        (void)binary_cache_remove_mark(self->cache, self->mark);
    if (self->workers)
        table->close(self->workers);
}

typedef struct build_slot {
    bool in_use;
    uint32_t config[KTUNE_MAX_PARAMETERS];
    attempt one;
} build_slot;

typedef struct size_run {
    precompiler *owner;
    kernel_instance *instance;
    precompile_tally *tally;
    model cost_model;
    search order; /* its `taken` */
    void *strategy_state;
    size_t next_ranked;
    build_slot *slots;
    size_t slot_count;
    time_spent before;
    size_t checked; /* stages that the preflight has compiled, and the builders then find in the cache */
} size_run;

/* Adds one to `taken`, unless there are no more. */
static ktune_status choose_next(size_run *run)
{
    const strategy *method = run->owner->options.method;
    search *order = &run->order;
    uint32_t count = order->taken.count;
    if (!method->learns)
        return method->propose(order, &run->strategy_state, 1, &(bool){false});
    TRY(search_rank(order));
    while (order->taken.count == count && run->next_ranked < order->ranked.order.count)
        TRY(keyset_add(&order->taken, cheapest_at(&order->ranked, run->next_ranked++), NULL));
    return order->taken.count == count ? search_sample(order, 1) : KTUNE_OK;
}

static ktune_status count_result(size_run *run, build_slot *slot)
{
    const time_spent *spent = &run->owner->workers->spent;
    precompile_tally *tally = run->tally;
    const attempt *one = &slot->one;
    bool has_failed = one->failed && one->status != TRIAL_RESOURCES;
    tally->configurations++;
    tally->too_large += one->failed && !has_failed;
    if (has_failed && !tally->failed++) {
        diagnostic cause = diagnostic_first_error(text_string(&one->message));
        system_print(&run->instance->hard, slot->config, &tally->first_failure);
        text_format(&tally->first_failure, ": %.*s", cause.length, cause.line);
    }
    tally->compiled = spent->compiled - run->before.compiled + run->checked;
    tally->cached = MAXIMUM(spent->cached - run->before.cached, run->checked) - run->checked;
    attempt_free(&slot->one);
    slot->in_use = false;
    if (run->owner->options.on_progress)
        run->owner->options.on_progress(run->owner->options.context, tally);
    return spent->not_cached ? FAIL(KTUNE_IO_FAILED, "the cache cannot be written") : KTUNE_OK;
}

/* Waits until at most `most` slots are in use, and gives a free one. */
static ktune_status settle(size_run *run, size_t most, build_slot **free_slot)
{
    for (;;) {
        size_t in_use = 0;
        for (build_slot *slot = run->slots; slot < run->slots + run->slot_count; slot++) {
            if (slot->in_use && !slot->one.is_building)
                TRY(count_result(run, slot));
            in_use += slot->in_use;
            *free_slot = slot->in_use ? *free_slot : slot;
        }
        if (in_use <= most)
            return KTUNE_OK;
        TRY(table->await_build(run->owner->workers, &(wait_end){.descriptor = -1}));
    }
}

static ktune_status start_build(size_run *run, const uint32_t *config)
{
    build_slot *slot = NULL;
    TRY(settle(run, run->slot_count - 1, &slot));
    if (!slot || !run->owner->workers->builders)
        return FAIL(KTUNE_DEVICE_FAILED,
                    "the device allows only one context, which compiling ahead cannot use");
    memcpy(slot->config, config, run->order.taken.width * sizeof *config);
    slot->one = (attempt){.config = slot->config};
    slot->in_use = true;
    TRY(verdicts_key_of_source(run->instance, config, &slot->one.source));
    return table->build(run->owner->workers, &slot->one);
}

static ktune_status build_helpers(size_run *run, const uint32_t *config)
{
    attempt helpers = {.config = config};
    ktune_status status = table->build_helpers(run->owner->workers, &helpers);
    if (!status && helpers.failed)
        status = FAIL(KTUNE_INVALID_INPUT, "a reference does not compile: %s", text_string(&helpers.message));
    attempt_free(&helpers);
    return status;
}

static ktune_status build_all(size_run *run, const uint32_t *served)
{
    const precompile_options *options = &run->owner->options;
    keyset *taken = &run->order.taken;
    uint32_t first[KTUNE_MAX_PARAMETERS];
    space_size size;
    bool has_default = false;
    double start = clock_seconds();
    TRY(space_count(run->order.valid, &size));
    run->tally->valid = size.valid;
    TRY(search_default(&run->order, first, &has_default));
    TRY(has_default ? keyset_add(taken, first, NULL) : choose_next(run));
    if (!taken->count)
        return FAIL(KTUNE_NO_CONFIGURATION, "no configuration is valid; `ktune explain` tells why");
    if (served)
        TRY(start_build(run, served));
    for (uint32_t next = 0; next < taken->count; next++) {
        if (!served || memcmp(served, keyset_key(taken, next), taken->width * sizeof *served) != 0)
            TRY(start_build(run, keyset_key(taken, next)));
        bool goes_on = (!options->most || next + 1 < options->most) &&
                       (options->seconds <= 0 || clock_seconds() - start < options->seconds);
        TRY(goes_on ? choose_next(run) : KTUNE_OK);
        run->tally->is_complete = goes_on || (size.kind == COUNT_EXACT && taken->count >= size.valid);
    }
    TRY(build_helpers(run, keyset_key(taken, 0)));
    TRY(settle(run, 0, &(build_slot *){NULL}));
    return run->tally->failed + run->tally->too_large < run->tally->configurations
               ? KTUNE_OK
               : FAIL(KTUNE_NO_CONFIGURATION, "none of the %zu configurations compiles and fits the device",
                      run->tally->configurations);
}

ktune_status precompile_size(precompiler *self, kernel_instance *instance, const uint32_t *served,
                             precompile_tally *tally)
{
    const bound_kernel *kernel = instance->kernel;
    size_run run = {.owner = self,
                    .instance = instance,
                    .tally = tally,
                    .cost_model.compiled.width = kernel->parameter_count,
                    .order = {.instance = instance,
                              .random = random_seeded(self->options.seed),
                              .taken.width = kernel->parameter_count},
                    .slot_count = AHEAD * MAXIMUM(self->workers->builders, 1),
                    .before = self->workers->spent};
    text compilers = {0};
    run.order.cost_model = &run.cost_model;
    table->begin(self->workers, instance);
    ktune_status status = (run.slots = calloc(run.slot_count, sizeof *run.slots)) ? KTUNE_OK : FAIL_MEMORY();
    if (status || (status = rates_load(NULL, &kernel->device, &run.cost_model.speeds)) ||
        (!kernel->compiler->needs_device &&
         (status = preflight_here(instance, self->options.compiling.log, &compilers, &run.checked))) ||
        (status = space_open(&instance->hard, &(solver_options){.engine = self->options.solver},
                             &run.order.valid)))
        goto done;
    status = build_all(&run, served);
done:
    table->drop_builds(self->workers);
    for (size_t i = 0; run.slots && i < run.slot_count; i++)
        attempt_free(&run.slots[i].one);
    free(run.slots);
    self->options.method->close(run.strategy_state);
    search_free(&run.order);
    model_free(&run.cost_model);
    text_free(&compilers);
    return status;
}
