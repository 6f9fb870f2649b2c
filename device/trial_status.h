/* How a trial of one configuration on a device ended. */
#ifndef DEVICE_TRIAL_STATUS_H
#define DEVICE_TRIAL_STATUS_H

/* Stored as numbers. */
typedef enum trial_status {
    TRIAL_OK,
    TRIAL_COMPILE,
    TRIAL_RESOURCES,
    TRIAL_CRASH,
    TRIAL_TIMEOUT,
    TRIAL_WRONG,
    TRIAL_STATUS_COUNT
} trial_status;

const char *trial_status_name(trial_status status);

#endif
