/* A recorded search: a T4 results file, a Kernel Tuner cache, or KTT's own JSON. */
#ifndef DEVICE_REPLAY_RECORDING_H
#define DEVICE_REPLAY_RECORDING_H

#include "base/json.h"
#include "device/properties.h"
#include "device/trial_status.h"

/* One result. It lasts until the visitor returns. */
typedef struct recorded_result {
    const json_document *document;
    const cJSON *configuration; /* an object; in a cache it also holds the measurements */
    const cJSON *tuned;         /* an object whose keys were all tuned; NULL if the file does not say */
    trial_status status;
    double time; /* the file's own objective value, in the header's unit */
} recorded_result;

enum { RECORDED_NAME_CAPACITY = 64 };

/* By name where `named`, else in the template's order. */
typedef struct recorded_sizes {
    int64_t values[KTUNE_MAX_SIZES];
    char names[KTUNE_MAX_SIZES][RECORDED_NAME_CAPACITY];
    size_t count;
    bool named;
} recorded_sizes;

/* Complete only when the whole file has been read: the keys of a JSON object come in any order. */
typedef struct recording_header {
    device_properties device;
    double unit_ms; /* milliseconds per unit of a result's time */
    recorded_sizes sizes;
    char objective[RECORDED_NAME_CAPACITY]; /* what was optimised; empty for time */
    size_t skipped;                         /* results that were never run, as they broke a constraint */
    bool cut_short;                         /* the file ends inside a result, which is left out */
} recording_header;

typedef ktune_status (*result_visitor)(void *context, const recorded_result *result);

ktune_status recording_read(const char *path, result_visitor visit, void *context, recording_header *header);
/* Reads only as far as it must. The device's name is the one in the file, else the file's name up to its
 * first dot. */
ktune_status recording_describe(const char *path, device_properties *device, recorded_sizes *sizes);

#endif
