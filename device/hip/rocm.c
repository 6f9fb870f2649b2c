#include "device/hip/rocm.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/program.h"

typedef struct search {
    const rocm_library *wanted;
    void *table, **handle;
    char failure[400]; /* of the first copy that exists and does not load */
} search;

static bool try_copy(search *state, const char *path)
{
    const rocm_library *wanted = state->wanted;
    if (symbols_load(path, wanted->symbols, wanted->symbol_count, state->table, state->handle) == KTUNE_OK)
        return true;
    /* For a name that it finds no file of, the loader's message starts with that name. */
    bool is_absent =
        !*state->handle && !strchr(path, '/') && strncmp(error_message(), path, strlen(path)) == 0;
    if (!is_absent && !*state->failure)
        snprintf(state->failure, sizeof state->failure, "%.390s", error_message());
    return false;
}

static bool try_by_name(search *state, bool only_loaded)
{
    for (const char *const *name = state->wanted->names; *name; name++)
        if ((!only_loaded || dlopen(*name, RTLD_NOW | RTLD_NOLOAD)) && try_copy(state, *name))
            return true;
    return false;
}

/* `pattern` leads from the folder, which may be NULL, to those with the files. */
static bool try_under(search *state, const char *folder, const char *pattern)
{
    bool loaded = false;
    for (const char *const *name = state->wanted->names; folder && *folder && *name && !loaded; name++) {
        char whole[PATH_MAX + 128];
        glob_t found = {0};
        snprintf(whole, sizeof whole, "%s/%s/%s", folder, pattern, *name);
        if (glob(whole, 0, NULL, &found) == 0)
            for (size_t i = found.gl_pathc; i-- > 0 && !loaded;)
                loaded = try_copy(state, found.gl_pathv[i]);
        globfree(&found);
    }
    return loaded;
}

static bool try_everywhere(search *state)
{
    static const char in_torch[] = "lib*/python3*/*-packages/torch/lib";
    char own[PATH_MAX];
    if (try_by_name(state, true) || try_under(state, getenv("ROCM_PATH"), "lib*") ||
        try_under(state, getenv("HIP_PATH"), "lib*") || try_by_name(state, false))
        return true;
    const char *const others[][2] = {{"/opt", "rocm/lib"},
                                     {"/opt", "rocm-*/lib"},
                                     {getenv("CONDA_PREFIX"), "lib"},
                                     {program_own_folder(own) ? own : NULL, "../../torch/lib"},
                                     {getenv("VIRTUAL_ENV"), in_torch},
                                     {getenv("CONDA_PREFIX"), in_torch}};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (try_under(state, others[i][0], others[i][1]))
            return true;
    return false;
}

ktune_status rocm_load(const rocm_library *wanted, void *table, void **handle)
{
    const char *chosen = getenv(wanted->variable);
    if (chosen && *chosen)
        return symbols_load(chosen, wanted->symbols, wanted->symbol_count, table, handle)
                   ? FAIL_AT(KTUNE_NO_DEVICE, "%s: ", wanted->variable)
                   : KTUNE_OK;
    search state = {wanted, table, handle, ""};
    if (try_everywhere(&state))
        return KTUNE_OK;
    return FAIL(KTUNE_NO_DEVICE, "%s", *state.failure ? state.failure : wanted->absent);
}
