#include "cli/sizes.h"

#include <string.h>

#include "base/encoding.h"
#include "base/file.h"

enum { MAX_CHOICES = 100000, MAX_FILE_BYTES = 16 << 20 };

typedef struct size_range {
    int64_t first, last, step;
    bool multiplies;
} size_range;

ktune_status sizes_read_number(arena *memory, const char *start, size_t length, int64_t *result)
{
    const char *typed = arena_copy(memory, start, length);
    const expr *tree = NULL;
    size_t offset = 0;
    TRY(typed ? expr_parse(memory, typed, NULL, &tree, &offset) : KTUNE_NO_MEMORY);
    expr_evaluator constants = {0};
    ktune_status status = evaluate_whole(&constants, tree, result);
    evaluator_free(&constants);
    return status;
}

static ktune_status read_range(arena *memory, const char *typed, size_range *range)
{
    const char *dots = strstr(typed, ".."), *colon = dots ? strchr(dots, ':') : NULL;
    *range = (size_range){.step = 1};
    TRY(sizes_read_number(memory, typed, dots ? (size_t)(dots - typed) : strlen(typed), &range->first));
    range->last = range->first;
    if (!dots)
        return KTUNE_OK;
    if (!colon)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a range needs a step, such as :x2 or :+100");
    TRY(sizes_read_number(memory, dots + 2, (size_t)(colon - dots - 2), &range->last));
    range->multiplies = colon[1] == 'x' || colon[1] == '*';
    TRY(sizes_read_number(memory, colon + 1 + range->multiplies, strlen(colon + 1 + range->multiplies),
                          &range->step));
    if (range->first > range->last || range->step <= range->multiplies || range->first < range->multiplies)
        return FAIL(KTUNE_INVALID_ARGUMENT, "this range does not rise from its first size to its last");
    return KTUNE_OK;
}

/* False where the next size would overflow. */
static bool step_range(const size_range *range, int64_t *size)
{
    return !(range->multiplies ? __builtin_mul_overflow(*size, range->step, size)
                               : __builtin_add_overflow(*size, range->step, size));
}

ktune_status sizes_print_range(arena *memory, const char *typed, text *out)
{
    size_range range;
    size_t count = 0;
    TRY(read_range(memory, typed, &range));
    for (int64_t size = range.first; size <= range.last; count++) {
        if (count == MAX_CHOICES)
            return FAIL(KTUNE_INVALID_ARGUMENT, "this range has more than %d values", MAX_CHOICES);
        text_format(out, "%s%lld", count ? ", " : "", (long long)size);
        if (!step_range(&range, &size))
            break;
    }
    return KTUNE_OK;
}

/* Every combination of the ranges, with the last one changing fastest. */
static ktune_status expand(arena *memory, const kernel_template *template, const char *const *items,
                           size_choice choice, size_list *result)
{
    if (!*items)
        return result->count < MAX_CHOICES
                   ? ARRAY_PUSH(result, choice)
                   : FAIL(KTUNE_INVALID_ARGUMENT, "more sizes than the limit of %d", MAX_CHOICES);
    const char *names[KTUNE_MAX_SIZES + 1] = {0}, *equals = strchr(*items, '='),
                                        *name = arena_copy(memory, *items, strcspn(*items, "= \t"));
    for (uint32_t i = 0; i < template->size_count; i++)
        names[i] = template->sizes[i].name;
    if (!equals)
        return FAIL(KTUNE_INVALID_ARGUMENT, "a size is written name=value, not '%s'", *items);
    int index = 0;
    size_range range;
    TRY(name ? name_choose(name, names, "size", KTUNE_INVALID_ARGUMENT, &index) : KTUNE_NO_MEMORY);
    if (choice.given >> index & 1)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s is given twice", name);
    ktune_status status = read_range(memory, equals + 1, &range);
    if (status)
        return FAIL_AT(status, "%s: ", name);
    choice.given |= 1U << index;
    bool past = false;
    for (int64_t size = range.first; !past && size <= range.last;) {
        const template_size *limits = &template->sizes[index];
        if (size < limits->min || size > limits->max)
            return FAIL(KTUNE_INVALID_ARGUMENT, "%s is %lld, but must be from %lld to %lld", name,
                        (long long)size, (long long)limits->min, (long long)limits->max);
        choice.sizes[index] = size;
        TRY(expand(memory, template, items + 1, choice, result));
        past = !step_range(&range, &size);
    }
    return KTUNE_OK;
}

static ktune_status read_line(const kernel_template *template, const char *line, size_list *result)
{
    arena memory = {0};
    const char **items = options_split(&memory, line);
    ktune_status status =
        items ? expand(&memory, template, items, (size_choice){0}, result) : KTUNE_NO_MEMORY;
    arena_free(&memory);
    return status;
}

static ktune_status read_file(const kernel_template *template, const char *path, size_list *result)
{
    text content = {0};
    size_t number = 0, before = result->count;
    ktune_status status = file_read(path, MAX_FILE_BYTES, &content);
    if (!status)
        status = encoding_normalise(&content);
    for (char *rest = content.data, *line; !status && (line = strsep(&rest, "\n"));) {
        line[strcspn(line, "#")] = '\0';
        number++;
        if (line[strspn(line, " \t")] && (status = read_line(template, line, result)))
            error_prefix("line %zu: ", number);
    }
    text_free(&content);
    return status || result->count > before ? status : FAIL(KTUNE_INVALID_INPUT, "the file has no sizes");
}

ktune_status sizes_read(options *given, const kernel_template *template, size_list *result)
{
    for (const char **typed = given->values[FLAG_PROBLEM]; *typed; typed++) {
        bool is_file = **typed == '@' || (!strchr(*typed, '=') && file_exists(*typed));
        ktune_status status = is_file ? read_file(template, *typed + (**typed == '@'), result)
                                      : read_line(template, *typed, result);
        if (status)
            return FAIL_AT(status, "--problem %s: ", *typed);
    }
    return result->count ? KTUNE_OK : ARRAY_PUSH(result, (size_choice){0});
}
