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

typedef struct selection {
    option_list *list;
    const char *const *unwanted;
    bool has_dialect;
    bool drops, of_architecture, takes_value; /* of the last option */
} selection;

/* These take an option of another tool as their value. */
static const char *const passing_on[] = {
    "-X", "--ptxas-options", "--compiler-options", "--linker-options", "--nvlink-options", NULL};

static void select_option(selection *state, const char *option, size_t length)
{
    static const char *const architectures[] = {"-arch", "--gpu-architecture", "-gencode", "--generate-code",
                                                "-code", "--gpu-code",         NULL};
    /* A word without a dash is the value of the option before it. */
    if (*option == '-' && !state->takes_value) {
        state->of_architecture = starts_with_any(option, architectures);
        state->drops = state->of_architecture || starts_with_any(option, state->unwanted);
        state->has_dialect |= starts_with_any(option, (const char *[]){"-std", "--std", NULL});
    }
    state->takes_value =
        !state->takes_value && starts_with_any(option, passing_on) && strcspn(option, "= ") >= length;
    for (size_t i = 1; i < length && state->of_architecture; i++)
        state->list->asks_for_specific |= option[i] == 'a' && name_is_digit(option[i - 1]);
    if (!state->drops)
        option_add(state->list, "%.*s", (int)length, option);
}

void option_add_request(option_list *list, const cuda_target *target, const compile_request *request,
                        bool of_tree, const char *const *unwanted)
{
    const char *const *options = of_tree ? request->tree.options : request->options;
    selection state = {.list = list, .unwanted = unwanted};
    option_add(list, "--gpu-architecture=%s", target->architecture);
    if (request->max_registers)
        option_add(list, "--maxrregcount=%lld", (long long)request->max_registers);
    if (request->with_lines)
        option_add(list, "--generate-line-info");
    for (size_t i = 0; i < (of_tree ? request->tree.option_count : request->option_count); i++) {
        const char *option = options[i];
        /* One string may hold several options, unless its value may have a dash in it. */
        for (const char *next;
             !state.takes_value && !starts_with_any(option, passing_on) && (next = strstr(option, " -")) &&
             (next[2] == '-' || (name_is_part(next[2]) && !name_is_digit(next[2])));
             option = next + 1)
            select_option(&state, option, (size_t)(next - option));
        select_option(&state, option, strlen(option));
    }
    if (!state.has_dialect)
        option_add(list, "--std=c++17");
    option_add(list, "--disable-warnings"); /* they would bury the errors, and nobody sees them otherwise */
}

void cuda_hash_target(const device_properties *device, const compile_request *request, hash *state)
{
    static const char *const variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"};
    hash_integer(state, device->compute_capability);
    hash_integer(state, device->static_shared_bytes);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        hash_string(state, getenv(variables[i]));
    (void)request;
}

void option_list_free(option_list *list)
{
    free((void *)list->words.items);
    arena_free(&list->memory);
}
