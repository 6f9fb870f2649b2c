/* Hashes that are stored, and so must never change: 128-bit FNV-1a. Not cryptographic. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct hash {
    uint64_t high, low;
} hash;

enum { HASH_WORDS = sizeof(hash) / sizeof(uint32_t) }; /* its width as the key of a keyset */

typedef struct hash_text {
    char text[33];
} hash_text;

hash hash_start(void);
void hash_bytes(hash *state, const void *data, size_t length);
/* Includes the terminator, so "a","b" differs from "ab". NULL is "". */
void hash_string(hash *state, const char *string);
void hash_integer(hash *state, int64_t number); /* the same on every byte order */
void hash_real(hash *state, double number);
hash_text hash_hex(hash state);
/* The inverse of hash_hex. Returns what follows the digits, or NULL. */
const char *hash_parse(const char *string, hash *result);

static inline bool hash_equal(hash left, hash right)
{
    return left.high == right.high && left.low == right.low;
}

static inline hash hash_of_bytes(const void *data, size_t length)
{
    hash state = hash_start();
    hash_bytes(&state, data, length);
    return state;
}

static inline hash hash_of_string(const char *string)
{
    hash state = hash_start();
    hash_string(&state, string);
    return state;
}

/* Mixes the bits of a word, for hash tables in memory. */
static inline uint64_t hash_mix(uint64_t word)
{
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9U;
    word = (word ^ (word >> 27)) * 0x94d049bb133111ebU;
    return word ^ (word >> 31);
}

#endif
