/* Times the finalists in turns, and goes on without those that fail. */
#ifndef TUNER_SWEEP_FINAL_ROUND_H
#define TUNER_SWEEP_FINAL_ROUND_H

#include "tuner/sweep/finalists.h"

typedef struct round_outcome {
    finalist_list finished; /* the members that stayed to the end, if any */
    contender times[FINAL_MAX_MEMBERS];
    size_t order[FINAL_MAX_MEMBERS]; /* their numbers, the winner first */
    /* Members that were wrong, on a device that has since shown itself healthy. */
    struct wrong_finalist {
        scored_config member;
        const char *reason;
    } wrong[FINAL_MAX_MEMBERS];
    size_t wrong_count;
} round_outcome;

/* The reasons are kept in `memory`. `wrong` is set after a failure too. */
ktune_status final_round_run(evaluator *runs, const bound_kernel *kernel, const finalist_list *entered,
                             random_state *random, const logger *log, arena *memory, round_outcome *outcome);

#endif
