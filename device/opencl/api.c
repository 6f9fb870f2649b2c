#include "device/opencl/api.h"

#include <pthread.h>
#include <stdio.h>

#include "base/symbols.h"

opencl_api opencl;

static char failure[512];

static void load_once(void)
{
#define ENTRY(name) {"cl" #name, offsetof(opencl_api, name), false},
    static const symbol symbols[] = {OPENCL_FUNCTIONS(ENTRY)};
#undef ENTRY
    void *handle = NULL;
    if (symbols_load("libOpenCL.so.1", symbols, COUNT_OF(symbols), &opencl, &handle))
        snprintf(failure, sizeof failure, "%.500s", error_message());
}

ktune_status opencl_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return *failure ? FAIL(KTUNE_NO_DEVICE,
                           "no OpenCL loader: %s; install ocl-icd-libopencl1, and " OPENCL_DRIVERS, failure)
                    : KTUNE_OK;
}

ktune_status opencl_fail(cl_int code, const char *action)
{
#define CODE(name, status)                                                                                   \
    {                                                                                                        \
#name, name, status                                                                                  \
    }
    static const struct {
        const char *name;
        cl_int code;
        ktune_status status;
    } known[] = {
        CODE(CL_DEVICE_NOT_AVAILABLE, KTUNE_DEVICE_FAILED),
        CODE(CL_COMPILER_NOT_AVAILABLE, KTUNE_NO_DEVICE),
        CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE, KTUNE_DEVICE_FAILED),
        CODE(CL_OUT_OF_RESOURCES, KTUNE_OUT_OF_RESOURCES),
        CODE(CL_OUT_OF_HOST_MEMORY, KTUNE_NO_MEMORY),
        CODE(CL_BUILD_PROGRAM_FAILURE, KTUNE_COMPILE_FAILED),
        CODE(CL_MISALIGNED_SUB_BUFFER_OFFSET, KTUNE_INVALID_ARGUMENT),
        CODE(CL_INVALID_VALUE, KTUNE_INVALID_ARGUMENT),
        CODE(CL_INVALID_DEVICE, KTUNE_INVALID_ARGUMENT),
        CODE(CL_INVALID_CONTEXT, KTUNE_INVALID_ARGUMENT),
        CODE(CL_INVALID_COMMAND_QUEUE, KTUNE_INVALID_ARGUMENT),
        CODE(CL_INVALID_MEM_OBJECT, KTUNE_INVALID_ARGUMENT),
        CODE(CL_INVALID_BINARY, KTUNE_DEVICE_FAILED),
        CODE(CL_INVALID_BUILD_OPTIONS, KTUNE_COMPILE_FAILED),
        CODE(CL_INVALID_KERNEL_NAME, KTUNE_COMPILE_FAILED),
        CODE(CL_INVALID_ARG_INDEX, KTUNE_INVALID_INPUT),
        CODE(CL_INVALID_ARG_VALUE, KTUNE_INVALID_INPUT),
        CODE(CL_INVALID_ARG_SIZE, KTUNE_INVALID_INPUT),
        CODE(CL_INVALID_KERNEL_ARGS, KTUNE_INVALID_INPUT),
        CODE(CL_INVALID_WORK_GROUP_SIZE, KTUNE_OUT_OF_RESOURCES),
        CODE(CL_INVALID_WORK_ITEM_SIZE, KTUNE_OUT_OF_RESOURCES),
        CODE(CL_INVALID_BUFFER_SIZE, KTUNE_OUT_OF_RESOURCES),
        CODE(CL_INVALID_GLOBAL_WORK_SIZE, KTUNE_OUT_OF_RESOURCES),
    };
#undef CODE
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].code == code)
            return FAIL(known[i].status, "OpenCL could not %s: %s", action, known[i].name);
    return FAIL(KTUNE_DEVICE_FAILED, "OpenCL could not %s: error %d", action, code);
}
