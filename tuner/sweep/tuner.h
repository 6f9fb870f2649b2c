/* What the sweeps of one kernel on one device share, from one size to the next. */
#ifndef TUNER_SWEEP_TUNER_H
#define TUNER_SWEEP_TUNER_H

#include "tuner/measure/evaluator.h"
#include "tuner/sweep/options.h"
#include "tuner/sweep/results.h"

/* It must not be moved. */
typedef struct tuner {
    const bound_kernel *kernel;
    constraint_set constraints;
    sweep_options options; /* with the defaults filled in */
    store *db;             /* NULL where nothing can be measured */
    evaluator *evaluator;  /* NULL until tuner_start_evaluator */
    series_key series;
    arena memory;
    scored_config last_winner; /* at the size before */
    bool checked_source, warned_of_devices;
} tuner;

/* The kernel, and what the constraints and the options point to, must outlive it. Call tuner_close whatever
 * the outcome. */
ktune_status tuner_open(tuner *self, const bound_kernel *kernel, constraint_set constraints,
                        const sweep_options *options, const char *database);
void tuner_close(tuner *self);

/* The defaults, where that many devices share the cores. */
void tuner_fill_in_limits(const bound_kernel *kernel, size_t devices, executor_options *limits);
/* Fails for a kernel or a device on which nothing can be measured. A sweep of those still tells whether the
 * space is empty, and why. */
ktune_status tuner_require_measurable(const tuner *self);
ktune_status tuner_start_evaluator(tuner *self); /* unless that is done */

#endif
