/* A worker is two processes. The first only watches the second, which runs the kernels. It tells the tuner
 * how that one ended, which the tuner could not learn in a host program that reaps or ignores its children.
 * It also ends the second, and any compiler that this has started, when the tuner stops or dies. */
#ifndef TUNER_MEASURE_SUPERVISOR_H
#define TUNER_MEASURE_SUPERVISOR_H

#include <stdbool.h>

/* Returns true in the second process, and false, with errno set, if there can be none. The first never
 * returns. */
bool supervisor_fork(void);

#endif
