#include "tuner/plan/compiled_plan.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "db/ranking/transaction.h"
#include "db/store/plans.h"
#include "planner/analysis/compile.h"
#include "planner/analysis/preflight.h"
#include "tuner/measure/counting.h"
#include "tuner/sweep/tuner.h"

static const double SEARCH_SHARE = 0.97;
enum { DEFAULT_MOST = 48, STORED_CONFIGS = 16 };

/* Once more, for the source lines, which would slow every other compilation. */
static ktune_status explain_choice(const model *cost_model, kernel_instance *instance, compiled_plan *plan)
{
    const bound_kernel *kernel = instance->kernel;
    compiled_config report = {0};
    memcpy(plan->config, cheapest_at(&plan->found.ranked, 0), kernel->parameter_count * sizeof *plan->config);
    if (!(plan->counts = calloc(kernel->template->stage_count, sizeof *plan->counts)))
        return FAIL_MEMORY();
    counting_request wanted = {kernel, instance->sizes, plan->config, false, NULL, NULL};
    TRY(counting_run(&wanted, &report, plan->counts, &(runner_effort){0}));
    TRY(model_predict_counted(&cost_model->speeds, instance, plan->config, &report, plan->counts,
                              &plan->expected));
    wanted.with_lines = true;
    /* A node that has only the cache does without them. */
    ktune_status status = counting_run(&wanted, &report, plan->counts, &(runner_effort){0});
    return status == KTUNE_NO_DEVICE ? KTUNE_OK : status;
}

static ktune_status plan_in(model *cost_model, kernel_instance *instance, space *valid,
                            const analysis_options *options, compiled_plan *plan)
{
    const analysis *found = &plan->found;
    const logger *log = options->compiling.log;
    if (kernel_can_be_interpreted(instance->kernel))
        TRY(analysis_run(instance, valid, &cost_model->speeds, options, &plan->found));
    if (found->uncounted && found->ranked.order.count)
        log_write(log, KTUNE_LOG_WARNING,
                  "%zu configurations are left out, since they cannot be analysed: %s", found->uncounted,
                  text_string(&found->obstacle));
    else if (found->uncounted)
        log_write(log, KTUNE_LOG_WARNING,
                  "the compiled code cannot be analysed, so only its resources count: %s",
                  text_string(&found->obstacle));
    if (found->ranked.order.count)
        return explain_choice(cost_model, instance, plan);
    TRY(model_plan_compiled(cost_model, instance, valid, log, plan->config));
    plan->found.compiled = cost_model->compiled.count;
    return model_predict(cost_model, instance, plan->config, &plan->expected);
}

ktune_status compiled_plan_make(model *cost_model, kernel_instance *instance, engine forced,
                                const analysis_options *options, compiled_plan *plan)
{
    const bound_kernel *kernel = instance->kernel;
    analysis_options own = *options;
    double start = clock_seconds();
    *plan = (compiled_plan){0};
    if (kernel->template->unrunnable_reason)
        return FAIL(KTUNE_INVALID_INPUT, "%s", kernel->template->unrunnable_reason);
    if (!kernel->compiler || kernel->compiler->needs_device || !kernel->template->stage_count)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "compiling without running needs a template with stages and a "
                    "device or profile whose compiler needs no device, such as profile:h100");
    TRY(preflight_here(instance, own.compiling.log, &plan->compilers, &(size_t){0}));
    if (!plan->compilers.length)
        TRY(kernel->compiler->version(&kernel->device.properties, &plan->compilers));
    tuner_fill_in_limits(kernel, 1, &own.compiling);
    own.logs_rejections = true;
    own.wrong = cost_model->wrong;
    own.most = own.most || own.seconds > 0 ? own.most : DEFAULT_MOST;
    /* The choice is compiled once more in the end, which may take longer than the first compilation did. */
    own.seconds =
        own.seconds > 0 ? MAXIMUM(SEARCH_SHARE * own.seconds - 2 * (clock_seconds() - start), 1e-3) : 0;
    /* Only the hard constraints apply, since the compiler's figures replace the estimates of registers. */
    space *valid = NULL;
    ktune_status status = space_open(&instance->hard, &(solver_options){.engine = forced}, &valid);
    if (!status)
        status = plan_in(cost_model, instance, valid, &own, plan);
    space_close(valid);
    return status;
}

static ktune_status add_plan(const compiled_plan *plan, kernel_instance *instance, const char *tag,
                             arena *memory, store *db)
{
    const cheapest *ranked = &plan->found.ranked;
    finalist members[STORED_CONFIGS];
    final_round fact = {.generation = ROUND_OF_PLAN,
                        .members = members,
                        .member_count = MINIMUM(ranked->order.count, STORED_CONFIGS)};
    study_key key = {instance->kernel->key, NULL};
    text printed = {0};
    for (size_t i = 0; i < fact.member_count; i++) {
        double time_ms = analysis_time_at(&plan->found, i);
        kernel_print_config(instance->kernel, cheapest_at(ranked, i), &printed);
        members[i] = (finalist){text_keep(&printed, memory), {.time = {time_ms, time_ms, time_ms, 0}}, NULL};
        instance_select(instance, cheapest_at(ranked, i));
        TRY(members[i].config ? instance_work(instance, &members[i].metrics.work) : KTUNE_NO_MEMORY);
    }
    kernel_print_sizes(instance->kernel, instance->sizes, &printed);
    key.series.tag = tag ? tag : "";
    key.series.timing = TIMING_OF_PLANS;
    TRY((key.sizes = text_keep(&printed, memory)) ? stamp_now(&fact.made) : KTUNE_NO_MEMORY);
    return store_add_round(db, &key, &fact);
}

ktune_status compiled_plan_store(const compiled_plan *plan, kernel_instance *instance, const char *tag,
                                 const char *database)
{
    if (!plan->found.ranked.order.count)
        return FAIL(KTUNE_UNDECIDED, "there is no analysis to store");
    store *db = NULL;
    arena memory = {0};
    TRY(store_open(database, STORE_WRITE, &db));
    ktune_status status = add_plan(plan, instance, tag, &memory, db);
    arena_free(&memory);
    store_close(db);
    return status;
}

void compiled_plan_free(compiled_plan *plan)
{
    analysis_free(&plan->found);
    free(plan->counts);
    text_free(&plan->compilers);
}
