/* Stores a recorded search as a device's measurements. */
#ifndef TUNER_INTEROP_IMPORT_H
#define TUNER_INTEROP_IMPORT_H

#include "base/log.h"
#include "db/store/store.h"
#include "planner/instance/instance.h"

typedef struct import_summary {
    size_t results, added;
    size_t pruned; /* earlier, and so left out */
} import_summary;

/* The series that a sweep with the template's own verification would use, in `memory`. Data files
 * may be missing. */
ktune_status import_series(const bound_kernel *kernel, const char *tag, bool cold_cache, arena *memory,
                           series_key *series);

/* All or nothing. A measurement's id comes from its content, so importing twice adds nothing. The sizes of
 * `instance` whose bit is not in `given` are taken from the file, where it states them. Results that have
 * been pruned stay out, unless `again` is set. */
ktune_status import_recording(store *db, kernel_instance *instance, uint32_t given, const series_key *series,
                              const char *path, bool again, const logger *log, import_summary *summary);

#endif
