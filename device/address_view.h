/* The `view` and `release_view` of a backend whose buffers are plain addresses. */
#ifndef DEVICE_ADDRESS_VIEW_H
#define DEVICE_ADDRESS_VIEW_H

#include "device/backend.h"

static inline ktune_status address_view(device_buffer whole, size_t offset, size_t bytes, device_buffer *part)
{
    (void)bytes;
    part->address = whole.address + offset;
    return KTUNE_OK;
}

static inline void address_release_view(device_buffer part)
{
    (void)part;
}

#endif
