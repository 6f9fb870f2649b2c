#include <endian.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "db/postgres/libpq.h"
#include "db/postgres/postgres.h"

enum { MAX_VALUES = 32, OID_BIGINT = 20, OID_DOUBLE = 701 };
enum { POLL_MS = 200, CONNECT_SECONDS = 10, DEFAULT_TIMEOUT_SECONDS = 60 };

struct postgres {
    PGconn *connection;
    PGresult *rows;
    text name;
    int64_t timeout; /* in seconds */
    const atomic_bool *interrupted;
    bool abandoned; /* in the middle of a statement */
    bool in_transaction;
    bool has_stricter_default; /* than READ COMMITTED, so that a lone statement needs a transaction */
};

/* libpq's messages run over several lines, of which the first has the cause. */
static ktune_status fail_with(const postgres *server, const char *message)
{
    return FAIL(KTUNE_DATABASE_FAILED, "%s: %.*s", server->name.data, (int)strcspn(message, "\n"), message);
}

static ktune_status abandon(postgres *server)
{
    server->abandoned = true;
    return fail_with(server, libpq.errorMessage(server->connection));
}

/* TCP's keepalives would not notice a server that is frozen, or one behind a proxy. */
static ktune_status await_socket(postgres *server, short events)
{
    struct pollfd watched = {.fd = libpq.socket(server->connection), .events = events};
    double deadline = clock_seconds() + (double)server->timeout;
    while (watched.fd >= 0 && poll(&watched, 1, POLL_MS) <= 0) {
        /* libpq can leave the end of a large TLS record inside OpenSSL, where `poll` does not see it. */
        if (!libpq.consumeInput(server->connection))
            return abandon(server);
        if (events == POLLIN && !libpq.isBusy(server->connection))
            return KTUNE_OK;
        bool interrupted = server->interrupted && atomic_load(server->interrupted);
        server->abandoned = interrupted || clock_seconds() > deadline;
        if (interrupted)
            return FAIL(KTUNE_INTERRUPTED, "interrupted while waiting for %s", server->name.data);
        if (server->abandoned)
            return FAIL(KTUNE_DATABASE_FAILED, "%s: the server has not answered for %lld s",
                        server->name.data, (long long)server->timeout);
    }
    return libpq.consumeInput(server->connection) ? KTUNE_OK : abandon(server);
}

static ktune_status check_rows(const postgres *server)
{
    ExecStatusType code = libpq.resultStatus(server->rows);
    if (code == PGRES_COMMAND_OK || code == PGRES_TUPLES_OK)
        return KTUNE_OK;
    const char *cause = libpq.resultErrorField(server->rows, PG_DIAG_MESSAGE_PRIMARY);
    return fail_with(server, cause ? cause : libpq.errorMessage(server->connection));
}

/* Sends what libpq has queued, and keeps the last result. */
static ktune_status exchange(postgres *server, bool queued)
{
    int unsent = queued ? 1 : -1;
    while (unsent > 0 && (unsent = libpq.flush(server->connection)) > 0)
        TRY(await_socket(server, POLLIN | POLLOUT));
    if (unsent < 0)
        return abandon(server);
    for (;;) {
        while (libpq.isBusy(server->connection))
            TRY(await_socket(server, POLLIN));
        PGresult *next = libpq.getResult(server->connection);
        if (!next)
            return check_rows(server);
        libpq.clear(server->rows);
        server->rows = next;
    }
}

static ktune_status start_statement(postgres *server)
{
    libpq.clear(server->rows);
    server->rows = NULL;
    return server->abandoned ? fail_with(server, "the connection is lost") : KTUNE_OK;
}

ktune_status postgres_script(postgres *server, const char *sql)
{
    TRY(start_statement(server));
    return exchange(server, libpq.sendQuery(server->connection, sql));
}

typedef struct bindings {
    int count;
    const char *values[MAX_VALUES];
    Oid types[MAX_VALUES];
    int lengths[MAX_VALUES], is_binary[MAX_VALUES];
    uint64_t words[MAX_VALUES];
} bindings;

static void bind_value(bindings *bound, char type, va_list *arguments)
{
    int i = bound->count++;
    bound->is_binary[i] = type != 't';
    if (type == 't' || type == 'b') {
        bound->values[i] = va_arg(*arguments, const char *);
        bound->lengths[i] = type == 'b' ? (int)va_arg(*arguments, size_t) : 0;
        return;
    }
    if (type == 'd')
        memcpy(&bound->words[i], &(double){va_arg(*arguments, double)}, sizeof(double));
    else
        bound->words[i] = (uint64_t)va_arg(*arguments, int64_t);
    bound->words[i] = htobe64(bound->words[i]);
    bound->values[i] = (const char *)&bound->words[i];
    bound->lengths[i] = sizeof bound->words[i];
    bound->types[i] = type == 'd' ? OID_DOUBLE : OID_BIGINT;
}

static ktune_status run_bound(postgres *server, const char *sql, const bindings *bound)
{
    /* A value may point into the last rows, so those go only after libpq has copied it. */
    bool queued =
        !server->abandoned && libpq.sendQueryParams(server->connection, sql, bound->count, bound->types,
                                                    bound->values, bound->lengths, bound->is_binary, 1);
    TRY(start_statement(server));
    return exchange(server, queued);
}

static PGresult *take_rows(postgres *server)
{
    PGresult *rows = server->rows;
    server->rows = NULL;
    return rows;
}

static ktune_status run_in_transaction(postgres *server, const char *sql, const bindings *bound)
{
    PGresult *earlier = take_rows(server); /* which values may point into */
    ktune_status status = postgres_begin(server);
    if (status)
        goto done;
    status = run_bound(server, sql, bound);
    PGresult *rows = take_rows(server);
    status = postgres_end(server, status);
    libpq.clear(server->rows);
    server->rows = rows;
done:
    libpq.clear(earlier);
    return status;
}

ktune_status postgres_query(postgres *server, const char *sql, const char *types, ...)
{
    bindings bound = {0};
    va_list arguments;
    va_start(arguments, types);
    while (bound.count < MAX_VALUES && types[bound.count])
        bind_value(&bound, types[bound.count], &arguments);
    va_end(arguments);
    return server->has_stricter_default && !server->in_transaction ? run_in_transaction(server, sql, &bound)
                                                                   : run_bound(server, sql, &bound);
}

int postgres_row_count(const postgres *server)
{
    return libpq.ntuples(server->rows);
}

const char *postgres_text(const postgres *server, int row, int column)
{
    const char *value = libpq.getvalue(server->rows, row, column);
    return value ? value : "";
}

size_t postgres_length(const postgres *server, int row, int column)
{
    return (size_t)libpq.getlength(server->rows, row, column);
}

int64_t postgres_integer(const postgres *server, int row, int column)
{
    const unsigned char *bytes = (const unsigned char *)postgres_text(server, row, column);
    uint64_t word = bytes[0] & 128 ? UINT64_MAX : 0;
    for (size_t i = 0, length = postgres_length(server, row, column); i < length; i++)
        word = word << 8 | bytes[i];
    return (int64_t)word;
}

double postgres_real(const postgres *server, int row, int column)
{
    double number = 0;
    memcpy(&number, &(int64_t){postgres_integer(server, row, column)}, sizeof number);
    return number;
}

ktune_status postgres_begin(postgres *server)
{
    /* The second keeps a client that froze inside a transaction from holding its locks for ever. */
    TRY(postgres_script(server, "BEGIN ISOLATION LEVEL READ COMMITTED;"
                                "SET LOCAL idle_in_transaction_session_timeout = '60s'"));
    server->in_transaction = true;
    return KTUNE_OK;
}

ktune_status postgres_end(postgres *server, ktune_status outcome)
{
    server->in_transaction = false;
    if (!outcome)
        return postgres_script(server, "COMMIT");
    text cause = {0};
    text_add(&cause, error_message());
    postgres_script(server, "ROLLBACK");
    error_set("%s", text_string(&cause));
    text_free(&cause);
    return outcome;
}

/* libpq's own message quotes the URL, or the part of it that is wrong. */
static ktune_status check_syntax(const char *address)
{
    char *message = NULL;
    PQconninfoOption *settings = libpq.conninfoParse(address, &message);
    int length = message ? (int)strcspn(message, ":\"\n") : 0;
    ktune_status status = settings ? KTUNE_OK
                                   : FAIL(KTUNE_INVALID_ARGUMENT, "the PostgreSQL URL is malformed: %.*s",
                                          length, message ? message : "");
    libpq.conninfoFree(settings);
    libpq.freemem(message);
    return status;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static ktune_status open_connection(postgres *server, const char *address)
{
    const char *timeout = getenv("KTUNE_REMOTE_TIMEOUT");
    server->timeout = DEFAULT_TIMEOUT_SECONDS;
    if (timeout && *timeout &&
        (!number_parse_integer(timeout, &server->timeout) || server->timeout < 1 || server->timeout > 86400))
        return FAIL(KTUNE_INVALID_ARGUMENT, "KTUNE_REMOTE_TIMEOUT takes 1 to 86400 seconds, not '%s'",
                    timeout);
    TRY(postgres_public_name(address, &server->name));
    TRY(libpq_load());
    TRY(check_syntax(address));
    /* Settings in the URL (`dbname`) override the keys before it. */
    number_text seconds = number_grouped((double)MINIMUM(server->timeout, CONNECT_SECONDS));
    const char *keys[] = {"connect_timeout", "fallback_application_name", "dbname", "client_encoding", NULL};
    const char *values[] = {getenv("PGCONNECT_TIMEOUT") ? NULL : seconds.text, "ktune", address, "UTF8",
                            NULL};
    if (!(server->connection = libpq.connectdbParams(keys, values, 1)))
        return FAIL_MEMORY();
    if (libpq.status(server->connection) != CONNECTION_OK || libpq.setnonblocking(server->connection, 1) != 0)
        return abandon(server);
    libpq.setNoticeProcessor(server->connection, ignore_notice, NULL);
    /* Nothing is set for the session, since a pooler such as PgBouncer hands that on to other clients. */
    TRY(postgres_script(server, "SHOW default_transaction_isolation"));
    server->has_stricter_default = strcmp(postgres_text(server, 0, 0), "read committed") != 0;
    return KTUNE_OK;
}

ktune_status postgres_connect(const char *address, postgres **result)
{
    *result = NULL;
    postgres *server = calloc(1, sizeof *server);
    if (!server)
        return FAIL_MEMORY();
    ktune_status status = open_connection(server, address);
    if (status)
        postgres_close(server);
    else
        *result = server;
    return status;
}

void postgres_close(postgres *server)
{
    if (!server)
        return;
    if (server->connection) {
        libpq.clear(server->rows);
        libpq.finish(server->connection);
    }
    text_free(&server->name);
    free(server);
}

void postgres_watch(postgres *server, const atomic_bool *interrupted)
{
    server->interrupted = interrupted;
}

const char *postgres_name(const postgres *server)
{
    return server->name.data;
}

bool postgres_is_lost(const postgres *server)
{
    return server->abandoned || libpq.status(server->connection) != CONNECTION_OK;
}
