#include "kernels/source/tokens.h"

#include <stdio.h>
#include <stdlib.h>

/* Skips blanks and comments, and records them in the next token. */
static const char *skip_space(const char *at, code_token *next)
{
    for (;; next->after_space = true) {
        if (name_starts_with(at, "\\\n")) {
            at += 2;
        } else if (name_starts_with(at, "//")) {
            while (*at && (*at != '\n' || at[-1] == '\\'))
                at++;
        } else if (name_starts_with(at, "/*")) {
            for (at += 2; *at && !name_starts_with(at, "*/");)
                at++;
            at += *at ? 2 : 0;
        } else if (*at && strchr(" \t\r\f\v\n", *at)) {
            next->starts_line |= *at++ == '\n';
        } else {
            return at;
        }
    }
}

static const char *after_raw_string(const char *delimiter)
{
    char closing[20];
    int length = 0;
    while (length < 16 && delimiter[length] && delimiter[length] != '(')
        length++;
    snprintf(closing, sizeof closing, ")%.*s\"", length, delimiter);
    const char *end = strstr(delimiter, closing);
    return end ? end + strlen(closing) : delimiter + strlen(delimiter);
}

static size_t token_length(const char *start)
{
    static const char pairs[] = "## :: -> == != <= >= && || << >> ++ -- += -= /= %= |= &= ^= *=";
    const char *at = start + 1;
    if (name_is_digit(start[*start == '.'])) {
        while (name_is_part(*at) || *at == '.' || (*at == '\'' && name_is_digit(at[1])) ||
               ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
            at++;
    } else if (name_starts_with(start, "R\"")) {
        at = after_raw_string(start + 2);
    } else if (name_length(start)) {
        at = start + name_length(start);
    } else if (*start == '"' || *start == '\'') {
        while (*at && *at != *start && *at != '\n')
            at += at[0] == '\\' && at[1] ? 2 : 1;
        at += *at == *start;
    } else if (name_starts_with(start, "...")) {
        at += 2;
    } else if (start[1] == '=' || start[1] == '>' || start[1] == start[0]) {
        at += code_word_in((char[]){start[0], start[1], '\0'}, pairs);
    }
    return (size_t)(at - start);
}

ktune_status code_tokenize(arena *memory, const char *source, code_list *tokens)
{
    for (const char *at = source;;) {
        code_token next = {.starts_line = at == source};
        if (!*(at = skip_space(at, &next)))
            return KTUNE_OK;
        if (tokens->count == CODE_MAX_TOKENS)
            return FAIL(KTUNE_INVALID_INPUT, "the source has more than %d tokens", CODE_MAX_TOKENS);
        size_t length = token_length(at);
        next.offset = (uint32_t)(at - source);
        TRY((next.text = arena_copy(memory, at, length)) ? ARRAY_PUSH(tokens, next) : KTUNE_NO_MEMORY);
        at += length;
    }
}

ktune_status code_keep(code_list *tokens, arena *memory, code_span *result)
{
    size_t count = tokens->count;
    code_token *kept = ARENA_NEW(memory, code_token, count + 2 * (size_t)CODE_MARGIN);
    for (size_t i = 0; kept && i < count + 2 * (size_t)CODE_MARGIN; i++)
        kept[i] = i >= CODE_MARGIN && i - CODE_MARGIN < count ? tokens->items[i - CODE_MARGIN]
                                                              : (code_token){.text = ""};
    if (kept)
        *result = (code_span){kept + CODE_MARGIN, kept + CODE_MARGIN + count};
    free(tokens->items);
    *tokens = (code_list){0};
    return kept ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status code_read_span(arena *memory, const char *source, code_span *result)
{
    code_list tokens = {0};
    ktune_status status = code_tokenize(memory, source, &tokens);
    if (status)
        goto done;
    status = code_keep(&tokens, memory, result);
done:
    free(tokens.items);
    return status;
}

bool code_word_in(const char *word, const char *words)
{
    for (const char *at = words; *at && *word; at += *at == ' ') {
        size_t same = 0;
        while (word[same] && word[same] == at[same])
            same++;
        bool open_ended = same && at[same] == '*';
        if (open_ended || (!word[same] && (at[same] == ' ' || !at[same])))
            return true;
        while (*at && *at != ' ')
            at++;
    }
    return false;
}

static int bracket_step(const code_token *at)
{
    char c = *at->text;
    return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
}

const code_token *code_next(const code_token *at, const code_token *end)
{
    for (int depth = 0; at < end;)
        if ((depth += bracket_step(at++)) <= 0)
            return at;
    return end;
}

const code_token *code_after_angles(const code_token *at, const code_token *end)
{
    for (int depth = 0; at < end && !code_is(at, ";"); at = code_next(at, end))
        if ((depth += code_is(at, "<") - code_is(at, ">") - 2 * code_is(at, ">>")) <= 0)
            return at + 1;
    return MINIMUM(at, end);
}

const code_token *code_find(code_span within, const char *words)
{
    const code_token *at = within.first;
    while (at < within.end && !code_in(at, words))
        at = code_next(at, within.end);
    return MINIMUM(at, within.end);
}

code_span code_inside(const code_token *open, const code_token *end)
{
    const code_token *first = MINIMUM(open + 1, end), *after = code_next(open, end);
    return (code_span){first, MAXIMUM(first, after - 1)};
}

code_span code_inside_angles(const code_token *open, const code_token *end)
{
    const code_token *after = code_after_angles(open, end);
    /* In ">>", the first closes the last argument. */
    return (code_span){open + 1, MAXIMUM(open + 1, after - !code_is(after - 1, ">>"))};
}

code_span code_take_item(code_span *list)
{
    code_span item = {list->first, list->first};
    for (bool in_value = false; item.end < list->end && !code_is(item.end, ",");) {
        in_value = in_value || code_is(item.end, "=");
        item.end = code_is(item.end, "<") && code_is_name(item.end - 1) && !in_value
                       ? code_after_angles(item.end, list->end)
                       : code_next(item.end, list->end);
    }
    list->first = MINIMUM(item.end + 1, list->end);
    return item;
}
