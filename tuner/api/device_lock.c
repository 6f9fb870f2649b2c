#include "tuner/api/device_lock.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"

enum { SLOTS = 1024 };

static const double PAUSE_SECONDS = 0.01;

/* Each holds the id of the process that took it, so a forked child finds its parent's locks free. */
static atomic_int holders[SLOTS];

static atomic_int *holder_of(const device_info *device)
{
    return &holders[(hash_of_string(device->backend->name).low + (uint64_t)device->index) % SLOTS];
}

ktune_status device_lock_take(const device_info *device, const cancel_check *cancel)
{
    while (device->kind == DEVICE_PRESENT && atomic_exchange(holder_of(device), getpid()) == getpid()) {
        TRY(cancel_check_poll(cancel));
        clock_sleep(PAUSE_SECONDS);
    }
    return KTUNE_OK;
}

void device_lock_release(const device_info *device)
{
    if (device->kind == DEVICE_PRESENT)
        atomic_store(holder_of(device), 0);
}
