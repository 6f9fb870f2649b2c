/* A set of keys of one width, numbered in the order in which they were added. */
#ifndef BASE_KEYSET_H
#define BASE_KEYSET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/hash.h"

#define KEYSET_ABSENT UINT32_MAX

/* Set `width` and leave the rest zero. */
typedef struct keyset {
    size_t width; /* in 32-bit words; may be 0 */
    uint32_t count;
    uint32_t *keys;
    size_t key_capacity;
    uint32_t *buckets; /* a key's number plus one */
    size_t bucket_count;
} keyset;

uint32_t keyset_find(const keyset *set, const void *key);
/* Gives the key's number, new or old; a new key gets the previous `count`. `number` may be NULL. */
ktune_status keyset_add(keyset *set, const void *key, uint32_t *number);
void keyset_free(keyset *set); /* leaves an empty set of the same width */

/* Valid until the next keyset_add. */
static inline const uint32_t *keyset_key(const keyset *set, size_t number)
{
    return set->keys + number * set->width;
}

static inline bool keyset_has(const keyset *set, const void *key)
{
    return keyset_find(set, key) != KEYSET_ABSENT;
}

/* For a set of width HASH_WORDS, which stores a string as its hash. */
static inline ktune_status keyset_add_string(keyset *set, const char *string, uint32_t *number)
{
    hash key = hash_of_string(string);
    return keyset_add(set, &key, number);
}

static inline uint32_t keyset_find_string(const keyset *set, const char *string)
{
    hash key = hash_of_string(string);
    return keyset_find(set, &key);
}

#endif
