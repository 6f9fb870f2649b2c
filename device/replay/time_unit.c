#include "device/replay/time_unit.h"

#include <string.h>
#include <strings.h>

static bool starts_with(const char *word, const char *prefix)
{
    return strncasecmp(word, prefix, strlen(prefix)) == 0;
}

/* "s", "sec", "secs" or "second...", but not "sectors". */
static bool is_seconds(const char *word)
{
    return !strcasecmp(word, "s") || !strcasecmp(word, "sec") || !strcasecmp(word, "secs") ||
           starts_with(word, "second");
}

double time_unit_of(const char *word)
{
    /* Published files have "miliseconds". Unicode has two letters mu. */
    static const struct {
        const char *text;
        double unit_ms;
        bool stands_alone;
    } prefixes[] = {
        {"", 1e3, false},   {"m", 1, false},           {"milli", 1, true},        {"mili", 1, true},
        {"u", 1e-3, false}, {"\xc2\xb5", 1e-3, false}, {"\xce\xbc", 1e-3, false}, {"micro", 1e-3, true},
        {"n", 1e-6, false}, {"nano", 1e-6, true},
    };
    for (size_t i = 0; word && i < COUNT_OF(prefixes); i++) {
        if (!starts_with(word, prefixes[i].text))
            continue;
        const char *rest = word + strlen(prefixes[i].text);
        if (is_seconds(rest + strspn(rest, " -_")) || (!*rest && prefixes[i].stands_alone))
            return prefixes[i].unit_ms;
    }
    return 0;
}

ktune_status time_unit_read(const json_document *document, const cJSON *node, double *unit_ms)
{
    static const char choices[] = "seconds, milliseconds, microseconds or nanoseconds";
    const char *word = cJSON_GetStringValue(node);
    if (!node || cJSON_IsNull(node) || (word && !*word))
        return KTUNE_OK;
    if (!word)
        return JSON_FAIL(document, node, "expected a unit of time: %s", choices);
    *unit_ms = time_unit_of(word);
    return *unit_ms > 0 ? KTUNE_OK
                        : JSON_FAIL(document, node, "unknown unit of time '%s'; use %s", word, choices);
}

static bool is_unit_key(const char *key)
{
    return !strcasecmp(key, "unit") || !strcasecmp(key, "units");
}

bool time_unit_is_key(const char *key)
{
    const char *rest = starts_with(key, "time") ? key + strlen("time") : "";
    return is_unit_key(rest + strspn(rest, " -_"));
}

ktune_status time_unit_find(const json_document *document, const cJSON *object, double *unit_ms)
{
    JSON_EACH (item, cJSON_IsObject(object) ? object : NULL) {
        /* A plain "unit" may be that of another quantity. */
        const cJSON *word = cJSON_IsObject(item) ? json_member(item, "time") : item;
        if (time_unit_is_key(item->string))
            TRY(time_unit_read(document, item, unit_ms));
        else if (is_unit_key(item->string) && time_unit_of(cJSON_GetStringValue(word)) > 0)
            TRY(time_unit_read(document, word, unit_ms));
    }
    return KTUNE_OK;
}
