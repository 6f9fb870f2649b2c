#include "device/cuda/texture_cache.h"

#include <stdlib.h>
#include <string.h>

static void destroy(backend_texture **link)
{
    backend_texture *texture = *link;
    *link = texture->older;
    if (texture->last_use) {
        cuda.EventSynchronize(texture->last_use);
        cuda.EventDestroy(texture->last_use);
    }
    cuda_texture_destroy(&texture->made);
    free(texture);
}

static void evict(texture_cache *cache)
{
    size_t count = 0, bytes = 0;
    for (backend_texture **link = &cache->newest; *link;) {
        const backend_texture *texture = *link;
        bytes += texture->made.array_bytes;
        bool is_surplus =
            ++count > TEXTURE_CACHE_COUNT || (texture->made.array && bytes > TEXTURE_CACHE_BYTES);
        if (is_surplus && !texture->borrowers && !texture->pinned && cuda.EventQuery(texture->last_use) == 0)
            destroy(link);
        else
            link = &(*link)->older;
    }
}

static ktune_status create(backend_texture *texture)
{
    TRY(cuda_texture_create(&texture->made));
    return cuda_check(cuda.EventCreate(&texture->last_use, EVENT_WITHOUT_TIMING), "create an event");
}

/* Makes it the newest. */
static ktune_status add(texture_cache *cache, backend_texture wanted)
{
    backend_texture *texture = malloc(sizeof *texture);
    if (!texture)
        return FAIL_MEMORY();
    CUstreamCaptureMode mode = cuda_exchange_capture_mode(CAPTURE_RELAXED);
    if (!cuda_may_be_capturing(wanted.stream))
        evict(cache);
    *texture = wanted;
    texture->older = cache->newest;
    cache->newest = texture;
    ktune_status status = create(texture);
    if (status)
        destroy(&cache->newest);
    cuda_exchange_capture_mode(mode);
    return status;
}

static backend_texture **find(texture_cache *cache, hash key)
{
    backend_texture **link = &cache->newest;
    while (*link && memcmp(&(*link)->key, &key, sizeof key) != 0)
        link = &(*link)->older;
    return link;
}

ktune_status texture_cache_borrow(texture_cache *cache, CUstream stream, const ktune_texture *description,
                                  CUdeviceptr buffer, backend_texture **result)
{
    /* One event follows one stream, and the handle of the per-thread default stream names several. */
    const uint64_t user[] = {buffer, (uintptr_t)stream, (uintptr_t)pthread_self()};
    hash key = hash_of_bytes(description, sizeof *description);
    hash_bytes(&key, user, sizeof user);
    ktune_status status = KTUNE_OK;
    pthread_mutex_lock(&cache->lock);
    backend_texture **link = find(cache, key), *found = *link;
    if (found) {
        *link = found->older;
        found->older = cache->newest;
        cache->newest = found;
    } else if ((status = add(cache, (backend_texture){.key = key,
                                                      .made = {.description = *description, .buffer = buffer},
                                                      .stream = stream}))) {
        goto done;
    }
    *result = cache->newest;
    cache->newest->borrowers++;
done:
    pthread_mutex_unlock(&cache->lock);
    return status;
}

void texture_cache_return(texture_cache *cache, backend_texture *texture, bool keep)
{
    bool end_unknown =
        cuda_may_be_capturing(texture->stream) || cuda.EventRecord(texture->last_use, texture->stream);
    pthread_mutex_lock(&cache->lock);
    texture->pinned |= end_unknown;
    if (--texture->borrowers == 0 && !keep && !texture->pinned) {
        backend_texture **link = &cache->newest;
        while (*link != texture)
            link = &(*link)->older;
        destroy(link);
    }
    pthread_mutex_unlock(&cache->lock);
}

void texture_cache_clear(texture_cache *cache, bool context_lives)
{
    while (cache->newest) {
        if (!context_lives)
            *cache->newest = (backend_texture){.older = cache->newest->older};
        destroy(&cache->newest);
    }
}
