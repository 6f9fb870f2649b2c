#include "device/launch.h"

uint64_t launch_list_values(const launch_description *request, void *values[LAUNCH_MAX_ARGUMENTS])
{
    uint64_t shared = 0;
    for (size_t i = 0; i < request->argument_count; i++) {
        if (request->arguments[i].kind != ARGUMENT_SHARED)
            *values++ = (void *)request->arguments[i].data;
        else
            shared += request->arguments[i].bytes;
    }
    return shared;
}

ktune_status launch_check_widths(const size_t *widths, size_t declared, const launch_argument *arguments,
                                 size_t count, size_t *culprit)
{
    size_t passed = 0;
    for (size_t i = 0; i < count; i++)
        passed += arguments[i].kind != ARGUMENT_SHARED;
    *culprit = count;
    if (passed != declared)
        return FAIL(KTUNE_INVALID_INPUT, "the kernel takes %zu arguments, and the stage passes %zu", declared,
                    passed);
    for (*culprit = 0; *culprit < count; ++*culprit) {
        const launch_argument *given = &arguments[*culprit];
        if (given->kind != ARGUMENT_SHARED && *widths++ != given->bytes)
            return FAIL(KTUNE_INVALID_INPUT,
                        "the kernel's parameter is %zu bytes wide, and the stage passes %zu", widths[-1],
                        given->bytes);
    }
    return KTUNE_OK;
}
