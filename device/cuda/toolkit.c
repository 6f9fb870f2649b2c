#include "device/cuda/toolkit.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/fork_guard.h"
#include "base/program.h"

/* Where NVIDIA's wheels put a toolkit, under a Python installation. */
#define WHEELS "lib*/python3*/*-packages/nvidia/cu*"
#define BESIDE_OUR_WHEEL "../../nvidia/cu*"

static ktune_status add_copy(toolkit_search *search, const char *path)
{
    for (size_t i = 0; i < search->copies.count; i++)
        if (strchr(path, '/') && file_is_same(search->copies.items[i].path, path))
            return KTUNE_OK;
    installation copy = {.path = arena_string(&search->memory, path)};
    return copy.path ? ARRAY_PUSH(&search->copies, copy) : KTUNE_NO_MEMORY;
}

/* Adds the matches of `pattern`/`name` under the folder, the highest version first. */
static ktune_status add_matches(toolkit_search *search, const char *folder, size_t length,
                                const char *pattern, const char *name)
{
    text whole = {0};
    glob_t found = {0};
    for (size_t i = 0; i < length; i++)
        text_format(&whole, "%s%c", strchr("*?[\\", folder[i]) ? "\\" : "", folder[i]);
    text_format(&whole, "/%s%s", pattern, name);
    ktune_status status = text_status(&whole);
    if (!status && glob(whole.data, 0, NULL, &found) == 0)
        for (size_t i = found.gl_pathc; i-- > 0 && !status;)
            status = add_copy(search, found.gl_pathv[i]);
    globfree(&found);
    text_free(&whole);
    return status;
}

/* `folders` is separated by colons, and may be NULL. `pattern` leads from each to the files. */
static ktune_status add_under(toolkit_search *search, const char *folders, const char *pattern)
{
    for (const char *at = folders ? folders : ""; *at; at += *at == ':') {
        size_t length = strcspn(at, ":");
        for (size_t i = 0; length && search->names[i]; i++)
            TRY(add_matches(search, at, length, pattern, search->names[i]));
        at += length;
    }
    return KTUNE_OK;
}

static ktune_status add_toolkits(toolkit_search *search, const char *folders, const char *pattern)
{
    char to_files[128];
    snprintf(to_files, sizeof to_files, "%s/%s/", pattern, search->is_program ? "bin" : "lib*");
    return add_under(search, folders, to_files + !*pattern);
}

static ktune_status list_copies(toolkit_search *search)
{
    const char *chosen = getenv(search->variable);
    if (chosen && *chosen)
        return add_copy(search, chosen);
    TRY(search->is_program ? add_under(search, getenv("PATH"), "") : KTUNE_OK);
    TRY(add_toolkits(search, getenv("CUDA_PATH"), ""));
    TRY(add_toolkits(search, getenv("CUDA_HOME"), ""));
    for (size_t i = 0; !search->is_program && search->names[i]; i++)
        TRY(add_copy(search, search->names[i]));
    char own[PATH_MAX];
    const char *const others[][2] = {
        {"/usr/local/cuda:/opt/cuda", ""},    {"/usr/local", "cuda-*"},
        {getenv("CONDA_PREFIX"), ""},         {program_own_folder(own) ? own : NULL, BESIDE_OUR_WHEEL},
        {getenv("VIRTUAL_ENV"), WHEELS},      {getenv("CONDA_PREFIX"), WHEELS},
        {getenv("PYTHONPATH"), "nvidia/cu*"}, {getenv("HOME"), ".local/" WHEELS},
        {getenv("PATH"), "../" WHEELS},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        TRY(add_toolkits(search, others[i][0], others[i][1]));
    return KTUNE_OK;
}

static bool is_usable(toolkit_search *search, installation *copy)
{
    if (!copy->opened && search->open(&search->memory, copy)) {
        const char *reason = arena_string(&search->memory, error_message());
        copy->failure = reason ? reason : "out of memory";
    }
    copy->opened = true;
    return !copy->failure;
}

/* The newest architecture that the device runs, or 0. */
static int newest_for(const installation *copy, const device_properties *device)
{
    int newest = 0;
    for (int i = 0; i < copy->architecture_count; i++)
        if (copy->architectures[i] <= device->compute_capability)
            newest = MAXIMUM(newest, copy->architectures[i]);
    return newest;
}

/* A driver loads code from any compiler of its own major version or an older one. A profile has no driver. */
static bool is_newer_than_driver(const installation *copy, const device_properties *device)
{
    long driver = strtol(device->driver, NULL, 10);
    return driver && copy->major > driver;
}

static ktune_status refuse(const toolkit_search *search, const device_properties *device)
{
    const installation *broken = NULL;
    const char *chosen = getenv(search->variable);
    for (const installation *copy = search->copies.items; copy < search->copies.items + search->copies.count;
         copy++) {
        if (copy->failure) {
            broken = !broken && (strchr(copy->path, '/') || (chosen && *chosen)) ? copy : broken;
            continue;
        }
        error_set("%s %d.%d ", search->title, copy->major, copy->minor);
        if (is_newer_than_driver(copy, device))
            error_append("is newer than the driver, which is for CUDA %s", device->driver);
        else
            error_append("no longer compiles for sm_%lld", (long long)device->compute_capability);
        error_append("; install an older one, or set %s to it", search->variable);
        return KTUNE_NO_DEVICE;
    }
    if (!broken)
        return FAIL(KTUNE_NO_DEVICE, "%s", search->absent);
    return FAIL(KTUNE_NO_DEVICE, "%s: %s", chosen && *chosen ? search->variable : search->title,
                broken->failure);
}

static ktune_status choose(toolkit_search *search, const device_properties *device, cuda_target *result)
{
    if (!search->listed)
        TRY(list_copies(search));
    search->listed = true;
    int chosen = 0;
    for (size_t i = 0; i < search->copies.count && !result->native; i++) {
        installation *copy = &search->copies.items[i];
        if (!is_usable(search, copy))
            continue;
        if (!device) {
            result->compiler = copy;
            return KTUNE_OK;
        }
        int newest = is_newer_than_driver(copy, device) ? 0 : newest_for(copy, device);
        if (newest && (!chosen || newest == device->compute_capability)) {
            chosen = newest;
            *result = (cuda_target){.compiler = copy, .native = newest == device->compute_capability};
        }
    }
    if (!chosen)
        return refuse(search, device);
    /* The suffix allows the instructions that only this architecture has, such as wgmma. */
    snprintf(result->architecture, sizeof result->architecture, "%s_%d%s", result->native ? "sm" : "compute",
             chosen, result->native && chosen >= 90 && result->compiler->major >= 12 ? "a" : "");
    return KTUNE_OK;
}

ktune_status toolkit_choose(toolkit_search *search, const device_properties *device, cuda_target *result)
{
    *result = (cuda_target){0};
    fork_guard_enter();
    pthread_mutex_lock(&search->lock);
    ktune_status status = choose(search, device, result);
    pthread_mutex_unlock(&search->lock);
    fork_guard_leave();
    return status;
}
