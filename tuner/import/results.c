#include "tuner/import/results.h"

#include <stdlib.h>
#include <string.h>

typedef struct loading {
    const kernel *bound;
    recorded_results *results;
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

static ktune_status take_result(void *context, const recorded_result *result)
{
    const loading *state = context;
    recorded_results *results = state->results;
    uint32_t config[KTUNE_MAX_PARAMETERS], number = 0;
    bool listed = true;
    for (uint32_t i = 0; i < state->bound->parameter_count; i++) {
        const variable *parameter = &state->bound->parameters[i];
        const cJSON *node = json_member(result->configuration, parameter->name);
        if (!node && parameter->count > 1)
            return JSON_FAIL(result->document, result->configuration,
                             "this result has no value for %s, a parameter of %s", parameter->name,
                             state->bound->source->path);
        config[i] = node ? variable_find(parameter, value_of_node(result->document, node)) : 0;
        listed = listed && config[i] != ANY_VALUE;
    }
    /* In T4 the object holds nothing but parameters. Dropping one would merge different configurations. */
    if (result->configuration != result->document->root) {
        JSON_EACH (node, result->configuration) {
            uint32_t i = 0;
            while (i < state->bound->parameter_count &&
                   strcmp(state->bound->parameters[i].name, node->string) != 0)
                i++;
            if (i == state->bound->parameter_count)
                return JSON_FAIL(result->document, node, "%s has no parameter %s", state->bound->source->path,
                                 node->string);
        }
    }
    results->foreign += !listed;
    if (!listed)
        return KTUNE_OK;
    recorded_outcome outcome = {result->status, result->time};
    TRY(keyset_add(&results->configs, config, &number));
    if (number == results->outcomes.count)
        return ARRAY_PUSH(&results->outcomes, outcome);
    recorded_outcome *earlier = &results->outcomes.items[number];
    if (outcome.status == TRIAL_WRONG ||
        (outcome.status == TRIAL_OK && earlier->status != TRIAL_WRONG &&
         (earlier->status != TRIAL_OK || outcome.time_ms < earlier->time_ms)))
        *earlier = outcome;
    return KTUNE_OK;
}

ktune_status results_load(const kernel *bound, const char *path, const logger *log, recorded_results *results)
{
    *results = (recorded_results){.configs.width = bound->parameter_count};
    TRY(recording_read(path, take_result, &(loading){bound, results}, &results->header));
    for (size_t i = 0; i < results->outcomes.count; i++)
        results->outcomes.items[i].time_ms *= results->header.unit_ms;
    if (results->header.cut_short)
        log_write(log, KTUNE_LOG_WARNING, "%s ends inside a result, which is left out", path);
    if (results->foreign)
        log_write(log, KTUNE_LOG_WARNING,
                  "%s: %zu results are left out, as they have a value that %s does not list", path,
                  results->foreign, bound->source->path);
    return results->configs.count ? KTUNE_OK
                                  : FAIL(KTUNE_INVALID_INPUT, "%s has no result for any configuration of %s",
                                         path, bound->source->path);
}

void results_adopt_sizes(const kernel *bound, const recording_header *header, int64_t *sizes, uint32_t *given)
{
    for (uint32_t i = 0; i < MINIMUM(header->size_count, bound->source->size_count); i++) {
        sizes[i] = *given >> i & 1 ? sizes[i] : header->sizes[i];
        *given |= 1U << i;
    }
}

void results_free(recorded_results *results)
{
    keyset_free(&results->configs);
    free(results->outcomes.items);
}
