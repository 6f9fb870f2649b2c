/* Include expansion. Zero bytes split the input into a source and two headers. */
#include "kernels/source/source.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const paths[] = {"k.cl", "a.h", "./b.h"};
    char *parts = fuzz_string(data, size);
    file_set files = {0};
    for (size_t i = 0, at = 0; i < COUNT_OF(paths) && at <= size; at += strlen(parts + at) + 1)
        REQUIRE(!file_set_add(&files, paths[i++], parts + at, strlen(parts + at)));
    kernel_template *template = fuzz_template(&files);
    stage_source expanded;
    ktune_status status =
        source_expand(template, &template->stages.items[0], language_of_path(paths[0]), NULL, &expanded);
    REQUIRE(status == KTUNE_OK || status == KTUNE_INVALID_INPUT);
    template_free(template);
    free(parts);
    return 0;
}
