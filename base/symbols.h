/* Fills a struct of function pointers from a library that is loaded at run time. */
#ifndef BASE_SYMBOLS_H
#define BASE_SYMBOLS_H

#include <stdbool.h>

#include "base/error.h"

typedef struct symbol {
    const char *name;
    size_t offset; /* of the pointer in the struct */
    bool optional; /* stays NULL when the library lacks it */
} symbol;

/* Libraries are never unloaded, because drivers keep threads and exit handlers. */
ktune_status symbols_load(const char *library, const symbol *symbols, size_t count, void *table,
                          void **handle);

#endif
