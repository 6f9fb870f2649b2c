/* The errors, noise and drift that the environment asks for. */
#include <fcntl.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/backend/fake/fake.h"

/* What belongs to the device, and so outlives a process if FAKE_CUDA_STATE names a file. */
typedef struct history {
    _Atomic int64_t launches, kernel_nanoseconds, bytes_moved, timer_readings, failable_calls, draws;
} history;

static history *device_history(void)
{
    static history own, *kept;
    if (kept)
        return kept;
    const char *path = getenv("FAKE_CUDA_STATE");
    if (!path)
        return kept = &own;
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof own) ||
        (kept = mmap(NULL, sizeof own, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) == MAP_FAILED)
        fake_violation("FAKE_CUDA_STATE cannot be mapped");
    close(file);
    return kept;
}

/* Uniform in [0, 1), and the same from one run to the next. */
static double draw(void)
{
    uint64_t bits = (uint64_t)++device_history()->draws * 0x9e3779b97f4a7c15U;
    for (int round = 0; round < 2; round++)
        bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
    return (double)(bits >> 11) * 0x1p-53;
}

CUresult fault_injected(const char *function)
{
    const char *setting = getenv("FAKE_CUDA_FAIL");
    size_t length = strlen(function);
    if (!setting || strncmp(setting, function, length) != 0 || setting[length] != '=')
        return 0;
    char *rest = NULL;
    CUresult code = (CUresult)strtoul(setting + length + 1, &rest, 10);
    int64_t first = *rest == '@' ? strtoll(rest + 1, NULL, 10) : 1;
    return ++device_history()->failable_calls >= first ? code : 0;
}

double fault_count_launch(double microseconds)
{
    double progress = (double)device_history()->launches++ / fake_setting("FAKE_CUDA_DRIFT_LAUNCHES", 1000);
    microseconds *= (1 + fake_setting("FAKE_CUDA_DRIFT", 0) * fmin(progress, 1)) *
                    (1 + fake_setting("FAKE_CUDA_NOISE", 0) * draw());
    device_history()->kernel_nanoseconds += (int64_t)(1000 * microseconds);
    return microseconds;
}

void fault_count_transfer(size_t bytes)
{
    device_history()->bytes_moved += (int64_t)bytes;
}

bool fault_device_broken(void)
{
    return (double)device_history()->launches > fake_setting("FAKE_CUDA_BREAK_AFTER", INFINITY);
}

bool fault_launch_is_wrong(void)
{
    const char *numbers = getenv("FAKE_CUDA_WRONG");
    for (char *end = NULL; numbers && *numbers; numbers = end + (*end != '\0'))
        if (strtoll(numbers, &end, 10) == device_history()->launches + 1)
            return true;
    return false;
}

double fault_host_overhead(void)
{
    return fake_setting("FAKE_CUDA_OVERHEAD_US", 0) * (0.5 + draw());
}

float fault_timer_reading(float milliseconds)
{
    int64_t period = (int64_t)fake_setting("FAKE_CUDA_TIMER_EVERY", 1);
    if (period < 1 || ++device_history()->timer_readings % period)
        return milliseconds;
    return (float)fake_setting("FAKE_CUDA_TIMER", milliseconds);
}
