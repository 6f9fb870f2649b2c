/* What a command works on: a template, on a device, with the shared flags applied. */
#ifndef CLI_SUBJECT_H
#define CLI_SUBJECT_H

#include "cli/sizes.h"
#include "planner/instance/instance.h"

/* It must not be moved. */
typedef struct subject {
    bound_kernel *kernel;
    constraint_set constraints; /* with --where */
    size_list problems;
    kernel_instance instance; /* at the first of them */
    text database;
} subject;

/* Each "name=value" of --set, and then NULL. NULL without memory. */
const char **subject_settings(options *given);
/* With the files of --input and --expect. */
ktune_status subject_load_template(const options *given, const char *name, kernel_template **template);

/* `device_name` NULL means the default. Call subject_close whatever the outcome. */
ktune_status subject_open_on(subject *out, options *given, const char *name, const char *device_name);
void subject_close(subject *opened);

/* Opens the subject, runs `action` on it, and closes it. */
ktune_status subject_run(options *given, ktune_status (*action)(subject *opened, options *given));

/* As device_open_for, but a number past a backend's last device is the user's slip, KTUNE_INVALID_ARGUMENT.
 */
ktune_status subject_open_device(const char *name, const kernel_template *template, device_info *device);

#endif
