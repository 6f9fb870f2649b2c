#include "base/keyset.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"

static uint64_t hash_of(const void *key, size_t width)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < width; i++) {
        uint32_t word = 0;
        memcpy(&word, (const char *)key + i * sizeof word, sizeof word);
        sum = (sum + word) * 0x9e3779b97f4a7c15U;
    }
    return hash_mix(sum);
}

/* The bucket that holds the key, or the empty one where it belongs. */
static uint32_t *bucket_of(const keyset *set, const void *key)
{
    size_t mask = set->bucket_count - 1, at = hash_of(key, set->width) & mask;
    while (set->buckets[at] && memcmp(keyset_key(set, set->buckets[at] - 1), key, set->width * 4) != 0)
        at = (at + 1) & mask;
    return &set->buckets[at];
}

static ktune_status grow_buckets(keyset *set)
{
    size_t count = set->bucket_count ? set->bucket_count * 4 : 16;
    uint32_t *buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return FAIL_MEMORY();
    for (uint32_t i = 0; i < set->count; i++) {
        size_t at = hash_of(keyset_key(set, i), set->width) & (count - 1);
        while (buckets[at])
            at = (at + 1) & (count - 1);
        buckets[at] = i + 1;
    }
    free(set->buckets);
    set->buckets = buckets;
    set->bucket_count = count;
    return KTUNE_OK;
}

uint32_t keyset_find(const keyset *set, const void *key)
{
    return set->count ? *bucket_of(set, key) - 1 : KEYSET_ABSENT;
}

ktune_status keyset_add(keyset *set, const void *key, uint32_t *number)
{
    if ((size_t)set->count * 2 >= set->bucket_count)
        TRY(grow_buckets(set));
    uint32_t *bucket = bucket_of(set, key);
    if (!*bucket) {
        size_t needed = ((size_t)set->count + 1) * set->width + 1;
        if (needed > set->key_capacity)
            TRY(array_grow(&set->keys, &set->key_capacity, needed, sizeof *set->keys));
        memcpy(set->keys + set->count * set->width, key, set->width * sizeof *set->keys);
        *bucket = ++set->count;
    }
    if (number)
        *number = *bucket - 1;
    return KTUNE_OK;
}

void keyset_free(keyset *set)
{
    free(set->keys);
    free(set->buckets);
    *set = (keyset){.width = set->width};
}
