/* The clusters of a launch, from its own attribute and its kernel's. */
#include <string.h>

#include "device/cuda/interpreter/launch.h"

ktune_status ptx_cluster_shape(const ptx_launch *launch, uint32_t shape[3])
{
    const ptx_function *entry = launch->entry;
    const uint32_t *own = entry->cluster, *given = launch->cluster;
    uint64_t blocks = 1;
    if (own[0] && given[0] && memcmp(own, given, sizeof launch->cluster) != 0)
        return FAIL(KTUNE_OUT_OF_RESOURCES,
                    "the kernel declares clusters of %u x %u x %u blocks, and the launch has %u x %u x %u",
                    own[0], own[1], own[2], given[0], given[1], given[2]);
    if (entry->needs_cluster && !own[0] && !given[0])
        return FAIL(KTUNE_OUT_OF_RESOURCES,
                    "the kernel must be launched in clusters, and the launch has none");
    for (int axis = 0; axis < 3; axis++) {
        shape[axis] = given[0] ? given[axis] : own[0] ? own[axis] : 1;
        if (!shape[axis] || launch->grid[axis] % shape[axis])
            return FAIL(KTUNE_OUT_OF_RESOURCES,
                        "the grid has %u blocks along %c, which is no multiple of a cluster's %u",
                        launch->grid[axis], "xyz"[axis], shape[axis]);
        blocks = MINIMUM(blocks * shape[axis], UINT32_MAX);
    }
    uint32_t most = MINIMUM(entry->max_cluster_blocks ? entry->max_cluster_blocks : UINT32_MAX,
                            (uint32_t)MAX_CLUSTER_BLOCKS);
    return blocks <= most ? KTUNE_OK
                          : FAIL(KTUNE_OUT_OF_RESOURCES, "a cluster has %llu blocks, and may have at most %u",
                                 (unsigned long long)blocks, most);
}
