#include "tuner/measure/sanitized_run.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/program.h"
#include "device/diagnostic.h"
#include "kernels/template/load.h"
#include "tuner/measure/stages.h"
#include "tuner/measure/worker_setup.h"

#define FINISHED "ktune: the sanitized run has finished\n"
#define FAILED "ktune: the sanitized run has failed: "

/* The file has this, and then the worker's setup. A tool need not pass descriptors on to its program. */
typedef struct run_order {
    request order;
    device_properties device;
} run_order;

static ktune_status count_data_bytes(const bound_kernel *kernel, const request *order, size_t *total)
{
    kernel_instance instance;
    ktune_status status = instance_open(&instance, kernel, kernel->constraints, order->sizes, ALL_SIZES);
    if (!status)
        instance_select(&instance, order->config);
    for (uint32_t i = 0; i < kernel->template->argument_count && !status; i++) {
        size_t bytes = 0;
        status = instance_bytes(&instance, i, &bytes);
        *total += bytes;
    }
    instance_close(&instance);
    return status;
}

static ktune_status write_order(const bound_kernel *kernel, const request *order, const char *path)
{
    setup_message setup = {0};
    text_append(&setup.attached, &(run_order){*order, kernel->device.properties}, sizeof(run_order));
    ktune_status status = worker_setup_write(kernel, false, &setup);
    if (!status)
        status = file_replace_unsynced(path, setup.attached.data, setup.attached.length);
    worker_setup_free_message(&setup);
    return status;
}

static ktune_status run_tool(const bound_kernel *kernel, const request *order, const temporary_folder *folder,
                             arena *memory, text *printed)
{
    const sanitizer *tool = kernel->device.backend->sanitizer;
    sanitizer_request asked = {.pass = order->slot, .device = &kernel->device.properties, .folder = folder};
    sanitizer_command command;
    const char *words[SANITIZER_MAX_WORDS + 3] = {0}, *path = arena_format(memory, "%s/order", folder->path);
    char own_path[PATH_MAX];
    size_t count = 0;
    if (!path || !realpath("/proc/self/exe", own_path))
        return FAIL(KTUNE_IO_FAILED, "the worker cannot find its own program");
    TRY(tool->find(memory, &asked.path));
    TRY(count_data_bytes(kernel, order, &asked.data_bytes));
    TRY(tool->prepare(&asked, memory, &command));
    TRY(write_order(kernel, order, path));
    for (const char *const *next = command.variables; *next; next++)
        putenv((char *)*next); /* this worker serves no further request */
    for (; command.launcher[count]; count++)
        words[count] = command.launcher[count];
    words[count++] = own_path;
    words[count++] = SANITIZED_FLAG;
    words[count] = path;
    return program_run(words, NULL, printed);
}

static ktune_status judge(const sanitizer *tool, const char *printed, text *finding)
{
    const char *failure = strstr(printed, FAILED);
    TRY(tool->read(printed, finding));
    if (finding->length || strstr(printed, FINISHED))
        return KTUNE_OK;
    diagnostic cause = diagnostic_first_error(failure ? failure + strlen(FAILED) : printed);
    return FAIL(KTUNE_UNDECIDED, "%.*s%s", cause.length, cause.line, cause.length ? "" : "the run died");
}

ktune_status sanitized_run_start(const bound_kernel *kernel, const request *order, text *finding)
{
    static arena memory; /* the environment points into it */
    temporary_folder folder = {0};
    text printed = {0};
    ktune_status status = temporary_open(&memory, &folder);
    if (status || (status = run_tool(kernel, order, &folder, &memory, &printed)))
        goto done;
    status = judge(kernel->device.backend->sanitizer, text_string(&printed), finding);
done:
    temporary_close(&folder);
    text_free(&printed);
    return status ? KTUNE_UNDECIDED : KTUNE_OK;
}

/* A simulator poses as the real device, so that the kernel is the same. Its binaries must not be cached. */
static ktune_status open_kernel(const run_order *given, worker_setup *setup, bound_kernel **kernel)
{
    const backend *driver = backend_named(given->device.backend);
    kernel_template *template = NULL;
    device_info device;
    char first[PROPERTY_TEXT + 2];
    snprintf(first, sizeof first, "%s:0", given->device.backend);
    bool simulates = driver && driver->sanitizer->simulates;
    TRY(device_open(simulates ? first : setup->device, &device));
    if (simulates && !strstr(device.properties.name, driver->sanitizer->name))
        return FAIL(KTUNE_NO_DEVICE, "the device is %s, and not the simulator", device.properties.name);
    device.properties = given->device;
    TRY(template_load(setup->path, &setup->files, &template));
    TRY(kernel_open(template, &device, setup->settings, kernel));
    return kernel_use_cache(*kernel, simulates ? "" : setup->cache);
}

static ktune_status run_stages(const bound_kernel *kernel, const request *order)
{
    static stage_runner runner;
    loaded_config loaded = {0};
    runner.kernel = kernel;
    runner.data.is_bare = runner.data.skips_poison = true;
    ktune_status status =
        instance_open(&runner.instance, kernel, kernel->constraints, order->sizes, ALL_SIZES);
    if (status || (status = stages_load(&runner, order->config, 0, kernel->template->stage_count, NULL,
                                        (stages_built){&(compiled_config){0}, &(hash){0}}, &loaded)))
        goto done;
    status = stages_run_once(&runner, &loaded, &(variation){0}, NULL);
done:
    stages_unload(&runner, &loaded);
    stages_free(&runner);
    return status;
}

int sanitized_run_main(const char *path)
{
    text file = {0};
    run_order given;
    worker_setup setup = {0};
    bound_kernel *kernel = NULL;
    ktune_status status = file_read(path, SIZE_MAX, &file);
    if (!status && file.length < sizeof given)
        status = FAIL(KTUNE_INVALID_INPUT, "%s is cut short", path);
    if (status)
        goto done;
    memcpy(&given, file.data, sizeof given);
    if ((status = worker_setup_read(
             &(text){.data = file.data + sizeof given, .length = file.length - sizeof given}, -1, &setup)) ||
        (status = open_kernel(&given, &setup, &kernel)))
        goto done;
    status = run_stages(kernel, &given.order);
done:
    fprintf(stderr, "\n%s%s\n", status ? FAILED : FINISHED, status ? error_message() : "");
    kernel_close(kernel);
    file_set_free(&setup.files);
    text_free(&file);
    return status != KTUNE_OK;
}
