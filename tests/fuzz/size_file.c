/* A file of sizes, as --problem @FILE reads it. */
#include "cli/sizes.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char argument[64];
    snprintf(argument, sizeof argument, "--problem=@%s", fuzz_file(data, size));
    options given;
    REQUIRE(!options_parse(&given, (flag_set){{FLAG(PROBLEM)}}, 1, (char *[]){argument}));
    kernel_template *template = fuzz_template(NULL);
    size_list sizes = {0};
    (void)sizes_read(&given, template, &sizes);
    for (size_t i = 0; i < sizes.count; i++)
        REQUIRE(sizes.items[i].sizes[1] <= template->sizes[1].max);
    free(sizes.items);
    template_free(template);
    arena_free(&given.memory);
    return 0;
}
