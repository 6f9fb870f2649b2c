/* The program ktune-worker, in which kernels are compiled and run. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "kernels/template/load.h"
#include "tuner/measure/protocol.h"
#include "tuner/measure/runner.h"
#include "tuner/measure/sanitized_run.h"
#include "tuner/measure/supervisor.h"
#include "tuner/measure/thread_spread.h"
#include "tuner/measure/worker_setup.h"

static ktune_status open_described(worker_setup *setup, bound_kernel **kernel)
{
    device_info device;
    kernel_template *template = NULL;
    TRY(device_open(setup->device, &device));
    if (strcmp(device.properties.name, setup->model) != 0)
        return FAIL(KTUNE_NO_DEVICE,
                    "%s is %s here, but %s in a worker process; has a variable that selects devices changed?",
                    setup->device, setup->model, device.properties.name);
    TRY(template_load(setup->path, &setup->files, &template));
    TRY(kernel_open(template, &device, setup->settings, kernel));
    TRY(kernel_use_cache(*kernel, setup->cache));
    if (strcmp((*kernel)->key.version, setup->version) != 0)
        return FAIL(KTUNE_IO_FAILED,
                    WORKER_PROGRAM " is of another build than this library, and reads %s differently",
                    setup->path);
    return KTUNE_OK;
}

static ktune_status open_kernel(bound_kernel **kernel, int *shared_outputs)
{
    request order;
    text attached = {0};
    worker_setup setup = {0};
    ktune_status status = KTUNE_OK;
    if (!protocol_receive(WORKER_SOCKET, &order, sizeof order, &attached)) {
        status = FAIL(KTUNE_IO_FAILED, "a worker process could not receive its kernel and data");
        goto done;
    }
    if ((status = worker_setup_read(&attached, WORKER_SOCKET, &setup)))
        goto done;
    *shared_outputs = setup.store;
    status = open_described(&setup, kernel);
done:
    file_set_free(&setup.files);
    text_free(&attached);
    return status;
}

static shared_memory mark;

static void announce(phase next)
{
    static uint64_t entered;
    *(phase_mark *)mark.data = ++entered * PHASE_COUNT + next;
}

static void send_warning(void *context, ktune_log_level severity, const char *message)
{
    reply note = {.is_warning = true};
    (void)context;
    (void)severity;
    protocol_send(WORKER_SOCKET, &note, sizeof note, message, strlen(message));
}

static void sanitize(const bound_kernel *kernel, const request *order, reply *answer, text *result)
{
    double start = clock_seconds();
    announce(PHASE_RUN);
    text_truncate(result, 0);
    *answer = (reply){.status = sanitized_run_start(kernel, order, result)};
    answer->wrong = result->length > 0;
    answer->effort.seconds = clock_seconds() - start;
    if (answer->status)
        text_add(result, error_message());
}

static void serve(const bound_kernel *kernel, int shared_outputs)
{
    static runner self;
    text attached = {0}, result = {0};
    self.stages.kernel = kernel;
    self.stages.log = (logger){send_warning, NULL};
    self.stages.announce = announce;
    self.expected.store = shared_outputs;
    for (request order; protocol_receive(WORKER_SOCKET, &order, sizeof order, &attached);) {
        reply answer;
        thread_spread_set(order.how.is_audit && kernel->device.properties.is_cpu);
        if (order.kind == REQUEST_SANITIZE)
            sanitize(kernel, &order, &answer, &result);
        else
            runner_serve(&self, &order, &attached, &answer, &result);
        fflush(stdout); /* a driver may leave a kernel's printf in the buffer */
        if (!protocol_send(WORKER_SOCKET, &answer, sizeof answer, result.data, result.length))
            break;
    }
    runner_free(&self);
    text_free(&attached);
    text_free(&result);
}

int main(int count, char **arguments)
{
    greeting ours = protocol_greeting(), theirs;
    if (count == 3 && strcmp(arguments[1], SANITIZED_FLAG) == 0)
        return sanitized_run_main(arguments[2]);
    if (count != 2 || strcmp(arguments[1], WORKER_FLAG) != 0 ||
        fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC) != 0) {
        fprintf(stderr, WORKER_PROGRAM " (%s) runs kernels for libktune-tune, which starts it.\n", ours.text);
        return 2;
    }
    ktune_status mapped = shared_memory_map(WORKER_PHASE, 0, sizeof(phase_mark), true, &mark);
    closefrom(WORKER_PHASE); /* and the host program's pipes and files */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGXFSZ, SIG_IGN);         /* so that a limit on file size is reported like a full disk */
    prctl(PR_SET_TIMERSLACK, 1000UL); /* backends wait for the device in sleeps of a few microseconds */
    if (!supervisor_fork()) {
        perror(WORKER_PROGRAM);
        return 1;
    }
    if (!protocol_write(WORKER_SOCKET, &ours, sizeof ours) ||
        !protocol_read(WORKER_SOCKET, &theirs, sizeof theirs) || memcmp(&ours, &theirs, sizeof ours) != 0)
        return 2;
    bound_kernel *kernel = NULL;
    int shared_outputs = -1;
    reply answer = {.status = mapped ? mapped : open_kernel(&kernel, &shared_outputs)};
    const char *message = answer.status ? error_message() : "";
    if (protocol_send(WORKER_SOCKET, &answer, sizeof answer, message, strlen(message)) && !answer.status)
        serve(kernel, shared_outputs);
    kernel_close(kernel);
    return 0;
}
