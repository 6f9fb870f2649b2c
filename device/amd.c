#include "device/amd.h"

#include <string.h>

void amd_describe_architecture(const char *architecture, device_properties *device)
{
    property_set_text(device->arch, architecture);
    device->arch[strcspn(device->arch, ":")] = '\0'; /* flags may follow */
    device->max_registers = 256;
    /* The figures below are those of the profiles' architectures. Others differ in their register files. */
    bool is_rdna2 = strncmp(device->arch, "gfx103", strlen("gfx103")) == 0;
    if (!is_rdna2 && strcmp(device->arch, "gfx90a") != 0)
        return;
    device->warp_size = is_rdna2 ? 32 : 64;
    device->threads_per_unit = 2048;
    device->shared_per_unit = is_rdna2 ? 131072 : 65536;
    device->registers_per_unit = 131072;
    device->register_granularity = 512;
    device->register_partitions = 4;
}
