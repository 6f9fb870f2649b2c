/* The configurations of a kernel that gave wrong results anywhere, and what that means for a lookup. */
#ifndef PLANNER_LOOKUP_WRONG_CONFIGS_H
#define PLANNER_LOOKUP_WRONG_CONFIGS_H

#include "base/keyset.h"
#include "db/ranking/wrong_results.h"
#include "planner/instance/kernel.h"

typedef enum wrong_verdict {
    VERDICT_NONE,
    VERDICT_SUSPECT, /* it may be wrong, so it is used only if there is nothing else */
    VERDICT_WRONG    /* it is not used */
} wrong_verdict;

/* The most telling wrong result of a configuration. */
typedef struct wrong_config {
    wrong_verdict everywhere; /* for any guess, wherever that comes from */
    const ranked_series *series;
    const ranked_study *row;
} wrong_config;

/* All zeros is empty. */
typedef struct wrong_configs {
    keyset configs;              /* wrong in any version */
    ARRAY(wrong_config) results; /* by number in `configs` */
    keyset excluded;             /* those of them that are VERDICT_WRONG everywhere */
    keyset findings;             /* hashes of such a number with a version, or with a study's inputs */
} wrong_configs;

/* The result points into `table`. Call wrong_configs_free whatever the outcome. */
ktune_status wrong_configs_load(wrong_configs *known, const bound_kernel *kernel, store *db,
                                const ranked_table *table);
void wrong_configs_free(wrong_configs *known);

/* For a configuration that was not verified where it is to be used. `from` is the series that suggests it, or
 * NULL for the model. */
wrong_verdict wrong_configs_judge_guess(const wrong_configs *known, const uint32_t *config,
                                        const ranked_series *from);
/* For one that passed in this study, of this very kernel and device, and is to be used at its size. */
wrong_verdict wrong_configs_judge_exact(const wrong_configs *known, const uint32_t *config,
                                        const ranked_series *series, const ranked_study *row);
/* Appends a configuration that has a verdict, and where it was wrong. */
void wrong_configs_describe(const wrong_configs *known, const bound_kernel *kernel, const uint32_t *config,
                            text *out);

/* Gives each parameter that is not a bit of `named` its default. False if one has none. */
bool config_complete(const bound_kernel *kernel, uint64_t named, uint32_t *config);

#endif
