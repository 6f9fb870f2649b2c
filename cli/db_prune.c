#include "base/number.h"
#include "cli/commands.h"
#include "cli/filters.h"
#include "cli/listing_output.h"
#include "cli/output.h"
#include "db/upkeep/prune.h"

enum { CHANGES_SHOWN = 20 };

static void write_winner(json_writer *json, const char *key, const char *config)
{
    if (config)
        write_pairs(json, key, config);
    else
        json_write_string(json, key, NULL);
}

static void write_summary(const prune_summary *summary, bool dry_run, json_writer *json)
{
    json_open_object(json, NULL);
    json_write_boolean(json, "dry_run", dry_run);
    json_write_integer(json, "facts", summary->facts);
    json_write_integer(json, "measurements", summary->deleted.measurements);
    json_write_integer(json, "remaining", summary->remaining);
    json_write_integer(json, "tombstones", summary->tombstones);
    write_hosts(json, &summary->deleted);
    json_open_list(json, "changes");
    for (size_t i = 0; i < summary->changes.count; i++) {
        const winner_change *change = &summary->changes.items[i];
        json_open_object(json, NULL);
        write_study(json, change->before);
        write_winner(json, "before", change->before->winner);
        write_winner(json, "after", change->after);
        json_close_object(json);
    }
    json_close_list(json);
    json_close_object(json);
}

static void describe_summary(const prune_summary *summary, bool dry_run, text *out)
{
    text_format(out, "%s %s measurements and %s other facts; %s measurements remain",
                dry_run ? "would delete" : "deleted",
                number_grouped((double)summary->deleted.measurements).text,
                number_grouped((double)(summary->facts - summary->deleted.measurements)).text,
                number_grouped((double)summary->remaining).text);
    describe_hosts(&summary->deleted, out);
    if (summary->changes.count)
        text_format(out, "\n\nwinners that change: %zu", summary->changes.count);
    for (size_t i = 0; i < MINIMUM(summary->changes.count, CHANGES_SHOWN); i++) {
        const listing_entry *before = summary->changes.items[i].before;
        const char *after = summary->changes.items[i].after;
        text_format(out, "\n  %s on %s%s%s: %s -> %s", before->series->key.kernel,
                    before->series->key.device.model, *before->row->sizes ? " at " : "", before->row->sizes,
                    before->winner ? before->winner : "none", after ? after : "none");
    }
    if (summary->changes.count > CHANGES_SHOWN)
        text_add(out, "\n  and more, which --json lists");
}

static ktune_status prune(const char *path, const selection *chosen, const options *given)
{
    prune_options how = {
        .all = given->counts[FLAG_ALL] > 0, .dry_run = given->counts[FLAG_DRY_RUN] > 0, .log = &terminal_log};
    store *db = NULL;
    /* Reading first keeps a mistyped path from becoming a new database. */
    TRY(store_open(path, STORE_READ, &db));
    if (!how.dry_run) {
        store_close(db);
        TRY(store_open(path, STORE_WRITE, &db));
    }
    prune_summary summary;
    json_writer result = {0};
    ktune_status status = prune_run(db, chosen, &how, &summary);
    store_close(db);
    if (status) {
        if (summary.needs_all)
            error_append("; add --all if that is meant");
        goto done;
    }
    if (summary.needs_all)
        log_write(&terminal_log, KTUNE_LOG_WARNING,
                  "no measurement would be left, so the real run needs --all");
    if (given->counts[FLAG_JSON])
        write_summary(&summary, how.dry_run, &result);
    else
        describe_summary(&summary, how.dry_run, &result.out);
    status = output_json(&result);
done:
    prune_summary_free(&summary);
    return status;
}

ktune_status command_db_prune(options *given)
{
    selection chosen;
    TRY(filters_read(given, &chosen));
    if (!selection_filters_studies(&chosen) && !selection_filters_facts(&chosen) && !given->counts[FLAG_ALL])
        return FAIL(
            KTUNE_INVALID_ARGUMENT,
            "say what to prune, such as --host NAME, --kernel NAME, --until 90d or --stale; or --all");
    text path = {0};
    ktune_status status = store_choose_path(option_text(given, FLAG_DB), &path);
    if (!status)
        status = prune(path.data, &chosen, given);
    text_free(&path);
    return status;
}
