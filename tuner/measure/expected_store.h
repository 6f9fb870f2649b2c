/* Expected outputs in shared memory that the tuner holds open. They outlive a worker process that crashes, so
 * the next one does not compute them again. One process uses a store at a time. */
#ifndef TUNER_MEASURE_EXPECTED_STORE_H
#define TUNER_MEASURE_EXPECTED_STORE_H

#include "base/hash.h"
#include "base/shared_memory.h"

/* Maps them for reading, if they are there. */
bool expected_store_find(int store, hash key, shared_memory *found);

/* Whether it should be cleared before it takes `bytes` more: it is of other `sizes`, or holds much that is
 * probably of no more use. */
bool expected_store_is_stale(int store, hash sizes, size_t bytes);
/* Nothing of it may be mapped. */
void expected_store_clear(int store, hash sizes);

/* Maps room for writing. False if there is none. */
bool expected_store_reserve(int store, size_t bytes, shared_memory *room);
/* Keeps what was written into the last room, which becomes read-only. */
void expected_store_commit(int store, hash key, const shared_memory *room);

#endif
