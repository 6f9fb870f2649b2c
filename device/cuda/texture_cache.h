/* The textures of one context. A launch does not wait, so a texture must outlive the call that borrowed it;
 * and most launches repeat an earlier one's buffers. Thread-safe, with the context current. */
#ifndef DEVICE_CUDA_TEXTURE_CACHE_H
#define DEVICE_CUDA_TEXTURE_CACHE_H

#include <pthread.h>

#include "base/hash.h"
#include "device/cuda/texture.h"

/* Beyond either of these, a new texture replaces the least recently used ones that no work needs any more. */
enum { TEXTURE_CACHE_COUNT = 256, TEXTURE_CACHE_BYTES = 256 << 20 };

struct backend_texture {
    struct backend_texture *older;
    hash key;
    cuda_texture made;
    CUstream stream;
    CUevent last_use;
    unsigned borrowers;
    bool pinned; /* a graph may use it at any time */
};

/* Initialise `lock`, and leave the rest zero. */
typedef struct texture_cache {
    pthread_mutex_t lock;
    backend_texture *newest;
} texture_cache;

ktune_status texture_cache_borrow(texture_cache *cache, CUstream stream, const ktune_texture *description,
                                  CUdeviceptr buffer, backend_texture **result);
void texture_cache_return(texture_cache *cache, backend_texture *texture, bool keep);
/* Waits for the work that uses them. Without `context_lives`, it frees only the host's memory. */
void texture_cache_clear(texture_cache *cache, bool context_lives);

#endif
