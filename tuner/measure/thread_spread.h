/* A scheduler often runs all the threads of a short kernel on one core, one after another, where no race
 * between them can show. */
#ifndef TUNER_MEASURE_THREAD_SPREAD_H
#define TUNER_MEASURE_THREAD_SPREAD_H

#include <stdbool.h>

/* Ties this process's other threads to different cores, as far as there are cores, or frees them again. */
void thread_spread_set(bool is_spread);

#endif
