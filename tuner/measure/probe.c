#include "tuner/measure/probe.h"

#include <unistd.h>

#include "base/clock.h"
#include "device/build.h"

static ktune_status launch_and_check(const backend *driver, backend_session *session,
                                     backend_function *function, device_buffer cell, int32_t token)
{
    const uint32_t one[] = {1, 1, 1};
    int32_t found = 0;
    TRY(driver->launch(session, driver->queue(session), function,
                       &(launch_description){.grid = one,
                                             one,
                                             (launch_argument[]){{ARGUMENT_BUFFER, &cell, sizeof cell},
                                                                 {ARGUMENT_SCALAR, &token, sizeof token}},
                                             2}));
    TRY(driver->finish(session));
    TRY(driver->read(session, cell, 0, &found, sizeof found));
    return found == token ? KTUNE_OK : FAIL(KTUNE_DEVICE_FAILED, "a trivial kernel gave a wrong result");
}

static ktune_status open_build(const bound_kernel *kernel, backend_session *session, bool for_cache,
                               arena *memory, build *result, int32_t *token)
{
    text version = {0}, source = {0};
    bool is_installed = kernel->compiler->version(&kernel->device.properties, &version) == KTUNE_OK;
    for_cache = for_cache || !is_installed;
    text_free(&version);
    *token =
        for_cache ? 1 : (int32_t)(hash_mix((uint64_t)clock_date() * 65536 + (uint64_t)getpid()) >> 34) + 1;
    language_write_probe(kernel->language, *token, &source);
    compile_request request = {
        .source = text_keep(&source, memory), .entry = "ktune_probe", .compiler = kernel->compiler};
    request.module = is_installed ? NULL : kernel->compiler->probe_module;
    request.module_bytes = kernel->compiler->probe_module_bytes;
    *result = (build){0};
    return request.source ? build_open(result, &kernel->device, for_cache ? kernel->cache : NULL, session,
                                       &request, memory)
                          : KTUNE_NO_MEMORY;
}

ktune_status probe_compile(const bound_kernel *kernel, backend_session *session, bool for_cache)
{
    arena memory = {0};
    build trivial;
    ktune_status status = open_build(kernel, session, for_cache, &memory, &trivial, &(int32_t){0});
    if (!status)
        status = build_compile(&trivial);
    text_free(&trivial.binary);
    arena_free(&memory);
    return status;
}

ktune_status probe_run(const bound_kernel *kernel, backend_session *session)
{
    const backend *driver = kernel->device.backend;
    arena memory = {0};
    build trivial;
    int32_t token = 0;
    backend_function *function = NULL;
    device_buffer cell = {0};
    ktune_status status = open_build(kernel, session, false, &memory, &trivial, &token);
    if (status || (status = build_load(&trivial, false, &function)) ||
        (status = driver->allocate(session, sizeof token, &cell)))
        goto done;
    status = launch_and_check(driver, session, function, cell, token);
done:
    if (cell.address)
        driver->release(session, cell);
    if (function)
        driver->unload(session, function);
    text_free(&trivial.binary);
    arena_free(&memory);
    return status;
}
