/* One result of a recorded search, in each of the formats. */
#ifndef DEVICE_REPLAY_RESULT_H
#define DEVICE_REPLAY_RESULT_H

#include "base/json.h"
#include "device/trial_status.h"

typedef enum recording_format { RECORDING_T4, RECORDING_CACHE, RECORDING_KTT } recording_format;

/* It borrows from the document. */
typedef struct recorded_result {
    const json_document *document;
    const cJSON *configuration; /* an object; in a cache it also holds the measurements */
    const cJSON *tuned;         /* an object whose keys were all tuned; NULL if the file does not say */
    const cJSON *listed;        /* of a cache: likewise, but with those that have one value too */
    const cJSON *timed;         /* of T4: the measurement that gave the time, or NULL */
    recording_format format;
    const char *objective; /* what was optimised, if the result says so and it is not the time */
    bool never_run;        /* it broke a constraint, and has no status */
    trial_status status;
    double time;
    double unit_ms; /* milliseconds per unit of `time`; 0 if the result leaves that to the file */
} recorded_result;

/* Reads the document's root, which it may rearrange. `result` starts as zeros, but for `tuned` and `listed`.
 */
ktune_status result_read(json_document *document, recording_format format, recorded_result *result);
/* The objective that a name or a list of names gives, or NULL if that is time. */
const char *result_other_objective(const cJSON *named);
/* Of a list. NaN unless it has items, and all are numbers. */
double result_mean(const cJSON *runs);

#endif
