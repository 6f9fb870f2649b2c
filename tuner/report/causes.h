/* Failures grouped by cause: a status, and a first error line whose numbers may differ. */
#ifndef TUNER_REPORT_CAUSES_H
#define TUNER_REPORT_CAUSES_H

#include "base/array.h"
#include "base/json_writer.h"
#include "base/keyset.h"
#include "db/store/facts.h"

enum { CAUSE_EXAMPLES = 3 };

typedef struct failure_cause {
    trial_status status;
    const char *line; /* NULL for the group that takes all beyond the limit on causes */
    /* The first few different messages in full, each with the configuration that gave it. */
    const char *messages[CAUSE_EXAMPLES], *configs[CAUSE_EXAMPLES];
    size_t example_count;
} failure_cause;

/* All zeros is empty. */
typedef struct cause_list {
    arena memory;
    keyset keys;
    ARRAY(failure_cause) causes;
} cause_list;

/* Ignores numbers outside names, so that "y[3] is 0.5" and "y[0x1c] is -1e-9" hash alike. */
void cause_hash_words(hash *key, const char *words, size_t length);
/* The same for all failures of one cause. */
hash cause_key(trial_status status, const char *message);

/* `number` takes the index of the failure's cause. */
ktune_status causes_add(cause_list *list, const measurement *failure, uint32_t *number);
void causes_write(const cause_list *list, json_writer *json, const char *key);
void causes_free(cause_list *list);

#endif
