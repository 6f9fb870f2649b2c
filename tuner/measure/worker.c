#include "tuner/measure/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "kernels/template/load.h"
#include "tuner/measure/runner.h"

ktune_status worker_describe_kernel(const bound_kernel *kernel, text *setup)
{
    const kernel_template *template = kernel->template;
    text_format(setup, "%s%c%s%c", template->path, 0, kernel->device.name, 0);
    for (uint32_t i = 0; i < template->setting_count; i++) {
        text_format(setup, "%s=", template->settings[i].name);
        value_print(kernel->slots[SLOT_SETTINGS + i], setup);
        text_append(setup, "", 1);
    }
    text_append(setup, "", 1);
    file_set_pack(&template->files, setup);
    return text_status(setup);
}

static ktune_status open_kernel(const text *attached, bound_kernel **kernel)
{
    worker_setup setup;
    device_info device;
    kernel_template *template = NULL;
    ktune_status status = protocol_read_setup(attached, &setup);
    if (!status)
        status = device_open(setup.device, &device);
    if (!status)
        status = template_load(setup.path, &setup.files, &template);
    file_set_free(&setup.files);
    return status ? status : kernel_open(template, &device, setup.settings, kernel);
}

static void announce(phase next)
{
    reply note = {.next_phase = next};
    protocol_send(WORKER_SOCKET, &note, sizeof note, NULL, 0);
}

int worker_main(void)
{
    /* A worker stuck in a kernel would never notice its socket close. If the tuner died before this call,
     * the socket is closed already. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    runner *self = calloc(1, sizeof *self);
    if (!self || fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC) != 0) {
        free(self);
        return 2;
    }
    self->announce = announce;
    bound_kernel *kernel = NULL;
    text attached = {0}, result = {0};
    for (request order; protocol_receive(WORKER_SOCKET, &order, sizeof order, &attached);) {
        reply answer = {.done = true};
        text_truncate(&result, 0);
        if (order.kind == REQUEST_SETUP) {
            answer.status = open_kernel(&attached, &kernel);
            self->kernel = kernel;
        } else {
            answer.status =
                kernel ? runner_serve(self, &order, &attached, &answer, &result) : KTUNE_NO_DEVICE;
        }
        const char *message = answer.status ? error_message() : result.data;
        if (!protocol_send(WORKER_SOCKET, &answer, sizeof answer, message,
                           answer.status ? strlen(message) : result.length))
            break;
    }
    runner_free(self);
    free(self);
    kernel_close(kernel);
    text_free(&attached);
    text_free(&result);
    return 0;
}
