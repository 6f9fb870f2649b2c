#include "tuner/search/shard.h"

#include <stdlib.h>

#include "base/array.h"

/* The low bits of FNV follow the low bits of the text, and would put like values together. */
static uint64_t scramble(hash item)
{
    return hash_mix(item.high ^ hash_mix(item.low));
}

bool shard_has_config(shard part, const bound_kernel *kernel, const uint32_t *config)
{
    if (part.count < 2)
        return true;
    hash name = hash_start();
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        uint32_t index = kernel->sorted_parameters[i];
        hash_string(&name, kernel->parameters[index].name);
        value chosen = kernel->parameters[index].values[config[index]];
        if (chosen.kind == VALUE_STRING)
            hash_string(&name, chosen.string);
        else if (chosen.kind == VALUE_REAL)
            hash_real(&name, chosen.real);
        else
            hash_integer(&name, chosen.integer);
    }
    return scramble(name) % part.count == part.index;
}

typedef struct keyed_item {
    uint64_t key;
    size_t number;
} keyed_item;

static int compare_keys(const void *left, const void *right)
{
    return THREE_WAY(((const keyed_item *)left)->key, ((const keyed_item *)right)->key);
}

ktune_status shard_divide(shard part, const hash *items, size_t count, bool *kept)
{
    keyed_item *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count; i++)
        sorted[i] = (keyed_item){scramble(items[i]), i};
    array_sort(sorted, count, sizeof *sorted, compare_keys);
    /* The first hash chooses who starts, or shard 0 would get every list of one. */
    uint64_t turn = sorted[0].key % part.count;
    for (size_t i = 0; i < count; i++) {
        turn += i > 0 && sorted[i].key != sorted[i - 1].key;
        kept[sorted[i].number] = turn % part.count == part.index;
    }
    free(sorted);
    return KTUNE_OK;
}
