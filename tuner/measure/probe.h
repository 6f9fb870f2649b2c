/* A check of the compiler and the device that does not depend on the user's kernel. */
#ifndef TUNER_MEASURE_PROBE_H
#define TUNER_MEASURE_PROBE_H

#include "planner/instance/kernel.h"

/* Compiles a trivial kernel, in this one's language, that no cache can have. With `for_cache`, and where no
 * compiler is installed, it is instead the one that the cache may have, or the compiler's `probe_module`. */
ktune_status probe_compile(const bound_kernel *kernel, backend_session *session, bool for_cache);
/* Also runs it. */
ktune_status probe_run(const bound_kernel *kernel, backend_session *session);

#endif
