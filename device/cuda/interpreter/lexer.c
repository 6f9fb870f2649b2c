#include "device/cuda/interpreter/lexer.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/name.h"
#include "base/number.h"
#include "device/cuda/interpreter/numbers.h"

static bool is_in_name(char next)
{
    return (next >= 'a' && next <= 'z') || (next >= '0' && next <= '9') || (next >= 'A' && next <= 'Z') ||
           next == '_' || next == '$';
}

static const char *skip_blanks(const char *at, uint32_t *line)
{
    for (;;) {
        if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n') {
            *line += *at++ == '\n';
        } else if (at[0] == '/' && at[1] == '/') {
            at += strcspn(at, "\n");
        } else if (at[0] == '/' && at[1] == '*') {
            for (at += 2; *at && !(at[0] == '*' && at[1] == '/'); at++)
                *line += *at == '\n';
            at += *at ? 2 : 0;
        } else {
            return at;
        }
    }
}

static const char *end_of_number(const char *at)
{
    bool is_decimal = at[0] != '0' || !at[1] || !strchr("xXfFdD", at[1]);
    while (is_in_name(*at) || *at == '.' ||
           (is_decimal && (*at == '-' || *at == '+') && (at[-1] == 'e' || at[-1] == 'E')))
        at++;
    return at;
}

void ptx_advance(ptx_lexer *lexer)
{
    const char *start = skip_blanks(lexer->text + lexer->length, &lexer->line), *at = start + 1;
    if (!*start) {
        lexer->kind = PTX_END;
        at = start;
    } else if (name_is_digit(*start)) {
        lexer->kind = PTX_NUMBER;
        at = end_of_number(start);
    } else if (*start == '%' || is_in_name(*start)) {
        lexer->kind = PTX_NAME;
        while (is_in_name(*at) || *at == '.' || (at[0] == ':' && at[1] == ':'))
            at += *at == ':' ? 2 : 1;
    } else if (*start == '.') {
        lexer->kind = PTX_DIRECTIVE;
        while (is_in_name(*at))
            at++;
    } else if (*start == '"') {
        lexer->kind = PTX_STRING;
        for (; *at && *at != '"' && *at != '\n'; at++)
            at += at[0] == '\\' && at[1];
        at += *at == '"';
    } else {
        lexer->kind = PTX_SIGN;
    }
    lexer->text = start;
    lexer->length = (size_t)(at - start);
}

ptx_lexer ptx_lexer_at(const char *text, uint32_t line)
{
    ptx_lexer lexer = {.text = text, .line = line};
    ptx_advance(&lexer);
    return lexer;
}

bool ptx_is(const ptx_lexer *lexer, const char *token)
{
    return *lexer->text == *token && strncmp(lexer->text, token, lexer->length) == 0 && !token[lexer->length];
}

bool ptx_take(ptx_lexer *lexer, const char *token)
{
    bool is_there = ptx_is(lexer, token);
    if (is_there)
        ptx_advance(lexer);
    return is_there;
}

void ptx_set_error(const ptx_lexer *lexer, const char *wanted)
{
    if (lexer->kind == PTX_END)
        error_set("PTX line %u: expected %s, and the text ends", lexer->line, wanted);
    else
        error_set("PTX line %u: expected %s, and found '%.*s'", lexer->line, wanted,
                  (int)MINIMUM(lexer->length, 80), lexer->text);
}

ktune_status ptx_expect(ptx_lexer *lexer, const char *token)
{
    return ptx_take(lexer, token) ? KTUNE_OK : ptx_refuse(lexer, token);
}

ktune_status ptx_read_literal(ptx_lexer *lexer, const ptx_type *type, uint64_t *bits)
{
    bool is_negative = ptx_take(lexer, "-");
    if (lexer->kind != PTX_NUMBER)
        return ptx_refuse(lexer, "a number");
    const char *text = lexer->text, *last = text + lexer->length;
    char prefix = (char)(lexer->length > 2 && text[0] == '0' ? text[1] | 0x20 : 0), *end = NULL;
    if (prefix == 'f' || prefix == 'd') {
        const ptx_type *own = ptx_type_named(prefix == 'f' ? "f32" : "f64", 3);
        *bits = strtoull(text + 2, &end, 16) ^ (uint64_t)is_negative << (own->bits - 1);
        if (type->kind == KIND_REAL && type != own && type->bits >= 32 && type->bits != own->bits)
            *bits = real_encode(type, real_decode(own, *bits), ROUND_NEAREST, false);
    } else if (prefix != 'x' && (memchr(text, '.', lexer->length) || memchr(text, 'e', lexer->length))) {
        double number = number_parse(text, (const char **)&end);
        *bits =
            real_encode(type->kind == KIND_REAL ? type : ptx_type_named(type->bits == 64 ? "f64" : "f32", 3),
                        is_negative ? -number : number, ROUND_NEAREST, false);
    } else {
        *bits = prefix == 'b' ? strtoull(text + 2, &end, 2) : strtoull(text, &end, 0);
        *bits = is_negative ? 0 - *bits : *bits;
        end += *end == 'U';
    }
    if (end != last)
        return ptx_refuse(lexer, "a number");
    ptx_advance(lexer);
    return KTUNE_OK;
}

ktune_status ptx_read_count(ptx_lexer *lexer, uint64_t most, uint64_t *count)
{
    ptx_lexer before = *lexer;
    TRY(ptx_read_literal(lexer, ptx_type_named("b64", 3), count));
    return *count <= most ? KTUNE_OK : ptx_refuse(&before, "a smaller number");
}

ktune_status ptx_skip_statement(ptx_lexer *lexer)
{
    while (lexer->kind != PTX_END && !ptx_is(lexer, ";"))
        ptx_advance(lexer);
    return ptx_expect(lexer, ";");
}

ktune_status ptx_skip_group(ptx_lexer *lexer)
{
    const char *signs = *lexer->text == '(' ? "()/\"\n" : "{}/\"\n";
    size_t depth = 0;
    do {
        if (lexer->kind == PTX_END)
            return ptx_refuse(lexer, signs[0] == '(' ? ")" : "}");
        depth += (size_t)((*lexer->text == signs[0]) - (*lexer->text == signs[1]));
        /* Nothing else can open or close it, or hide one that does. */
        for (const char *at = lexer->text + lexer->length; depth; at++, lexer->line++) {
            at += strcspn(at, signs);
            lexer->length = (size_t)(at - lexer->text);
            if (*at != '\n')
                break;
        }
        ptx_advance(lexer);
    } while (depth);
    return KTUNE_OK;
}

void ptx_skip_line(ptx_lexer *lexer)
{
    lexer->length = strcspn(lexer->text, "\n");
    ptx_advance(lexer);
}
