/* The functions of libpq that ktune uses, with the types that its header gives them. It is loaded on first
 * use, since linking it would slow every start. Internal to db/postgres/. */
#ifndef DB_POSTGRES_LIBPQ_H
#define DB_POSTGRES_LIBPQ_H

#include <libpq-fe.h>

#include "base/error.h"

/* clang-format off */
#define LIBPQ_FUNCTIONS(X) \
    X(conninfoParse) X(conninfoFree) X(freemem) X(connectdbParams) X(finish) \
    X(status) X(errorMessage) X(setNoticeProcessor) X(setnonblocking) X(socket) \
    X(sendQuery) X(sendQueryParams) X(flush) X(consumeInput) X(isBusy) \
    X(getResult) X(resultStatus) X(resultErrorField) X(ntuples) X(getvalue) \
    X(getlength) X(clear)

typedef struct libpq_functions {
#define X(name) __typeof__(PQ##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    LIBPQ_FUNCTIONS(X)
#undef X
} libpq_functions;
/* clang-format on */

/* Filled once libpq_load has succeeded. */
extern libpq_functions libpq;

/* Thread-safe. */
ktune_status libpq_load(void);

#endif
