#include "tuner/sweep/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void sweep_results_free(sweep_results *results)
{
    free(results->configs.items);
    keyset_free(&results->ever_wrong);
    hosts_free(&results->hosts);
}

ktune_status sweep_results_extend(sweep_results *results)
{
    search *so_far = results->so_far;
    while (results->configs.count < so_far->taken.count) {
        scored_config entry = {0};
        memcpy(entry.config, keyset_key(&so_far->taken, results->configs.count),
               so_far->taken.width * sizeof(uint32_t));
        TRY(ARRAY_PUSH(&so_far->scores, NAN));
        TRY(ARRAY_PUSH(&so_far->stored_scores, NAN));
        TRY(ARRAY_PUSH(&results->configs, entry));
    }
    return KTUNE_OK;
}

void sweep_results_note(sweep_results *results, const uint32_t *config, trial_status status,
                        const metrics *values, double score)
{
    uint32_t number = keyset_find(&results->so_far->taken, config);
    scored_config *entry = &results->configs.items[number];
    double *known = &results->so_far->scores.items[number];
    if (keyset_has(&results->ever_wrong, config))
        status = TRIAL_WRONG;
    if (status == TRIAL_OK && !(entry->found && *known <= score)) {
        entry->found = true;
        entry->metrics = *values;
        *known = score;
    } else if (status == TRIAL_WRONG || !entry->found) {
        entry->found = false;
        *known = INFINITY;
    }
    results->so_far->stored_scores.items[number] = entry->found ? config_score(entry) : INFINITY;
}

ktune_status sweep_results_note_wrong(sweep_results *results, const uint32_t *config)
{
    results->ever_wrong.width = results->so_far->taken.width;
    TRY(keyset_add(&results->ever_wrong, config, NULL));
    if (sweep_results_has(results, config))
        sweep_results_note(results, config, TRIAL_WRONG, &(metrics){0}, INFINITY);
    return KTUNE_OK;
}

bool sweep_results_has(const sweep_results *results, const uint32_t *config)
{
    return keyset_find(&results->so_far->taken, config) < results->configs.count;
}

const scored_config *sweep_results_correct(const sweep_results *results, const uint32_t *config)
{
    uint32_t number = keyset_find(&results->so_far->taken, config);
    const scored_config *entry = number < results->configs.count ? &results->configs.items[number] : NULL;
    return entry && entry->found ? entry : NULL;
}

ktune_status sweep_results_compared(const sweep_results *results, const uint32_t *config,
                                    const compared_config **entry)
{
    text name = {0};
    kernel_print_config(results->so_far->instance->kernel, config, &name);
    ktune_status status = text_status(&name);
    *entry = hosts_find(&results->hosts, text_string(&name));
    text_free(&name);
    return status;
}

static ktune_status rescale(const sweep_results *results, scored_config *entry, double *factor)
{
    const compared_config *known = NULL;
    if (entry->found)
        TRY(sweep_results_compared(results, entry->config, &known));
    *factor = known ? known->score / config_score(entry) : 1;
    entry->metrics.time = timing_scaled(entry->metrics.time, *factor);
    return KTUNE_OK;
}

ktune_status sweep_results_rescale(const sweep_results *results, scored_config *entry)
{
    return rescale(results, entry, &(double){1});
}

ktune_status sweep_results_rescale_all(sweep_results *results)
{
    for (size_t i = 0; i < results->configs.count && results->hosts.configs.count; i++) {
        double factor = 1;
        TRY(rescale(results, &results->configs.items[i], &factor));
        results->so_far->scores.items[i] *= factor;
        results->so_far->stored_scores.items[i] *= factor;
    }
    return KTUNE_OK;
}
