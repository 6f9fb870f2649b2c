/* A fixed-size cache of plans with lock-free reads. Writers must exclude each other. Entries are reused in
 * FIFO order. Each has a sequence lock: a counter that is odd while the entry is being written. */
#ifndef PLANNER_API_MEMO_H
#define PLANNER_API_MEMO_H

#include <stdatomic.h>
#include <stdbool.h>

#include "base/error.h"

/* What is cached with a plan. */
typedef struct memo_note {
    ktune_status status;
    uint32_t miss : 30; /* its number in the miss counts, plus one; 0 if it is not counted */
    uint32_t only_wrong : 1, only_unverified : 1; /* as in an answer */
} memo_note;

typedef struct memo {
    _Atomic uint32_t *index;
    _Atomic uint64_t *entries;
    _Atomic uint64_t epoch;
    uint32_t size_words, config_words, stage_words, stride;
    size_t
        plan_bytes; /* a length that the compiler cannot see makes it call memset, which beats `rep stos` */
    uint32_t next;
    uint32_t *places; /* of each entry in `index`; for writers */
} memo;

/* The three counts are the most that any plan will have. Call memo_free whatever the outcome. */
ktune_status memo_open(memo *table, uint32_t sizes, uint32_t parameters, uint32_t stages);
void memo_free(memo *table);

/* Fills in all of the plan except its `kernel`. On a miss, the plan's contents are undefined. */
bool memo_find(const memo *table, const int64_t *sizes, size_t size_count, ktune_plan *plan, memo_note *note);
/* The first `size_count` of the plan's sizes are the key. */
void memo_add(memo *table, size_t size_count, const ktune_plan *plan, memo_note note);
void memo_forget_all(memo *table);

#endif
