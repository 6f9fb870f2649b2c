#include "tuner/measure/worker_setup.h"

#include <string.h>

/* Four strings, then the settings, an empty string and the packed files. A zero byte ends each string. */
ktune_status worker_setup_write(const bound_kernel *kernel, text *out)
{
    text_format(out, "%s%c%s%c%s%c%s%c", kernel->template->path, 0, kernel->device.name, 0,
                kernel->device.properties.name, 0, kernel->key.version, 0);
    const char *settings[TEMPLATE_MAX_SETTINGS + 1];
    arena memory = {0};
    ktune_status status = kernel_list_settings(kernel, &memory, settings);
    for (size_t i = 0; !status && settings[i]; i++)
        text_format(out, "%s%c", settings[i], 0);
    arena_free(&memory);
    TRY(status);
    text_append(out, "", 1);
    file_set_pack(&kernel->template->files, out);
    return text_status(out);
}

ktune_status worker_setup_read(const text *attached, worker_setup *result)
{
    *result = (worker_setup){0};
    const char **leading[] = {&result->path, &result->device, &result->model, &result->version};
    const char *at = text_string(attached), *end = at + attached->length;
    for (size_t i = 0; at + strlen(at) < end; at += strlen(at) + 1, i++) {
        if (i < COUNT_OF(leading))
            *leading[i] = at;
        else if (!*at)
            return file_set_unpack(&result->files, at + 1, (size_t)(end - at - 1));
        else if (i - COUNT_OF(leading) < TEMPLATE_MAX_SETTINGS)
            result->settings[i - COUNT_OF(leading)] = at;
    }
    return FAIL(KTUNE_INVALID_INPUT, "the worker's setup is cut short");
}
