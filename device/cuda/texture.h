/* One texture object. Every function needs its context to be current. */
#ifndef DEVICE_CUDA_TEXTURE_H
#define DEVICE_CUDA_TEXTURE_H

#include "device/cuda/driver.h"

/* Set the first two members, and leave the rest zero. */
typedef struct cuda_texture {
    ktune_texture description;
    CUdeviceptr buffer;
    CUtexObject handle;
    CUarray array;
    size_t array_bytes;
} cuda_texture;

/* Call cuda_texture_destroy whatever the outcome. */
ktune_status cuda_texture_create(cuda_texture *texture);
void cuda_texture_destroy(cuda_texture *texture);
/* Enqueues the copy from the buffer to the array, if it has one. */
ktune_status cuda_texture_update(const cuda_texture *texture, CUstream stream);

#endif
