#include "db/postgres/libpq.h"

#include <pthread.h>

#include "base/symbols.h"

libpq_functions libpq;

ktune_status libpq_load(void)
{
#define X(name) {"PQ" #name, offsetof(libpq_functions, name), false},
    static const symbol symbols[] = {LIBPQ_FUNCTIONS(X)};
#undef X
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    void *handle = NULL;
    pthread_mutex_lock(&lock);
    bool usable = loaded || !symbols_load("libpq.so.5", symbols, COUNT_OF(symbols), &libpq, &handle);
    loaded = usable;
    pthread_mutex_unlock(&lock);
    return usable ? KTUNE_OK
                  : FAIL_AT(KTUNE_DATABASE_FAILED, "PostgreSQL needs its client library (Debian's libpq5): ");
}
