#include "tuner/measure/expected_store.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"

enum {
    MAX_RECORDS = 512,
    SPARE_RECORDS = 64,     /* one for each argument */
    ALIGNMENT = 1 << 16,    /* the largest page size */
    SMALL_BYTES = 64 << 20, /* below this, nothing is worth forgetting */
    MOST_VERSIONS = 3       /* of the outputs: one for each set of inputs, and one to spare */
};

/* At the start of the store. An empty store reads as all zeros. */
typedef struct store_table {
    hash sizes;
    size_t count;
    struct record {
        hash key;
        size_t offset, bytes;
    } records[MAX_RECORDS];
} store_table;

static void read_table(int store, store_table *table)
{
    if (pread(store, table, sizeof *table, 0) != (ssize_t)sizeof *table || table->count > MAX_RECORDS)
        *table = (store_table){0};
}

static bool write_table(int store, const store_table *table)
{
    return shared_memory_is_allowed(sizeof *table) &&
           pwrite(store, table, sizeof *table, 0) == (ssize_t)sizeof *table;
}

static size_t end_of(const store_table *table)
{
    const struct record *last = table->count ? &table->records[table->count - 1] : NULL;
    return ((last ? last->offset + last->bytes : sizeof *table) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

bool expected_store_find(int store, hash key, shared_memory *found)
{
    store_table table;
    read_table(store, &table);
    for (const struct record *next = table.records; next < table.records + table.count; next++)
        if (hash_equal(next->key, key))
            return shared_memory_map(store, next->offset, next->bytes, false, found) == KTUNE_OK;
    return false;
}

bool expected_store_is_stale(int store, hash sizes, size_t bytes)
{
    store_table table;
    read_table(store, &table);
    return !hash_equal(table.sizes, sizes) || table.count > MAX_RECORDS - SPARE_RECORDS ||
           end_of(&table) > SMALL_BYTES + (MOST_VERSIONS - 1) * bytes;
}

void expected_store_clear(int store, hash sizes)
{
    if (ftruncate(store, 0) == 0)
        write_table(store, &(store_table){.sizes = sizes});
}

bool expected_store_reserve(int store, size_t bytes, shared_memory *room)
{
    store_table table;
    read_table(store, &table);
    size_t end = end_of(&table);
    return table.count < MAX_RECORDS && shared_memory_is_allowed(end + bytes) &&
           ftruncate(store, (off_t)(end + bytes)) == 0 &&
           shared_memory_map(store, end, bytes, true, room) == KTUNE_OK;
}

void expected_store_commit(int store, hash key, const shared_memory *room)
{
    store_table table;
    read_table(store, &table);
    table.records[table.count] = (struct record){key, end_of(&table), room->bytes};
    table.count++;
    mprotect(room->data, room->bytes, PROT_READ); /* a kernel on the CPU could write there */
    write_table(store, &table);
}
