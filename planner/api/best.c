/* ktune_best and ktune_next, and reading the values of a plan. */
#include <string.h>

#include "planner/api/handles.h"
#include "planner/instance/public_value.h"

/* The kernel's lock is held. If the size was `asked` for, an inexact answer is counted as a miss. So is none,
 * where only a sweep of this size can give one. */
static ktune_status compute_plan(ktune_kernel *handle, kernel_instance *instance, bool asked,
                                 uint32_t attempt, ktune_plan *plan, memo_note *note)
{
    answer given;
    uint32_t miss = 0;
    memset(plan, 0, sizeof *plan);
    memcpy(plan->sizes, instance->sizes, sizeof plan->sizes);
    ktune_status status = lookup_answer(&handle->lookup, instance, attempt, &given);
    if (status && status != KTUNE_NOT_TUNED && !given.only_wrong && !given.only_unverified)
        return status;
    if (asked && (status || given.origin != KTUNE_ORIGIN_EXACT))
        TRY(misses_register(&handle->misses, instance, &miss));
    *note = (memo_note){.miss = miss & (INT32_MAX >> 1),
                        .only_wrong = given.only_wrong,
                        .only_unverified = given.only_unverified};
    if ((status ? KTUNE_ORIGIN_MODEL : given.origin) > handle->worst_origin)
        return KTUNE_NOT_TUNED;
    TRY(status);
    lookup_warn_if_suspect(&handle->lookup, &given, &handle->owner->log);
    plan->origin = given.origin;
    plan->partial = given.from_size && given.from_size->row->partial;
    plan->time_ms = given.origin == KTUNE_ORIGIN_EXACT ? given.chosen.time_ms : 0;
    plan->attempt = attempt;
    memcpy(plan->configuration, given.chosen.config, instance->kernel->parameter_count * sizeof(uint32_t));
    return instance_plan(instance, plan);
}

static memo_note compute_and_cache(ktune_kernel *handle, kernel_instance *instance, size_t size_count,
                                   ktune_plan *plan)
{
    memo_note note;
    /* Another thread may have added it while this one waited for the lock. */
    if (memo_find(&handle->plans, instance->sizes, size_count, plan, &note))
        return note;
    note = (memo_note){0};
    note.status = compute_plan(handle, instance, true, 0, plan, &note);
    if (!note.status || note.status == KTUNE_NOT_TUNED || note.status == KTUNE_NO_CONFIGURATION)
        memo_add(&handle->plans, size_count, plan, note);
    return note;
}

/* Only a size that a caller has `asked` for is cached and counted as a miss. */
static memo_note look_up_slowly(ktune_kernel *handle, const int64_t *sizes, size_t size_count, bool asked,
                                uint32_t attempt, ktune_plan *plan)
{
    kernel_instance instance;
    memo_note note = {.status = instance_open(&instance, handle->scope.kernel, handle->scope.constraints,
                                              sizes, (1U << size_count) - 1)};
    if (note.status)
        goto done;
    fork_guard_enter();
    pthread_mutex_lock(&handle->lock);
    if (asked)
        note = compute_and_cache(handle, &instance, size_count, plan);
    else
        note.status = compute_plan(handle, &instance, false, attempt, plan, &note);
    pthread_mutex_unlock(&handle->lock);
    fork_guard_leave();
done:
    instance_close(&instance);
    return note;
}

static ktune_status return_plan(ktune_kernel *handle, memo_note note, ktune_plan *plan)
{
    if (note.miss)
        misses_count(&handle->misses, note.miss);
    plan->kernel = handle;
    if (!note.status)
        return KTUNE_OK;
    memset(plan, 0, sizeof *plan);
    const char *name = handle->scope.kernel->template->name;
    if (note.status == KTUNE_NOT_TUNED && handle->scope.goal.require &&
        handle->worst_origin >= KTUNE_ORIGIN_SIMILAR)
        error_set(LOOKUP_UNMET_MESSAGE, name, handle->scope.goal.require);
    else if (note.status == KTUNE_NOT_TUNED)
        error_set("%s has no plan of origin '%s' or better at this size", name,
                  ktune_origin_name(handle->worst_origin));
    if (note.status == KTUNE_NO_CONFIGURATION && note.only_wrong)
        error_set(MODEL_ONLY_WRONG_MESSAGE, name);
    else if (note.status == KTUNE_NO_CONFIGURATION && note.only_unverified)
        error_set(LOOKUP_ONLY_UNVERIFIED_MESSAGE, name);
    else if (note.status == KTUNE_NO_CONFIGURATION)
        error_set("no configuration of %s is left that is valid here and not known to fail; `ktune explain` "
                  "tells why",
                  name);
    return note.status;
}

ktune_status ktune_best(ktune_kernel *handle, const int64_t *sizes, size_t size_count, ktune_plan *plan)
{
    REQUIRE(handle);
    REQUIRE(plan);
    if (size_count > handle->size_count || (size_count && !sizes)) {
        memset(plan, 0, sizeof *plan);
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s takes up to %u sizes, and got %zu%s",
                    handle->scope.kernel->template->name, handle->size_count, size_count,
                    sizes ? "" : " at NULL");
    }
    /* The sizes may be the plan's own, from an earlier call. */
    int64_t copy[KTUNE_MAX_SIZES];
    if ((uintptr_t)sizes - (uintptr_t)plan < sizeof *plan)
        sizes = memcpy(copy, sizes, size_count * sizeof *sizes);
    memo_note note;
    if (!memo_find(&handle->plans, sizes, size_count, plan, &note))
        note = look_up_slowly(handle, sizes, size_count, true, 0, plan);
    return return_plan(handle, note, plan);
}

ktune_status plan_check(const ktune_plan *plan)
{
    REQUIRE(plan);
    const bound_kernel *kernel = plan->kernel ? plan->kernel->scope.kernel : NULL;
    bool valid = kernel && plan->stage_count <= kernel->template->stage_count;
    for (uint32_t i = 0; valid && i < kernel->parameter_count; i++)
        valid = plan->configuration[i] < kernel->parameters[i].count;
    for (uint32_t i = 0; valid && i < plan->stage_count; i++)
        valid = plan->stages[i].index < kernel->template->stage_count;
    return valid ? KTUNE_OK
                 : FAIL(KTUNE_INVALID_ARGUMENT, "this plan did not come from a successful ktune_best");
}

ktune_status ktune_next(const ktune_plan *plan, ktune_plan *next)
{
    TRY(plan_check(plan));
    REQUIRE(next);
    ktune_kernel *handle = plan->kernel;
    return return_plan(
        handle, look_up_slowly(handle, plan->sizes, handle->size_count, false, plan->attempt + 1, next),
        next);
}

ktune_status plan_instance(const ktune_plan *plan, kernel_instance *instance)
{
    instance->values = (expr_evaluator){0};
    TRY(plan_check(plan));
    TRY(instance_open(instance, plan->kernel->scope.kernel, plan->kernel->scope.constraints, plan->sizes,
                      ALL_SIZES));
    instance_select(instance, plan->configuration);
    return KTUNE_OK;
}

ktune_status plan_instance_at_stage(const ktune_plan *plan, size_t stage, kernel_instance *instance)
{
    TRY(plan_instance(plan, instance));
    return stage < plan->stage_count
               ? KTUNE_OK
               : FAIL(KTUNE_INVALID_ARGUMENT, "the plan has %u stages, so there is no stage %zu",
                      plan->stage_count, stage);
}

static ktune_status find_value(kernel_instance *instance, const char *name, value *result)
{
    const kernel_template *template = instance->kernel->template;
    const struct {
        const void *first;
        size_t stride, count;
        uint32_t slot; /* 0 for what has to be evaluated */
    } groups[] = {
        {template->parameters, sizeof *template->parameters, template->parameter_count, SLOT_PARAMETERS},
        {template->settings, sizeof *template->settings, template->setting_count, SLOT_SETTINGS},
        {template->sizes, sizeof *template->sizes, template->size_count, SLOT_SIZES},
        {template->derived.items, sizeof *template->derived.items, template->derived.count, 0}};
    suggestion nearest = {.typed = name};
    /* Suggestions are costly, so they wait for a second pass. */
    for (size_t g = 0; g < 2 * COUNT_OF(groups); g++) {
        size_t group = g % COUNT_OF(groups);
        for (size_t i = 0; i < groups[group].count; i++) {
            const char *known = NULL; /* each of those structs starts with its name */
            memcpy((void *)&known, (const char *)groups[group].first + i * groups[group].stride,
                   sizeof known);
            if (g != group) {
                suggestion_offer(&nearest, known);
            } else if (strcmp(name, known) == 0) {
                *result = groups[g].slot ? instance->slots[groups[g].slot + i]
                                         : evaluate(&instance->values, template->derived.items[i].tree);
                return result->kind == VALUE_FAULT ? evaluator_fail(&instance->values, *result) : KTUNE_OK;
            }
        }
    }
    error_set("%s has no parameter, setting, size or derived value '%s'", template->name, name);
    suggestion_append(&nearest);
    return KTUNE_NOT_FOUND;
}

/* A computed string would not outlive the call, so it is marked as a list, which every caller rejects. */
static ktune_status read_value(const ktune_plan *plan, const char *name, const void *result, value *found)
{
    REQUIRE(name);
    REQUIRE(result);
    kernel_instance instance;
    ktune_status status = plan_instance(plan, &instance);
    if (status)
        goto done;
    if ((status = find_value(&instance, name, found)))
        goto done;
    if (found->kind == VALUE_STRING && instance.values.scratch.bytes)
        found->kind = VALUE_LIST;
done:
    instance_close(&instance);
    return status;
}

ktune_status ktune_plan_int(const ktune_plan *plan, const char *name, int64_t *result)
{
    value found;
    TRY(read_value(plan, name, result, &found));
    return value_as_whole(found, result) ? KTUNE_OK
                                         : FAIL(KTUNE_INVALID_ARGUMENT, "%s is not a whole number", name);
}

ktune_status ktune_plan_double(const ktune_plan *plan, const char *name, double *result)
{
    value found;
    TRY(read_value(plan, name, result, &found));
    *result = value_is_number(found) ? value_as_real(found) : 0;
    return value_is_number(found) ? KTUNE_OK : FAIL(KTUNE_INVALID_ARGUMENT, "%s is not a number", name);
}

ktune_status ktune_plan_string(const ktune_plan *plan, const char *name, const char **result)
{
    value found;
    TRY(read_value(plan, name, (const void *)result, &found));
    *result = found.kind == VALUE_STRING ? found.string : NULL;
    return *result ? KTUNE_OK
                   : FAIL(KTUNE_INVALID_ARGUMENT, "%s is not a string literal of the template", name);
}

ktune_status ktune_plan_value(const ktune_plan *plan, const char *name, ktune_value *result)
{
    value found;
    TRY(read_value(plan, name, result, &found));
    if (!value_is_number(found) && found.kind != VALUE_STRING)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s is neither a number nor a string literal of the template",
                    name);
    *result = public_value(name, found);
    return KTUNE_OK;
}

static ktune_status find_bytes(kernel_instance *instance, const char *name, uint64_t *bytes)
{
    const kernel_template *template = instance->kernel->template;
    const char *names[TEMPLATE_MAX_ARGUMENTS + 1] = {0};
    for (uint32_t i = 0; i < template->argument_count; i++)
        names[i] = template->arguments[i].name;
    int index = 0;
    size_t size = 0;
    TRY(name_choose(name, names, "argument", KTUNE_NOT_FOUND, &index));
    TRY(instance_bytes(instance, (uint32_t)index, &size));
    *bytes = size;
    return KTUNE_OK;
}

ktune_status ktune_plan_buffer_bytes(const ktune_plan *plan, const char *name, uint64_t *bytes)
{
    REQUIRE(name);
    REQUIRE(bytes);
    kernel_instance instance;
    ktune_status status = plan_instance(plan, &instance);
    if (status)
        goto done;
    status = find_bytes(&instance, name, bytes);
done:
    instance_close(&instance);
    return status;
}

ktune_status plan_uncounted(ktune_kernel *handle, const int64_t *sizes, size_t size_count, ktune_plan *plan)
{
    return return_plan(handle, look_up_slowly(handle, sizes, size_count, false, 0, plan), plan);
}
