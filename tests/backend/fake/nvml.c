/* A libnvidia-ml.so.1 for tests, whose energy counter follows the launches of the test-only driver. It reads
 * them from FAKE_CUDA_STATE. README.md beside it lists its variables. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9 };

static struct nvml_device {
    int64_t launches, nanoseconds, updated_ms;
    double joules;
    unsigned long long shown;
} gpu = {.joules = 1e5};

static bool is_initialised;

EXPORTED unsigned nvmlInit_v2(void);
EXPORTED const char *nvmlErrorString(unsigned result);
EXPORTED unsigned nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, struct nvml_device **device);
EXPORTED unsigned nvmlDeviceGetTotalEnergyConsumption(struct nvml_device *device,
                                                      unsigned long long *millijoules);

static bool has_fault(const char *name)
{
    const char *fault = getenv("FAKE_NVML_FAULT");
    return fault && strcmp(fault, name) == 0;
}

unsigned nvmlInit_v2(void)
{
    is_initialised = !has_fault("no_driver");
    return is_initialised ? 0 : DRIVER_NOT_LOADED;
}

const char *nvmlErrorString(unsigned result)
{
    static const char *const texts[] = {[UNINITIALIZED] = "Uninitialized",
                                        [INVALID_ARGUMENT] = "Invalid Argument",
                                        [NOT_SUPPORTED] = "Not Supported",
                                        [NOT_FOUND] = "Not Found",
                                        [DRIVER_NOT_LOADED] = "Driver Not Loaded"};
    return result < sizeof texts / sizeof *texts && texts[result] ? texts[result] : "Unknown Error";
}

unsigned nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, struct nvml_device **device)
{
    if (!is_initialised)
        return UNINITIALIZED;
    if (strcmp(bus_id, "00000002:3B:1A.0") != 0)
        return NOT_FOUND;
    *device = &gpu;
    return 0;
}

/* A launch of 100 us draws 400 W, and one that is twice as long a third of that. */
static void count_launches(void)
{
    int64_t counts[2] = {0};
    const char *path = getenv("FAKE_CUDA_STATE");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    if (read(file, counts, sizeof counts) == sizeof counts && counts[0] > gpu.launches) {
        double seconds = 1e-9 * (double)(counts[1] - gpu.nanoseconds);
        double microseconds = 1e6 * seconds / (double)(counts[0] - gpu.launches);
        gpu.joules += seconds * (microseconds < 150 ? 400 : 400.0 / 3);
        gpu.launches = counts[0];
        gpu.nanoseconds = counts[1];
    }
    close(file);
}

unsigned nvmlDeviceGetTotalEnergyConsumption(struct nvml_device *device, unsigned long long *millijoules)
{
    struct timespec now;
    if (!is_initialised || device != &gpu)
        return is_initialised ? INVALID_ARGUMENT : UNINITIALIZED;
    if (has_fault("unsupported"))
        return NOT_SUPPORTED;
    count_launches();
    /* The driver's launches take no real time, so this keeps its caller from spinning. */
    nanosleep(&(struct timespec){.tv_nsec = 4000000}, NULL);
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = 1000 * now.tv_sec + now.tv_nsec / 1000000;
    if (now_ms - gpu.updated_ms >= 10 && !has_fault("stuck")) {
        gpu.updated_ms = now_ms;
        gpu.shown = (unsigned long long)(1000 * gpu.joules);
    }
    *millijoules = gpu.shown;
    return 0;
}
