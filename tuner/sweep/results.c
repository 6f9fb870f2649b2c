#include "tuner/sweep/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void sweep_results_open(sweep_results *results, const bound_kernel *kernel)
{
    *results = (sweep_results){.kernel = kernel,
                               .tried.width = kernel->parameter_count,
                               .ever_wrong.width = kernel->parameter_count};
}

void sweep_results_free(sweep_results *results)
{
    free(results->configs.items);
    free(results->scores.items);
    free(results->untaught.items);
    free(results->pending.items);
    keyset_free(&results->tried);
    keyset_free(&results->ever_wrong);
    hosts_free(&results->hosts);
    if (results->kernel)
        sweep_results_open(results, results->kernel);
}

ktune_status sweep_results_extend(sweep_results *results, const keyset *taken)
{
    while (results->configs.count < taken->count) {
        scored_config entry = {0};
        memcpy(entry.config, keyset_key(taken, results->configs.count), taken->width * sizeof(uint32_t));
        TRY(keyset_add(&results->tried, entry.config, NULL));
        TRY(ARRAY_PUSH(&results->scores, NAN));
        TRY(ARRAY_PUSH(&results->configs, entry));
    }
    return KTUNE_OK;
}

ktune_status sweep_results_teach(sweep_results *results, search *so_far)
{
    while (so_far->scores.count < results->scores.count) {
        TRY(ARRAY_PUSH(&so_far->scores, NAN));
        TRY(ARRAY_PUSH(&so_far->stored_scores, NAN));
    }
    for (; results->untaught.count; results->untaught.count--) {
        uint32_t number = results->untaught.items[results->untaught.count - 1];
        const scored_config *entry = &results->configs.items[number];
        so_far->scores.items[number] = results->scores.items[number];
        so_far->stored_scores.items[number] =
            entry->found && !results->is_guided ? config_score(entry) : results->scores.items[number];
    }
    so_far->pending.count = 0;
    for (size_t i = 0; i < results->pending.count; i++)
        TRY(ARRAY_PUSH(&so_far->pending, results->pending.items[i]));
    return KTUNE_OK;
}

ktune_status sweep_results_mark_pending(sweep_results *results, uint32_t number)
{
    return ARRAY_PUSH(&results->pending, number);
}

void sweep_results_unmark_pending(sweep_results *results, const uint32_t *config)
{
    uint32_t number = keyset_find(&results->tried, config);
    for (size_t i = 0; i < results->pending.count; i++)
        if (results->pending.items[i] == number)
            results->pending.items[i] = results->pending.items[--results->pending.count];
}

ktune_status sweep_results_note(sweep_results *results, const uint32_t *config, trial_status status,
                                const metrics *values, double score)
{
    uint32_t number = keyset_find(&results->tried, config);
    scored_config *entry = &results->configs.items[number];
    double *known = &results->scores.items[number];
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
    return ARRAY_PUSH(&results->untaught, number);
}

ktune_status sweep_results_note_wrong(sweep_results *results, const uint32_t *config)
{
    TRY(keyset_add(&results->ever_wrong, config, NULL));
    return keyset_has(&results->tried, config)
               ? sweep_results_note(results, config, TRIAL_WRONG, &(metrics){0}, INFINITY)
               : KTUNE_OK;
}

bool sweep_results_has(const sweep_results *results, const uint32_t *config)
{
    uint32_t number = keyset_find(&results->tried, config);
    return number < results->scores.count && !isnan(results->scores.items[number]);
}

const scored_config *sweep_results_correct(const sweep_results *results, const uint32_t *config)
{
    uint32_t number = keyset_find(&results->tried, config);
    const scored_config *entry = number < results->configs.count ? &results->configs.items[number] : NULL;
    return entry && entry->found ? entry : NULL;
}

ktune_status sweep_results_compared(const sweep_results *results, const uint32_t *config,
                                    const compared_config **entry)
{
    text name = {0};
    kernel_print_config(results->kernel, config, &name);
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
        results->scores.items[i] *= factor;
        if (factor != 1)
            TRY(ARRAY_PUSH(&results->untaught, (uint32_t)i));
    }
    return KTUNE_OK;
}
