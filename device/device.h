/* A device by its name: one that is present, a profile, a recording, or none. */
#ifndef DEVICE_DEVICE_H
#define DEVICE_DEVICE_H

#include <sys/types.h>

#include "device/backend.h"
#include "device/key.h"
#include "device/replay/recording.h"

typedef enum device_kind { DEVICE_PRESENT, DEVICE_PROFILE, DEVICE_REPLAY, DEVICE_NONE } device_kind;

enum { DEVICE_NAME_CAPACITY = 4112 };

/* Owns nothing, and may be copied. */
typedef struct device_info {
    device_kind kind;
    char name[DEVICE_NAME_CAPACITY]; /* as on the command line */
    device_properties properties;
    const backend *backend;  /* NULL for a recording and for none */
    int index;               /* in the backend, where it is present */
    pid_t process;           /* that opened it, where it is present */
    recorded_sizes recorded; /* the problem size of a recording */
} device_info;

/* NULL means KTUNE_DEVICE, else the first GPU, else a CPU, at last one that emulates a GPU. */
ktune_status device_open(const char *name, device_info *result);
/* Likewise, but the default is a device whose backend takes one of these languages. The list of names ends
 * with NULL; a NULL list allows all. */
ktune_status device_open_among(const char *name, const char *const *languages, device_info *result);
/* The name of the default device for an interpreter: KTUNE_DEVICE, else a present one that has an
 * interpreter, else a profile. */
const char *device_to_interpret_for(void);
/* `native` points to the backend's own handle. */
ktune_status device_open_native(const backend *owner, const void *native, device_info *result);

/* Borrows from the device. */
device_key device_key_of(const device_info *chosen);
/* Whether two present devices may be one piece of hardware. Each driver numbers and names GPUs in its own
 * way, so those of two drivers are told apart only by their architectures. */
bool device_may_be_same(const device_info *left, const device_info *right);
/* The file of a replay device. */
const char *device_recording(const device_info *chosen);

#endif
