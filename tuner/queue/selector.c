#include "tuner/queue/selector.h"

#include <stdio.h>
#include <string.h>

#include "base/name.h"

const char *selector_words(arena *memory, const char *name)
{
    text words = {0};
    for (const char *at = name; *at; at++) {
        char lower = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        if (!name_is_part(lower))
            continue;
        if (words.length && !name_is_part(at[-1]))
            text_add(&words, " ");
        text_append(&words, &lower, 1);
    }
    return text_keep(&words, memory);
}

bool selector_has_word(const char *words, const char *word)
{
    for (const char *at = words; (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && !name_is_part(at[strlen(word)]))
            return true;
    return false;
}

ktune_status selector_of_device(const device_properties *properties, arena *memory, selector *result)
{
    const char *model = selector_words(memory, properties->name);
    if (!model)
        return KTUNE_NO_MEMORY;
    text names = {0};
    text_format(&names, "%s %s %s %s", properties->backend, properties->vendor, properties->arch, model);
    for (const char *word = model, *gap; (gap = strchr(word, ' ')); word = gap + 1)
        text_format(&names, " %.*s%.*s", (int)(gap - word), word, (int)strcspn(gap + 1, " "), gap + 1);
    *result = (selector){properties->backend, properties->name, selector_words(memory, text_string(&names))};
    ktune_status status = result->words ? text_status(&names) : KTUNE_NO_MEMORY;
    text_free(&names);
    return status;
}

bool selector_accepts(const selector *wanted, const selector *device)
{
    for (const char *at = wanted->words; *at; at += *at == ' ') {
        char word[64];
        size_t length = strcspn(at, " ");
        snprintf(word, sizeof word, "%.*s", (int)length, at);
        if (!selector_has_word(device->words, word))
            return false;
        at += length;
    }
    return selector_has_word(wanted->backends, device->backends) &&
           (!*wanted->model || strcmp(wanted->model, device->model) == 0);
}

void selector_describe(const selector *wanted, text *out)
{
    const char *named = *wanted->model ? wanted->model : wanted->words;
    text_format(out, "%s%s", named, *named ? " (" : "any ");
    for (const char *at = wanted->backends; *at; at++)
        text_format(out, *at == ' ' ? " or%c" : "%c", *at);
    text_add(out, *named ? ")" : " device");
}
