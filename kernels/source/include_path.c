#include "kernels/source/include_path.h"

#include <string.h>

#include "base/file.h"
#include "kernels/source/lines.h"

static const struct {
    const char *flag;
    option_role role;
    bool is_system;
} flags[] = {
    {"-I", OPTION_FOLDER, false},
    {"--include-path", OPTION_FOLDER, false},
    {"-isystem", OPTION_FOLDER, true},
    {"--system-include", OPTION_FOLDER, true},
    {"-include", OPTION_PRE_INCLUDE, false},
    {"--pre-include", OPTION_PRE_INCLUDE, false},
};

path_option include_read_option(const template_stage *stage, uint32_t index)
{
    const char *option = stage->options[index].name;
    for (size_t i = 0; i < COUNT_OF(flags) && index > 0; i++)
        if (strcmp(stage->options[index - 1].name, flags[i].flag) == 0)
            return (path_option){flags[i].role, option, flags[i].is_system};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (!name_starts_with(option, flags[i].flag))
            continue;
        const char *rest = option + strlen(flags[i].flag);
        return (path_option){flags[i].role, *rest ? line_skip_blanks(rest + (*rest == '=')) : NULL,
                             flags[i].is_system};
    }
    return (path_option){OPTION_OTHER, NULL, false};
}

ktune_status include_folder(kernel_template *template, const char *written, const char **folder,
                            bool *of_toolkit)
{
    *of_toolkit = false;
    if (!(*folder = file_beside(&template->memory, template->path, written)))
        return KTUNE_NO_MEMORY;
    EACH_LANGUAGE (language) {
        if (!language->toolkit_marker)
            continue;
        const char *marker = arena_format(&template->memory, "%s/%s", *folder, language->toolkit_marker);
        if (!marker)
            return KTUNE_NO_MEMORY;
        *of_toolkit = *of_toolkit || file_exists(marker);
    }
    return KTUNE_OK;
}

ktune_status include_read_name(const char *operand, arena *memory, include_name *result)
{
    *result = (include_name){.quoted = *operand == '"'};
    if (*operand != '"' && *operand != '<')
        return KTUNE_OK;
    size_t length = strcspn(operand + 1, result->quoted ? "\"\n" : ">\n");
    if (operand[length + 1] == '\n' || !operand[length + 1])
        return KTUNE_OK;
    return (result->name = arena_copy(memory, operand + 1, length)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

/* A folder may have the name of a header, such as `memory`. */
static ktune_status read_header(kernel_template *template, const char *path, stored_file *file)
{
    ktune_status status = path ? file_set_text(&template->files, path, file) : KTUNE_NO_MEMORY;
    return status == KTUNE_INVALID_INPUT && !file_exists(path) ? KTUNE_NOT_FOUND : status;
}

static ktune_status find_in_folder(kernel_template *template, const char *written, const char *name,
                                   stored_file *file)
{
    const char *folder = NULL;
    bool of_toolkit = false;
    TRY(written ? include_folder(template, written, &folder, &of_toolkit) : KTUNE_NO_MEMORY);
    return of_toolkit ? KTUNE_NOT_FOUND
                      : read_header(template, arena_format(&template->memory, "%s/%s", folder, name), file);
}

/* For nvcc, commas separate several folders. */
static ktune_status find_in_option(kernel_template *template, const char *written, const char *name,
                                   stored_file *file)
{
    ktune_status status = find_in_folder(template, written, name, file);
    for (const char *at = written; status == KTUNE_NOT_FOUND && *at && strchr(written, ',');
         at += *at == ',') {
        size_t length = strcspn(at, ",");
        status = find_in_folder(template, arena_copy(&template->memory, at, length), name, file);
        at += length;
    }
    return status;
}

/* The options are gone through twice, the second time for the system folders. */
static ktune_status find_in_options(kernel_template *template, const template_stage *stage, const char *name,
                                    uint32_t *position, stored_file *file)
{
    ktune_status status = KTUNE_NOT_FOUND;
    for (; *position < 2 * stage->option_count && status == KTUNE_NOT_FOUND; ++*position) {
        path_option given = include_read_option(stage, *position % stage->option_count);
        if (given.role == OPTION_FOLDER && given.path && *given.path &&
            given.is_system == (*position >= stage->option_count))
            status = find_in_option(template, given.path, name, file);
    }
    return status;
}

ktune_status include_find(kernel_template *template, const template_stage *stage, const char *from,
                          include_name wanted, uint32_t *position, stored_file *file)
{
    ktune_status status = wanted.quoted || *wanted.name == '/'
                              ? read_header(template, file_beside(&template->memory, from, wanted.name), file)
                              : KTUNE_NOT_FOUND;
    if (status != KTUNE_NOT_FOUND || !stage->option_count)
        return status;
    TRY(find_in_options(template, stage, wanted.name, position, file));
    const named_expr *option = &stage->options[(*position - 1) % stage->option_count];
    stored_file other;
    if (option->tree &&
        find_in_options(template, stage, wanted.name, &(uint32_t){*position}, &other) == KTUNE_OK &&
        strcmp(other.data, file->data) != 0)
        return FAIL(KTUNE_INVALID_INPUT,
                    "%s: \"when\" cannot choose between %s and %s, since headers are found once for all "
                    "configurations; choose with #if",
                    option->place, file->path, other.path);
    return KTUNE_OK;
}
