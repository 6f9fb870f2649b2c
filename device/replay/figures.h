/* What a recorded result has besides its time: its energy, its error, and any other named numbers. */
#ifndef DEVICE_REPLAY_FIGURES_H
#define DEVICE_REPLAY_FIGURES_H

#include "device/replay/result.h"

/* It borrows from the document. */
typedef struct recorded_figure {
    const char *name, *unit; /* the unit may be empty */
    double amount;           /* never NaN */
} recorded_figure;

typedef struct recorded_figures {
    double energy_j, error; /* NaN for none */
    /* The energy is among them too if it has an observer's name, which a script may look for. */
    ARRAY(recorded_figure) others;
} recorded_figures;

/* Of a correct result. `figures` starts as zeros, and may be used again; the caller frees `others.items`. In
 * a cache, `others` may hold parameters that the file does not list. */
ktune_status figures_read(const recorded_result *result, recorded_figures *figures);
bool figures_name_is_energy(const char *name);

#endif
