#include "tuner/api/device_lock.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"

enum { SLOTS = 1024 };

static const double PAUSE_SECONDS = 0.01;

/* The guard and each slot hold the id of the process that took them, so a forked child finds them free. */
static atomic_int guard;
static struct slot {
    pid_t process;
    const device_info *device;
} slots[SLOTS];

static pid_t take_guard(void)
{
    pid_t self = getpid();
    while (atomic_exchange(&guard, self) == self)
        sched_yield();
    return self;
}

static bool try_to_take(const device_info *device)
{
    struct slot *vacant = NULL;
    bool is_busy = false;
    pid_t self = take_guard();
    for (struct slot *next = slots; next < slots + SLOTS && !is_busy; next++) {
        if (next->process == self)
            is_busy = device_may_be_same(next->device, device);
        else
            vacant = next;
    }
    if (vacant && !is_busy)
        *vacant = (struct slot){self, device};
    atomic_store(&guard, 0);
    return vacant && !is_busy;
}

ktune_status device_lock_take(const device_info *device, const cancel_check *cancel)
{
    while (device->kind == DEVICE_PRESENT && !try_to_take(device)) {
        TRY(cancel_check_poll(cancel));
        clock_sleep(PAUSE_SECONDS);
    }
    return KTUNE_OK;
}

void device_lock_release(const device_info *device)
{
    take_guard();
    for (struct slot *next = slots; next < slots + SLOTS; next++)
        if (next->device == device)
            *next = (struct slot){0};
    atomic_store(&guard, 0);
}
