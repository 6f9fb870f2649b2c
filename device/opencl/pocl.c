#include "device/opencl/pocl.h"

#include <stdlib.h>
#include <string.h>

enum { SMALL_GRID_BELOW = 65535 }; /* work-items along each axis; such a grid gets code of its own */

bool pocl_caches_code(const backend_session *session)
{
    const char *setting = getenv("POCL_KERNEL_CACHE");
    char version[256] = "";
    cl_device_type type = 0;
    opencl.GetDeviceInfo(session->device, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    opencl.GetDeviceInfo(session->device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type & CL_DEVICE_TYPE_CPU && strcasestr(version, "pocl") && (!setting || *setting == '1');
}

/* 3 if there is none. */
static int first_wide_axis(const uint32_t *block, const uint32_t *grid)
{
    int axis = 0;
    while (axis < 3 && (uint64_t)block[axis] * grid[axis] < SMALL_GRID_BELOW)
        axis++;
    return axis;
}

void pocl_hash_launch(const uint32_t *block, const uint32_t *grid, hash *state)
{
    hash_bytes(state, block, 3 * sizeof *block);
    hash_integer(state, first_wide_axis(block, grid) < 3);
}

void pocl_shrink_for_rehearsal(const uint32_t *block, uint32_t *grid)
{
    int wide = first_wide_axis(block, grid);
    for (int axis = 0; axis < 3; axis++)
        grid[axis] = axis == wide ? (SMALL_GRID_BELOW + block[axis] - 1) / block[axis] : 1;
}
