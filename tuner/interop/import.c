#include "tuner/interop/import.h"

#include <string.h>

#include "db/ranking/transaction.h"
#include "db/upkeep/prune.h"
#include "tuner/measure/recorded_results.h"
#include "tuner/sweep/series.h"

ktune_status import_series(const bound_kernel *kernel, const char *tag, bool cold_cache, arena *memory,
                           series_key *series)
{
    TRY(series_allow_missing_data(kernel));
    return series_of_kernel(kernel, tag, cold_cache, NULL, memory, series);
}

static ktune_status add_results(store *db, kernel_instance *instance, const study_key *key,
                                const recorded_results *results, bool again, text *config,
                                import_summary *summary)
{
    stamp made;
    TRY(stamp_now(&made));
    hash study = study_key_hash(key);
    for (uint32_t i = 0; i < results->configs.count; i++) {
        const recorded_outcome *outcome = &results->outcomes.items[i];
        measurement fact = {.made = made,
                            .status = outcome->status,
                            .metrics = recorded_metrics(outcome),
                            .other_metrics = outcome->other_metrics};
        text_truncate(config, 0);
        kernel_print_config(instance->kernel, keyset_key(&results->configs, i), config);
        TRY(text_status(config));
        instance_select(instance, keyset_key(&results->configs, i));
        TRY(instance_work(instance, &fact.metrics.work));
        fact.config = text_string(config);
        fact.made.id = study;
        hash_string(&fact.made.id, fact.config);
        hash_integer(&fact.made.id, fact.status);
        hash_real(&fact.made.id, outcome->time_ms);
        /* Only where it has them, so that the others keep the ids that every release gives them. */
        for (metric_id k = METRIC_COLUMN_COUNT; k < METRIC_COUNT; k++)
            if (metrics_has(&fact.metrics, k))
                hash_real(&fact.made.id, metrics_get(&fact.metrics, k));
        bool added = false, deleted = false;
        TRY(prune_skip_deleted_ids(db, &fact.made.id, &deleted));
        if (!deleted || again)
            TRY(store_add_measurement(db, key, &fact, &added));
        summary->pruned += deleted && !again;
        summary->added += added;
    }
    summary->results = results->configs.count;
    return store_add_completion(db, key, &made);
}

static ktune_status take_sizes(kernel_instance *instance, uint32_t given, const recording_header *header)
{
    const bound_kernel *kernel = instance->kernel;
    int64_t sizes[KTUNE_MAX_SIZES];
    memcpy(sizes, instance->sizes, sizeof sizes);
    results_adopt_sizes(kernel, &header->sizes, sizes, &given);
    instance_close(instance);
    return instance_open(instance, kernel, kernel->constraints, sizes, given);
}

static void warn_of_template(const bound_kernel *kernel, const logger *log)
{
    template_warn_of_clocks(kernel->template, log);
    if (kernel->template->unrunnable_reason && kernel->device.kind != DEVICE_REPLAY)
        log_write(log, KTUNE_LOG_WARNING,
                  "a later sweep will not reuse these results, as the kernel cannot run now: %s",
                  kernel->template->unrunnable_reason);
}

ktune_status import_recording(store *db, kernel_instance *instance, uint32_t given, const series_key *series,
                              const char *path, bool again, const logger *log, import_summary *summary)
{
    *summary = (import_summary){0};
    recorded_results results;
    text sizes = {0}, config = {0};
    ktune_status status = results_load(instance->kernel, path, log, &results);
    if (status)
        goto done;
    warn_of_template(instance->kernel, log);
    if ((status = take_sizes(instance, given, &results.header)))
        goto done;
    kernel_print_sizes(instance->kernel, instance->sizes, &sizes);
    if ((status = text_status(&sizes)))
        goto done;
    if ((status = store_begin(db, STORE_WRITE)))
        goto done;
    status = store_end(db, add_results(db, instance, &(study_key){*series, text_string(&sizes)}, &results,
                                       again, &config, summary));
done:
    text_free(&sizes);
    text_free(&config);
    results_free(&results);
    return status;
}
