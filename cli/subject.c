#include "cli/subject.h"

#include <stdlib.h>
#include <string.h>

#include "cli/output.h"
#include "db/store/store.h"
#include "kernels/template/data_override.h"
#include "kernels/template/load.h"
#include "tuner/client/public_kernel.h"

/* One --set may hold several settings, unless a value of its own has a comma. */
const char **subject_settings(options *given)
{
    size_t room = 1, count = 0;
    for (const char **typed = given->values[FLAG_SET]; *typed; typed++)
        room += strlen(*typed) + 1;
    const char **settings = ARENA_NEW(&given->memory, const char *, room);
    for (const char **typed = given->values[FLAG_SET]; settings && *typed; typed++) {
        const char **items = options_split(&given->memory, *typed);
        bool all_named = items != NULL;
        for (size_t i = 0; items && items[i]; i++)
            all_named = all_named && strchr(items[i], '=');
        for (size_t i = 0; all_named && items[i]; i++)
            settings[count++] = items[i];
        if (!all_named)
            settings[count++] = *typed;
    }
    return settings;
}

ktune_status subject_open_device(const char *name, const kernel_template *template, device_info *device)
{
    *device = (device_info){0};
    ktune_status status = device_open_for(name, template, device);
    int count = 0;
    if (status == KTUNE_NO_DEVICE && device->backend && device->index > 0 &&
        !device->backend->count(&count) && device->index >= count)
        return KTUNE_INVALID_ARGUMENT;
    return status;
}

/* The template's own paths are then relative to the working folder. */
static ktune_status add_standard_input(file_set *files, const char *name)
{
    static file_set read_once; /* a command loads the template once for each device */
    stored_file file;
    TRY(file_set_text(&read_once, "/dev/stdin", &file));
    return file_set_add(files, name, file.data, file.length);
}

ktune_status subject_load_template(const options *given, const char *name, kernel_template **template)
{
    file_set files = {0};
    ktune_status status = data_override_add(&files, given->values[FLAG_INPUT], given->values[FLAG_EXPECT]);
    if (!status && strcmp(name, "-") == 0)
        status = add_standard_input(&files, name);
    if (!status)
        status = template_load(name, &files, template);
    file_set_free(&files);
    return status;
}

ktune_status subject_open_on(subject *out, options *given, const char *name, const char *device_name)
{
    memset(out, 0, sizeof *out);
    kernel_template *template = NULL;
    device_info device;
    const char **settings = subject_settings(given);
    TRY(settings ? subject_load_template(given, name, &template) : KTUNE_NO_MEMORY);
    ktune_status status = sizes_read(given, template, &out->problems);
    bool runnable = template->stage_count && !template->unrunnable_reason;
    if (status ||
        (status = subject_open_device(device_name || runnable ? device_name : "none", template, &device))) {
        template_free(template);
        return status;
    }
    TRY(kernel_open(template, &device, settings, &out->kernel));
    TRY(kernel_restrict_all(out->kernel, WHERE_NAME, given->values[FLAG_WHERE], &given->memory,
                            &out->constraints));
    /* Without a place for a database, its path stays empty, and those who need one say so. */
    if (store_choose_path(option_text(given, FLAG_DB), &out->database) == KTUNE_NO_MEMORY)
        return KTUNE_NO_MEMORY;
    return instance_open(&out->instance, out->kernel, out->constraints, out->problems.items[0].sizes,
                         out->problems.items[0].given);
}

/* For commands that take the template as their operand, one device and one size. */
static ktune_status subject_open(subject *out, options *given)
{
    TRY(subject_open_on(out, given, given->operand, option_text(given, FLAG_DEVICE)));
    const kernel_template *template = out->kernel->template;
    if (template->unrunnable_reason && !template->stage_count && out->kernel->device.kind == DEVICE_PROFILE)
        log_write(&terminal_log, KTUNE_LOG_WARNING, "the device's limits are not applied: %s",
                  template->unrunnable_reason);
    if (given->counts[FLAG_DEVICE] > 1 || out->problems.count > 1)
        return FAIL(
            KTUNE_INVALID_ARGUMENT,
            "only `ktune tune` takes several devices or problems; write one problem as --problem m=1,n=2");
    return KTUNE_OK;
}

void subject_close(subject *opened)
{
    instance_close(&opened->instance);
    kernel_close(opened->kernel);
    free(opened->problems.items);
    text_free(&opened->database);
}

ktune_status subject_run(options *given, ktune_status (*action)(subject *opened, options *given))
{
    subject opened;
    ktune_status status = subject_open(&opened, given);
    if (!status)
        status = action(&opened, given);
    subject_close(&opened);
    return status;
}
