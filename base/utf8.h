/* UTF-8, the encoding of every string in ktune. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* Reads the character that starts `string`, and returns its length in bytes: 0 if it is ill-formed. */
static inline size_t utf8_read(const char *string, uint32_t *code)
{
    const unsigned char *at = (const unsigned char *)string;
    if ((*code = at[0]) < 0x80)
        return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    size_t length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000}; /* below it is overlong */
    return *code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000) ? 0 : length;
}

/* The number of bytes before the first ill-formed one, or the end. */
static inline size_t utf8_span(const char *string)
{
    size_t span = 0, length = 0;
    for (uint32_t code = 0; string[span] && (length = utf8_read(string + span, &code));)
        span += length;
    return span;
}

#endif
