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
