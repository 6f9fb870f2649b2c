#include "device/meter.h"

static ktune_status start_timer(const device_info *device, backend_session *session, double *reading)
{
    (void)reading;
    return device->backend->timer_start(session);
}

static ktune_status stop_timer(const device_info *device, backend_session *session, double *reading)
{
    return device->backend->timer_stop(session, reading);
}

const meter meter_table[METER_COUNT] = {
    [METER_TIMER] = {"time_ms", start_timer, stop_timer},
};

static const energy_meter *const energy_meters[] = {&energy_meter_nvml};

ktune_status energy_counter_open(const device_info *device, energy_counter *result)
{
    for (size_t i = 0; i < COUNT_OF(energy_meters) && device->kind == DEVICE_PRESENT; i++) {
        if (!properties_backend_is(&device->properties, energy_meters[i]->backend))
            continue;
        result->meter = energy_meters[i];
        if (result->meter->open(device->index, &result->handle) ||
            result->meter->read(result->handle, &(double){0}))
            return FAIL_AT(KTUNE_NO_DEVICE, "%s has no energy meter: ", device->name);
        return KTUNE_OK;
    }
    return FAIL(
        KTUNE_NO_DEVICE,
        "%s has no energy meter: ktune reads that of NVIDIA's GPUs, through NVML, on the devices %s:N",
        device->name, energy_meters[0]->backend);
}
