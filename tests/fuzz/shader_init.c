/* `ktune init` of a SPIR-V module. Whatever the module, what it writes is JSON. */
#include "base/json.h"
#include "tests/fuzz/fuzz.h"
#include "tuner/init/init.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[] = "/tmp/ktune-fuzz-XXXXXX.spv";
    int file = mkstemps(path, sizeof ".spv" - 1);
    REQUIRE(file >= 0 && write(file, data, size) == (ssize_t)size && close(file) == 0);
    text written = {0};
    ktune_status status = init_template(&(init_request){.source = path}, &(logger){0}, &written);
    unlink(path);
    cJSON *parsed = status ? NULL : cJSON_Parse(written.data);
    REQUIRE(status || parsed);
    cJSON_Delete(parsed);
    text_free(&written);
    return 0;
}
