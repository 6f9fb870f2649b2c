/* The tokens of PTX. */
#ifndef DEVICE_CUDA_INTERPRETER_LEXER_H
#define DEVICE_CUDA_INTERPRETER_LEXER_H

#include "device/cuda/interpreter/form.h"

typedef enum ptx_token_kind {
    PTX_END,
    PTX_NAME,      /* with its dots, as in ld.global.f32 or %tid.x */
    PTX_DIRECTIVE, /* one word that starts with a dot */
    PTX_NUMBER,
    PTX_STRING,
    PTX_SIGN
} ptx_token_kind;

typedef struct ptx_lexer {
    ptx_token_kind kind; /* of the present token */
    const char *text;
    size_t length;
    uint32_t line;
} ptx_lexer;

ptx_lexer ptx_lexer_at(const char *text, uint32_t line);
void ptx_advance(ptx_lexer *lexer);
bool ptx_is(const ptx_lexer *lexer, const char *token);
/* Moves past the token if it is that one. */
bool ptx_take(ptx_lexer *lexer, const char *token);
/* Sets the error message: the line, what was `wanted` and what stands there. */
void ptx_set_error(const ptx_lexer *lexer, const char *wanted);

static inline ktune_status ptx_refuse(const ptx_lexer *lexer, const char *wanted)
{
    ptx_set_error(lexer, wanted);
    return KTUNE_INVALID_INPUT;
}

ktune_status ptx_expect(ptx_lexer *lexer, const char *token);
/* A literal with its sign, as the bits of `type`. */
ktune_status ptx_read_literal(ptx_lexer *lexer, const ptx_type *type, uint64_t *bits);
ktune_status ptx_read_count(ptx_lexer *lexer, uint64_t most, uint64_t *count);
/* Moves past the next semicolon. */
ktune_status ptx_skip_statement(ptx_lexer *lexer);
/* From an opening brace or parenthesis, moves past the one that closes it. */
ktune_status ptx_skip_group(ptx_lexer *lexer);
void ptx_skip_line(ptx_lexer *lexer);

#endif
