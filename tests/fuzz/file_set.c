/* Packed files. What unpacks is packed and unpacked again to the same files. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    file_set first = {0}, second = {0};
    text packed = {0};
    if (!file_set_unpack(&first, (const char *)data, size)) {
        file_set_pack(&first, &packed);
        REQUIRE(!file_set_unpack(&second, text_string(&packed), packed.length));
        REQUIRE(first.files.count == second.files.count);
    }
    for (size_t i = 0; i < second.files.count; i++) {
        const stored_file *a = &first.files.items[i], *b = &second.files.items[i];
        REQUIRE(!strcmp(a->path, b->path) && a->length == b->length && !memcmp(a->data, b->data, a->length));
    }
    text_free(&packed);
    file_set_free(&first);
    file_set_free(&second);
    return 0;
}
