#include "kernels/source/lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/name.h"

const char *line_skip_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

/* The last byte of the raw string whose quote is at `at`, or NULL if that is none. */
static const char *raw_string_end(const source_line *line, const char *at)
{
    char closing[20];
    int length = (int)strcspn(at + 1, "( \\\t\n");
    if (at == line->start || at[-1] != 'R' || length > 16 || at[length + 1] != '(')
        return NULL;
    snprintf(closing, sizeof closing, ")%.*s\"", length, at + 1);
    const char *end = strstr(at, closing);
    return end ? end + length + 1 : NULL;
}

static bool separates_digits(const source_line *line, const char *at)
{
    const char *word = at;
    while (word > line->start && (name_is_part(word[-1]) || word[-1] == '\'') && at - word < 80)
        word--;
    return name_is_digit(*word) && name_is_part(at[1]);
}

static const char *find_end(source_line *line, bool *in_comment)
{
    const char *at = line->start;
    bool first = true, rest_is_comment = false;
    char quote = 0;
    for (; *at && *at != '\n'; at++) {
        if (at[0] == '\\' && at[1] && (quote || at[1] == '\n')) {
            at++;
        } else if (*in_comment) {
            *in_comment = !(at[0] == '*' && at[1] == '/');
            at += !*in_comment;
        } else if (quote || rest_is_comment) {
            quote = (char)(*at == quote ? 0 : quote);
        } else if (at[0] == '/' && (at[1] == '*' || at[1] == '/')) {
            *in_comment = *++at == '*';
            rest_is_comment = !*in_comment;
        } else if (*at != ' ' && *at != '\t') {
            line->word = first && *at == '#' ? line_skip_blanks(at + 1) : line->word;
            const char *raw_end = *at == '"' ? raw_string_end(line, at) : NULL;
            quote =
                (char)((*at == '"' && !raw_end) || (*at == '\'' && !separates_digits(line, at)) ? *at : 0);
            at = raw_end ? raw_end : at;
            first = false;
        }
    }
    return at + (*at == '\n');
}

bool line_next(source_line *line)
{
    line->start = line->end;
    line->word = NULL;
    line->number = line->next_number;
    line->began_in_comment = line->ends_in_comment;
    line->end = find_end(line, &line->ends_in_comment);
    for (const char *at = line->start; (at = memchr(at, '\n', (size_t)(line->end - at))); at++)
        line->next_number++;
    const char *renumbered = line_after_word(line->word, "line");
    if (renumbered && name_is_digit(*renumbered))
        line->next_number = strtoul(renumbered, NULL, 10);
    return line->end > line->start;
}

size_t line_number_at(source_line *line, const char *at)
{
    while (line->end <= at && (*line->end || !line->start) && line_next(line))
        ;
    size_t number = line->number;
    for (const char *byte = line->start; byte < at; byte++)
        number += *byte == '\n';
    return number;
}

const char *line_after_word(const char *at, const char *word)
{
    return at && name_starts_with(at, word) && !name_length(at + strlen(word))
               ? line_skip_blanks(at + strlen(word))
               : NULL;
}

int line_nesting(const source_line *line)
{
    return line->word ? name_starts_with(line->word, "if") - name_starts_with(line->word, "endif") : 0;
}

const char *line_macro(const source_line *line)
{
    const char *name = line_after_word(line->word, "define");
    return name ? name : line_after_word(line->word, "undef");
}

bool line_is_pragma_once(const source_line *line)
{
    return line_after_word(line_after_word(line->word, "pragma"), "once");
}

void line_mark(text *out, size_t number, const char *path)
{
    text_format(out, "\n#line %zu \"", number);
    for (const char *at = path; *at; at++)
        text_append(out, (unsigned char)*at < ' ' || strchr("\"\\?", *at) ? "_" : at, 1);
    text_add(out, "\"\n");
}

void line_begin_replacement(text *out, const source_line *line)
{
    text_add(out, line->began_in_comment ? "*/\n" : "");
}

void line_end_replacement(text *out, const source_line *line, const char *shown_path)
{
    line_mark(out, line->next_number, shown_path);
    text_add(out, line->ends_in_comment ? "/*" : "");
}

void line_begin_guard(text *out, const stored_file *file)
{
    hash_text content = hash_hex(hash_of_bytes(file->data, file->length));
    text_format(out, "#ifndef KTUNE_ONCE_%s\n#define KTUNE_ONCE_%s\n", content.text, content.text);
}
