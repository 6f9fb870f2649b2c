/* PostgreSQL URLs, which may hold a password. */
#ifndef DB_POSTGRES_ADDRESS_H
#define DB_POSTGRES_ADDRESS_H

#include "base/text.h"
#include "db/store/url.h"

/* Appends the form that may be printed and stored: the user, host, port and database, and nothing secret.
 * Refuses, without quoting it, a URL in which libpq could take a part of the password for one of those. */
ktune_status postgres_public_name(const char *address, text *name);

#endif
