/* Distinguishes a server's URL from a file's path. */
#ifndef DB_STORE_URL_H
#define DB_STORE_URL_H

#include "base/name.h"

static inline bool postgres_is_address(const char *address)
{
    return name_starts_with(address, "postgresql://") || name_starts_with(address, "postgres://");
}

#endif
