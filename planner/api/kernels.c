/* Opening kernels and their views. */
#include <stdlib.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "kernels/template/load.h"
#include "planner/api/handles.h"

static void release_shared(shared_kernel *shared)
{
    if (!shared || atomic_fetch_sub(&shared->references, 1) > 1)
        return;
    recipe_cache_free(&shared->recipes);
    prepared_free(&shared->programs, shared->kernel);
    kernel_close(shared->kernel);
    free(shared);
}

static void free_kernel(ktune_kernel *open)
{
    lookup_free(&open->lookup);
    misses_free(&open->misses);
    memo_free(&open->plans);
    pthread_mutex_destroy(&open->lock);
    arena_free(&open->memory);
    release_shared(open->shared);
    free(open);
}

/* A layout is pinned when the view's condition alone leaves it one value. */
static ktune_status find_unpinned(ktune_kernel *open)
{
    const bound_kernel *kernel = open->scope.kernel;
    uint32_t own = kernel->constraints.hard_count, layouts = 0;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        layouts += kernel->template->parameters[i].layout;
    if (!layouts)
        return KTUNE_OK;
    kernel_instance instance;
    space *valid = NULL;
    ktune_status status = instance_open(&instance, kernel, open->scope.constraints, NULL, 0);
    if (status)
        goto done;
    instance.hard.constraints += own;
    instance.hard.constraint_count -= own;
    if ((status = space_open(&instance.hard, &(solver_options){.engine = ENGINE_NATIVE}, &valid)))
        goto done;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        bool *used = ARENA_NEW(&open->memory, bool, kernel->parameters[i].count);
        if (!used) {
            status = KTUNE_NO_MEMORY;
            goto done;
        }
        if (space_diagram(valid))
            diagram_mark_used(space_diagram(valid), i, used);
        uint32_t count = 0;
        for (uint32_t k = 0; k < kernel->parameters[i].count; k++) {
            count += used[k];
            open->layouts[i] = used[k] ? k : open->layouts[i];
        }
        if (count != 1)
            open->layouts[i] = kernel->precise_values[i] == ANY_VALUE ? 0 : kernel->precise_values[i];
        if (kernel->template->parameters[i].layout && count != 1)
            open->unpinned = kernel->parameters[i].name;
    }
done:
    space_close(valid);
    instance_close(&instance);
    return status;
}

static ktune_status apply_view(ktune_kernel *open, const ktune_kernel *parent, const ktune_view *options,
                               const tuning_goal *goal)
{
    const bound_kernel *kernel = open->shared->kernel;
    const char *inherited_tag = parent ? parent->scope.tag : "";
    const char *tag = options->tag ? options->tag : inherited_tag;
    ktune_origin inherited_origin = parent ? parent->worst_origin : KTUNE_ORIGIN_MODEL;
    const char *before = parent && parent->where ? parent->where : "",
               *added = options->where ? options->where : "";
    if (options->worst_origin > KTUNE_ORIGIN_MODEL)
        return FAIL(KTUNE_INVALID_ARGUMENT, "worst_origin is not a ktune_origin");
    open->worst_origin = options->worst_origin ? options->worst_origin : inherited_origin;
    open->scope = (lookup_scope){.kernel = kernel,
                                 kernel->constraints,
                                 arena_string(&open->memory, tag),
                                 options->cold_cache || (parent && parent->scope.cold_cache)};
    open->where = *before && *added ? arena_format(&open->memory, "(%s) and (%s)", before, added)
                                    : arena_format(&open->memory, "%s%s", before, added);
    if (!open->scope.tag || !open->where)
        return KTUNE_NO_MEMORY;
    TRY(kernel_restrict(kernel, open->scope.constraints, "where", before, &open->memory,
                        &open->scope.constraints));
    TRY(kernel_restrict(kernel, open->scope.constraints, "where", added, &open->memory,
                        &open->scope.constraints));
    TRY(goal_refine(kernel->template, parent ? &parent->scope.goal : &(tuning_goal){0}, goal->objective,
                    goal->require, &open->memory, &open->scope.goal));
    open->size_count = kernel->template->size_count;
    TRY(find_unpinned(open));
    TRY(misses_open(&open->misses, open->size_count,
                    open->owner->miss_log && open->shared->origin && !open->shared->is_from_text));
    TRY(memo_open(&open->plans, open->size_count, kernel->parameter_count, kernel->template->stage_count));
    return lookup_load_or_warn(&open->lookup, &open->scope, open->owner->database, &open->owner->log);
}

/* Takes over one reference to `shared`, even if it fails. */
static ktune_status add_kernel(ktune *kt, shared_kernel *shared, const ktune_kernel *parent,
                               const ktune_view *options, const tuning_goal *goal, ktune_kernel **result)
{
    ktune_kernel *open = calloc(1, sizeof *open);
    if (!open) {
        release_shared(shared);
        return FAIL_MEMORY();
    }
    open->owner = kt;
    open->shared = shared;
    pthread_mutex_init(&open->lock, NULL);
    fork_guard_enter();
    ktune_status status = apply_view(open, parent, options, goal);
    if (status)
        goto done;
    pthread_mutex_lock(&kt->lock);
    open->next = kt->kernels;
    *result = kt->kernels = open;
    pthread_mutex_unlock(&kt->lock);
done:
    fork_guard_leave();
    if (status)
        free_kernel(open);
    return status;
}

static ktune_status load_shared(ktune *kt, const ktune_device *device, const char *name, file_set *files,
                                const char *const *settings, shared_kernel *shared)
{
    kernel_template *template = NULL;
    device_info chosen;
    TRY(template_load(name, files, &template));
    ktune_status status =
        device ? KTUNE_OK : device_open_for(template->stage_count ? NULL : "none", template, &chosen);
    if (status) {
        template_free(template);
        return status;
    }
    TRY(kernel_open(template, device ? &device->info : &chosen, settings, &shared->kernel));
    TRY(kernel_use_cache(shared->kernel, kt->cache ? kt->cache : ""));
    if (template->files.sealed)
        return KTUNE_OK;
    shared->is_from_text = files != NULL;
    arena *memory = &shared->kernel->memory;
    shared->origin = name_starts_with(template->path, BUILTIN_FOLDER) ? arena_string(memory, name)
                                                                      : file_absolute(memory, name);
    return shared->origin ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status open_kernel(ktune *kt, const ktune_device *device, const char *name, file_set *files,
                                const char *const *settings, ktune_kernel **result)
{
    shared_kernel *shared = calloc(1, sizeof *shared);
    if (!shared)
        return FAIL_MEMORY();
    atomic_init(&shared->references, 1);
    prepared_open(&shared->programs);
    fork_guard_enter();
    ktune_status status = load_shared(kt, device, name, files, settings, shared);
    fork_guard_leave();
    if (status) {
        release_shared(shared);
        return status;
    }
    return add_kernel(kt, shared, NULL, &(ktune_view){0}, &(tuning_goal){0}, result);
}

ktune_status ktune_kernel_open(ktune_device *device, const char *name, const char *const *settings,
                               ktune_kernel **handle)
{
    REQUIRE(handle);
    *handle = NULL;
    REQUIRE(device);
    REQUIRE(name);
    return open_kernel(device->owner, device, name, NULL, settings, handle);
}

static ktune_status add_file(file_set *set, const ktune_file *file)
{
    REQUIRE(file->name);
    REQUIRE(file->text);
    text content = {0};
    text_add(&content, file->text);
    ktune_status status = content.failed ? FAIL_MEMORY() : encoding_normalise(&content);
    if (status)
        goto done;
    status = file_set_add(set, file->name, content.data, content.length);
done:
    text_free(&content);
    return status;
}

ktune_status ktune_kernel_open_memory(ktune_device *device, const ktune_file *files, size_t file_count,
                                      const char *const *settings, ktune_kernel **handle)
{
    REQUIRE(handle);
    *handle = NULL;
    REQUIRE(device);
    if (!files || !file_count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "ktune_kernel_open_memory: there are no files");
    file_set set = {.sealed = true};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < file_count; i++)
        if ((status = add_file(&set, &files[i])))
            goto done;
    status = open_kernel(device->owner, device, files[0].name, &set, settings, handle);
done:
    file_set_free(&set);
    return status;
}

static ktune_status add_bytes(file_set *set, const ktune_file_bytes *file)
{
    REQUIRE(file->name);
    REQUIRE(file->data);
    return file_set_add(set, file->name, file->data, file->size);
}

ktune_status ktune_kernel_open_bytes(ktune_device *device, const ktune_file_bytes *files, size_t file_count,
                                     const char *const *settings, ktune_kernel **handle)
{
    REQUIRE(handle);
    *handle = NULL;
    REQUIRE(device);
    if (!files || !file_count)
        return FAIL(KTUNE_INVALID_ARGUMENT, "ktune_kernel_open_bytes: there are no files");
    file_set set = {.sealed = true};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < file_count; i++)
        if ((status = add_bytes(&set, &files[i])))
            goto done;
    status = open_kernel(device->owner, device, files[0].name, &set, settings, handle);
done:
    file_set_free(&set);
    return status;
}

ktune_status ktune_kernel_open_text(ktune *kt, ktune_device *device, const char *name, const char *json,
                                    const char *const *settings, ktune_kernel **handle)
{
    REQUIRE(handle);
    *handle = NULL;
    REQUIRE(kt);
    REQUIRE(name);
    file_set set = {0};
    ktune_status status = json ? add_file(&set, &(ktune_file){name, json}) : KTUNE_OK;
    if (!status)
        status = open_kernel(kt, device, name, json ? &set : NULL, settings, handle);
    file_set_free(&set);
    return status;
}

ktune_status ktune_kernel_view(ktune_kernel *handle, const ktune_view *options, ktune_kernel **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE(handle);
    ktune_view known;
    TRY(call_copy_options(options, &known, sizeof known));
    atomic_fetch_add(&handle->shared->references, 1);
    return add_kernel(handle->owner, handle->shared, handle, &known, &(tuning_goal){0}, view);
}

ktune_status ktune_kernel_restrict(ktune_kernel *handle, const char *where, ktune_kernel **view)
{
    return ktune_kernel_view(handle, &(ktune_view){.struct_size = sizeof(ktune_view), .where = where}, view);
}

ktune_status ktune_kernel_for_goal(ktune_kernel *handle, const char *sought, const char *require,
                                   ktune_kernel **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE(handle);
    atomic_fetch_add(&handle->shared->references, 1);
    return add_kernel(handle->owner, handle->shared, handle, &(ktune_view){0},
                      &(tuning_goal){.objective = sought, require}, view);
}

void ktune_kernel_close(ktune_kernel *handle)
{
    if (!handle)
        return;
    ktune *kt = handle->owner;
    fork_guard_enter();
    pthread_mutex_lock(&kt->lock);
    ktune_kernel **link = &kt->kernels;
    while (*link != handle)
        link = &(*link)->next;
    *link = handle->next;
    pthread_mutex_unlock(&kt->lock);
    if (handle_write_misses(handle))
        log_write(&kt->log, KTUNE_LOG_WARNING, "%s", error_message());
    fork_guard_leave();
    free_kernel(handle);
}

const char *ktune_kernel_size_name(const ktune_kernel *handle, size_t index)
{
    return handle && index < handle->size_count ? handle->scope.kernel->template->sizes[index].name : NULL;
}

const char *ktune_kernel_parameter_name(const ktune_kernel *handle, size_t index)
{
    return handle && index < handle->scope.kernel->parameter_count
               ? handle->scope.kernel->parameters[index].name
               : NULL;
}

ktune_status ktune_kernel_snapshot_id(ktune_kernel *handle, char id[KTUNE_SNAPSHOT_ID_SIZE])
{
    REQUIRE(id);
    *id = '\0';
    REQUIRE(handle);
    fork_guard_enter();
    pthread_mutex_lock(&handle->lock);
    memcpy(id, handle->lookup.known.snapshot.text, KTUNE_SNAPSHOT_ID_SIZE);
    pthread_mutex_unlock(&handle->lock);
    fork_guard_leave();
    return *id ? KTUNE_OK
               : FAIL(KTUNE_NOT_FOUND, "the plans of %s do not come from a snapshot",
                      handle->scope.kernel->template->name);
}

const char *ktune_kernel_argument_name(const ktune_kernel *handle, size_t index)
{
    const kernel_template *template = handle ? handle->scope.kernel->template : NULL;
    for (uint32_t i = 0; template && i < template->argument_count; i++)
        if (argument_origin(&template->arguments[i]) == KTUNE_ARGUMENT_CALLER && index-- == 0)
            return template->arguments[i].name;
    return NULL;
}
