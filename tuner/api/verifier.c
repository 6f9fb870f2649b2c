#include "tuner/api/verifier.h"

#include <string.h>

#include "planner/instance/public_value.h"
#include "tuner/measure/host_data.h"
#include "tuner/measure/request.h"

/* NULL unless a file holds it as it is. */
static const void *stored_input(const kernel_instance *instance, uint32_t index, size_t bytes)
{
    return host_plain_file(instance, index, instance->kernel->template->arguments[index].fill_file, bytes);
}

static ktune_status make_inputs(verifier *self, kernel_instance *instance, const uint32_t *config)
{
    const kernel_template *template = instance->kernel->template;
    instance_select(instance, config);
    TRY(host_bind(instance, self->arguments));
    hash key = host_data_key(instance, config, self->arguments);
    if (memcmp(&key, &self->inputs_key, sizeof key) == 0)
        return KTUNE_OK;
    self->inputs_key = (hash){0};
    for (uint32_t i = 0; i < template->argument_count; i++) {
        text *input = &self->inputs[i];
        if (!host_has_input(&template->arguments[i]))
            continue;
        text_truncate(input, 0);
        if (stored_input(instance, i, self->arguments[i].bytes))
            continue;
        if (!text_extend(input, self->arguments[i].bytes))
            return FAIL_MEMORY();
        TRY(host_fill(instance, i, INPUTS_USUAL, input->data, input->length));
    }
    self->inputs_key = key;
    return KTUNE_OK;
}

ktune_status verifier_run(void *context, kernel_instance *instance, const uint32_t *config,
                          const text *outputs, text *complaint)
{
    verifier *self = context;
    const bound_kernel *kernel = instance->kernel;
    ktune_host_argument arguments[TEMPLATE_MAX_ARGUMENTS];
    element_text types[TEMPLATE_MAX_ARGUMENTS];
    ktune_value values[KTUNE_MAX_PARAMETERS];
    ktune_verification run = {.arguments = arguments,
                              .sizes = instance->sizes,
                              .size_count = kernel->template->size_count,
                              .config = values,
                              .parameter_count = kernel->parameter_count};
    size_t offset = 0;
    bool wrong = false;
    TRY(make_inputs(self, instance, config));
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        values[i] = value_to_public(&kernel->parameters[i], config[i]);
    for (uint32_t i = 0; i < kernel->template->argument_count; i++) {
        const template_argument *declared = &kernel->template->arguments[i];
        if (argument_origin(declared) != KTUNE_ARGUMENT_CALLER)
            continue;
        ktune_host_argument *shown = &arguments[run.argument_count++];
        types[i] = element_name(instance_type(instance, i));
        *shown = (ktune_host_argument){.name = declared->name,
                                       .type = types[i].text,
                                       .element_bytes = instance_type(instance, i).bytes,
                                       .bytes = self->arguments[i].bytes};
        shown->before = self->arguments[i].scalar;
        if (argument_is_buffer(declared)) {
            const void *stored = stored_input(instance, i, shown->bytes);
            shown->before = stored ? stored : self->inputs[i].data;
        }
        if (!is_returned(kernel->template, i))
            continue;
        if (offset + shown->bytes > outputs->length) {
            text_add(complaint, "it damaged the process that ran it");
            return text_status(complaint);
        }
        *(argument_is_output(declared) ? &shown->after : &shown->before) = text_string(outputs) + offset;
        offset += output_room(shown->bytes);
    }
    TRY(callbacks_verify(self->calls, &run, &wrong));
    if (wrong)
        text_format(complaint, "%.*s", (int)sizeof run.message,
                    *run.message ? run.message : "the verifier refused its outputs");
    return text_status(complaint);
}

void verifier_free(verifier *self)
{
    for (size_t i = 0; i < COUNT_OF(self->inputs); i++)
        text_free(&self->inputs[i]);
}
