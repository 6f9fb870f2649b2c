/* A batch of records. What one database accepts, it ranks, exports and passes on to another unchanged. */
#include "db/ranking/transaction.h"
#include "db/snapshot/snapshot.h"
#include "db/sync/batch.h"
#include "tests/fuzz/fuzz.h"

static const char EMPTY_TABLES[] =
    "DELETE FROM measurement; DELETE FROM round; DELETE FROM completion; DELETE FROM calibration;"
    "DELETE FROM tombstone; DELETE FROM later_fact; DELETE FROM ranking; DELETE FROM pair;"
    "DELETE FROM study; DELETE FROM series";

/* Returns the id of the snapshot. */
static hash_text relay(const text *batch, batch_counts *counts, text *passed_on)
{
    static store *db;
    snapshot_image image;
    REQUIRE(db || !store_open(":memory:", STORE_WRITE, &db));
    REQUIRE(!sql_script(db, EMPTY_TABLES) && !store_begin(db, STORE_WRITE));
    REQUIRE(!store_end(db, batch_apply(db, 0, NULL, batch, counts)));
    REQUIRE(!store_begin(db, STORE_READ));
    REQUIRE(!store_end(db, batch_collect(db, 0, &(batch_position){0}, passed_on)));
    REQUIRE(!snapshot_build(db, SNAPSHOT_DEFAULT_DEPTH, &image));
    text_free(&image.bytes);
    return image.id;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    text given = {.data = fuzz_string(data, size), .length = size}, once = {0}, twice = {0};
    batch_counts first = {0}, second = {0};
    hash_text id = relay(&given, &first, &once);
    REQUIRE(!strcmp(relay(&once, &second, &twice).text, id.text));
    REQUIRE(second.malformed == 0 && second.added == batch_count(&once));
    REQUIRE(once.length == twice.length && !memcmp(text_string(&once), text_string(&twice), once.length));
    free(given.data);
    text_free(&once);
    text_free(&twice);
    return 0;
}
