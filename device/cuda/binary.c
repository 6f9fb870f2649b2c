#include "device/cuda/binary.h"

#include <string.h>

ktune_status cuda_binary_finish(text *binary, const char *ptx)
{
    size_t length = strlen(ptx) + 1;
    text_append(binary, ptx, length);
    text_append(binary, &length, sizeof length);
    return text_status(binary);
}

cuda_binary cuda_binary_read(const text *binary, size_t symbol_count)
{
    cuda_binary parts = {.names = binary->data + sizeof parts.used};
    size_t ptx_bytes = 0;
    const char *end = binary->data + binary->length - sizeof ptx_bytes;
    memcpy(&parts.used, binary->data, sizeof parts.used);
    memcpy(&ptx_bytes, end, sizeof ptx_bytes);
    parts.image = parts.names;
    for (size_t i = 0; i <= symbol_count; i++)
        parts.image += strlen(parts.image) + 1;
    parts.image_bytes = (size_t)(end - parts.image);
    parts.ptx = end - ptx_bytes;
    return parts;
}

size_t cuda_binary_code_bytes(const text *binary, size_t symbol_count)
{
    cuda_binary parts = cuda_binary_read(binary, symbol_count);
    return parts.ptx == parts.image ? binary->length : (size_t)(parts.ptx - binary->data);
}
