#include "kernels/template/data_override.h"

#include <string.h>

#include "kernels/template/reader.h"

/* An override is an entry named by one of these and the argument's name, whose content is the path. Queued
 * jobs store these names. */
#define INPUT_FOLDER "<--input>/"
#define EXPECT_FOLDER "<--expect>/"
/* The content of these is a number. */
static const char *const tolerance_entries[] = {"<rtol>", "<atol>"};

static ktune_status add_overrides(file_set *files, const char *folder, const char *what,
                                  const char *const *pairs)
{
    for (const char *const *pair = pairs; *pair; pair++) {
        int length = (int)strcspn(*pair, "=");
        if (!length || !(*pair)[length] || !(*pair)[length + 1])
            return FAIL(KTUNE_INVALID_ARGUMENT, "%s is given as NAME=FILE, not '%s'", what, *pair);
        for (const char *const *earlier = pairs; earlier < pair; earlier++)
            if (strncmp(*earlier, *pair, (size_t)length + 1) == 0)
                return FAIL(KTUNE_INVALID_ARGUMENT, "%s is given for %.*s twice", what, length, *pair);
        const char *entry = arena_format(&files->memory, "%s%.*s", folder, length, *pair),
                   *path = *pair + length + 1;
        TRY(entry ? file_set_add(files, entry, path, strlen(path)) : KTUNE_NO_MEMORY);
    }
    return KTUNE_OK;
}

ktune_status data_override_add(file_set *files, const char *const *inputs, const char *const *expected)
{
    TRY(add_overrides(files, INPUT_FOLDER, "an input file", inputs));
    return add_overrides(files, EXPECT_FOLDER, "a file of expected values", expected);
}

ktune_status data_override_add_tolerances(file_set *files, const double *rtol, const double *atol)
{
    const double *given[] = {rtol, atol};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        text number = {0};
        if (!given[i])
            continue;
        value_print(value_real(*given[i]), &number);
        const char *kept = text_keep(&number, &files->memory);
        TRY(kept ? file_set_add(files, tolerance_entries[i], kept, strlen(kept)) : KTUNE_NO_MEMORY);
    }
    return KTUNE_OK;
}

static ktune_status apply_tolerance(kernel_template *template, size_t which, const char *number)
{
    const expr *tree = NULL;
    TRY(reader_parse(template, &template->memory, SCOPE_NOTHING, NULL, number, &tree, &(size_t){0}));
    template->given_tolerances[which] = number;
    for (uint32_t i = 0; i < template->argument_count; i++)
        *(which ? &template->checks[i].atol : &template->checks[i].rtol) = tree;
    return KTUNE_OK;
}

static ktune_status apply(kernel_template *template, bool is_input, const char *name, const char *path)
{
    const char *names[TEMPLATE_MAX_ARGUMENTS + 1] = {0};
    uint32_t indices[TEMPLATE_MAX_ARGUMENTS] = {0};
    for (uint32_t i = 0, count = 0; i < template->argument_count; i++) {
        const template_argument *argument = &template->arguments[i];
        if (is_input ? argument_origin(argument) == KTUNE_ARGUMENT_CALLER : argument_is_output(argument)) {
            names[count] = argument->name;
            indices[count++] = i;
        }
    }
    const char *place = arena_format(&template->memory, "%s for %s",
                                     is_input ? "the input file" : "the expected values", name);
    int found = 0;
    if (!place)
        return KTUNE_NO_MEMORY;
    if (name_choose(name, names, is_input ? "buffer" : "output", KTUNE_INVALID_ARGUMENT, &found))
        return FAIL_AT(KTUNE_INVALID_ARGUMENT, "%s: ", place);
    template_check *check = &template->checks[indices[found]];
    if (is_input)
        template->arguments[indices[found]].fill_file = path;
    else
        *check = (template_check){.place = place, .file = path, .rtol = check->rtol, .atol = check->atol};
    return KTUNE_OK;
}

bool data_override_is_choice(const stored_file *entry)
{
    return name_starts_with(entry->path, INPUT_FOLDER) || name_starts_with(entry->path, EXPECT_FOLDER);
}

ktune_status data_override_apply(kernel_template *template)
{
    memcpy(template->written_checks, template->checks, sizeof template->checks);
    for (size_t i = 0; i < template->files.files.count; i++) {
        const stored_file *entry = &template->files.files.items[i];
        bool is_input = name_starts_with(entry->path, INPUT_FOLDER);
        if (data_override_is_choice(entry))
            TRY(apply(template, is_input, strchr(entry->path, '/') + 1, entry->data));
        for (size_t k = 0; k < COUNT_OF(tolerance_entries); k++)
            if (strcmp(entry->path, tolerance_entries[k]) == 0)
                TRY(apply_tolerance(template, k, entry->data));
    }
    return KTUNE_OK;
}
