#include "cli/filters.h"

#include <string.h>

#include "base/clock.h"
#include "base/name.h"
#include "cli/output.h"

/* A date stands for a whole day, minute or second. */
static bool parse_date(const char *typed, bool wants_end, int64_t *date)
{
    static const struct {
        size_t length;
        int64_t seconds;
    } precisions[] = {{sizeof "2031-03-07" - 1, 86400},
                      {sizeof "2031-03-07T14:30" - 1, 60},
                      {sizeof "2031-03-07T14:30:00" - 1, 1}};
    size_t length = strlen(typed) - name_ends_with(typed, "Z");
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        char whole[] = "2031-03-07T00:00:00Z";
        struct tm parts = {0};
        if (length != precisions[i].length)
            continue;
        memcpy(whole, typed, length);
        whole[precisions[0].length] = 'T';
        if (!strptime(whole, "%Y-%m-%dT%H:%M:%SZ", &parts))
            return false;
        int64_t start = 1000 * (int64_t)timegm(&parts);
        *date = wants_end ? start + 1000 * precisions[i].seconds - 1 : MAXIMUM(start, 1);
        /* February 30th would pass for a day in March. */
        return start >= 0 && strcmp(clock_date_text(start).text, whole) == 0;
    }
    return false;
}

static ktune_status read_date(const options *given, flag which, int64_t *date)
{
    const char *typed = option_text(given, which);
    double age = 0;
    if (!typed || parse_date(typed, which == FLAG_UNTIL, date))
        return KTUNE_OK;
    /* A bare number may be meant as a year, or as days. */
    if (!*typed || name_is_digit(typed[strlen(typed) - 1]) || option_seconds(given, which, &age))
        return FAIL(
            KTUNE_INVALID_ARGUMENT,
            "%s takes a date in UTC, such as 2031-03-07 or 2031-03-07T14:30, or an age such as 36h or 90d, "
            "not '%s'",
            which == FLAG_UNTIL ? "--until" : "--since", typed);
    *date = clock_date() - (int64_t)(age * 1000);
    return KTUNE_OK;
}

/* In a list of pairs, only quotes keep a comma inside a value such as max(a, b). */
static void add_item(text *all, const char *item)
{
    const char *equals = strchr(item, '=');
    if (equals && item[pair_length(item)])
        text_format(all, "%s%.*s='%s'", all->length ? "," : "", (int)(equals - item), item, equals + 1);
    else
        text_join(all, ",", item);
}

/* All the items of a flag that may be repeated, joined by commas; NULL if it is absent. An empty one is
 * refused, because a script's unset variable would otherwise choose everything. */
static ktune_status read_joined(options *given, flag which, const char *name, const char **joined)
{
    text all = {0};
    bool has_empty = false;
    for (const char **typed = given->values[which]; *typed; typed++) {
        const char **items = options_split(&given->memory, *typed);
        all.failed |= !items;
        has_empty = has_empty || (items && !*items);
        for (; items && *items; items++)
            add_item(&all, *items);
    }
    if (given->counts[which] && !(*joined = text_keep(&all, &given->memory)))
        return KTUNE_NO_MEMORY;
    return has_empty ? FAIL(KTUNE_INVALID_ARGUMENT, "%s is empty", name) : KTUNE_OK;
}

static ktune_status read_list(options *given, flag which, const char *name, const char *const **items)
{
    const char *joined = NULL;
    TRY(read_joined(given, which, name, &joined));
    return !joined || (*items = options_split(&given->memory, joined)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_statuses(options *given, unsigned *statuses)
{
    const char *names[TRIAL_STATUS_COUNT + 1] = {0}, *const *typed = NULL;
    for (trial_status i = 0; i < TRIAL_STATUS_COUNT; i++)
        names[i] = trial_status_name(i);
    TRY(read_list(given, FLAG_STATUS, "--status", &typed));
    for (int index = 0; typed && *typed; typed++) {
        TRY(name_choose(*typed, names, "status", KTUNE_INVALID_ARGUMENT, &index));
        *statuses |= 1U << index;
    }
    return KTUNE_OK;
}

static ktune_status read_kernel(options *given, selection *result)
{
    const char *typed = option_text(given, FLAG_KERNEL), *at = typed ? strchr(typed, '@') : NULL;
    if (typed && (!*typed || at == typed || (at && !at[1])))
        return FAIL(KTUNE_INVALID_ARGUMENT, "--kernel takes NAME or NAME@VERSION, not '%s'", typed);
    result->version = at ? at + 1 : NULL;
    result->kernel = at ? arena_copy(&given->memory, typed, (size_t)(at - typed)) : typed;
    return at && !result->kernel ? KTUNE_NO_MEMORY : KTUNE_OK;
}

ktune_status filters_read(options *given, selection *result)
{
    *result = (selection){.model = option_text(given, FLAG_DEVICE_NAME),
                          .tag = option_text(given, FLAG_TAG),
                          .stale = given->counts[FLAG_STALE] > 0};
    TRY(read_kernel(given, result));
    TRY(read_joined(given, FLAG_SET, "--set", &result->settings));
    TRY(read_joined(given, FLAG_PROBLEM, "--problem", &result->sizes));
    TRY(read_joined(given, FLAG_CONFIG, "--config", &result->config));
    TRY(read_list(given, FLAG_HOST, "--host", &result->hosts));
    TRY(read_list(given, FLAG_ID, "--id", &result->ids));
    for (const char *const *id = result->ids; id && *id; id++)
        if (!hash_parse(*id, &(hash){0}) || strlen(*id) != 2 * sizeof(hash))
            return FAIL(KTUNE_INVALID_ARGUMENT,
                        "--id takes 32 hexadecimal digits, as `ktune db list --facts` shows them, not '%s'",
                        *id);
    TRY(read_statuses(given, &result->statuses));
    TRY(read_date(given, FLAG_SINCE, &result->since));
    TRY(read_date(given, FLAG_UNTIL, &result->until));
    return result->until && result->since > result->until
               ? FAIL(KTUNE_INVALID_ARGUMENT, "--since lies after --until")
               : KTUNE_OK;
}

void write_study(json_writer *json, const census_entry *entry)
{
    const series_key *key = &entry->series->key;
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
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_write_string(json, texts[i][0], texts[i][1]);
    write_pairs(json, "settings", key->settings);
    write_pairs(json, "problem", entry->row->sizes);
}

void write_hosts(json_writer *json, const census *taken)
{
    json_open_list(json, "hosts");
    for (size_t i = 0; i < taken->hosts.count; i++) {
        const host_tally *host = &taken->hosts.items[i];
        json_open_object(json, NULL);
        json_write_string(json, "host", host->name);
        json_write_integer(json, "measurements", host->measurements);
        json_write_integer(json, "failures", host->failures);
        json_write_integer(json, "wrong", host->wrong);
        json_write_integer(json, "winners", host->winners);
        json_write_string(json, "first", clock_date_text(host->first).text);
        json_write_string(json, "last", clock_date_text(host->last).text);
        json_write_string(json, "ktune_version", host->ktune_version);
        json_close_object(json);
    }
    json_close_list(json);
}

#define HOST_ROW "\n%-*s  %12s  %8s  %6s  %7s  %-20s  %-20s  %s"

void describe_hosts(const census *taken, text *out)
{
    int width = (int)strlen("host");
    for (size_t i = 0; i < taken->hosts.count; i++)
        width = MAXIMUM(width, (int)strlen(taken->hosts.items[i].name));
    if (taken->hosts.count)
        text_format(out, "\n" HOST_ROW, width, "host", "measurements", "failures", "wrong", "winners",
                    "first", "last", "ktune");
    for (size_t i = 0; i < taken->hosts.count; i++) {
        const host_tally *host = &taken->hosts.items[i];
        text_format(out, HOST_ROW, width, host->name, number_grouped((double)host->measurements).text,
                    number_grouped((double)host->failures).text, number_grouped((double)host->wrong).text,
                    number_grouped((double)host->winners).text, clock_date_text(host->first).text,
                    clock_date_text(host->last).text, host->ktune_version);
    }
}
