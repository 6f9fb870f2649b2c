#include "cli/filters.h"

#include <string.h>

#include "base/clock.h"
#include "base/name.h"
#include "cli/sizes.h"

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
        /* February 30th would otherwise be read as a day in March. */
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
            flag_describe(which)->name, typed);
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
static ktune_status read_joined(options *given, flag which, const char **joined)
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
    return has_empty ? FAIL(KTUNE_INVALID_ARGUMENT, "%s is empty", flag_describe(which)->name) : KTUNE_OK;
}

static ktune_status read_list(options *given, flag which, const char *const **items)
{
    const char *joined = NULL;
    TRY(read_joined(given, which, &joined));
    return !joined || (*items = options_split(&given->memory, joined)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status read_statuses(options *given, unsigned *statuses)
{
    const char *names[TRIAL_STATUS_COUNT + 1] = {0}, *const *typed = NULL;
    for (trial_status i = 0; i < TRIAL_STATUS_COUNT; i++)
        names[i] = trial_status_name(i);
    TRY(read_list(given, FLAG_STATUS, &typed));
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

/* Sizes may be typed as expressions, such as 2**20, and are stored as numbers. */
static ktune_status evaluate_sizes(arena *memory, const char **sizes)
{
    const char **items = options_split(memory, *sizes);
    *sizes = "";
    for (; items && *items && *sizes; items++) {
        const char *equals = strchr(*items, '=');
        int64_t size = 0;
        if (!equals)
            return FAIL(KTUNE_INVALID_ARGUMENT, "a size is written name=value, not '%s'", *items);
        if (sizes_read_number(memory, equals + 1, strlen(equals + 1), &size))
            return FAIL_AT(KTUNE_INVALID_ARGUMENT, "--problem %s: ", *items);
        *sizes = arena_format(memory, "%s%s%.*s=%lld", *sizes, **sizes ? "," : "", (int)strcspn(*items, "= "),
                              *items, (long long)size);
    }
    return items && *sizes ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status filters_read(options *given, selection *result)
{
    *result = (selection){.model = option_text(given, FLAG_DEVICE_NAME),
                          .tag = option_text(given, FLAG_TAG),
                          .stale = given->counts[FLAG_STALE] > 0};
    TRY(read_kernel(given, result));
    TRY(read_joined(given, FLAG_SET, &result->settings));
    TRY(read_joined(given, FLAG_PROBLEM, &result->sizes));
    if (result->sizes)
        TRY(evaluate_sizes(&given->memory, &result->sizes));
    TRY(read_joined(given, FLAG_CONFIG, &result->config));
    TRY(read_list(given, FLAG_HOST, &result->hosts));
    TRY(read_list(given, FLAG_ID, &result->ids));
    for (const char *const *id = result->ids; id && *id; id++)
        if (!hash_parse(*id, &(hash){0}) || strlen(*id) != 2 * sizeof(hash))
            return FAIL(KTUNE_INVALID_ARGUMENT,
                        "--id takes 32 hexadecimal digits, as `ktune db list --facts` shows them, not '%s'",
                        *id);
    TRY(read_statuses(given, &result->statuses));
    TRY(read_date(given, FLAG_SINCE, &result->since));
    TRY(read_date(given, FLAG_UNTIL, &result->until));
    return result->until && result->since > result->until
               ? FAIL(KTUNE_INVALID_ARGUMENT, "--since is after --until")
               : KTUNE_OK;
}
