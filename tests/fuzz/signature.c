/* The preprocessor and the reader of kernels' signatures, in every language. */
#include "kernels/source/signature.h"
#include "tests/fuzz/fuzz.h"

static ktune_status read_kernels(const char *source, const kernel_language *language, code_unit *unit)
{
    code_entry entry;
    signature taken;
    TRY(signature_scan(source, "-DA=1", language, unit));
    TRY(signature_find(unit, "k<T, 4>", &entry));
    for (size_t i = 0; i < unit->kernels.count; i++)
        TRY(signature_read(unit, &unit->kernels.items[i], entry.template_arguments, &taken));
    return KTUNE_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *source = fuzz_string(data, size);
    EACH_LANGUAGE (language) {
        code_unit unit;
        ktune_status status = read_kernels(source, language, &unit);
        REQUIRE(status == KTUNE_OK || status == KTUNE_INVALID_INPUT);
        signature_free(&unit);
    }
    free(source);
    return 0;
}
