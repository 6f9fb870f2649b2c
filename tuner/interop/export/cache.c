/* A cache that Kernel Tuner replays. It finds an entry by its values, in the order of the user's parameters,
 * and stops at a configuration that has none. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/name.h"
#include "planner/instance/instance.h"
#include "solver/space.h"
#include "tuner/interop/export/formats.h"

enum { MAX_UNMEASURED = 1000000 };

/* A simulation with a time limit needs them; ktune does not keep them. */
static const char *const overheads[] = {"compile_time", "verification_time", "benchmark_time",
                                        "strategy_time", "framework_time"};
static const char *const result_keys[] = {"time", "times", "timestamp", "__error__"};

typedef struct cache_writer {
    const study_results *study;
    json_writer *json;
    arena memory;
    const char *kernel_name, **names; /* of the parameters, in the cache's order */
    size_t count;
    pair_list sizes;
    bound_kernel *kernel; /* NULL without a template that binds to no device */
    keyset measured;      /* in the kernel's terms */
    size_t unmeasured;
} cache_writer;

static bool has_same_parameters(const kernel_template *template, pair_list config)
{
    for (uint32_t i = 0; i < template->parameter_count; i++)
        if (!pairs_find(config, template->parameters[i].name))
            return false;
    return template->parameter_count == config.count;
}

static ktune_status use_template_order(cache_writer *state, const kernel_template *template)
{
    pair_list config = state->study->results.items[0].config, stored = state->study->sizes;
    for (size_t i = 0; i < state->count; i++)
        for (size_t k = 0; k < config.count; k++)
            if (strcmp(config.items[k].name, template->parameters[i].name) == 0)
                state->names[i] = config.items[k].name;
    state->sizes = (pair_list){ARENA_NEW(&state->memory, named_value, template->size_count), 0};
    for (uint32_t i = 0; state->sizes.items && i < template->size_count; i++)
        for (size_t k = 0; k < stored.count; k++)
            if (strcmp(stored.items[k].name, template->sizes[i].name) == 0)
                state->sizes.items[state->sizes.count++] = stored.items[k];
    if (template->stage_count == 1)
        state->kernel_name = arena_string(&state->memory, template->stages.items[0].entry);
    return state->sizes.items && state->kernel_name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* Binds it to the device `none`, since Kernel Tuner's simulation applies no device limits either. */
static ktune_status bind_template(cache_writer *state, kernel_template *template)
{
    pair_list chosen = state->study->settings;
    const char **settings = ARENA_NEW(&state->memory, const char *, chosen.count + 1);
    device_info none;
    ktune_status status = settings ? device_open("none", &none) : KTUNE_NO_MEMORY;
    if (status)
        goto fail;
    for (size_t i = 0; i < chosen.count; i++) {
        text pair = {0};
        text_format(&pair, "%s=", chosen.items[i].name);
        value_print(chosen.items[i].item, &pair);
        if (!(settings[i] = text_keep(&pair, &state->memory))) {
            status = KTUNE_NO_MEMORY;
            goto fail;
        }
    }
    return kernel_open(template, &none, settings, &state->kernel);
fail:
    template_free(template);
    return status;
}

static int by_value(const void *left, const void *right)
{
    value a = *(const value *)left, b = *(const value *)right;
    if (value_is_number(a) && value_is_number(b))
        return THREE_WAY(value_as_real(a), value_as_real(b));
    return a.kind == b.kind ? strcmp(a.string, b.string) : THREE_WAY(a.kind, b.kind);
}

/* The template's values, and then any others that the results have. */
static void write_values(cache_writer *state, size_t parameter)
{
    const study_results *study = state->study;
    const variable *listed = state->kernel ? &state->kernel->parameters[parameter] : &(variable){0};
    value *seen = calloc(study->results.count, sizeof *seen);
    size_t count = seen ? study->results.count : 0;
    state->json->out.failed |= !seen;
    for (size_t i = 0; i < count; i++)
        seen[i] = *pairs_find(study->results.items[i].config, state->names[parameter]);
    array_sort(seen, count, sizeof *seen, by_value);
    json_open_list(state->json, state->names[parameter]);
    for (uint32_t i = 0; i < listed->count; i++)
        value_write_json(state->json, NULL, listed->values[i]);
    for (size_t i = 0; i < count; i++)
        if ((i == 0 || !value_equal(seen[i - 1], seen[i])) && variable_find(listed, seen[i]) == ANY_VALUE)
            value_write_json(state->json, NULL, seen[i]);
    json_close_list(state->json);
    free(seen);
}

static void write_header(cache_writer *state)
{
    json_writer *json = state->json;
    json_open_object(json, NULL);
    json_write_string(json, "schema_version", "1.0.0");
    json_write_string(json, "device_name", state->study->study.key->device.model);
    json_write_string(json, "kernel_name", state->kernel_name);
    pairs_write_json(json, "problem", state->study->sizes);
    if (state->sizes.count <= 1) {
        value_write_json(json, "problem_size",
                         state->sizes.count ? state->sizes.items[0].item : value_integer(1));
    } else {
        json_open_list(json, "problem_size");
        for (size_t i = 0; i < state->sizes.count; i++)
            value_write_json(json, NULL, state->sizes.items[i].item);
        json_close_list(json);
    }
    json_new_line(json, 0);
    json_open_list(json, "tune_params_keys");
    for (size_t i = 0; i < state->count; i++)
        json_write_string(json, NULL, state->names[i]);
    json_close_list(json);
    json_new_line(json, 0);
    json_open_object(json, "tune_params");
    for (size_t i = 0; i < state->count; i++)
        write_values(state, i);
    json_close_object(json);
    json_new_line(json, 0);
    json_write_string(json, "objective", EXPORT_OBJECTIVE->name);
}

static const char *error_name(const study_result *result)
{
    if (!result)
        return "InvalidConfig";
    return result->status == TRIAL_COMPILE ? "CompilationFailedConfig" : "RuntimeFailedConfig";
}

/* An entry is one object, so a metric cannot have the name of anything else in it. */
static void write_metrics(const study_result *result, json_writer *json)
{
    for (size_t i = 0; i < result->others.count; i++) {
        const result_metric *next = &result->others.items[i];
        if (!pairs_find(result->config, next->name) &&
            !name_is_among(next->name, result_keys, COUNT_OF(result_keys)) &&
            !name_is_among(next->name, overheads, COUNT_OF(overheads)))
            json_write_real(json, next->name, next->figure);
    }
}

/* `result` is NULL for a configuration that was never measured. */
static void write_entry(cache_writer *state, pair_list config, const study_result *result)
{
    json_writer *json = state->json;
    text key = {0};
    for (size_t i = 0; i < state->count; i++) {
        text_add(&key, i ? "," : "");
        pairs_print_value(*pairs_find(config, state->names[i]), &key);
    }
    json_new_line(json, 0);
    json_open_object(json, text_string(&key));
    json->out.failed |= key.failed;
    text_free(&key);
    for (size_t i = 0; i < state->count; i++)
        value_write_json(json, state->names[i], *pairs_find(config, state->names[i]));
    if (result && result->status == TRIAL_OK) {
        json_write_real(json, EXPORT_OBJECTIVE->name, result->ranked_time);
        json_open_list(json, "times");
        json_write_real(json, NULL, result->measured.time.time_ms);
        json_close_list(json);
        write_metrics(result, json);
    } else {
        const char *error = error_name(result);
        /* Older versions look under the objective. */
        json_write_string(json, EXPORT_OBJECTIVE->name, error);
        json_write_string(json, "__error__", error);
    }
    for (size_t i = 0; i < COUNT_OF(overheads); i++)
        json_write_integer(json, overheads[i], 0);
    json_write_string(json, "timestamp",
                      clock_date_text(result ? result->date : state->study->study.row->date).text);
    json_close_object(json);
}

static ktune_status write_if_unmeasured(void *context, const uint32_t *config)
{
    cache_writer *state = context;
    named_value pairs[KTUNE_MAX_PARAMETERS];
    if (keyset_has(&state->measured, config))
        return KTUNE_OK;
    for (size_t i = 0; i < state->count; i++)
        pairs[i] = (named_value){state->names[i], state->kernel->parameters[i].values[config[i]]};
    write_entry(state, (pair_list){pairs, state->count}, NULL);
    state->unmeasured++;
    return text_status(&state->json->out);
}

static ktune_status write_unmeasured_in(cache_writer *state, space *valid)
{
    space_size size;
    state->measured.width = state->count;
    for (size_t i = 0; i < state->study->results.count; i++) {
        uint32_t config[KTUNE_MAX_PARAMETERS];
        for (size_t k = 0; k < state->count; k++)
            config[k] = variable_find(&state->kernel->parameters[k],
                                      *pairs_find(state->study->results.items[i].config, state->names[k]));
        TRY(keyset_add(&state->measured, config, NULL));
    }
    TRY(space_count(valid, &size));
    if (size.kind != COUNT_EXACT || size.valid - state->measured.count > MAX_UNMEASURED)
        return FAIL(KTUNE_UNDECIDED, "the space is too large");
    return space_each(valid, write_if_unmeasured, state);
}

static ktune_status write_unmeasured(cache_writer *state)
{
    const kernel_template *template = state->kernel->template;
    int64_t sizes[KTUNE_MAX_SIZES] = {0};
    uint32_t given = 0;
    for (uint32_t i = 0; i < template->size_count; i++) {
        const value *size = pairs_find(state->sizes, template->sizes[i].name);
        sizes[i] = size ? size->integer : 0;
        given |= (uint32_t)(size != NULL) << i;
    }
    kernel_instance instance;
    space *valid = NULL;
    ktune_status status = instance_open(&instance, state->kernel, state->kernel->constraints, sizes, given);
    if (status)
        goto done;
    if ((status = space_open(&instance.hard, &(solver_options){0}, &valid)))
        goto done;
    status = write_unmeasured_in(state, valid);
done:
    space_close(valid);
    instance_close(&instance);
    return status;
}

/* The measured results are written even if the unmeasured configurations cannot be listed. */
static ktune_status write_cache(cache_writer *state, kernel_template *template, const logger *log)
{
    ktune_status status = template ? bind_template(state, template) : KTUNE_OK;
    write_header(state);
    json_open_object(state->json, "cache");
    for (size_t i = 0; i < state->study->results.count; i++)
        write_entry(state, state->study->results.items[i].config, &state->study->results.items[i]);
    if (state->kernel)
        status = write_unmeasured(state);
    /* Kernel Tuner recognises a complete file by this ending. */
    text_add(&state->json->out, "}\n}\n");
    if (status == KTUNE_NO_MEMORY)
        return status;
    if (status)
        log_write(log, KTUNE_LOG_WARNING, "the cache has only the measured configurations: %s",
                  error_message());
    else if (state->unmeasured)
        log_write(log, KTUNE_LOG_INFO,
                  "%zu configurations were never measured, and are written as InvalidConfig",
                  state->unmeasured);
    return KTUNE_OK;
}

static ktune_status refuse_names(pair_list config, const char *const *reserved, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pairs_find(config, reserved[i]))
            return FAIL(KTUNE_INVALID_INPUT,
                        "a cache cannot hold a parameter named %s, but the format t4 can", reserved[i]);
    return KTUNE_OK;
}

static ktune_status choose_layout(cache_writer *state, const kernel_template *template)
{
    pair_list config = state->study->results.items[0].config;
    TRY(refuse_names(config, result_keys, COUNT_OF(result_keys)));
    TRY(refuse_names(config, overheads, COUNT_OF(overheads)));
    state->count = config.count;
    if (!(state->names = ARENA_NEW(&state->memory, const char *, config.count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < config.count; i++)
        state->names[i] = config.items[i].name;
    return template ? use_template_order(state, template) : KTUNE_OK;
}

ktune_status export_cache(const study_results *study, kernel_template *template, const logger *log,
                          json_writer *out)
{
    cache_writer state = {
        .study = study, .json = out, .kernel_name = study->study.key->kernel, .sizes = study->sizes};
    if (template && !has_same_parameters(template, study->results.items[0].config)) {
        log_write(log, KTUNE_LOG_WARNING,
                  "%s has other parameters than the results, so those are ordered by name", template->path);
        template_free(template);
        template = NULL;
    }
    ktune_status status = choose_layout(&state, template);
    if (status)
        template_free(template);
    else
        status = write_cache(&state, template, log);
    kernel_close(state.kernel);
    keyset_free(&state.measured);
    arena_free(&state.memory);
    return status;
}
