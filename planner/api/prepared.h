/* The stages that have been compiled and loaded for a kernel, in each of the caller's contexts. Thread-safe.
 */
#ifndef PLANNER_API_PREPARED_H
#define PLANNER_API_PREPARED_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/keyset.h"
#include "base/log.h"
#include "planner/instance/launch.h"

typedef struct prepared_stage {
    backend_session *session;
    backend_function *function;
    kernel_usage used;
} prepared_stage;

typedef struct prepared_set {
    pthread_mutex_t compiling; /* held while adding, so that nothing is compiled twice */
    pthread_rwlock_t lock;     /* guards the tables; never held while compiling */
    _Atomic pid_t process;     /* in which the stages are loaded; 0 before the first */
    keyset contexts;
    ARRAY(backend_session *) sessions; /* by context */
    keyset builds;                     /* a context and a source */
    ARRAY(prepared_stage) stages;      /* by build */
    keyset uses;                       /* a context, a configuration, a stage and its variant */
    ARRAY(uint32_t) use_builds;
} prepared_set;

void prepared_open(prepared_set *set);
void prepared_free(prepared_set *set, const bound_kernel *kernel);
/* Call it before the two below. It fails in a forked child, which may have inherited a held lock. */
ktune_status prepared_claim(prepared_set *set);

/* Finds stage `shape->index` of `config`, which must be selected in `instance`. `context` comes from the
 * backend's `context_of`. KTUNE_NOT_READY if it has not been added. */
ktune_status prepared_find(prepared_set *set, kernel_instance *instance, const uint32_t *config,
                           const ktune_stage *shape, const void *const context[2], prepared_stage *result);
/* Loads the stage if needed, through the kernel's cache. */
ktune_status prepared_add(prepared_set *set, kernel_instance *instance, const uint32_t *config,
                          const ktune_stage *shape, void *queue, const logger *log, prepared_stage *result);

#endif
