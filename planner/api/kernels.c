/* Opening kernels and their views. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "planner/api/handles.h"

static void leave_family(family *kin)
{
    if (!kin || atomic_fetch_sub(&kin->members, 1) > 1)
        return;
    prepared_free(&kin->programs, kin->bound);
    kernel_close(kin->bound);
    free(kin);
}

static void free_kernel(ktune_kernel *open)
{
    ladder_free(&open->steps);
    misses_free(&open->misses);
    memo_free(&open->plans);
    pthread_mutex_destroy(&open->lock);
    arena_free(&open->memory);
    leave_family(open->kin);
    free(open);
}

/* A layout is pinned when the view's condition alone leaves it one value. */
static ktune_status find_unpinned(ktune_kernel *open)
{
    const kernel *bound = open->of.bound;
    uint32_t own = bound->constraints.firm_count, layouts = 0;
    for (uint32_t i = 0; i < bound->parameter_count; i++)
        layouts += bound->source->parameters[i].layout;
    if (!layouts)
        return KTUNE_OK;
    instance at;
    space *valid = NULL;
    ktune_status status = instance_open(&at, bound, open->of.constraints, NULL, 0);
    at.firm.constraints += own;
    at.firm.constraint_count -= own;
    if (!status)
        status = space_open(&at.firm, &(solver_options){.engine = ENGINE_NATIVE}, &valid);
    for (uint32_t i = 0; i < bound->parameter_count && !status; i++) {
        bool *used = ARENA_NEW(&open->memory, bool, bound->parameters[i].count);
        uint32_t count = 0;
        status = used ? KTUNE_OK : KTUNE_NO_MEMORY;
        if (used && space_diagram(valid))
            diagram_mark_used(space_diagram(valid), i, used);
        for (uint32_t k = 0; used && k < bound->parameters[i].count; k++)
            count += used[k];
        if (bound->source->parameters[i].layout && count != 1)
            open->unpinned = bound->parameters[i].name;
    }
    space_close(valid);
    instance_close(&at);
    return status;
}

static ktune_status apply_view(ktune_kernel *open, const ktune_kernel *parent, const ktune_view *options)
{
    const kernel *bound = open->kin->bound;
    const char *tag = options->tag ? options->tag : parent ? parent->of.tag : "";
    const char *before = parent && parent->where ? parent->where : "",
               *added = options->where ? options->where : "";
    if (options->worst_origin > KTUNE_ORIGIN_MODEL)
        return FAIL(KTUNE_INVALID_ARGUMENT, "worst_origin is no origin");
    open->worst_origin = options->worst_origin ? options->worst_origin
                         : parent              ? parent->worst_origin
                                               : KTUNE_ORIGIN_MODEL;
    open->of = (audience){bound, bound->constraints, arena_string(&open->memory, tag),
                          options->cold_cache || (parent && parent->of.cold_cache)};
    open->where = *before && *added ? arena_format(&open->memory, "(%s) and (%s)", before, added)
                                    : arena_format(&open->memory, "%s%s", before, added);
    if (!open->of.tag || !open->where)
        return KTUNE_NO_MEMORY;
    TRY(kernel_restrict(bound, open->of.constraints, "where", before, &open->memory, &open->of.constraints));
    TRY(kernel_restrict(bound, open->of.constraints, "where", added, &open->memory, &open->of.constraints));
    open->size_count = bound->source->size_count;
    TRY(find_unpinned(open));
    TRY(misses_open(&open->misses, open->size_count, open->owner->miss_log && open->kin->origin));
    TRY(memo_open(&open->plans, open->size_count, bound->parameter_count, bound->source->stage_count));
    return ladder_load_or_warn(&open->steps, &open->of, open->owner->database, &open->owner->log);
}

/* Takes over one membership of the family, whatever the outcome. */
static ktune_status add_kernel(ktune *kt, family *kin, const ktune_kernel *parent, const ktune_view *options,
                               ktune_kernel **result)
{
    ktune_kernel *open = calloc(1, sizeof *open);
    if (!open) {
        leave_family(kin);
        return FAIL_MEMORY();
    }
    open->owner = kt;
    open->kin = kin;
    pthread_mutex_init(&open->lock, NULL);
    gate_enter();
    ktune_status status = apply_view(open, parent, options);
    if (!status) {
        pthread_mutex_lock(&kt->lock);
        open->next = kt->kernels;
        *result = kt->kernels = open;
        pthread_mutex_unlock(&kt->lock);
    }
    gate_leave();
    if (status)
        free_kernel(open);
    return status;
}

static ktune_status found_family(ktune_device *device, const char *name, file_set *files,
                                 const char *const *settings, family *kin)
{
    template *source = NULL;
    TRY(template_load(name, files, &source));
    TRY(kernel_open(source, &device->info, settings, &kin->bound));
    if (files)
        return KTUNE_OK;
    arena *memory = &kin->bound->memory;
    kin->origin = name_starts_with(source->path, BUILTIN_FOLDER) ? arena_string(memory, name)
                                                                 : file_absolute(memory, name);
    return kin->origin ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status open_kernel(ktune_device *device, const char *name, file_set *files,
                                const char *const *settings, ktune_kernel **result)
{
    family *kin = calloc(1, sizeof *kin);
    if (!kin)
        return FAIL_MEMORY();
    atomic_init(&kin->members, 1);
    prepared_open(&kin->programs);
    gate_enter();
    ktune_status status = found_family(device, name, files, settings, kin);
    gate_leave();
    if (!status)
        return add_kernel(device->owner, kin, NULL, &(ktune_view){0}, result);
    leave_family(kin);
    return status;
}

ktune_status ktune_kernel_open(ktune_device *device, const char *name, const char *const *settings,
                               ktune_kernel **handle)
{
    REQUIRE(handle);
    *handle = NULL;
    REQUIRE(device);
    REQUIRE(name);
    return open_kernel(device, name, NULL, settings, handle);
}

static ktune_status add_file(file_set *set, const ktune_file *file)
{
    REQUIRE(file->name);
    REQUIRE(file->text);
    text content = {0};
    text_add(&content, file->text);
    ktune_status status = content.failed ? FAIL_MEMORY() : file_normalise_text(&content);
    if (!status)
        status = file_set_add(set, file->name, content.data, content.length);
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
    for (size_t i = 0; i < file_count && !status; i++)
        status = add_file(&set, &files[i]);
    if (!status)
        status = open_kernel(device, files[0].name, &set, settings, handle);
    file_set_free(&set);
    return status;
}

ktune_status ktune_kernel_view(ktune_kernel *handle, const ktune_view *options, ktune_kernel **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE(handle);
    ktune_view known;
    TRY(options_copy(options, &known, sizeof known));
    atomic_fetch_add(&handle->kin->members, 1);
    return add_kernel(handle->owner, handle->kin, handle, &known, view);
}

ktune_status ktune_kernel_restrict(ktune_kernel *handle, const char *where, ktune_kernel **view)
{
    return ktune_kernel_view(handle, &(ktune_view){.struct_size = sizeof(ktune_view), .where = where}, view);
}

void ktune_kernel_close(ktune_kernel *handle)
{
    if (!handle)
        return;
    ktune *kt = handle->owner;
    gate_enter();
    pthread_mutex_lock(&kt->lock);
    ktune_kernel **link = &kt->kernels;
    while (*link != handle)
        link = &(*link)->next;
    *link = handle->next;
    pthread_mutex_unlock(&kt->lock);
    if (misses_write(handle))
        log_write(&kt->log, KTUNE_LOG_WARNING, "%s", error_message());
    gate_leave();
    free_kernel(handle);
}

const char *ktune_kernel_size_name(const ktune_kernel *handle, size_t index)
{
    return handle && index < handle->size_count ? handle->of.bound->source->sizes[index].name : NULL;
}

const char *ktune_kernel_parameter_name(const ktune_kernel *handle, size_t index)
{
    return handle && index < handle->of.bound->parameter_count ? handle->of.bound->parameters[index].name
                                                               : NULL;
}

ktune_status ktune_kernel_snapshot_id(ktune_kernel *handle, char id[KTUNE_SNAPSHOT_ID_SIZE])
{
    REQUIRE(id);
    *id = '\0';
    REQUIRE(handle);
    gate_enter();
    pthread_mutex_lock(&handle->lock);
    memcpy(id, handle->steps.known.snapshot.text, KTUNE_SNAPSHOT_ID_SIZE);
    pthread_mutex_unlock(&handle->lock);
    gate_leave();
    return *id ? KTUNE_OK
               : FAIL(KTUNE_NOT_FOUND, "the plans of %s do not come from a snapshot",
                      handle->of.bound->source->name);
}

bool argument_is_callers(const template *source, uint32_t index)
{
    return source->arguments[index].access < ACCESS_SCRATCH || source->arguments[index].runtime;
}

const char *ktune_kernel_argument_name(const ktune_kernel *handle, size_t index)
{
    const template *source = handle ? handle->of.bound->source : NULL;
    for (uint32_t i = 0; source && i < source->argument_count; i++)
        if (argument_is_callers(source, i) && index-- == 0)
            return source->arguments[i].name;
    return NULL;
}
