/* Asks a compiler, where one needs no device, what the reader of declarations can only guess. */
#include "device/diagnostic.h"
#include "planner/instance/fit.h"
#include "tuner/init/draft.h"

/* Compiles the default configuration. `log` gets the errors of a compilation that failed. `reflection` may be
 * NULL. */
static ktune_status compile(draft *state, draft_form form, findings *found, text *log,
                            module_reflection *reflection)
{
    bound_kernel *kernel = NULL;
    kernel_instance instance = {0};
    text written = {0};
    build stage = {0};
    draft_write(state, form, &written);
    ktune_status status = text_status(&written);
    if (status || (status = draft_open(state, &written, &kernel, &instance)))
        goto done;
    instance_select(&instance, (uint32_t[KTUNE_MAX_PARAMETERS]){0});
    status = kernel->compiler && !kernel->compiler->needs_device
                 ? fit_request(&instance, 0, NULL, &found->memory, &stage)
                 : KTUNE_NO_DEVICE;
    if (!status)
        status = fit_compile(&instance, 0, &stage);
    if (status == KTUNE_COMPILE_FAILED)
        text_add(log, error_message());
    if (!status && reflection)
        status = kernel->compiler->reflect(&stage.request, &stage.binary, &state->memory, reflection);
    if (!status && form == FORM_PROBE && !state->is_shader) {
        found->report = stage.request.report->parameters ? stage.request.report : NULL;
        /* Some compilers give the device's limit for a kernel without bounds. */
        bool is_bounded = stage.used.max_threads != kernel->device.properties.max_threads;
        found->most_threads = is_bounded ? stage.used.max_threads : 0;
    }
done:
    instance_close(&instance);
    kernel_close(kernel);
    text_free(&written);
    text_free(&stage.binary);
    return status;
}

ktune_status draft_reflect(draft *state, draft_form form, module_reflection *result)
{
    findings found = {0};
    ktune_status status = compile(state, form, &found, &found.log, result);
    findings_free(&found);
    return status;
}

/* Returns whether any is new. */
static bool note_undefined(findings *found, const char *log)
{
    bool is_new = false;
    for (const char *at = log; (at = diagnostic_next_undefined(at));) {
        const char *name = arena_copy(&found->memory, at, name_length(at));
        if (!name || code_word_in(name, text_string(&found->undefined)))
            continue;
        text_join(&found->undefined, " ", name);
        is_new = true;
    }
    return is_new;
}

/* A name that seemed undeclared is none if the compiler has no complaint about it. */
static ktune_status confirm_undeclared(draft *state, findings *found, bool *has_news)
{
    text log = {0};
    bool has_guesses = false;
    EACH_SYMBOL (name, &state->store)
        has_guesses |= name->is_undeclared;
    ktune_status status = has_guesses ? compile(state, FORM_BARE_PROBE, found, &log, NULL) : KTUNE_OK;
    bool is_complete =
        !status || (note_undefined(found, text_string(&log)) && !diagnostic_is_cut_short(text_string(&log)));
    EACH_SYMBOL (name, &state->store) {
        if (!name->is_undeclared || !is_complete || diagnostic_quotes_name(text_string(&log), name->name))
            continue;
        text_join(&found->declared, " ", name->name);
        *has_news = true;
    }
    text_free(&log);
    return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
}

static bool has_other_types(draft *state, const compile_report *report)
{
    size_t count = 0;
    bool differs = state->has_unknown_types;
    for (; count < state->passed_count; count++) {
        const code_type *type = &state->arguments[count].declared.type;
        const compiled_parameter *compiled = &report->parameters[MINIMUM(count, report->parameter_count)];
        differs =
            differs || count >= report->parameter_count ||
            type->element.bytes != (type->pointers ? MAXIMUM(compiled->pointee_bytes, 1) : compiled->bytes);
    }
    return differs || count != report->parameter_count;
}

ktune_status draft_ask_compiler(draft *state, findings *found, bool *has_news)
{
    *has_news = false;
    if (!found->has_asked && !state->is_shader)
        TRY(confirm_undeclared(state, found, has_news));
    found->has_asked = true;
    if (*has_news || found->has_compiled || found->largest_size || found->doubts_host)
        return KTUNE_OK;
    text_truncate(&found->log, 0);
    ktune_status status = compile(state, FORM_PROBE, found, &found->log, NULL);
    found->has_compiled = !status;
    if (status == KTUNE_COMPILE_FAILED)
        *has_news = note_undefined(found, text_string(&found->log));
    else if (!status)
        *has_news = (found->report && has_other_types(state, found->report)) ||
                    (found->most_threads && !draft_resolve(state, state->most_threads));
    return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
}

void findings_free(findings *found)
{
    arena_free(&found->memory);
    file_set_free(&found->data_files);
    text_free(&found->undefined);
    text_free(&found->declared);
    text_free(&found->log);
}
