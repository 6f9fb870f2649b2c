/* A sweep's dealings with the store: what it may reuse, what it adds, and who has won. */
#ifndef TUNER_SWEEP_SWEEP_STORE_H
#define TUNER_SWEEP_SWEEP_STORE_H

#include "tuner/sweep/sweep.h"

/* Takes every stored verdict whose cause still stands into the sweep. */
ktune_status sweep_store_recall(const tuner *self, sweep *state);
/* Stores a concluded trial, and takes it into the sweep. */
ktune_status sweep_store_record(const tuner *self, sweep *state, const trial *outcome);
/* Stores that a configuration which has worked was wrong this time. It counts as no evaluation. */
ktune_status sweep_store_disqualify(const tuner *self, sweep *state, const uint32_t *config, const char *why);
/* Stores a time that was taken here, as a round of a generation that gives no verdict. */
ktune_status sweep_store_note_time(const tuner *self, sweep *state, const scored_config *timed,
                                   int64_t generation);
/* Stores the fastest of the new trials, as the sign that a shard has run on this device. */
ktune_status sweep_store_note_shard(const tuner *self, sweep *state);
/* Compares the hosts anew, and puts the sweep's times and scores in the terms of this one. */
ktune_status sweep_store_correct(const tuner *self, sweep *state);
/* A configuration's entry in that comparison, or NULL. */
ktune_status sweep_store_compared(const sweep *state, const uint32_t *config, const compared_config **entry);
/* A configuration's result if it is correct, else NULL. */
const scored_config *sweep_store_result(const sweep *state, const uint32_t *config);
/* Gives every configuration in `taken` an entry in the arrays that go by its numbers. */
ktune_status sweep_store_make_room(sweep *state);

/* The first in the store's ranking that meets `question`, which is a problem of the sweep's instance. */
ktune_status sweep_store_winner(const tuner *self, sweep *state, const constraint_system *question,
                                scored_config *winner);
/* Stores the trials that are still waiting. */
ktune_status sweep_store_save(const tuner *self, sweep *state);
/* The sweep's problem without --where. */
constraint_system sweep_store_unrestricted(const sweep *state);

#endif
