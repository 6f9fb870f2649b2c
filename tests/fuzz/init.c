/* The guesses of `ktune init`. Whatever the source, what it writes is JSON. */
#include "tuner/init/init.h"
#include "base/json.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"k.cl", "k.cu"};
    char *source = fuzz_string(data, size);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        text written = {0};
        init_request request = {.source = names[i], .code = source};
        if (init_template(&request, &(logger){0}, &written) == KTUNE_OK) {
            cJSON *parsed = cJSON_Parse(written.data);
            REQUIRE(parsed);
            cJSON_Delete(parsed);
        }
        text_free(&written);
    }
    free(source);
    return 0;
}
