/* The library handle and its devices. */
#include "planner/api/handles.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/binary_cache.h"

const char *ktune_error_message(void)
{
    return error_message();
}

const char *ktune_version(void)
{
    return KTUNE_VERSION;
}

const char *ktune_status_name(ktune_status status)
{
    static const char *const names[] = {
        "ok",           "invalid argument", "invalid input",   "not found",      "no memory",
        "no device",    "no configuration", "not ready",       "compile failed", "out of resources",
        "kernel fault", "device failed",    "database failed", "I/O failed",     "undecided",
        "interrupted",  "not tuned"};
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown";
}

const char *ktune_origin_name(ktune_origin origin)
{
    static const char *const names[] = {"unknown", "exact", "nearest", "stale", "similar", "model"};
    return names[(size_t)origin < COUNT_OF(names) ? origin : 0];
}

/* Paths are made absolute, because a program may change its folder before it refreshes or closes. */
static ktune_status keep_path(ktune *kt, text *path, const char **kept)
{
    ktune_status status = text_status(path);
    if (status)
        goto done;
    if (path->length && !(*kept = file_absolute(&kt->memory, path->data)))
        status = KTUNE_NO_MEMORY;
done:
    text_free(path);
    return status;
}

static ktune_status apply_options(ktune *kt, const ktune_options *options)
{
    kt->log = (logger){options->log, options->log_context};
    text path = {0};
    if (store_choose_path(options->database, &path) == KTUNE_NOT_FOUND)
        log_write(&kt->log, KTUNE_LOG_WARNING, "%s; plans come from the model", error_message());
    if (strcmp(text_string(&path), ":memory:") == 0) { /* SQLite's name for a database without a file */
        kt->database = ":memory:";
        text_free(&path);
    }
    TRY(keep_path(kt, &path, &kt->database));
    kt->is_default_database = !store_named_path(options->database);

    binary_cache_choose_folder(options->cache, &path);
    TRY(keep_path(kt, &path, &kt->cache));

    const char *miss_log = options->miss_log ? options->miss_log : getenv("KTUNE_MISS_LOG");
    text_add(&path, miss_log ? miss_log : "");
    return keep_path(kt, &path, &kt->miss_log);
}

ktune_status ktune_open(const ktune_options *options, ktune **kt)
{
    REQUIRE(kt);
    *kt = NULL;
    ktune_options known;
    TRY(call_copy_options(options, &known, sizeof known));

    ktune *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return FAIL_MEMORY();
    pthread_mutex_init(&fresh->lock, NULL);
    ktune_status status = apply_options(fresh, &known);
    if (status)
        ktune_close(fresh);
    else
        *kt = fresh;
    return status;
}

void ktune_close(ktune *kt)
{
    if (!kt)
        return;
    for (ktune_kernel *next = kt->kernels, *open; (open = next);) {
        next = open->next;
        ktune_kernel_close(open);
    }
    for (ktune_device *next = kt->devices, *open; (open = next);) {
        next = open->next;
        free(open);
    }
    pthread_mutex_destroy(&kt->lock);
    arena_free(&kt->memory);
    free(kt);
}

/* Opens by `name` if `owner` is NULL, else by the backend's `native` handle. */
static ktune_status add_device(ktune *kt, const char *name, const backend *owner, const void *native,
                               ktune_device **device)
{
    REQUIRE(device);
    *device = NULL;
    REQUIRE(kt);
    ktune_device *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return FAIL_MEMORY();
    ktune_status status =
        owner ? device_open_native(owner, native, &fresh->info) : device_open(name, &fresh->info);
    if (status) {
        free(fresh);
        return status;
    }
    fork_guard_enter();
    pthread_mutex_lock(&kt->lock);
    fresh->owner = kt;
    fresh->next = kt->devices;
    *device = kt->devices = fresh;
    pthread_mutex_unlock(&kt->lock);
    fork_guard_leave();
    return KTUNE_OK;
}

ktune_status ktune_device_open(ktune *kt, const char *name, ktune_device **device)
{
    return add_device(kt, name, NULL, NULL, device);
}

ktune_status ktune_device_from_opencl(ktune *kt, void *cl_device, ktune_device **device)
{
    if (device)
        *device = NULL;
    REQUIRE(cl_device);
    return add_device(kt, NULL, &backend_opencl, (const void *)&cl_device, device);
}

ktune_status ktune_device_from_cuda(ktune *kt, int cu_device, ktune_device **device)
{
    return add_device(kt, NULL, &backend_cuda, &cu_device, device);
}

ktune_status ktune_cuda_device_of(const void *address, int *cu_device)
{
    REQUIRE(cu_device);
    return backend_cuda.device_of_address(address, cu_device);
}

ktune_status ktune_device_from_hip(ktune *kt, int ordinal, ktune_device **device)
{
    return add_device(kt, NULL, &backend_hip, &ordinal, device);
}

ktune_status ktune_hip_device_of(const void *address, int *ordinal)
{
    REQUIRE(ordinal);
    return backend_hip.device_of_address(address, ordinal);
}

ktune_status ktune_device_from_vulkan(ktune *kt, void *physical_device, ktune_device **device)
{
    if (device)
        *device = NULL;
    REQUIRE(physical_device);
    return add_device(kt, NULL, &backend_vulkan, (const void *)&physical_device, device);
}

const char *ktune_device_name(const ktune_device *device)
{
    return device ? device->info.properties.name : "";
}

/* Those of `only`, or all for NULL. Continues after a failure, and returns the last one. */
static ktune_status for_each_kernel(ktune *kt, const shared_kernel *only,
                                    ktune_status (*action)(ktune_kernel *))
{
    REQUIRE(kt);
    ktune_status worst = KTUNE_OK;
    char reason[ERROR_CAPACITY];
    fork_guard_enter();
    pthread_mutex_lock(&kt->lock);
    for (ktune_kernel *open = kt->kernels; open; open = open->next) {
        ktune_status status = !only || open->shared == only ? action(open) : KTUNE_OK;
        if (status) {
            worst = status;
            snprintf(reason, sizeof reason, "%s", error_message());
        }
    }
    pthread_mutex_unlock(&kt->lock);
    fork_guard_leave();
    return worst ? FAIL(worst, "%s", reason) : KTUNE_OK;
}

static ktune_status refresh_kernel(ktune_kernel *open)
{
    lookup fresh, old;
    ktune_status status = lookup_load(&fresh, &open->scope, open->owner->database);
    if (status) {
        lookup_free(&fresh);
        return status;
    }
    pthread_mutex_lock(&open->lock);
    old = open->lookup;
    open->lookup = fresh;
    memo_forget_all(&open->plans);
    pthread_mutex_unlock(&open->lock);
    lookup_free(&old);
    return KTUNE_OK;
}

ktune_status ktune_refresh(ktune *kt)
{
    return for_each_kernel(kt, NULL, refresh_kernel);
}

ktune_status handle_refresh_with_views(ktune_kernel *handle)
{
    return for_each_kernel(handle->owner, handle->shared, refresh_kernel);
}

ktune_status handle_refuse_unpinned(const ktune_kernel *handle)
{
    return FAIL(KTUNE_INVALID_ARGUMENT,
                "%s decides the layout of your data: pin it with a `where`, as ktune_kernel_restrict takes, "
                "before a launch",
                handle->unpinned);
}

ktune_status handle_check_launchable(const ktune_kernel *handle)
{
    const device_info *device = &handle->scope.kernel->device;
    if (device->kind != DEVICE_PRESENT)
        return FAIL(KTUNE_NO_DEVICE, "'%s' is only a description, and nothing can run on it", device->name);
    if (handle->unpinned)
        return handle_refuse_unpinned(handle);
    return prepared_claim(&handle->shared->programs);
}

ktune_status handle_write_misses(ktune_kernel *handle)
{
    const miss_subject subject = {&handle->scope, handle->shared->origin, handle->where};
    pthread_mutex_lock(&handle->lock);
    ktune_status status =
        misses_write(&handle->misses, &subject, handle->owner->miss_log, &handle->owner->log);
    pthread_mutex_unlock(&handle->lock);
    return status;
}

ktune_status ktune_write_misses(ktune *kt)
{
    return for_each_kernel(kt, NULL, handle_write_misses);
}
