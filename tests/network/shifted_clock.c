/* For LD_PRELOAD: adds CLOCK_SHIFT_SECONDS to the time of day, as on a host whose clock is wrong. */
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *shift = getenv("CLOCK_SHIFT_SECONDS");
    int failed = NEXT(clock_gettime)(clock, now);
    if (!failed && shift && clock == CLOCK_REALTIME)
        now->tv_sec += strtol(shift, NULL, 10);
    return failed;
}
