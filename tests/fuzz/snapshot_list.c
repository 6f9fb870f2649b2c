/* A snapshot's list. The input is tried as its lines, and as its compressed form after a length. */
#include <zlib.h>

#include "db/ranking/snapshot_list.h"
#include "db/store/sql.h"
#include "db/store/store.h"
#include "tests/fuzz/fuzz.h"

static ktune_status check_entry(void *context, const finalist *entry, bool *done)
{
    REQUIRE(strlen(entry->config) < *(const size_t *)context && !strchr(entry->config, '\n'));
    *done = false;
    return KTUNE_OK;
}

static ktune_status read_list(const void *packed, size_t packed_length, size_t length)
{
    static store *db;
    if (!db)
        REQUIRE(!store_open(":memory:", STORE_WRITE, &db) &&
                !sql_script(db, "CREATE TABLE list (position INTEGER PRIMARY KEY, length, lines)"));
    REQUIRE(!sql_run(db, NULL, "REPLACE INTO list VALUES (2, ?, ?)", "ib", (int64_t)length, packed,
                     packed_length));
    return snapshot_each(db, 1, LIST_CORRECT, check_entry, &length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    uLongf length = compressBound(size);
    Bytef *packed = malloc(length);
    REQUIRE(packed && compress2(packed, &length, data, size, Z_NO_COMPRESSION) == Z_OK);
    REQUIRE(!read_list(packed, length, size));
    free(packed);
    if (size)
        read_list(data + 1, size - 1, (size_t)(int8_t)data[0]);
    return 0;
}
