#include "base/number.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "db/sync/sync.h"

static ktune_status print_summary(const char *name, const sync_summary *summary, bool as_json)
{
    json_writer result = {0};
    if (as_json) {
        json_open_object(&result, NULL);
        json_write_string(&result, "remote", name);
        json_write_integer(&result, "pulled", summary->pulled);
        json_write_integer(&result, "pushed", summary->pushed);
        json_write_integer(&result, "skipped_files", summary->skipped_files);
        json_write_integer(&result, "skipped_facts", summary->skipped_facts);
        json_write_integer(&result, "later_facts", summary->later_facts);
        json_write_integer(&result, "pruned", summary->pruned_here.deleted + summary->pruned_here.refused);
        json_write_integer(&result, "pruned_in_remote",
                           summary->pruned_there.deleted + summary->pruned_there.refused);
        json_close_object(&result);
    } else {
        text_format(&result.out, "%s: %s facts pulled, %s pushed", name,
                    number_grouped((double)summary->pulled).text,
                    number_grouped((double)summary->pushed).text);
    }
    return output_json(&result);
}

static sync_direction chosen_direction(const options *given)
{
    if (given->counts[FLAG_PULL_ONLY])
        return SYNC_PULL_ONLY;
    return given->counts[FLAG_PUSH_ONLY] ? SYNC_PUSH_ONLY : SYNC_BOTH;
}

static ktune_status run(const options *given, const char *address, text *name)
{
    sync_options settings = {
        .direction = chosen_direction(given), .log = &terminal_log, .interrupted = &signals_interrupted};
    sync_summary summary;
    store *db = NULL;
    TRY(sync_remote_name(address, name));
    TRY(store_open_chosen(option_text(given, FLAG_DB), STORE_WRITE, &db));
    ktune_status status = sync_run(db, address, &settings, &summary);
    store_close(db);
    if (status && (summary.pulled || summary.pushed))
        error_append("; the %s facts pulled and %s pushed so far are kept",
                     number_grouped((double)summary.pulled).text,
                     number_grouped((double)summary.pushed).text);
    TRY(status);
    return print_summary(name->data, &summary, given->counts[FLAG_JSON] > 0);
}

ktune_status command_db_sync(options *given)
{
    const char *address =
        sync_choose_remote(given->operand ? given->operand : option_text(given, FLAG_REMOTE));
    if (!address || (given->operand && given->counts[FLAG_REMOTE]))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "`ktune db sync` needs one REMOTE, or KTUNE_REMOTE, as in: ktune db sync /shared/ktune/");
    if (given->counts[FLAG_PULL_ONLY] && given->counts[FLAG_PUSH_ONLY])
        return FAIL(KTUNE_INVALID_ARGUMENT, "--pull-only and --push-only exclude each other");
    signals_catch(signals_note_interrupt);
    text name = {0};
    ktune_status status = run(given, address, &name);
    text_free(&name);
    return status;
}
