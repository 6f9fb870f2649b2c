#include "device/trial_status.h"

const char *trial_status_name(trial_status status)
{
    static const char *const names[] = {"ok", "compile", "resources", "crash", "timeout", "wrong"};
    return status < TRIAL_STATUS_COUNT ? names[status] : "unknown";
}
