#include "base/clock.h"
#include "base/number.h"
#include "cli/commands.h"
#include "cli/filters.h"
#include "cli/listing_output.h"
#include "cli/output.h"
#include "db/ranking/measured.h"
#include "db/store/plans.h"

static ktune_status write_fact(void *context, const listing_entry *entry, const fact_outline *fact)
{
    json_writer *json = context;
    json_open_object(json, NULL);
    json_write_string(json, "id", hash_hex(fact->made.id).text);
    json_write_string(json, "kind", fact->kind);
    json_write_string(json, "host", fact->made.host);
    json_write_string(json, "date", clock_date_text(fact->made.date).text);
    json_write_string(json, "ktune_version", fact->made.ktune_version);
    if (entry)
        write_study(json, entry);
    else
        json_write_string(json, "device_name", fact->model);
    if (fact->config) {
        write_pairs(json, "config", fact->config);
        json_write_string(json, "status", trial_status_name(fact->status));
    }
    if (fact->config && fact->status == TRIAL_OK)
        json_write_real(json, "time_ms", fact->time_ms);
    json_close_object(json);
    return output_json(json);
}

static ktune_status describe_fact(void *context, const listing_entry *entry, const fact_outline *fact)
{
    json_writer *line = context;
    text_format(&line->out, "%s  %s  %s  %s  ", hash_hex(fact->made.id).text,
                clock_date_text(fact->made.date).text, fact->made.host, fact->kind);
    if (entry)
        text_format(&line->out, "%s on %s%s%s", entry->series->key.kernel, entry->series->key.device.model,
                    *entry->row->sizes ? " at " : "", entry->row->sizes);
    else
        text_add(&line->out, fact->model);
    if (fact->config)
        text_format(&line->out, "  %s  %s",
                    fact->status ? trial_status_name(fact->status) : number_duration(fact->time_ms).text,
                    fact->config);
    return output_json(line);
}

static void write_listing(const char *path, const char *snapshot, const listing *contents, json_writer *json)
{
    json_open_object(json, NULL);
    json_write_string(json, "path", path);
    json_write_string(json, "snapshot", *snapshot ? snapshot : NULL);
    json_write_integer(json, "measurements", contents->measurements);
    json_open_list(json, "winners");
    for (size_t i = 0; i < contents->entries.count; i++) {
        const listing_entry *entry = &contents->entries.items[i];
        if (!entry->winner)
            continue;
        json_open_object(json, NULL);
        write_study(json, entry);
        write_pairs(json, "config", entry->winner);
        json_write_real(json, "time_ms", entry->time_ms);
        json_write_integer(json, "measurements", entry->row->successes + entry->row->failures);
        json_write_boolean(json, "partial", entry->row->partial);
        json_close_object(json);
    }
    json_close_list(json);
    write_hosts(json, contents);
    json_close_object(json);
}

static void describe_entry(const listing_entry *entry, bool starts_series, text *out)
{
    const series_key *key = &entry->series->key;
    const ranked_study *row = entry->row;
    if (starts_series)
        text_format(out, "\n%s%s%s on %s (version %.8s, rule %.8s, %s%s%s)", key->kernel,
                    *key->settings ? " " : "", key->settings, key->device.model, key->version, key->rule,
                    key->timing, *key->tag ? ", tag " : "", key->tag);
    text_format(out, "\n  %s%s%s  %s%s", row->sizes, *row->sizes ? "  " : "",
                entry->winner             ? number_duration(entry->time_ms).text
                : series_holds_plans(key) ? "a plan from the compiled code"
                                          : "no correct configuration",
                entry->winner ? entry->winner : "", row->partial ? "  (cut short)" : "");
    for (const char **host = entry->hosts; *host; host++)
        text_format(out, "%s%s", host == entry->hosts ? "  from " : ", ", *host);
}

static void describe_listing(const char *path, const char *snapshot, const listing *contents, text *out)
{
    text_format(out, "%s: ", path);
    if (*snapshot)
        text_format(out, "snapshot %s, made from ", snapshot);
    text_format(out, "%s measurements", number_grouped((double)contents->measurements).text);
    const listing_entry *entries = contents->entries.items;
    for (size_t i = 0; i < contents->entries.count; i++)
        describe_entry(&entries[i], i == 0 || entries[i].series != entries[i - 1].series, out);
    describe_hosts(contents, out);
}

/* From a copy, because a pager may hold up the output for longer than a sweep waits for its database. */
static ktune_status list_facts(store *db, const selection *chosen, bool as_json)
{
    store *copy = NULL;
    listing contents;
    TRY(store_copy_to_scratch(db, &copy));
    ktune_status status =
        listing_load(copy, chosen, as_json ? write_fact : describe_fact, &(json_writer){0}, &contents);
    listing_free(&contents);
    store_close(copy);
    return status;
}

static ktune_status mention_other_objectives(store *db, const listing *contents, text *out)
{
    bool has_readings = false;
    for (size_t i = 0; i < contents->entries.count && !has_readings; i++)
        TRY(ranking_has_readings(db, contents->entries.items[i].row->study, &has_readings));
    if (has_readings)
        text_add(out, "\nThese winners are the fastest. Some results have an energy or an error: `ktune "
                      "best` with --objective or --require chooses by those.");
    return KTUNE_OK;
}

/* `db` is NULL where there is none. */
static ktune_status list_winners(store *db, const char *path, const selection *chosen, bool as_json)
{
    hash_text snapshot = db ? store_snapshot_id(db) : (hash_text){0};
    listing contents = {0};
    json_writer result = {0};
    ktune_status status = KTUNE_OK;
    if (db && (status = listing_load(db, chosen, NULL, NULL, &contents)))
        goto done;
    if (as_json)
        write_listing(path, snapshot.text, &contents, &result);
    else
        describe_listing(path, snapshot.text, &contents, &result.out);
    if (!as_json && (status = mention_other_objectives(db, &contents, &result.out))) {
        text_free(&result.out);
        goto done;
    }
    status = output_json(&result);
done:
    listing_free(&contents);
    return status;
}

ktune_status command_db_list(options *given)
{
    selection chosen;
    TRY(filters_read(given, &chosen));
    bool as_json = given->counts[FLAG_JSON] > 0, facts = given->counts[FLAG_FACTS] > 0;
    store_mode mode = facts || selection_filters_facts(&chosen) ? STORE_READ : STORE_LOOK_UP;
    text path = {0};
    store *db = NULL;
    ktune_status status = store_choose_path(option_text(given, FLAG_DB), &path);
    if (status)
        goto done;
    status = store_open(path.data, mode, &db);
    if (status && status != KTUNE_NOT_FOUND)
        goto done;
    store_warn_if_networked(db, &terminal_log);
    if (!facts)
        status = list_winners(db, path.data, &chosen, as_json);
    else
        status = db ? list_facts(db, &chosen, as_json) : KTUNE_OK;
done:
    store_close(db);
    text_free(&path);
    return status;
}
