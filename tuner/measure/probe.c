#include "tuner/measure/probe.h"

#include <unistd.h>

#include "base/clock.h"

static ktune_status launch_and_check(const backend *driver, backend_session *session,
                                     backend_function *function, device_buffer cell, int32_t token)
{
    const uint32_t one[] = {1, 1, 1};
    int32_t found = 0;
    TRY(driver->launch(session, driver->queue(session), function,
                       &(launch_description){one, one,
                                             (launch_argument[]){{ARGUMENT_BUFFER, &cell, sizeof cell},
                                                                 {ARGUMENT_SCALAR, &token, sizeof token}},
                                             2}));
    TRY(driver->finish(session));
    TRY(driver->read(session, cell, 0, &found, sizeof found));
    return found == token ? KTUNE_OK : FAIL(KTUNE_DEVICE_FAILED, "a trivial kernel gave a wrong result");
}

ktune_status probe_run(const bound_kernel *kernel, backend_session *session)
{
    const backend *driver = kernel->device.backend;
    int32_t token = (int32_t)(hash_mix((uint64_t)clock_date() * 65536 + (uint64_t)getpid()) >> 34) + 1;
    text source = {0};
    language_write_probe(kernel->language, token, &source);
    compile_request request = {
        .source = text_string(&source), .entry = "ktune_probe", .compiler = kernel->compiler};
    backend_function *function = NULL;
    device_buffer cell = {0};
    kernel_usage used;
    ktune_status status = driver->load(session, &kernel->device.properties, &request, NULL, &function, &used);
    if (status || (status = driver->allocate(session, sizeof token, &cell)))
        goto done;
    status = launch_and_check(driver, session, function, cell, token);
done:
    if (cell.address)
        driver->release(session, cell);
    if (function)
        driver->unload(session, function);
    text_free(&source);
    return status;
}
