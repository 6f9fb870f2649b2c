/* The .npy reader, into a buffer of scalars, of padded vectors and of structs. */
#include "kernels/data/npy.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { ELEMENTS = 2 };
    arena memory = {0};
    element_builder builder = {0};
    element_type types[3];
    REQUIRE(!element_parse("int16", &types[0]) && !element_parse("uchar3", &types[1]));
    types[1] = element_align_to_size(types[1]);
    REQUIRE(!element_add_field(&builder, &memory, "a", types[0], 1, 0));
    REQUIRE(!element_add_field(&builder, &memory, "b", types[1], 1, 0));
    REQUIRE(!element_finish_struct(&builder, &memory, &types[2]));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        void *buffer = calloc(ELEMENTS, types[i].bytes);
        ktune_status status =
            npy_read((const char *)data, size, types[i], buffer, (size_t)ELEMENTS * types[i].bytes);
        REQUIRE(status == KTUNE_OK || status == KTUNE_INVALID_INPUT);
        free(buffer);
    }
    free(builder.fields.items);
    arena_free(&memory);
    return 0;
}
