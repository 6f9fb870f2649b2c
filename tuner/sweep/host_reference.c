#include "tuner/sweep/host_reference.h"

#include <stdlib.h>
#include <string.h>

static ktune_status add_unless_timed(const sweep_results *results, const scored_config *entry,
                                     host_reference_list *due)
{
    const compared_config *known = NULL;
    if (!entry || !entry->found)
        return KTUNE_OK;
    TRY(sweep_results_compared(results, entry->config, &known));
    /* Without a comparison, whatever is known is this host's own. */
    bool timed = known ? known->timed_by_reference : sweep_results_has(results, entry->config);
    return timed ? KTUNE_OK : ARRAY_PUSH(due, *entry);
}

ktune_status host_reference_before_trials(const sweep_results *results, const scored_config *default_config,
                                          const scored_config *best, host_reference_list *due)
{
    size_t bytes = results->tried.width * sizeof(uint32_t);
    bool same = default_config->found && memcmp(best->config, default_config->config, bytes) == 0;
    TRY(add_unless_timed(results, default_config, due));
    return same ? KTUNE_OK : add_unless_timed(results, best, due);
}

ktune_status host_reference_before_final(const sweep_results *results, host_reference_list *due)
{
    const scored_config **leaders =
        (const scored_config **)calloc(results->hosts.host_count + 1, sizeof(void *));
    if (!leaders)
        return FAIL_MEMORY();
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < results->configs.count; i++) {
        const scored_config *next = &results->configs.items[i];
        const compared_config *known = NULL;
        if ((status = sweep_results_compared(results, next->config, &known)))
            goto done;
        if (next->found && known &&
            (!leaders[known->host] || config_score(next) < config_score(leaders[known->host])))
            leaders[known->host] = next;
    }
    for (uint32_t host = 0; host < results->hosts.host_count; host++)
        if ((status = add_unless_timed(results, leaders[host], due)))
            goto done;
done:
    free((void *)leaders);
    return status;
}
