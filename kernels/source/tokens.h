/* A tokenizer for kernel sources. */
#ifndef KERNELS_SOURCE_TOKENS_H
#define KERNELS_SOURCE_TOKENS_H

#include <string.h>

#include "base/array.h"
#include "base/name.h"
#include "base/text.h"

enum { CODE_MAX_TOKENS = 1 << 21, CODE_MAX_NESTING = 64, CODE_MARGIN = 4 };

typedef struct code_token {
    const char *text;  /* empty only outside a kept span */
    const char *macro; /* the macro whose whole value it is, or NULL */
    uint32_t offset;   /* in the text that it was cut from */
    bool starts_line, after_space;
    bool uncertain; /* it depends on something that only the compiler knows */
    bool no_expand; /* a macro's name inside its own expansion, which is not expanded again */
} code_token;

typedef ARRAY(code_token) code_list;

/* The tokens in [first, end). */
typedef struct code_span {
    const code_token *first, *end;
} code_span;

#define CODE_EACH(at, span) for (const code_token *(at) = (span).first; (at) < (span).end; (at)++)

/* Appends the tokens, without a terminator. Their texts go into `memory`. */
ktune_status code_tokenize(arena *memory, const char *source, code_list *tokens);
/* Moves a list into `memory` and frees it. CODE_MARGIN empty tokens stand before the span and after it, so a
 * reader may look that far without a test. */
ktune_status code_keep(code_list *tokens, arena *memory, code_span *result);

/* Tokenizes a source into a span in `memory`, as code_tokenize and code_keep do. */
ktune_status code_read_span(arena *memory, const char *source, code_span *result);

static inline bool code_is(const code_token *item, const char *spelling)
{
    return item->text[0] == spelling[0] && strcmp(item->text, spelling) == 0;
}

static inline bool code_is_name(const code_token *item)
{
    return name_length(item->text) && !name_is_digit(*item->text);
}

/* `words` is separated by spaces. A word that ends in * is a prefix pattern, except for * alone. */
bool code_word_in(const char *word, const char *words);

static inline bool code_in(const code_token *item, const char *words)
{
    return code_word_in(item->text, words);
}

/* The token after `at`, or after the brackets that `at` opens; never beyond `end`. */
const code_token *code_next(const code_token *at, const code_token *end);
/* Likewise for the angle brackets that `at` opens. */
const code_token *code_after_angles(const code_token *at, const code_token *end);
/* The first of `words` that is not inside brackets, or the span's end. */
const code_token *code_find(code_span within, const char *words);
/* What stands between the brackets that `open` opens. */
code_span code_inside(const code_token *open, const code_token *end);
code_span code_inside_angles(const code_token *open, const code_token *end);
/* Takes the first item off a list with commas. Angle brackets count as brackets after a name. */
code_span code_take_item(code_span *list);

#endif
