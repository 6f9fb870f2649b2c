#include "tuner/measure/recorded_results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "db/store/readings.h"
#include "device/replay/figures.h"

enum { MAX_OTHER_BYTES = 16 << 10 }; /* of one result's other metrics */

typedef struct loading {
    const bound_kernel *kernel;
    recorded_results *results;
    recorded_figures figures; /* of the present result, as are the next two */
    text label, lines;
} loading;

static value value_of_node(const json_document *document, const cJSON *node)
{
    int64_t integer = 0;
    if (json_integer(document, node, &integer))
        return value_integer(integer);
    if (cJSON_IsBool(node))
        return value_boolean(cJSON_IsTrue(node));
    return cJSON_IsString(node)   ? value_string(node->valuestring)
           : cJSON_IsNumber(node) ? value_real(node->valuedouble)
                                  : value_fault(FAULT_TYPE);
}

/* KTT's T4 has every value as a string. */
static ktune_status find_value(const recorded_result *result, const cJSON *node, const variable *among,
                               uint32_t *index)
{
    *index = variable_find(among, value_of_node(result->document, node));
    if (*index != ANY_VALUE || !cJSON_IsString(node))
        return KTUNE_OK;
    arena memory = {0};
    value meant = value_parse(&memory, node->valuestring);
    *index = variable_find(among, meant);
    arena_free(&memory);
    return meant.kind == VALUE_FAULT ? KTUNE_NO_MEMORY : KTUNE_OK;
}

static bool has_choice(const template_choice *choices, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(choices[i].name, name) == 0)
            return true;
    return false;
}

/* Dropping a parameter would merge different configurations. */
static ktune_status refuse_unknown_names(const kernel_template *template, const recorded_result *result)
{
    JSON_EACH (name, result->tuned) {
        if (has_choice(template->parameters, template->parameter_count, name->string) ||
            has_choice(template->settings, template->setting_count, name->string))
            continue;
        const cJSON *node = json_member(result->configuration, name->string);
        return JSON_FAIL(result->document, node ? node : result->configuration, "%s has no parameter %s",
                         template->path, name->string);
    }
    return KTUNE_OK;
}

/* `unlisted` is a value that the template does not have, or a setting that the kernel does not; else NULL. */
static ktune_status read_config(const bound_kernel *kernel, const recorded_result *result, uint32_t *config,
                                const cJSON **unlisted)
{
    const kernel_template *template = kernel->template;
    *unlisted = NULL;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const variable *parameter = &kernel->parameters[i];
        const cJSON *node = json_member(result->configuration, parameter->name);
        bool is_implied = kernel->implied[i] != ANY_VALUE;
        if (!node && parameter->count > 1 && !is_implied)
            return JSON_FAIL(result->document, result->configuration,
                             "this result has no value for %s, a parameter of %s", parameter->name,
                             template->path);
        config[i] = is_implied ? kernel->implied[i] : 0;
        if (node)
            TRY(find_value(result, node, parameter, &config[i]));
        *unlisted = config[i] == ANY_VALUE ? node : *unlisted;
    }
    for (uint32_t i = 0; i < template->setting_count; i++) {
        const cJSON *node = json_member(result->configuration, template->settings[i].name);
        uint32_t index = 0;
        if (node)
            TRY(find_value(result, node, &(variable){.values = &kernel->slots[SLOT_SETTINGS + i], .count = 1},
                           &index));
        *unlisted = index == ANY_VALUE ? node : *unlisted;
    }
    return refuse_unknown_names(template, result);
}

static void describe_pair(const recorded_result *result, const cJSON *node, text *out)
{
    value found = value_of_node(result->document, node);
    text_format(out, "%s=", node->string);
    if (found.kind == VALUE_FAULT)
        text_add(out, cJSON_IsNull(node) ? "null" : "[...]");
    else
        value_print(found, out);
}

/* A tab always follows the name, so that no line is taken for the energy or the error. */
static void add_other(loading *state, const recorded_figure *figure)
{
    const kernel_template *template = state->kernel->template;
    if (strpbrk(figure->name, "\t\n") || strchr(figure->unit, '\n') ||
        has_choice(template->parameters, template->parameter_count, figure->name) ||
        has_choice(template->settings, template->setting_count, figure->name))
        return;
    text_truncate(&state->label, 0);
    text_format(&state->label, "%s\t%s", figure->name, figure->unit);
    readings_add_line(&state->lines, text_string(&state->label), figure->amount);
}

static ktune_status take_figures(loading *state, const recorded_result *result, recorded_outcome *outcome)
{
    TRY(figures_read(result, &state->figures));
    outcome->energy_j = state->figures.energy_j;
    outcome->error = state->figures.error;
    text_truncate(&state->lines, 0);
    for (size_t i = 0; i < state->figures.others.count; i++) {
        size_t before = state->lines.length;
        add_other(state, &state->figures.others.items[i]);
        if (state->lines.length > MAX_OTHER_BYTES) {
            text_truncate(&state->lines, before);
            state->results->overlong++;
            break;
        }
    }
    TRY(text_status(&state->label));
    TRY(text_status(&state->lines));
    outcome->other_metrics =
        state->lines.length ? arena_string(&state->results->memory, state->lines.data) : NULL;
    return outcome->other_metrics || !state->lines.length ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status take_result(void *context, const recorded_result *result)
{
    loading *state = context;
    recorded_results *results = state->results;
    uint32_t config[KTUNE_MAX_PARAMETERS], number = 0;
    const cJSON *unlisted = NULL;
    TRY(read_config(state->kernel, result, config, &unlisted));
    if (unlisted && !results->foreign++)
        describe_pair(result, unlisted, &results->first_foreign);
    if (unlisted)
        return text_status(&results->first_foreign);
    TRY(keyset_add(&results->configs, config, &number));
    if (number == results->outcomes.count)
        TRY(ARRAY_PUSH(&results->outcomes,
                       (recorded_outcome){result->status, INFINITY, INFINITY, NAN, NAN, NULL}));
    recorded_outcome *outcome = &results->outcomes.items[number];
    if (result->status == TRIAL_WRONG || (result->status == TRIAL_OK && outcome->status != TRIAL_WRONG))
        outcome->status = result->status;
    double *least = result->unit_ms > 0 ? &outcome->time_ms : &outcome->time_in_file_unit;
    double time = result->unit_ms > 0 ? result->time * result->unit_ms : result->time;
    if (result->status != TRIAL_OK || !(time < *least))
        return KTUNE_OK;
    *least = time;
    return take_figures(state, result, outcome);
}

/* A cache is in milliseconds. The other formats have no default, but a T1 file gives its results' unit. */
static double assume_unit(const kernel_template *template, const char *path, recording_format format,
                          const logger *log)
{
    if (format == RECORDING_CACHE)
        return 1;
    bool stated = template->result_unit_ms > 0;
    log_write(log, KTUNE_LOG_WARNING, "%s states no unit of time, so its times are read in %s%s", path,
              stated ? "the TimeUnit of " : "milliseconds", stated ? template->path : "");
    return stated ? template->result_unit_ms : 1;
}

static void convert_times(recorded_results *results, double unit_ms)
{
    for (size_t i = 0; i < results->outcomes.count; i++) {
        recorded_outcome *outcome = &results->outcomes.items[i];
        outcome->time_ms = fmin(outcome->time_ms, outcome->time_in_file_unit * unit_ms);
        if (outcome->status == TRIAL_OK && !(outcome->time_ms > 0 && isfinite(outcome->time_ms)))
            outcome->status = TRIAL_CRASH;
        if (outcome->status != TRIAL_OK)
            *outcome = (recorded_outcome){.status = outcome->status, .energy_j = NAN, .error = NAN};
    }
}

ktune_status results_load(const bound_kernel *kernel, const char *path, const logger *log,
                          recorded_results *results)
{
    *results = (recorded_results){.configs.width = kernel->parameter_count};
    loading state = {.kernel = kernel, .results = results};
    ktune_status status = recording_read(path, take_result, &state, &results->header);
    free(state.figures.others.items);
    text_free(&state.label);
    text_free(&state.lines);
    TRY(status);
    const recording_header *header = &results->header;
    convert_times(results, header->unit_ms > 0 ? header->unit_ms
                                               : assume_unit(kernel->template, path, header->format, log));
    if (header->cut_short)
        log_write(log, KTUNE_LOG_WARNING, "%s ends inside a result, which is left out", path);
    if (header->sizes.unreadable && kernel->template->size_count)
        log_write(log, KTUNE_LOG_WARNING, "%s: the problem size is ignored, as it is not in whole numbers",
                  path);
    if (*header->objective)
        log_write(log, KTUNE_LOG_WARNING, "%s was tuned for %s, but ktune ranks its results by time%s", path,
                  header->objective,
                  figures_name_is_energy(header->objective) ? " unless the objective is energy" : "");
    if (results->overlong)
        log_write(log, KTUNE_LOG_WARNING,
                  "%s: %zu results have more than %d KiB of metrics, and the rest are left out", path,
                  results->overlong, MAX_OTHER_BYTES >> 10);
    if (results->foreign)
        log_write(log, KTUNE_LOG_WARNING,
                  "%s: %zu results are left out, as they have a value that %s does not list, such as %s",
                  path, results->foreign, kernel->template->path, text_string(&results->first_foreign));
    return results->configs.count ? KTUNE_OK
                                  : FAIL(KTUNE_INVALID_INPUT, "%s has no result for any configuration of %s",
                                         path, kernel->template->path);
}

void results_adopt_sizes(const bound_kernel *kernel, const recorded_sizes *recorded, int64_t *sizes,
                         uint32_t *given)
{
    for (uint32_t i = 0; i < kernel->template->size_count; i++) {
        for (size_t k = 0; k < recorded->count && !(*given >> i & 1); k++) {
            if (recorded->named ? strcmp(recorded->names[k], kernel->template->sizes[i].name) != 0 : k != i)
                continue;
            sizes[i] = recorded->values[k];
            *given |= 1U << i;
        }
    }
}

metrics recorded_metrics(const recorded_outcome *outcome)
{
    metrics values = {.time = {outcome->time_ms, outcome->time_ms, outcome->time_ms, 0}};
    if (!isnan(outcome->energy_j))
        metrics_set(&values, METRIC_ENERGY, outcome->energy_j);
    if (!isnan(outcome->error))
        metrics_set(&values, METRIC_ERROR, outcome->error);
    return values;
}

void results_free(recorded_results *results)
{
    arena_free(&results->memory);
    keyset_free(&results->configs);
    free(results->outcomes.items);
    text_free(&results->first_foreign);
}
