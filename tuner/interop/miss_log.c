#include "tuner/interop/miss_log.h"

#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/keyset.h"

enum { MAX_LOG_BYTES = 1 << 30 };

static ktune_status read_sizes(const json_document *line, text *sizes)
{
    JSON_EACH (item, json_member(line->root, "problem")) {
        int64_t size = 0;
        if (!item->string || !json_integer(line, item, &size))
            return JSON_FAIL(line, item, "expected a size by its name");
        text_format(sizes, "%s%s=%lld", sizes->length ? "," : "", item->string, (long long)size);
    }
    return text_status(sizes);
}

static ktune_status read_optional(const json_document *line, const char *key, const char **result)
{
    const cJSON *node = json_member(line->root, key);
    *result = node ? cJSON_GetStringValue(node) : "";
    return *result ? KTUNE_OK : JSON_FAIL(line, node, "expected a string");
}

static ktune_status add_miss(const json_document *line, const text *sizes, keyset *seen, arena *memory,
                             miss_list *result)
{
    static const char *const keys[] = {"template", "settings", "backend", "device", "where", "tag"};
    miss entry = {.cold_cache = cJSON_IsTrue(json_member(line->root, "cold_cache")),
                  .sizes = text_string(sizes),
                  .first_seen = result->count};
    const char **fields[] = {&entry.template_name, &entry.settings,  &entry.backend,
                             &entry.device,        &entry.where,     &entry.tag,
                             &entry.sizes,         &entry.objective, &entry.require};
    TRY(read_optional(line, "objective", &entry.objective));
    TRY(read_optional(line, "require", &entry.require));
    hash key = hash_start();
    hash_integer(&key, entry.cold_cache);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (i < COUNT_OF(keys) && !(*fields[i] = json_string(line->root, keys[i])))
            return JSON_FAIL(line, line->root, "the string \"%s\" is missing", keys[i]);
        hash_string(&key, *fields[i]);
    }
    if (!json_integer(line, json_member(line->root, "count"), &entry.count) || entry.count < 0)
        return JSON_FAIL(line, line->root, "the \"count\" is missing, or not a whole number");
    uint32_t number = 0;
    TRY(keyset_add(seen, &key, &number));
    if (number < result->count) {
        result->items[number].count += MINIMUM(entry.count, INT64_MAX - result->items[number].count);
        return KTUNE_OK;
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(*fields[i] = arena_string(memory, *fields[i])))
            return KTUNE_NO_MEMORY;
    return ARRAY_PUSH(result, entry);
}

static int by_frequency(const void *left, const void *right)
{
    const miss *a = left, *b = right;
    return a->count != b->count ? THREE_WAY(b->count, a->count) : THREE_WAY(a->first_seen, b->first_seen);
}

static ktune_status read_line(const char *path, const char *content, json_document *line, text *sizes,
                              keyset *seen, arena *memory, miss_list *result)
{
    if (!content[strspn(content, " \t\r")])
        return KTUNE_OK;
    text_truncate(sizes, 0);
    TRY(json_parse(line, path, content));
    TRY(read_sizes(line, sizes));
    return add_miss(line, sizes, seen, memory, result);
}

ktune_status miss_log_read(const char *path, const logger *log, arena *memory, miss_list *result)
{
    text content = {0}, sizes = {0};
    keyset seen = {.width = HASH_WORDS};
    json_document line = {0};
    ktune_status status = file_read(path, MAX_LOG_BYTES, &content);
    if (status)
        goto done;
    if ((status = encoding_decode(&content))) {
        error_prefix("%s: ", path);
        goto done;
    }
    /* A machine that crashes can leave zero bytes where a line was being written. */
    for (size_t i = 0; i < content.length; i++)
        content.data[i] = (char)(content.data[i] ? content.data[i] : ' ');
    for (char *rest = content.data, *next; (next = strsep(&rest, "\n")); line.first_line++) {
        status = read_line(path, next, &line, &sizes, &seen, memory, result);
        json_free(&line);
        if (status == KTUNE_INVALID_INPUT)
            log_write(log, KTUNE_LOG_WARNING, "%s; this line is skipped", error_message());
        else if (status)
            goto done;
    }
    status = KTUNE_OK;
    array_sort(result->items, result->count, sizeof(miss), by_frequency);
done:
    keyset_free(&seen);
    text_free(&sizes);
    text_free(&content);
    return status;
}
