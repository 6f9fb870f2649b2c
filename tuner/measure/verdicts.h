/* What has been found out about some code, so that no configuration with the same code finds it out again. */
#ifndef TUNER_MEASURE_VERDICTS_H
#define TUNER_MEASURE_VERDICTS_H

#include "base/keyset.h"
#include "tuner/measure/trial.h"

/* Trials by key, without their configurations. All zeros is empty. */
typedef struct verdict_table {
    keyset keys;
    ARRAY(trial) verdicts;
    arena memory;
} verdict_table;

void verdicts_free(verdict_table *table); /* leaves it empty */
/* NULL if there is none. Valid until the next verdicts_add. */
const trial *verdicts_find(const verdict_table *table, hash key);
ktune_status verdicts_add(verdict_table *table, hash key, const trial *outcome);

/* Equal for configurations, at any sizes, for which the compiler is given the same. It selects `config`. */
ktune_status verdicts_key_of_source(kernel_instance *instance, const uint32_t *config, hash *key);
/* Equal for configurations whose trials would be the same: with that `code`, and the same launches, data and
 * checks. It selects `config`. */
ktune_status verdicts_key_of_trial(kernel_instance *instance, const uint32_t *config, hash code, hash *key);
/* Likewise without the code, so it misses those that differ only in what the compiler drops. */
ktune_status verdicts_key_before_compiling(kernel_instance *instance, const uint32_t *config, hash *key);

#endif
