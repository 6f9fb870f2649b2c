#include "tuner/interop/export/pairs.h"

#include <string.h>

#include "db/store/facts.h"

ktune_status pairs_parse(arena *memory, const char *pairs, pair_list *result)
{
    size_t most = 1;
    for (const char *at = pairs; *at; at++)
        most += *at == ',';
    *result = (pair_list){ARENA_NEW(memory, named_value, most), 0};
    char *copy = arena_string(memory, pairs);
    if (!result->items || !copy)
        return KTUNE_NO_MEMORY;
    for (const char *at = pairs; *at; at += *at == ',') {
        size_t length = pair_length(at);
        char *name = copy + (at - pairs), *equals = memchr(name, '=', length);
        name[length] = '\0';
        at += length;
        if (!equals)
            continue;
        *equals = '\0';
        value item = value_parse(memory, equals + 1);
        if (item.kind == VALUE_FAULT)
            return KTUNE_NO_MEMORY;
        result->items[result->count++] = (named_value){name, item};
    }
    return KTUNE_OK;
}

const value *pairs_find(pair_list pairs, const char *name)
{
    for (size_t i = 0; i < pairs.count; i++)
        if (strcmp(pairs.items[i].name, name) == 0)
            return &pairs.items[i].item;
    return NULL;
}

bool pairs_have_same_names(pair_list left, pair_list right)
{
    for (size_t i = 0; i < left.count; i++)
        if (!pairs_find(right, left.items[i].name))
            return false;
    return left.count == right.count;
}

void pairs_write_json(json_writer *json, const char *key, pair_list pairs)
{
    json_open_object(json, key);
    for (size_t i = 0; i < pairs.count; i++)
        value_write_json(json, pairs.items[i].name, pairs.items[i].item);
    json_close_object(json);
}

void pairs_print_value(value item, text *out)
{
    if (item.kind == VALUE_STRING)
        text_add(out, item.string);
    else
        value_print(item, out);
}
