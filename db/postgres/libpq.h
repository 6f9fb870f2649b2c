/* The part of libpq that ktune uses. It is declared here and loaded on first use, so that neither building
 * nor starting needs it. For db/postgres/ alone. */
#ifndef DB_POSTGRES_LIBPQ_H
#define DB_POSTGRES_LIBPQ_H

#include "base/error.h"

typedef struct pg_conn PGconn;
typedef struct pg_result PGresult;

enum { CONNECTION_OK = 0, PGRES_COMMAND_OK = 1, PGRES_TUPLES_OK = 2, PG_DIAG_MESSAGE_PRIMARY = 'M' };

typedef void (*notice_processor)(void *context, const char *message);

/* clang-format off */
#define LIBPQ_FUNCTIONS(X) \
    X(void *, conninfoParse, (const char *, char **)) \
    X(void, conninfoFree, (void *)) \
    X(void, freemem, (void *)) \
    X(PGconn *, connectdbParams, (const char *const *, const char *const *, int)) \
    X(void, finish, (PGconn *)) \
    X(int, status, (const PGconn *)) \
    X(char *, errorMessage, (const PGconn *)) \
    X(notice_processor, setNoticeProcessor, (PGconn *, notice_processor, void *)) \
    X(int, setnonblocking, (PGconn *, int)) \
    X(int, socket, (const PGconn *)) \
    X(int, sendQuery, (PGconn *, const char *)) \
    X(int, sendQueryParams, \
      (PGconn *, const char *, int, const unsigned *, const char *const *, const int *, const int *, int)) \
    X(int, flush, (PGconn *)) \
    X(int, consumeInput, (PGconn *)) \
    X(int, isBusy, (PGconn *)) \
    X(PGresult *, getResult, (PGconn *)) \
    X(int, resultStatus, (const PGresult *)) \
    X(char *, resultErrorField, (const PGresult *, int)) \
    X(int, ntuples, (const PGresult *)) \
    X(char *, getvalue, (const PGresult *, int, int)) \
    X(int, getlength, (const PGresult *, int, int)) \
    X(void, clear, (PGresult *))

typedef struct libpq_functions {
#define X(result, name, parameters) result (*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
    LIBPQ_FUNCTIONS(X)
#undef X
} libpq_functions;
/* clang-format on */

/* Filled once libpq_load has succeeded. */
extern libpq_functions libpq;

/* Thread-safe. */
ktune_status libpq_load(void);

#endif
