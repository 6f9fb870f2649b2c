#include "tuner/measure/thread_spread.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_THREADS = CPU_SETSIZE };

/* A driver may have tied its threads itself. */
static struct {
    pid_t thread;
    cpu_set_t cores;
} before[MOST_THREADS];
static size_t spread_count;

static void spread(void)
{
    cpu_set_t allowed;
    DIR *threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? opendir("/proc/self/task") : NULL;
    int core = -1;
    for (const struct dirent *next; threads && spread_count < MOST_THREADS && (next = readdir(threads));) {
        pid_t thread = (pid_t)strtol(next->d_name, NULL, 10);
        cpu_set_t one;
        if (thread <= 0 || thread == gettid() ||
            sched_getaffinity(thread, sizeof one, &before[spread_count].cores) != 0)
            continue;
        before[spread_count++].thread = thread;
        do
            core = (core + 1) % CPU_SETSIZE;
        while (!CPU_ISSET(core, &allowed));
        CPU_ZERO(&one);
        CPU_SET(core, &one);
        sched_setaffinity(thread, sizeof one, &one);
    }
    if (threads)
        closedir(threads);
}

void thread_spread_set(bool is_spread)
{
    if (is_spread && !spread_count)
        spread();
    for (; !is_spread && spread_count; spread_count--)
        sched_setaffinity(before[spread_count - 1].thread, sizeof(cpu_set_t),
                          &before[spread_count - 1].cores);
}
