/* T4, version 1.0.0 of its results schema. */
#include "base/clock.h"
#include "tuner/interop/export/formats.h"

/* T4 has no word for too few resources; KTT writes "runtime" too. */
static const char *const invalidities[TRIAL_STATUS_COUNT] = {
    [TRIAL_OK] = "correct",    [TRIAL_COMPILE] = "compile", [TRIAL_RESOURCES] = "runtime",
    [TRIAL_CRASH] = "runtime", [TRIAL_TIMEOUT] = "timeout", [TRIAL_WRONG] = "correctness"};

static void write_metadata(const study_results *study, json_writer *json)
{
    const series_key *key = study->study.key;
    const char *texts[][2] = {{"autotuner", "ktune"},           {"autotuner_version", KTUNE_VERSION},
                              {"timeunit", "milliseconds"},     {"device", key->device.model},
                              {"backend", key->device.backend}, {"driver", key->device.driver},
                              {"kernel", key->kernel},          {"tag", key->tag},
                              {"timing", key->timing}};
    json_open_object(json, "metadata");
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_write_string(json, texts[i][0], texts[i][1]);
    pairs_write_json(json, "settings", study->settings);
    pairs_write_json(json, "problem", study->sizes);
    json_close_object(json);
}

static void write_measurement(json_writer *json, const char *name, double figure, const char *unit)
{
    json_open_object(json, NULL);
    json_write_string(json, "name", name);
    json_write_real(json, "value", figure);
    json_write_string(json, "unit", unit);
    json_close_object(json);
}

static void write_result(const study_result *result, json_writer *json)
{
    const objective *goal = EXPORT_OBJECTIVE;
    const metric *per = &metric_table[goal->per];
    double amount = metrics_get(&result->measured, goal->per);
    bool correct = result->status == TRIAL_OK;
    json_new_line(json, 0);
    json_open_object(json, NULL);
    json_write_string(json, "timestamp", clock_date_text(result->date).text);
    pairs_write_json(json, "configuration", result->config);
    json_open_object(json, "times");
    json_open_list(json, "runtimes");
    if (correct)
        json_write_real(json, NULL, result->measured.time.time_ms);
    json_close_list(json);
    json_close_object(json);
    json_write_string(json, "invalidity", invalidities[result->status]);
    json_write_integer(json, "correctness", correct);
    json_open_list(json, "measurements");
    if (correct)
        write_measurement(json, goal->name, result->ranked_time, metric_table[goal->minimised].unit);
    if (correct && amount != 1)
        write_measurement(json, per->name, amount, per->unit);
    for (size_t i = 0; i < result->others.count; i++)
        write_measurement(json, result->others.items[i].name, result->others.items[i].figure,
                          result->others.items[i].unit);
    json_close_list(json);
    json_open_list(json, "objectives");
    json_write_string(json, NULL, goal->name);
    json_close_list(json);
    if (*result->message)
        json_write_string(json, "message", result->message);
    json_close_object(json);
}

void export_t4(const study_results *study, json_writer *out)
{
    json_open_object(out, NULL);
    json_write_string(out, "schema_version", "1.0.0");
    write_metadata(study, out);
    json_open_list(out, "results");
    for (size_t i = 0; i < study->results.count; i++)
        write_result(&study->results.items[i], out);
    text_add(&out->out, "\n]}\n");
}
