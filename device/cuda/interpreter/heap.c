#include "device/cuda/interpreter/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SPACING_BITS = 40, MAX_ALLOCATIONS = 1 << 14 };

typedef struct ptx_allocation {
    ptx_region region; /* with no `data` if this one is free */
    buffer_source source;
    bool *is_made; /* by part; NULL if all are */
    bool is_lazy;
    ktune_texture texture;
    uint64_t textured; /* the address of a texture's buffer; else 0 */
} ptx_allocation;

static ptx_allocation *find_allocation(const ptx_heap *heap, uint64_t address)
{
    uint64_t number = ((address + ((uint64_t)1 << (SPACING_BITS - 1))) >> SPACING_BITS) - 1;
    return number < heap->allocations.count && heap->allocations.items[number].region.data
               ? &heap->allocations.items[number]
               : NULL;
}

ktune_status heap_allocate(ptx_heap *heap, size_t bytes, const buffer_source *source, uint64_t *address)
{
    size_t number = 0;
    while (number < heap->allocations.count && heap->allocations.items[number].region.data)
        number++;
    if (number == MAX_ALLOCATIONS || bytes >> (SPACING_BITS - 1))
        return FAIL(KTUNE_DEVICE_FAILED, "the interpreter cannot hold another buffer of %zu bytes", bytes);
    TRY(number < heap->allocations.count ? KTUNE_OK : ARRAY_PUSH(&heap->allocations, (ptx_allocation){0}));
    ptx_allocation made = {.region = {(uint64_t)(number + 1) << SPACING_BITS, bytes, NULL, NULL},
                           .is_lazy = source};
    if (source && source->fill) {
        made.source = *source;
        if (!(made.is_made = calloc(bytes / source->part_bytes + 1, sizeof *made.is_made)))
            return FAIL_MEMORY();
    }
    made.region.data = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | (source ? MAP_NORESERVE : 0), -1, 0);
    if (made.region.data == MAP_FAILED) {
        free(made.is_made);
        return FAIL_MEMORY();
    }
    if (source)
        madvise(made.region.data, bytes + 1, MADV_NOHUGEPAGE);
    else
        memset(made.region.data, 0xff, bytes);
    heap->allocations.items[number] = made;
    *address = made.region.address;
    return KTUNE_OK;
}

void heap_release(ptx_heap *heap, uint64_t address)
{
    ptx_allocation *held = find_allocation(heap, address);
    if (!held)
        return;
    munmap(held->region.data, held->region.bytes + 1);
    free(held->is_made);
    *held = (ptx_allocation){0};
}

void heap_free(ptx_heap *heap)
{
    for (size_t i = 0; i < heap->allocations.count; i++)
        heap_release(heap, heap->allocations.items[i].region.address);
    free(heap->allocations.items);
}

void heap_name(ptx_heap *heap, uint64_t address, const char *name)
{
    ptx_allocation *held = find_allocation(heap, address);
    if (held)
        held->region.name = name;
}

static ktune_status prepare(void *context, uint64_t address, size_t bytes)
{
    ptx_allocation *held = find_allocation(context, address);
    if (!held || !held->is_made)
        return KTUNE_OK;
    size_t offset = address - held->region.address, each = held->source.part_bytes;
    for (size_t part = offset / each; part * each < offset + bytes; part++) {
        if (!held->is_made[part])
            TRY(held->source.fill(held->source.context, held->region.data, part * each,
                                  MINIMUM(each, held->region.bytes - part * each)));
        held->is_made[part] = true;
    }
    return KTUNE_OK;
}

ktune_status heap_reach(ptx_heap *heap, uint64_t address, size_t bytes, char **data)
{
    const ptx_allocation *held = find_allocation(heap, address);
    if (!held || bytes > held->region.bytes || address - held->region.address > held->region.bytes - bytes)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a transfer of %zu bytes reaches beyond its buffer", bytes);
    *data = held->region.data + (address - held->region.address);
    return prepare(heap, address, bytes);
}

ktune_status heap_fill(ptx_heap *heap, uint64_t address, unsigned char byte, size_t bytes)
{
    ptx_allocation *held = find_allocation(heap, address);
    char *data = NULL;
    if (held && held->is_lazy && !byte && bytes == held->region.bytes) {
        free(held->is_made);
        held->is_made = NULL;
        return madvise(held->region.data, bytes + 1, MADV_DONTNEED) ? FAIL_MEMORY()
                                                                    : KTUNE_OK; /* zeros again */
    }
    TRY(heap_reach(heap, address, bytes, &data));
    memset(data, byte, bytes);
    return KTUNE_OK;
}

/* ---- Textures ---- */

static size_t texture_bytes(const ktune_texture *texture)
{
    return texture->pitch_bytes * MAXIMUM(texture->extents[1], 1) * MAXIMUM(texture->extents[2], 1);
}

ktune_status heap_add_texture(ptx_heap *heap, const ktune_texture *description, uint64_t buffer,
                              uint64_t *handle)
{
    const ptx_allocation *read = find_allocation(heap, buffer);
    bool copies = description->memory == KTUNE_TEXTURE_ARRAY && read && !read->is_lazy;
    TRY(heap_allocate(heap, copies ? texture_bytes(description) : 0, NULL, handle));
    ptx_allocation *own = find_allocation(heap, *handle);
    if (own) {
        own->texture = *description;
        own->textured = buffer;
    }
    return KTUNE_OK;
}

ktune_status heap_update_texture(ptx_heap *heap, uint64_t handle)
{
    const ptx_allocation *own = find_allocation(heap, handle);
    char *data = NULL;
    if (!own || !own->region.bytes)
        return KTUNE_OK;
    TRY(heap_reach(heap, own->textured, own->region.bytes, &data));
    memcpy(own->region.data, data, own->region.bytes);
    return KTUNE_OK;
}

static bool find_texture(void *context, uint64_t handle, ptx_texture *texture)
{
    const ptx_allocation *own = find_allocation(context, handle);
    const ptx_allocation *read =
        own && own->textured && !own->region.bytes ? find_allocation(context, own->textured) : own;
    if (!read || !own->textured)
        return false;
    *texture = (ptx_texture){own->texture, read->region};
    return true;
}

static bool find(void *context, uint64_t address, ptx_region *region)
{
    const ptx_allocation *held = find_allocation(context, address);
    if (held)
        *region = held->region;
    return held && !held->textured;
}

ptx_memory heap_memory(ptx_heap *heap)
{
    bool has_sources = false;
    for (size_t i = 0; i < heap->allocations.count; i++)
        has_sources |= heap->allocations.items[i].is_made != NULL;
    return (ptx_memory){find, find_texture, has_sources ? prepare : NULL, heap};
}
