#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "db/ranking.h"

static void write_winner(json_writer *json, const series_key *key, const ranked_study *row,
                         const char *config, double time_ms)
{
    const char *texts[][2] = {{"kernel", key->kernel},
                              {"version", key->version},
                              {"backend", key->device.backend},
                              {"device_name", key->device.model},
                              {"architecture", key->device.architecture},
                              {"driver", key->device.driver},
                              {"compiler", key->compiler},
                              {"tag", key->tag},
                              {"timing", key->timing},
                              {"rule", key->rule},
                              {"data", key->data}};
    json_open_object(json, NULL);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_write_string(json, texts[i][0], texts[i][1]);
    write_pairs(json, "settings", key->settings);
    write_pairs(json, "problem", row->sizes);
    write_pairs(json, "config", config);
    json_write_real(json, "time_ms", time_ms);
    json_write_integer(json, "measurements", row->successes + row->failures);
    json_write_boolean(json, "partial", row->partial);
    json_close_object(json);
}

static void list_series(const ranked_series *series, bool as_json, json_writer *result)
{
    const series_key *key = &series->key;
    if (!as_json && series->study_count)
        text_format(&result->out, "\n%s%s%s on %s (version %.8s, rule %.8s, %s%s%s)", key->kernel,
                    *key->settings ? " " : "", key->settings, key->device.model, key->version, key->rule,
                    key->timing, *key->tag ? ", tag " : "", key->tag);
    for (size_t i = 0; i < series->study_count; i++) {
        const ranked_study *row = &series->studies[i];
        leader winner;
        text config = {0};
        bool found = leader_next(series, row, &(size_t){0}, &winner);
        if (found)
            leader_print(series, &winner, &config);
        if (as_json && found)
            write_winner(result, key, row, text_string(&config), winner.time_ms);
        if (!as_json)
            text_format(&result->out, "\n  %s%s%s  %s%s", row->sizes, *row->sizes ? "  " : "",
                        found ? number_duration(winner.time_ms).text : "no correct configuration",
                        text_string(&config), row->partial ? "  (cut short)" : "");
        text_free(&config);
    }
}

static ktune_status print_listing(const char *path, int64_t measurements, const ranked_table *table,
                                  bool as_json)
{
    json_writer result = {0};
    if (as_json) {
        json_open_object(&result, NULL);
        json_write_string(&result, "path", path);
        json_write_integer(&result, "measurements", measurements);
        json_open_list(&result, "winners");
    } else {
        text_format(&result.out, "%s: %s measurements", path, number_grouped((double)measurements).text);
    }
    for (size_t i = 0; i < table->series.count; i++)
        list_series(&table->series.items[i], as_json, &result);
    if (as_json) {
        json_close_list(&result);
        json_close_object(&result);
    }
    return output_json(&result);
}

ktune_status command_db_list(options *given)
{
    text path = {0};
    store *db = NULL;
    ranked_table table = {0};
    int64_t measurements = 0;
    ktune_status status = store_choose_path(option_text(given, FLAG_DB), &path);
    if (!status && (status = store_open(path.data, STORE_READ, &db)) == KTUNE_NOT_FOUND)
        status = KTUNE_OK;
    if (db && !(status = store_count_measurements(db, &measurements)))
        status = ranking_load(db, NULL, NULL, &table);
    if (!status)
        status = print_listing(path.data, measurements, &table, given->counts[FLAG_JSON] > 0);
    ranking_free(&table);
    store_close(db);
    text_free(&path);
    return status;
}
