#include "tuner/client/public_kernel.h"

#include "base/file.h"
#include "kernels/template/data_override.h"
#include "tuner/sweep/series.h"

ktune_status public_open(const char *database, ktune **kt)
{
    ktune_options options = {.struct_size = sizeof options, .database = database, .miss_log = ""};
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

static bool is_large(const char *path)
{
    return path && file_length(path) >= FILE_SET_LARGE_BYTES;
}

static bool is_passed_by_path(const template_argument *argument)
{
    return argument->fill_file && argument_origin(argument) == KTUNE_ARGUMENT_CALLER;
}

static ktune_status read_file(kernel_template *template, const char *path, const char *place)
{
    ktune_status status = path ? file_set_data(&template->files, path, &(stored_file){0}) : KTUNE_OK;
    return status ? FAIL_AT(status, "%s: ", place) : KTUNE_OK;
}

/* A handle copies its files, so the large ones are left for the tuner to read. */
static ktune_status read_small_data(kernel_template *template)
{
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *argument = &template->arguments[i];
        if (!is_passed_by_path(argument) || !is_large(argument->fill_file))
            TRY(read_file(template, argument->fill_file, argument->place));
        if (!is_large(template->checks[i].file))
            TRY(read_file(template, template->checks[i].file, template->checks[i].place));
    }
    return KTUNE_OK;
}

ktune_status public_kernel_open(ktune *kt, const bound_kernel *kernel, ktune_kernel **handle)
{
    ktune_device *device = NULL;
    arena memory = {0};
    if (kernel->device.kind == DEVICE_REPLAY)
        TRY(series_allow_missing_data(kernel));
    else if (!kernel->template->unrunnable_reason)
        TRY(read_small_data(kernel->template));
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
        if (is_passed_by_path(argument))
            inputs[options->input_count++] =
                (ktune_data){.name = argument->name, .path = argument->fill_file};
        if (template->checks[i].file != template->written_checks[i].file ||
            is_large(template->checks[i].file))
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
