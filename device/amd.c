#include "device/amd.h"

#include <string.h>

#include "base/array.h"
#include "base/name.h"

enum { SIMDS = 4, THREADS_PER_UNIT = 2048, SCALAR_REGISTERS = 800, SCALAR_GRANULE = 16 };

/* The first row whose prefix matches. Registers are those of one lane of a SIMD, at the usual wave size. */
static const struct family {
    const char *prefix;
    int wave_size, registers, granule, max_registers, shared_kibibytes;
    int lanes, matrix_flops; /* of a unit, in each cycle: for floats, and for products of halves */
} families[] = {
    {"gfx908", 64, 256, 4, 256, 64, 64, 1024},      {"gfx90a", 64, 512, 8, 512, 64, 64, 1024},
    {"gfx90", 64, 256, 4, 256, 64, 64, 0},          {"gfx94", 64, 512, 8, 512, 64, 64, 2048},
    {"gfx950", 64, 512, 8, 512, 160, 64, 4096},     {"gfx101", 32, 1024, 8, 256, 128, 128, 0},
    {"gfx103", 32, 1024, 16, 256, 128, 128, 0},     {"gfx1100", 32, 1536, 24, 256, 128, 256, 1024},
    {"gfx1101", 32, 1536, 24, 256, 128, 256, 1024}, {"gfx1151", 32, 1536, 24, 256, 128, 256, 1024},
    {"gfx11", 32, 1024, 16, 256, 128, 256, 1024},   {"gfx120", 32, 1536, 24, 256, 128, 256, 2048},
};

static const struct family *family_of(const device_properties *device)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (name_starts_with(device->arch, families[i].prefix))
            return &families[i];
    return NULL;
}

void amd_describe_architecture(const char *architecture, device_properties *device)
{
    property_set_text(device->arch, architecture);
    device->arch[strcspn(device->arch, ":")] = '\0'; /* flags may follow */
    device->max_registers = 256;
    const struct family *own = family_of(device);
    if (!own)
        return;
    device->warp_size = own->wave_size;
    device->threads_per_unit = THREADS_PER_UNIT;
    device->shared_per_unit = (int64_t)own->shared_kibibytes << 10;
    device->registers_per_unit = (int64_t)own->registers * own->wave_size * SIMDS;
    device->register_granularity = (int64_t)own->granule * own->wave_size;
    device->register_partitions = SIMDS;
}

void amd_describe_in_full(const char *architecture, device_properties *device)
{
    *device = (device_properties){.vendor = "AMD",
                                  .has_double = true,
                                  .has_shuffle = true,
                                  .has_forward_progress = true,
                                  .has_cooperative_launch = true,
                                  .vector_width = 1,
                                  .max_threads = 1024,
                                  .max_block = {1024, 1024, 1024},
                                  .max_grid = {INT32_MAX, 65535, 65535},
                                  .max_grid_threads = UINT32_MAX,
                                  .shared_bytes = 65536,
                                  .static_shared_bytes = 65536,
                                  .buffer_alignment = 256};
    amd_describe_architecture(architecture, device);
    const struct family *own = family_of(device);
    if (!own)
        return;
    device->max_registers = own->max_registers; /* with the accumulation registers, where they share a file */
    if (own->wave_size == 32) {
        device->min_warp_size = 32;
        device->max_warp_size = 64;
    }
}

void amd_estimate_peaks(device_properties *device)
{
    const struct family *own = family_of(device);
    int64_t cycles = device->compute_units * device->clock_mhz;
    device->peak_gflops = own ? cycles * 2 * own->lanes / 1000 : 0;
    device->peak_tensor_gflops = own ? cycles * own->matrix_flops / 1000 : 0;
}

/* From gfx10 on, every wave has all the scalar registers that it can name. */
int64_t amd_waves_by_scalars(const device_properties *device, int64_t scalar_registers)
{
    int64_t granules = (scalar_registers + SCALAR_GRANULE - 1) / SCALAR_GRANULE;
    if (granules <= 0 || !name_starts_with(device->arch, "gfx9"))
        return 0;
    return SIMDS * (SCALAR_REGISTERS / (granules * SCALAR_GRANULE));
}

int64_t amd_waves_for_registers(const device_properties *device, int64_t wave_size, int64_t registers)
{
    const struct family *own = family_of(device);
    if (!own)
        return 0;
    int64_t scale = MAXIMUM(wave_size / own->wave_size, 1), granule = own->granule / scale, waves = 1;
    while (waves < THREADS_PER_UNIT / own->wave_size / SIMDS &&
           MINIMUM(own->registers / scale / waves / granule * granule, own->max_registers) > registers)
        waves++;
    return waves;
}
