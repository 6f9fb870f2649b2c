/* Splits an expression into tokens. */
#ifndef SOLVER_LEXER_H
#define SOLVER_LEXER_H

#include "base/array.h"
#include "solver/value.h"

typedef enum token_kind { TOKEN_END, TOKEN_NAME, TOKEN_LITERAL, TOKEN_SYMBOL } token_kind;

typedef struct token {
    token_kind kind;
    uint32_t offset, length;
    value literal;
} token;

typedef ARRAY(token) token_list;

/* The last token is TOKEN_END. A name may hold dots. On failure, `offset` is the byte at fault. */
ktune_status lexer_run(arena *memory, const char *source, token_list *tokens, size_t *offset);

#endif
