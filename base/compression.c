#include "base/compression.h"

#include <zlib.h>

ktune_status compression_pack(const text *plain, compression_effort effort, text *out)
{
    size_t start = out->length;
    uLongf length = compressBound(plain->length);
    Bytef *room = (Bytef *)text_extend(out, length);
    int level = effort == COMPRESSION_QUICK ? Z_BEST_SPEED : Z_DEFAULT_COMPRESSION;
    bool packed = room && compress2(room, &length, (const Bytef *)plain->data, plain->length, level) == Z_OK;
    text_truncate(out, start + (packed ? length : 0));
    return packed ? KTUNE_OK : FAIL_MEMORY();
}

ktune_status compression_unpack(const void *packed, size_t length, size_t plain_length, text *out)
{
    size_t start = out->length;
    uLongf found = plain_length;
    Bytef *room = (Bytef *)text_extend(out, plain_length);
    int code = room ? uncompress(room, &found, packed, length) : Z_MEM_ERROR;
    if (code == Z_OK && found == plain_length)
        return KTUNE_OK;
    text_truncate(out, start);
    return code == Z_MEM_ERROR ? FAIL_MEMORY() : FAIL(KTUNE_INVALID_INPUT, "the compressed data is damaged");
}
