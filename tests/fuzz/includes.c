/* Gathering, rewriting and flattening sources. Zero bytes split the input into a source and two headers. */
#include "kernels/source/source.h"
#include "tests/fuzz/fuzz.h"

static void expand_as(const char *path, const char *parts, size_t size)
{
    const char *const paths[] = {path, "a.h", "./b.h"};
    file_set files = {0};
    for (size_t i = 0, at = 0; i < COUNT_OF(paths) && at <= size; at += strlen(parts + at) + 1)
        REQUIRE(!file_set_add(&files, paths[i++], parts + at, strlen(parts + at)));
    kernel_template *template = fuzz_template(&files);
    template_stage stage = template->stages.items[0];
    const kernel_language *language = language_of_path(path);
    stage.sources[language - language_table] = (const char *[]){path, NULL};
    template->parameters[0].overrides = size % 2;
    stage_source expanded;
    ktune_status status = source_expand(template, &stage, language, NULL, &expanded);
    REQUIRE(status == KTUNE_OK || status == KTUNE_INVALID_INPUT);
    template_free(template);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *parts = fuzz_string(data, size);
    expand_as("k.cl", parts, size);
    expand_as("k.cu", parts, size);
    free(parts);
    return 0;
}
