/* Units of time, as other tuners spell them. A unit is given as its length in milliseconds, and 0 is none. */
#ifndef DEVICE_REPLAY_TIME_UNIT_H
#define DEVICE_REPLAY_TIME_UNIT_H

#include "base/json.h"

/* 0 for NULL, and for any word that is not a unit of time. */
double time_unit_of(const char *word);
/* Reads a node that must be a unit of time. An absent, null or empty one leaves `unit_ms` as it is. */
ktune_status time_unit_read(const json_document *document, const cJSON *node, double *unit_ms);
/* Whether the key is timeunit, TimeUnit, time_unit or the like. */
bool time_unit_is_key(const char *key);
/* Reads the unit that an object states for the times in it. If there is none, `unit_ms` stays as it is. */
ktune_status time_unit_find(const json_document *document, const cJSON *object, double *unit_ms);

#endif
