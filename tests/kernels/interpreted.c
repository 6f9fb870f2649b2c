#include "tests/kernels/interpreted.h"

#include "device/interpreter.h"

static const backend *plain;
static size_t misalignment; /* of every buffer */
static finding_list found;
static interpreter_task task = {.found = &found};

static ktune_status open_checked(int index, backend_session **session)
{
    TRY(plain->open(index, session));
    plain->interpreter->assign(*session, &task);
    return KTUNE_OK;
}

static ktune_status allocate_misaligned(backend_session *session, size_t bytes, device_buffer *buffer)
{
    TRY(plain->allocate(session, bytes + misalignment, buffer));
    return plain->view(*buffer, misalignment, bytes, buffer);
}

static ktune_status refuse_findings(backend_session *session)
{
    (void)session;
    task.seed++;
    return found.count ? FAIL(KTUNE_KERNEL_FAULT, "%s: %s", finding_names[found.items[0].kind],
                              found.items[0].message)
                       : KTUNE_OK;
}

device_info interpreted_device(const char *profile, size_t offset)
{
    static backend checked;
    device_info device;
    MUST(device_open(profile, &device));
    checked = *(plain = device.backend->interpreter->backend);
    checked.open = open_checked;
    checked.allocate = allocate_misaligned;
    checked.finish = refuse_findings;
    device.backend = &checked;
    misalignment = offset;
    found.count = 0;
    return device;
}
