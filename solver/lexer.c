#include "solver/lexer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/name.h"
#include "base/number.h"
#include "base/utf8.h"

static int base_of(const char *number)
{
    if (number[0] != '0')
        return 10;
    switch (number[1] | 0x20) {
    case 'x':
        return 16;
    case 'o':
        return 8;
    case 'b':
        return 2;
    default:
        return 10;
    }
}

static ktune_status read_number(const char *start, token *out)
{
    char digits[80];
    size_t count = 0;
    int base = base_of(start);
    const char *at = start + (base == 10 ? 0 : 2);
    for (; name_is_part(*at) || *at == '.' ||
           ((*at == '+' || *at == '-') && base == 10 && (at[-1] | 0x20) == 'e');
         at++) {
        if (count + 1 == sizeof digits)
            return FAIL(KTUNE_INVALID_INPUT, "this number is too long");
        if (*at != '_')
            digits[count++] = *at;
    }
    digits[count] = '\0';
    out->length = (uint32_t)(at - start);

    const char *end = digits;
    if (base == 10 && strpbrk(digits, ".eE")) {
        out->literal = value_real(number_parse(digits, &end));
        if (!isfinite(out->literal.real))
            return FAIL(KTUNE_INVALID_INPUT, "%s does not fit a double", digits);
    } else {
        char *stop = NULL;
        errno = 0;
        out->literal = value_integer(strtoll(digits, &stop, base));
        end = stop;
        if (errno)
            return FAIL(KTUNE_INVALID_INPUT, "%s does not fit a 64-bit integer", digits);
    }
    if (!count || *end)
        return FAIL(KTUNE_INVALID_INPUT, "'%.*s' is not a number", (int)out->length, start);
    return KTUNE_OK;
}

static ktune_status read_string(arena *memory, const char *start, token *out)
{
    text string = {0};
    const char *at = start + 1;
    for (; *at && *at != *start; at++) {
        at += at[0] == '\\' && (at[1] == '\\' || at[1] == '\'' || at[1] == '"');
        text_append(&string, at, 1);
    }
    out->literal = value_string(text_keep(&string, memory));
    out->length = (uint32_t)(at - start) + 1;
    if (!out->literal.string)
        return KTUNE_NO_MEMORY;
    if (strlen(out->literal.string) > VALUE_MAX_STRING)
        return FAIL(KTUNE_INVALID_INPUT, "this string is longer than the limit of %d bytes",
                    VALUE_MAX_STRING);
    return *at ? KTUNE_OK : FAIL(KTUNE_INVALID_INPUT, "this string is never closed");
}

static ktune_status read_symbol(const char *start, token *out)
{
    static const char *const foreign[][2] = {{"&&", "and"}, {"||", "or"}, {"?", "x if condition else y"}};
    static const char *const pairs[] = {"**", "//", "<<", ">>", "<=", ">=", "==", "!="};
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (name_starts_with(start, foreign[i][0]))
            return FAIL(KTUNE_INVALID_INPUT, "'%s' is written '%s', as in Python", foreign[i][0],
                        foreign[i][1]);
    out->length = 1;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        out->length += name_starts_with(start, pairs[i]);
    if (out->length == 2 || strchr("+-*/%&|^~<>()[],", *start))
        return KTUNE_OK;
    if (*start == '=' || *start == '!')
        return FAIL(KTUNE_INVALID_INPUT, "'%c' is written '%s', as in Python", *start,
                    *start == '=' ? "==" : "not");
    uint32_t code = 0;
    size_t length = utf8_read(start, &code);
    error_set("unexpected character '%.*s'", (int)MAXIMUM(length, 1), start);
    if (length > 1) /* it may be invisible, or look like another */
        error_append(" (U+%04X)", code);
    return KTUNE_INVALID_INPUT;
}

ktune_status lexer_run(arena *memory, const char *source, token_list *tokens, size_t *offset)
{
    for (const char *at = source;;) {
        at += strspn(at, " \t\r\n");
        *offset = (size_t)(at - source);
        token next = {.kind = TOKEN_LITERAL, .offset = (uint32_t)*offset};
        if (!*at) {
            next.kind = TOKEN_END;
            return ARRAY_PUSH(tokens, next);
        }
        if (name_is_digit(at[*at == '.'])) {
            TRY(read_number(at, &next));
        } else if (*at == '\'' || *at == '"') {
            TRY(read_string(memory, at, &next));
        } else if ((next.length = (uint32_t)name_length(at))) {
            next.kind = TOKEN_NAME;
            for (size_t part; at[next.length] == '.' && (part = name_length(at + next.length + 1));)
                next.length += 1 + (uint32_t)part;
        } else {
            next.kind = TOKEN_SYMBOL;
            TRY(read_symbol(at, &next));
        }
        TRY(ARRAY_PUSH(tokens, next));
        at += next.length;
    }
}
