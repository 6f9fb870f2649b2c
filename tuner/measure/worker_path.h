/* Where the program ktune-worker is. */
#ifndef TUNER_MEASURE_WORKER_PATH_H
#define TUNER_MEASURE_WORKER_PATH_H

#include "base/text.h"

/* `given`, else KTUNE_WORKER. Else it is beside the library or program that holds this code, in the library
 * folder of that program's installation, or where this build installs it. */
ktune_status worker_path_find(const char *given, text *path);

#endif
