#include "tuner/api/kernel_copy.h"

#include <string.h>

#include "kernels/template/data_override.h"
#include "kernels/template/load.h"
#include "tuner/sweep/series.h"

/* A file that the caller names is read from disk, even for a template that is in memory. */
static ktune_status add_data(file_set *files, const ktune_data *data, const char *what, const char **pair)
{
    stored_file file = {data->path, data->data, data->bytes};
    if (!data->name || !*data->name || (!data->path && !data->data))
        return FAIL(KTUNE_INVALID_ARGUMENT, "each %s needs a name, and a path or data", what);
    if (data->reserved[0] || data->reserved[1])
        return FAIL(KTUNE_INVALID_ARGUMENT, "the %s for %s has a member set that ktune %s does not have yet",
                    what, data->name, KTUNE_VERSION);
    if (data->data) {
        file.path = arena_format(&files->memory, "the %s given for %s", what, data->name);
        TRY(file.path ? ARRAY_PUSH(&files->files, file) : KTUNE_NO_MEMORY);
    } else {
        ktune_status status = file_set_data(files, data->path, &file);
        if (status)
            return FAIL_AT(status, "the %s for %s: ", what, data->name);
    }
    *pair = arena_format(&files->memory, "%s=%s", data->name, file.path);
    return *pair ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status gather_files(const file_set *original, const data_list inputs[2],
                                 const ktune_tune_options *options, file_set *files)
{
    const data_list expected = {options->expected, options->expected_count};
    const char **input_pairs = ARENA_NEW(&files->memory, const char *, inputs[0].count + inputs[1].count + 1);
    const char **expected_pairs = ARENA_NEW(&files->memory, const char *, expected.count + 1);
    if (!input_pairs || !expected_pairs)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < original->files.count; i++)
        TRY(ARRAY_PUSH(&files->files, original->files.items[i]));
    for (size_t list = 0, next = 0; list < 2; list++)
        for (size_t i = 0; i < inputs[list].count; i++)
            TRY(add_data(files, &inputs[list].items[i], "input", &input_pairs[next++]));
    for (size_t i = 0; i < expected.count; i++)
        TRY(add_data(files, &expected.items[i], "expected output", &expected_pairs[i]));
    /* A file that has appeared since the handle was opened must not change the kernel's version. */
    files->sealed = true;
    TRY(data_override_add_tolerances(files, options->rtol, options->atol));
    return data_override_add(files, input_pairs, expected_pairs);
}

ktune_status kernel_copy_open(const handle_contents *handle, const data_list inputs[2],
                              const ktune_tune_options *options, bound_kernel **copy)
{
    const bound_kernel *original = handle->kernel;
    device_info device = original->device;
    /* The handle's backend is libktune's, whose errors this library would not see. */
    device.backend = device.backend ? backend_named(device.backend->name) : NULL;
    kernel_template *template = NULL;
    const char *settings[TEMPLATE_MAX_SETTINGS + 1];
    file_set files = {0};
    arena memory = {0};
    ktune_status status = gather_files(&original->template->files, inputs, options, &files);
    if (status || (status = kernel_list_settings(original, &memory, settings)))
        goto done;
    if ((status = template_load(original->template->path, &files, &template)))
        goto done;
    if ((status = kernel_open(template, &device, settings, copy)))
        goto done;
    if ((status = kernel_use_cache(*copy, original->cache ? original->cache : "")))
        kernel_close(*copy);
done:
    file_set_free(&files);
    arena_free(&memory);
    return status;
}

/* `folder` is the working folder of that time, and ends in a slash. */
static ktune_status read_data_file(file_set *files, const char *folder, const char *path, const char *place)
{
    stored_file file;
    if (!path || file_set_data(files, path, &file) == KTUNE_OK)
        return KTUNE_OK;
    const char *whole = *path == '/' ? path : arena_format(&files->memory, "%s%s", folder, path);
    files->sealed = false;
    ktune_status status = whole ? file_set_data(files, whole, &file) : KTUNE_NO_MEMORY;
    files->sealed = true;
    if (status)
        return FAIL_AT(status, "%s: ", place);
    files->files.items[files->files.count - 1].path = path;
    return KTUNE_OK;
}

static ktune_status read_data_files(const handle_contents *handle, kernel_template *template)
{
    if (!handle->origin || !name_ends_with(handle->origin, template->path) || template->unrunnable_reason)
        return KTUNE_OK;
    const char *folder =
        arena_copy(&template->memory, handle->origin, strlen(handle->origin) - strlen(template->path));
    if (!folder)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *argument = &template->arguments[i];
        TRY(read_data_file(&template->files, folder, argument->fill_file, argument->place));
        TRY(read_data_file(&template->files, folder, template->checks[i].file, template->checks[i].place));
    }
    return KTUNE_OK;
}

ktune_status kernel_copy_read_data(const handle_contents *handle, bound_kernel *copy)
{
    ktune_status status = read_data_files(handle, copy->template);
    if (copy->device.kind == DEVICE_REPLAY && (!status || status == KTUNE_NOT_FOUND))
        return series_allow_missing_data(copy);
    return status;
}
