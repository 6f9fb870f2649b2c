#include "tuner/report/causes.h"

#include <stdlib.h>
#include <string.h>

#include "base/name.h"
#include "device/diagnostic.h"

/* These bound the page, whatever a compiler prints. */
enum { MAX_CAUSES = 100, MAX_MESSAGE = 8192 };

void cause_hash_words(hash *key, const char *words, size_t length)
{
    for (const char *at = words, *end = at + length; at < end;) {
        bool in_name = at > words && name_is_part(at[-1]);
        if (!in_name && name_is_digit(at[*at == '-']))
            at += strspn(at, "0123456789abcdefx.+-");
        else
            hash_bytes(key, at++, 1);
    }
}

hash cause_key(trial_status status, const char *message)
{
    diagnostic first = diagnostic_first_error(message);
    hash key = hash_start();
    hash_integer(&key, status);
    cause_hash_words(&key, first.line, (size_t)first.length);
    return key;
}

static ktune_status add_example(cause_list *list, failure_cause *group, const char *config,
                                const char *message)
{
    size_t count = group->example_count;
    if (count == CAUSE_EXAMPLES || !*message)
        return KTUNE_OK;
    for (size_t i = 0; i < count; i++)
        if (strncmp(group->messages[i], message, MAX_MESSAGE) == 0)
            return KTUNE_OK;
    group->messages[count] = arena_format(&list->memory, "%.*s%s", MAX_MESSAGE, message,
                                          strlen(message) > MAX_MESSAGE ? "\n[cut short]" : "");
    group->configs[count] = arena_string(&list->memory, config);
    group->example_count++;
    return group->messages[count] && group->configs[count] ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status causes_add(cause_list *list, const measurement *failure, uint32_t *number)
{
    const char *message = failure->message ? failure->message : "";
    diagnostic first = diagnostic_first_error(message);
    hash key = cause_key(failure->status, message);
    list->keys.width = HASH_WORDS;
    bool overflows = list->causes.count >= MAX_CAUSES && !keyset_has(&list->keys, &key);
    key = overflows ? (hash){0, failure->status} : key;
    TRY(keyset_add(&list->keys, &key, number));
    if (*number == list->causes.count) {
        failure_cause fresh = {.status = failure->status};
        if (!overflows && !(fresh.line = arena_copy(&list->memory, first.line, (size_t)first.length)))
            return KTUNE_NO_MEMORY;
        TRY(ARRAY_PUSH(&list->causes, fresh));
    }
    return add_example(list, &list->causes.items[*number], failure->config, message);
}

void causes_write(const cause_list *list, json_writer *json, const char *key)
{
    json_open_list(json, key);
    for (size_t i = 0; i < list->causes.count; i++) {
        const failure_cause *group = &list->causes.items[i];
        json_open_object(json, NULL);
        json_write_string(json, "status", trial_status_name(group->status));
        json_write_string(json, "line", group->line);
        json_open_list(json, "examples");
        for (size_t k = 0; k < group->example_count; k++) {
            json_open_object(json, NULL);
            json_write_string(json, "config", group->configs[k]);
            json_write_string(json, "message", group->messages[k]);
            json_close_object(json);
        }
        json_close_list(json);
        json_close_object(json);
    }
    json_close_list(json);
}

void causes_free(cause_list *list)
{
    free(list->causes.items);
    keyset_free(&list->keys);
    arena_free(&list->memory);
}
