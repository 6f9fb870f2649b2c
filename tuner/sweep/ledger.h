/* A sweep's dealings with the store: what it may reuse, what it adds, and who has won. */
#ifndef TUNER_SWEEP_LEDGER_H
#define TUNER_SWEEP_LEDGER_H

#include "tuner/sweep/sweep.h"

/* Takes every stored verdict whose cause still stands into the sweep. */
ktune_status ledger_recall(const tuner *self, sweep *state);
/* Stores a concluded trial, and takes it into the sweep. */
ktune_status ledger_record(const tuner *self, sweep *state, const trial *outcome);
/* Gives every configuration in `taken` an entry in the arrays that go by its numbers. */
ktune_status ledger_make_room(sweep *state);

/* The first in the store's ranking that meets `question`, which is a problem of the sweep's instance. */
ktune_status ledger_winner(const tuner *self, sweep *state, const problem *question, standing *winner);
/* Stores the trials that are still waiting. */
ktune_status ledger_save(const tuner *self, sweep *state);
/* The sweep's problem without --where. */
problem ledger_unrestricted(const sweep *state);

#endif
