/* The energy meter of NVIDIA's GPUs, through NVML, which comes with the driver and is loaded on first use. */
#include <pthread.h>
#include <stdio.h>

#include "base/symbols.h"
#include "device/cuda/driver.h"
#include "device/meter.h"

enum { DEVICE_PCI_BUS = 33, DEVICE_PCI_SLOT = 34, DEVICE_PCI_DOMAIN = 50, NVML_NOT_SUPPORTED = 3 };

typedef struct nvml_device *nvml_handle;

static struct nvml_api {
    unsigned (*init)(void);
    const char *(*describe)(unsigned result);
    unsigned (*find)(const char *bus_id, nvml_handle *device);
    unsigned (*energy)(nvml_handle device, unsigned long long *millijoules);
} nvml;

static char failure[512];

static void load_once(void)
{
    static const symbol symbols[] = {
        {"nvmlInit_v2", offsetof(struct nvml_api, init), false},
        {"nvmlErrorString", offsetof(struct nvml_api, describe), false},
        {"nvmlDeviceGetHandleByPciBusId_v2", offsetof(struct nvml_api, find), false},
        {"nvmlDeviceGetTotalEnergyConsumption", offsetof(struct nvml_api, energy), false}};
    void *library = NULL;
    unsigned result = 0;
    if (symbols_load("libnvidia-ml.so.1", symbols, COUNT_OF(symbols), &nvml, &library))
        snprintf(failure, sizeof failure, "NVML, a part of NVIDIA's driver, is missing: %.400s",
                 error_message());
    else if ((result = nvml.init()))
        snprintf(failure, sizeof failure, "NVML does not start: %.400s", nvml.describe(result));
}

/* NVML numbers the GPUs in its own order, and ignores CUDA_VISIBLE_DEVICES. */
static ktune_status open_meter(int index, void **handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    if (*failure)
        return FAIL(KTUNE_NO_DEVICE, "%s", failure);
    CUdevice id = 0;
    char bus_id[32];
    nvml_handle found = NULL;
    TRY(cuda_device(index, &id));
    snprintf(bus_id, sizeof bus_id, "%08X:%02X:%02X.0", (unsigned)cuda_attribute(id, DEVICE_PCI_DOMAIN, 0),
             (unsigned)cuda_attribute(id, DEVICE_PCI_BUS, 0),
             (unsigned)cuda_attribute(id, DEVICE_PCI_SLOT, 0));
    unsigned result = nvml.find(bus_id, &found);
    *handle = found;
    return result ? FAIL(KTUNE_NO_DEVICE, "NVML finds no GPU at %s: %s", bus_id, nvml.describe(result))
                  : KTUNE_OK;
}

static ktune_status read_meter(void *handle, double *joules)
{
    unsigned long long millijoules = 0;
    unsigned result = nvml.energy(handle, &millijoules);
    *joules = (double)millijoules / 1000;
    if (result == NVML_NOT_SUPPORTED)
        return FAIL(KTUNE_NO_DEVICE,
                    "NVML counts no energy on this GPU; it does from Volta on, but not on every model");
    return result ? FAIL(KTUNE_NO_DEVICE, "NVML cannot read the energy: %s", nvml.describe(result))
                  : KTUNE_OK;
}

const energy_meter energy_meter_nvml = {"cuda", open_meter, read_meter};
