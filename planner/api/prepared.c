#include "planner/api/prepared.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fork_guard.h"
#include "planner/instance/digest.h"
#include "planner/instance/fit.h"
#include "planner/instance/request.h"

void prepared_open(prepared_set *set)
{
    *set = (prepared_set){.contexts.width = 2 * sizeof(void *) / sizeof(uint32_t),
                          .builds.width = HASH_WORDS,
                          .uses.width = HASH_WORDS};
    pthread_mutex_init(&set->compiling, NULL);
    pthread_rwlock_init(&set->lock, NULL);
}

ktune_status prepared_claim(prepared_set *set)
{
    pid_t self = fork_guard_process(), first = atomic_load(&set->process);
    if (first == self ||
        (!first && (atomic_compare_exchange_strong(&set->process, &first, self) || first == self)))
        return KTUNE_OK;
    return FAIL(KTUNE_NO_DEVICE, "this kernel was prepared before a fork, and a driver does not survive one");
}

void prepared_free(prepared_set *set, const bound_kernel *kernel)
{
    /* A forked child must not call into its parent's driver. */
    bool ours = set->process == getpid();
    for (size_t i = 0; ours && i < set->stages.count; i++)
        kernel->device.backend->unload(set->stages.items[i].session, set->stages.items[i].function);
    for (size_t i = 0; ours && i < set->sessions.count; i++)
        kernel->device.backend->close(set->sessions.items[i]);
    keyset_free(&set->contexts);
    keyset_free(&set->builds);
    keyset_free(&set->uses);
    free((void *)set->sessions.items);
    free(set->stages.items);
    free(set->use_builds.items);
}

static ktune_status use_key(kernel_instance *instance, const uint32_t *config, const ktune_stage *shape,
                            const void *const context[2], hash *key)
{
    *key = hash_start();
    hash_bytes(key, (const void *)context, 2 * sizeof *context);
    hash_bytes(key, config, instance->kernel->parameter_count * sizeof *config);
    return request_variant(instance, shape->index, key);
}

ktune_status prepared_find(prepared_set *set, kernel_instance *instance, const uint32_t *config,
                           const ktune_stage *shape, const void *const context[2], prepared_stage *result)
{
    hash key;
    TRY(use_key(instance, config, shape, context, &key));
    pthread_rwlock_rdlock(&set->lock);
    uint32_t number = keyset_find(&set->uses, &key);
    if (number != KEYSET_ABSENT)
        *result = set->stages.items[set->use_builds.items[number]];
    pthread_rwlock_unlock(&set->lock);
    return number != KEYSET_ABSENT
               ? KTUNE_OK
               : FAIL(KTUNE_NOT_READY, "call ktune_prepare for this plan and this queue's context first");
}

/* Only the thread that holds `compiling` uses the contexts and the builds. */
static ktune_status find_session(prepared_set *set, const backend *driver, void *queue,
                                 const void *const context[2], backend_session **session)
{
    uint32_t number = keyset_find(&set->contexts, (const void *)context);
    if (number != KEYSET_ABSENT) {
        *session = set->sessions.items[number];
        return KTUNE_OK;
    }
    TRY(ARRAY_RESERVE(&set->sessions, set->sessions.count + 1));
    TRY(driver->attach(queue, session));
    ktune_status status = keyset_add(&set->contexts, (const void *)context, NULL);
    if (status)
        driver->close(*session);
    else
        set->sessions.items[set->sessions.count++] = *session;
    return status;
}

typedef struct prepare_request {
    prepared_set *set;
    kernel_instance *instance;
    void *queue;
    const void *context[2];
    const logger *log;
    arena memory;
    build compiled;
} prepare_request;

static ktune_status load_stage(prepare_request *adding, const ktune_stage *shape, prepared_stage *stage)
{
    build *compiled = &adding->compiled;
    TRY(fit_request(adding->instance, shape->index, shape, &adding->memory, compiled));
    compiled->session = stage->session;
    TRY(build_load(compiled, false, &stage->function));
    stage->used = compiled->used;
    if (compiled->request.report->not_cached)
        log_write(adding->log, KTUNE_LOG_WARNING, "a compiled kernel is not cached: %s",
                  compiled->request.report->not_cached);
    return KTUNE_OK;
}

static ktune_status find_build(prepare_request *adding, const ktune_stage *shape, uint32_t *number)
{
    prepared_set *set = adding->set;
    const device_info *device = &adding->instance->kernel->device;
    hash key = hash_start();
    TRY(digest_roughly(adding->instance, shape->index, &key));
    hash_bytes(&key, (const void *)adding->context, sizeof adding->context);
    if ((*number = keyset_find(&set->builds, &key)) != KEYSET_ABSENT)
        return KTUNE_OK;

    prepared_stage stage = {0};
    TRY(find_session(set, device->backend, adding->queue, adding->context, &stage.session));
    TRY(load_stage(adding, shape, &stage));
    pthread_rwlock_wrlock(&set->lock);
    ktune_status status = ARRAY_RESERVE(&set->stages, set->stages.count + 1);
    if (status)
        goto done;
    if ((status = keyset_add(&set->builds, &key, number)))
        goto done;
    set->stages.items[set->stages.count++] = stage;
done:
    pthread_rwlock_unlock(&set->lock);
    if (status)
        device->backend->unload(stage.session, stage.function);
    return status;
}

static ktune_status prepare_tables(const bound_kernel *kernel, backend_session *session)
{
    for (uint32_t i = 0; i < kernel->template->argument_count; i++)
        if (kernel->template->arguments[i].is_table)
            return kernel->device.backend->prepare_store(session);
    return KTUNE_OK;
}

static ktune_status add_use(prepare_request *adding, const uint32_t *config, const ktune_stage *shape)
{
    prepared_set *set = adding->set;
    hash key;
    uint32_t number = 0;
    TRY(use_key(adding->instance, config, shape, adding->context, &key));
    if (keyset_has(&set->uses, &key))
        return KTUNE_OK;
    TRY(find_build(adding, shape, &number));
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS] = {{0}};
    TRY(launch_bind(adding->instance, arguments));
    TRY(prepare_tables(adding->instance->kernel, set->stages.items[number].session));
    TRY(launch_check_arguments(&(stage_call){.kernel = adding->instance->kernel,
                                             .function = set->stages.items[number].function,
                                             .shape = *shape},
                               arguments));
    pthread_rwlock_wrlock(&set->lock);
    ktune_status status = ARRAY_RESERVE(&set->use_builds, set->use_builds.count + 1);
    if (status)
        goto done;
    if ((status = keyset_add(&set->uses, &key, NULL)))
        goto done;
    set->use_builds.items[set->use_builds.count++] = number;
done:
    pthread_rwlock_unlock(&set->lock);
    return status;
}

ktune_status prepared_add(prepared_set *set, kernel_instance *instance, const uint32_t *config,
                          const ktune_stage *shape, void *queue, const logger *log, prepared_stage *result)
{
    prepare_request adding = {.set = set, .instance = instance, .queue = queue, .log = log};
    TRY(instance->kernel->device.backend->context_of(queue, adding.context));
    if (prepared_find(set, instance, config, shape, adding.context, result) == KTUNE_OK)
        return KTUNE_OK;
    pthread_mutex_lock(&set->compiling);
    ktune_status status = add_use(&adding, config, shape);
    pthread_mutex_unlock(&set->compiling);
    arena_free(&adding.memory);
    text_free(&adding.compiled.binary);
    TRY(status);
    return prepared_find(set, instance, config, shape, adding.context, result);
}
