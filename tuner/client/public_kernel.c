#include "tuner/client/public_kernel.h"

#include "kernels/source/version.h"
#include "kernels/template/data_override.h"
#include "tuner/sweep/series.h"

ktune_status public_open(const char *database, ktune **kt)
{
    ktune_options options = {
        .struct_size = sizeof options, .database = database, .cache = "", .miss_log = ""};
    return ktune_open(&options, kt);
}

static ktune_status open_from_files(ktune_device *device, const bound_kernel *kernel, arena *memory,
                                    ktune_kernel **handle)
{
    const file_set *loaded = &kernel->template->files;
    const char *settings[TEMPLATE_MAX_SETTINGS + 1];
    ktune_file_bytes *files = ARENA_NEW(memory, ktune_file_bytes, loaded->files.count);
    size_t count = 0;
    if (!files)
        return KTUNE_NO_MEMORY;
    for (const stored_file *file = loaded->files.items; file < loaded->files.items + loaded->files.count;
         file++)
        if (!data_override_is_choice(file))
            files[count++] = (ktune_file_bytes){file->path, file->data, file->length};
    TRY(kernel_list_settings(kernel, memory, settings));
    return ktune_kernel_open_bytes(device, files, count, settings, handle);
}

ktune_status public_kernel_open(ktune *kt, const bound_kernel *kernel, ktune_kernel **handle)
{
    ktune_device *device = NULL;
    arena memory = {0};
    if (kernel->device.kind == DEVICE_REPLAY)
        TRY(series_allow_missing_data(kernel));
    else if (!kernel->template->unrunnable_reason)
        TRY(version_of_data(kernel->template, &(hash){0}));
    TRY(ktune_device_open(kt, kernel->device.name, &device));
    ktune_status status = open_from_files(device, kernel, &memory, handle);
    arena_free(&memory);
    return status;
}

ktune_status public_kernel_data(const bound_kernel *kernel, arena *memory, ktune_tune_options *options)
{
    const kernel_template *template = kernel->template;
    ktune_data *inputs = ARENA_NEW(memory, ktune_data, TEMPLATE_MAX_ARGUMENTS);
    ktune_data *expected = ARENA_NEW(memory, ktune_data, TEMPLATE_MAX_ARGUMENTS);
    if (!inputs || !expected)
        return KTUNE_NO_MEMORY;
    if (kernel->device.kind == DEVICE_REPLAY)
        TRY(series_allow_missing_data(kernel));

    options->input_count = options->expected_count = 0;
    for (uint32_t i = 0; i < template->argument_count && !template->unrunnable_reason; i++) {
        const template_argument *argument = &template->arguments[i];
        if (argument->fill_file && argument_origin(argument) == KTUNE_ARGUMENT_CALLER)
            inputs[options->input_count++] =
                (ktune_data){.name = argument->name, .path = argument->fill_file};
        if (template->checks[i].file != template->written_checks[i].file)
            expected[options->expected_count++] =
                (ktune_data){.name = argument->name, .path = template->checks[i].file};
    }
    options->inputs = options->input_count ? inputs : NULL;
    options->expected = options->expected_count ? expected : NULL;
    return KTUNE_OK;
}

void public_kernel_sizes(const bound_kernel *kernel, const int64_t *sizes, uint32_t given, int64_t *row)
{
    for (uint32_t i = 0; i < kernel->template->size_count; i++)
        row[i] = given >> i & 1 ? sizes[i] : KTUNE_DEFAULT_SIZE;
}
