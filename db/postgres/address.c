#include "db/postgres/address.h"

#include <string.h>

#include "base/name.h"

/* Listing the public keys is safer than listing the secret ones, which can be spelled with escapes. */
static void add_public_parameters(const char *query, text *name)
{
    static const char *const keys[] = {"host=", "hostaddr=", "port=", "dbname=", "user=", "service="};
    const char *separator = "?";
    for (size_t length = 0; *query; query += length) {
        length = strcspn(++query, "&");
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            if (name_starts_with(query, keys[i])) {
                text_format(name, "%s%.*s", separator, (int)length, query);
                separator = "&";
            }
        }
    }
}

ktune_status postgres_public_name(const char *address, text *name)
{
    if (!postgres_is_address(address))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "a PostgreSQL server is named as postgresql://USER@HOST/DATABASE");
    const char *user = strchr(address, '/') + 2, *sign = strrchr(user, '@'), *place = sign ? sign + 1 : user;
    if (sign && sign != user + strcspn(user, "@/?"))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the PostgreSQL URL is ambiguous: inside a password or another "
                                            "value, write @ as %%40, / as %%2F and ? as %%3F");
    text_add(name, "postgresql://");
    if (sign)
        text_format(name, "%.*s@", (int)strcspn(user, ":@"), user);
    size_t length = strcspn(place, "?");
    if (strcspn(place, "=") < length)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "in a PostgreSQL URL, settings follow a ?, as in ?sslmode=require");
    text_append(name, place, length);
    add_public_parameters(place + length, name);
    return text_status(name);
}
