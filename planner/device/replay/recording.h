/* A recorded search: a T4 results file or a Kernel Tuner cache. */
#ifndef PLANNER_DEVICE_REPLAY_RECORDING_H
#define PLANNER_DEVICE_REPLAY_RECORDING_H

#include "base/json.h"
#include "db/facts.h"
#include "kernels/target.h"

/* One result. It lasts until the visitor returns. */
typedef struct recorded_result {
    const json_document *document;
    const cJSON *configuration; /* an object; in a cache it holds the figures too */
    trial_status status;
    double time; /* the file's own objective value, in the header's unit */
} recorded_result;

/* Complete only when the whole file has been read: the keys of a JSON object come in any order. */
typedef struct recording_header {
    target device;
    double unit_ms; /* milliseconds per unit of a result's time */
    int64_t sizes[KTUNE_MAX_SIZES];
    size_t size_count;
    size_t skipped; /* results that were never run, as they broke a constraint */
    bool cut_short; /* the file ends inside a result, which is left out */
} recording_header;

typedef ktune_status (*result_visitor)(void *context, const recorded_result *result);

/* Without a visitor, reads only as far as the device's name and the sizes. */
ktune_status recording_read(const char *path, result_visitor visit, void *context, recording_header *header);
/* Names the device as the file does, else by the file's name up to its first dot. */
ktune_status recording_describe(const char *path, target *device);

#endif
