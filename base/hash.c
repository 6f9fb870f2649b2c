#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

__extension__ typedef unsigned __int128 wide;

hash hash_start(void)
{
    return (hash){0x6c62272e07bb0142U, 0x62b821756295c58dU};
}

void hash_bytes(hash *state, const void *data, size_t length)
{
    const wide prime = ((wide)1 << 88) + 0x13b;
    const unsigned char *bytes = data;
    wide sum = (wide)state->high << 64 | state->low;
    for (size_t i = 0; i < length; i++)
        sum = (sum ^ bytes[i]) * prime;
    *state = (hash){(uint64_t)(sum >> 64), (uint64_t)sum};
}

void hash_string(hash *state, const char *string)
{
    hash_bytes(state, string ? string : "", string ? strlen(string) + 1 : 1);
}

void hash_integer(hash *state, int64_t number)
{
    unsigned char bytes[8];
    for (int i = 0; i < 8; i++)
        bytes[i] = (unsigned char)((uint64_t)number >> (8 * i));
    hash_bytes(state, bytes, sizeof bytes);
}

void hash_real(hash *state, double number)
{
    int64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    hash_integer(state, bits);
}

hash_text hash_hex(hash state)
{
    hash_text result;
    snprintf(result.text, sizeof result.text, "%016" PRIx64 "%016" PRIx64, state.high, state.low);
    return result;
}

const char *hash_parse(const char *string, hash *result)
{
    static const char digits[] = "0123456789abcdef";
    enum { COUNT = 2 * sizeof(hash) };
    if (strspn(string, digits) != COUNT)
        return NULL;
    *result = (hash){0};
    for (int i = 0; i < COUNT; i++) {
        uint64_t *half = i < COUNT / 2 ? &result->high : &result->low;
        *half = *half << 4 | (uint64_t)(strchr(digits, string[i]) - digits);
    }
    return string + COUNT;
}
