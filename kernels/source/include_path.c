#include "kernels/source/include_path.h"

#include <string.h>

#include "base/file.h"
#include "kernels/source/lines.h"

static const struct {
    const char *flag;
    option_role role;
} flags[] = {
    {"-I", OPTION_FOLDER},
    {"--include-path", OPTION_FOLDER},
    {"-isystem", OPTION_FOLDER},
    {"--system-include", OPTION_FOLDER},
    {"-include", OPTION_PRE_INCLUDE},
    {"--pre-include", OPTION_PRE_INCLUDE},
};

path_option include_read_option(const template_stage *stage, uint32_t index)
{
    const char *option = stage->options[index].name;
    for (size_t i = 0; i < COUNT_OF(flags) && index > 0; i++)
        if (strcmp(stage->options[index - 1].name, flags[i].flag) == 0)
            return (path_option){flags[i].role, option};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (!name_starts_with(option, flags[i].flag))
            continue;
        const char *rest = option + strlen(flags[i].flag);
        return (path_option){flags[i].role, *rest ? line_skip_blanks(rest + (*rest == '=')) : NULL};
    }
    return (path_option){OPTION_OTHER, NULL};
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

ktune_status include_find(kernel_template *template, const template_stage *stage, const char *from,
                          include_name wanted, uint32_t *option, stored_file *file)
{
    arena *memory = &template->memory;
    ktune_status status = wanted.quoted || *wanted.name == '/'
                              ? read_header(template, file_beside(memory, from, wanted.name), file)
                              : KTUNE_NOT_FOUND;
    for (; *option < stage->option_count && status == KTUNE_NOT_FOUND; ++*option) {
        path_option given = include_read_option(stage, *option);
        const char *folder = NULL;
        bool of_toolkit = false;
        if (given.role != OPTION_FOLDER || !given.path || !*given.path)
            continue;
        TRY(include_folder(template, given.path, &folder, &of_toolkit));
        if (!of_toolkit)
            status = read_header(template, arena_format(memory, "%s/%s", folder, wanted.name), file);
    }
    return status;
}
