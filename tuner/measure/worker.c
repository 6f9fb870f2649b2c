#include "tuner/measure/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tuner/measure/rig.h"

ktune_status worker_describe_kernel(const kernel *bound, text *setup)
{
    const template *source = bound->source;
    text_format(setup, "%s%c%s%c", source->path, 0, bound->on.name, 0);
    for (uint32_t i = 0; i < source->setting_count; i++) {
        text_format(setup, "%s=", source->settings[i].name);
        value_print(bound->slots[SLOT_SETTINGS + i], setup);
        text_append(setup, "", 1);
    }
    text_append(setup, "", 1);
    file_set_pack(&source->files, setup);
    return text_status(setup);
}

static ktune_status open_kernel(const text *attached, kernel **bound)
{
    worker_setup setup;
    device_info on;
    template *source = NULL;
    ktune_status status = protocol_read_setup(attached, &setup);
    if (!status)
        status = device_open(setup.device, &on);
    if (!status)
        status = template_load(setup.path, &setup.files, &source);
    file_set_free(&setup.files);
    return status ? status : kernel_open(source, &on, setup.settings, bound);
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
    rig *bench = calloc(1, sizeof *bench);
    if (!bench || fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC) != 0) {
        free(bench);
        return 2;
    }
    bench->announce = announce;
    kernel *bound = NULL;
    text attached = {0}, result = {0};
    for (request order; protocol_receive(WORKER_SOCKET, &order, sizeof order, &attached);) {
        reply answer = {.done = true};
        text_truncate(&result, 0);
        if (order.kind == REQUEST_SETUP) {
            answer.status = open_kernel(&attached, &bound);
            bench->bound = bound;
        } else {
            answer.status = bound ? rig_serve(bench, &order, &attached, &answer, &result) : KTUNE_NO_DEVICE;
        }
        const char *message = answer.status ? error_message() : result.data;
        if (!protocol_send(WORKER_SOCKET, &answer, sizeof answer, message,
                           answer.status ? strlen(message) : result.length))
            break;
    }
    rig_free(bench);
    free(bench);
    kernel_close(bound);
    text_free(&attached);
    text_free(&result);
    return 0;
}
