/* A recorded search: a T4 results file, a Kernel Tuner cache, or KTT's own JSON. */
#ifndef DEVICE_REPLAY_RECORDING_H
#define DEVICE_REPLAY_RECORDING_H

#include "device/properties.h"
#include "device/replay/result.h"

enum { RECORDED_NAME_CAPACITY = 64 };

/* By name where `named`, else in the template's order. */
typedef struct recorded_sizes {
    int64_t values[KTUNE_MAX_SIZES];
    char names[KTUNE_MAX_SIZES][RECORDED_NAME_CAPACITY];
    size_t count;
    bool named;
    bool unreadable; /* the file has sizes, but as expressions, say */
} recorded_sizes;

/* Complete only when the whole file has been read: the keys of a JSON object come in any order. */
typedef struct recording_header {
    device_properties device;
    recording_format format;
    double unit_ms; /* for the results that state no unit; 0 if nothing in the file does */
    recorded_sizes sizes;
    char objective[RECORDED_NAME_CAPACITY]; /* what was optimised; empty for time */
    size_t skipped;                         /* results that were never run, as they broke a constraint */
    bool cut_short;                         /* the file ends inside a result, which is left out */
} recording_header;

/* The result lasts until the visitor returns. */
typedef ktune_status (*result_visitor)(void *context, const recorded_result *result);

ktune_status recording_read(const char *path, result_visitor visit, void *context, recording_header *header);
/* Reads only as far as it must. The device's name is the one in the file, else the file's name up to its
 * first dot. */
ktune_status recording_describe(const char *path, device_properties *device, recorded_sizes *sizes);

#endif
