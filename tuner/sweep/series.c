#include "tuner/sweep/series.h"

#include "kernels/source/version.h"

ktune_status series_of_kernel(const bound_kernel *kernel, const char *tag, bool cold_cache,
                              const char *verifier, arena *memory, series_key *series)
{
    hash data = hash_start();
    text compiler = {0};
    *series = kernel->key;
    if (!kernel->template->unrunnable_reason)
        TRY(version_of_data(kernel->template, kernel->key.version, &data));
    if (verifier)
        hash_string(&data, verifier);
    const kernel_compiler *first = kernel->sources && kernel->template->stage_count
                                       ? kernel_compiler_of(kernel, kernel->template->stages.items)
                                       : kernel->compiler;
    ktune_status status = kernel->device.kind == DEVICE_PRESENT
                              ? first->version(&kernel->device.properties, &compiler)
                              : KTUNE_OK;
    series->compiler = text_keep(&compiler, memory);
    series->data = arena_string(memory, hash_hex(data).text);
    series->tag = tag ? tag : "";
    series->timing = cold_cache ? "cold" : "warm";
    TRY(status);
    return series->compiler && series->data ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status series_allow_missing_data(const bound_kernel *kernel)
{
    kernel_template *template = kernel->template;
    ktune_status status =
        template->unrunnable_reason ? KTUNE_OK : version_of_data(template, NULL, &(hash){0});
    if (status != KTUNE_NOT_FOUND)
        return status;
    template->unrunnable_reason = arena_string(&template->memory, error_message());
    return template->unrunnable_reason ? KTUNE_OK : KTUNE_NO_MEMORY;
}
