/* The format versions of the tables on a server. They all go where the role's search_path points. */
#include "db/postgres/postgres.h"

ktune_status postgres_check_schema(postgres *server, const postgres_schema *schema, size_t *version)
{
    *version = 0;
    TRY(postgres_query(server, "SELECT to_regclass('ktune_format') IS NOT NULL", ""));
    if (!postgres_integer(server, 0, 0))
        return KTUNE_OK;
    TRY(postgres_query(server, "SELECT max(version) FROM ktune_format WHERE part = $1", "t", schema->part));
    *version = (size_t)postgres_integer(server, 0, 0);
    if (*version > schema->migration_count)
        return FAIL(
            KTUNE_DATABASE_FAILED,
            "%s has format %zu of the %s tables, and this ktune reads formats up to %zu: upgrade ktune",
            postgres_name(server), *version, schema->part, schema->migration_count);
    return KTUNE_OK;
}

static ktune_status migrate(postgres *server, const postgres_schema *schema)
{
    size_t version = 0;
    /* Even IF NOT EXISTS fails when two clients race. */
    TRY(postgres_script(server, "SELECT pg_advisory_xact_lock(" POSTGRES_LOCK_CLASS ", 0);"
                                "CREATE TABLE IF NOT EXISTS ktune_format"
                                " (part text PRIMARY KEY, version integer NOT NULL)"));
    TRY(postgres_check_schema(server, schema, &version));
    while (version < schema->migration_count) {
        TRY(postgres_script(server, schema->migrations[version++]));
        TRY(postgres_query(
            server, "INSERT INTO ktune_format VALUES ($1, $2) ON CONFLICT (part) DO UPDATE SET version = $2",
            "ti", schema->part, (int64_t)version));
    }
    return KTUNE_OK;
}

ktune_status postgres_upgrade_schema(postgres *server, const postgres_schema *schema)
{
    size_t version = 0;
    TRY(postgres_check_schema(server, schema, &version));
    if (version == schema->migration_count)
        return KTUNE_OK;
    TRY(postgres_begin(server));
    return postgres_end(server, migrate(server, schema));
}
