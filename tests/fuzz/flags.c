/* A command line, with zero bytes between its arguments. */
#include "cli/sizes.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = fuzz_string(data, size), *arguments[64];
    int count = 0;
    for (char *at = line; at <= line + size && count < (int)COUNT_OF(arguments); at += strlen(at) + 1)
        arguments[count++] = at;
    options given;
    flag_set all;
    memset(all.has, true, sizeof all.has);
    if (!options_parse(&given, all, count, arguments)) {
        int64_t seed = 0;
        double seconds = 1;
        REQUIRE(option_integer(&given, FLAG_SEED, 0, 9, &seed) || (seed >= 0 && seed <= 9));
        REQUIRE(option_seconds(&given, FLAG_TIME, &seconds) || seconds > 0);
        for (const char **typed = given.values[FLAG_SET]; *typed; typed++)
            REQUIRE(options_split(&given.memory, *typed));
        kernel_template *template = fuzz_template(NULL);
        size_list sizes = {0};
        /* Without a slash, no argument names a file outside the folder of seeds. */
        if (!memchr(data, '/', size) && !sizes_read(&given, template, &sizes))
            REQUIRE(sizes.count > 0);
        free(sizes.items);
        template_free(template);
    }
    arena_free(&given.memory);
    free(line);
    return 0;
}
