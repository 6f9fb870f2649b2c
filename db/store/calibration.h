/* A device's measured rates, which belong to no study and are not ranked. */
#ifndef DB_STORE_CALIBRATION_H
#define DB_STORE_CALIBRATION_H

#include "base/arena.h"
#include "db/store/facts.h"

typedef struct store store;

/* `rates` is a list of pairs. */
ktune_status store_add_calibration(store *db, const device_key *device, const stamp *made, const char *rates);
/* The newest rates of the device, or NULL. */
ktune_status store_find_calibration(store *db, const device_key *device, arena *memory, const char **rates);

#endif
