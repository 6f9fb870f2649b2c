#include "device/cuda/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/name.h"

void option_add(option_list *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *word = arena_format_list(&list->memory, format, arguments);
    va_end(arguments);
    list->failed = list->failed || !word || ARRAY_PUSH(&list->words, word);
}

static bool starts_with_any(const char *option, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (name_starts_with(option, *prefixes))
            return true;
    return false;
}

static bool names_specific_architecture(const char *option)
{
    for (const char *at = option; (at = strchr(at + 1, 'a'));)
        if (name_is_digit(at[-1]))
            return true;
    return false;
}

void option_add_request(option_list *list, const cuda_target *target, const compile_request *request,
                        bool of_tree, const char *const *unwanted)
{
    static const char *const architectures[] = {"-arch", "--gpu-architecture", "-gencode", "--generate-code",
                                                "-code", "--gpu-code",         NULL};
    const char *const *options = of_tree ? request->tree.options : request->options;
    bool has_dialect = false, drops = false, of_architecture = false;
    option_add(list, "--gpu-architecture=%s", target->architecture);
    if (request->max_registers)
        option_add(list, "--maxrregcount=%lld", (long long)request->max_registers);
    for (size_t i = 0; i < (of_tree ? request->tree.option_count : request->option_count); i++) {
        const char *option = options[i];
        /* A word without a dash is the value of the option before it. */
        if (*option == '-') {
            of_architecture = starts_with_any(option, architectures);
            drops = of_architecture || starts_with_any(option, unwanted);
        }
        list->asks_for_specific |= of_architecture && names_specific_architecture(option);
        has_dialect |= starts_with_any(option, (const char *[]){"-std", "--std", NULL});
        if (!drops)
            option_add(list, "%s", option);
    }
    if (!has_dialect)
        option_add(list, "--std=c++17");
    option_add(list, "--disable-warnings"); /* they would bury the errors, and nobody sees them otherwise */
}

void option_list_free(option_list *list)
{
    free((void *)list->words.items);
    arena_free(&list->memory);
}
