/* Whole buffers in zlib's format. */
#ifndef BASE_COMPRESSION_H
#define BASE_COMPRESSION_H

#include "base/text.h"

typedef enum compression_effort { COMPRESSION_USUAL, COMPRESSION_QUICK } compression_effort;

/* Both append to `out`, and leave its contents as they were if they fail. */
ktune_status compression_pack(const text *plain, compression_effort effort, text *out);
/* KTUNE_INVALID_INPUT unless `packed` holds exactly `plain_length` bytes. The caller bounds that. */
ktune_status compression_unpack(const void *packed, size_t length, size_t plain_length, text *out);

#endif
