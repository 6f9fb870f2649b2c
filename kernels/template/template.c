#include "kernels/template/template.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "kernels/t1/translate.h"
#include "kernels/template/data_override.h"
#include "kernels/template/reader.h"

const char *template_builtin(size_t index, arena *memory)
{
    for (const stored_file *entry = builtin_files; entry->path; entry++) {
        const char *name = file_base_name(entry->path);
        if (name_ends_with(name, ".json") && index-- == 0)
            return arena_copy(memory, name, strlen(name) - strlen(".json"));
    }
    return NULL;
}

/* A bare word names a built-in before it names a file. */
static ktune_status find_file(kernel_template *out, const char *name, stored_file *file)
{
    bool bare = !strpbrk(name, "/.");
    const char *builtin = arena_format(&out->memory, BUILTIN_FOLDER "%s.json", name);
    if (!builtin)
        return KTUNE_NO_MEMORY;
    if (bare && file_set_text(&out->files, builtin, file) == KTUNE_OK)
        return KTUNE_OK;
    ktune_status status = file_set_text(&out->files, name, file);
    if (status != KTUNE_NOT_FOUND || !bare)
        return status;
    suggestion nearest = {.typed = name};
    for (size_t i = 0; (builtin = template_builtin(i, &out->memory)); i++)
        suggestion_offer(&nearest, builtin);
    const char *with_ending = arena_format(&out->memory, "%s.json", name);
    error_set("'%s' is neither a built-in kernel nor a file", name);
    if (with_ending && !out->files.sealed && file_exists(with_ending))
        error_append("; did you mean '%s'?", with_ending);
    else
        suggestion_append(&nearest);
    return status;
}

static ktune_status read_template(reader *state, const char *name)
{
    stored_file file;
    TRY(find_file(state->out, name, &file));
    state->out->path = file.path;
    if (path_is_source(name))
        return FAIL(KTUNE_INVALID_INPUT,
                    "%s is a kernel's source; give the template, a JSON file that `ktune init` can write",
                    name);
    TRY(json_parse(&state->document, file.path, file.data));
    if (t1_recognise(state->document.root))
        return reader_read_t1(state);
    TRY(reader_read_space(state));
    return reader_read_launch(state);
}

ktune_status template_load(const char *name, file_set *files, kernel_template **result)
{
    reader state = {.out = calloc(1, sizeof *state.out)};
    if (files && state.out) {
        state.out->files = *files;
        *files = (file_set){0};
    }
    ktune_status status = state.out ? read_template(&state, name) : FAIL_MEMORY();
    if (!status)
        status = data_override_apply(state.out);
    json_free(&state.document);
    if (files)
        file_set_free(files);
    if (status)
        template_free(state.out);
    *result = status ? NULL : state.out;
    return status;
}

void template_free(kernel_template *template)
{
    if (!template)
        return;
    free(template->derived.items);
    free(template->constraints.items);
    free(template->claims.items);
    free(template->stages.items);
    file_set_free(&template->files);
    arena_free(&template->memory);
    free(template);
}

void template_log_notes(const kernel_template *template, const logger *log)
{
    for (const char *at = template->notes, *end; at && (end = strchr(at, '\n')); at = end + 1)
        log_write(log, KTUNE_LOG_WARNING, "%.*s", (int)(end - at), at);
}

ktune_status template_parse_condition(const kernel_template *template, arena *memory, const char *what,
                                      const char *source, const expr **result)
{
    size_t offset = 0;
    ktune_status status = reader_parse(template, memory, SCOPE_CONFIG, NULL, source, result, &offset);
    return status ? FAIL_AT(status, "%s, column %zu: ", what, offset + 1) : KTUNE_OK;
}

ktune_status template_over_sizes(const kernel_template *template, const constraint_system *at_one_size,
                                 uint32_t fixed, arena *memory, constraint_system *result)
{
    _Static_assert(KTUNE_MAX_PARAMETERS + KTUNE_MAX_SIZES <= SYSTEM_MAX_VARIABLES, "sizes must fit too");
    variable *variables = ARENA_NEW(memory, variable, at_one_size->variable_count + template->size_count);
    if (!variables)
        return KTUNE_NO_MEMORY;
    memcpy(variables, at_one_size->variables, at_one_size->variable_count * sizeof *variables);
    *result = *at_one_size;
    result->variables = variables;
    for (uint32_t i = 0; i < template->size_count; i++) {
        const template_size *size = &template->sizes[i];
        int64_t given = at_one_size->slots[SLOT_SIZES + i].integer;
        variables[result->variable_count++] = (variable){.name = size->name,
                                                         .slot = SLOT_SIZES + i,
                                                         .low = fixed >> i & 1 ? given : size->min,
                                                         .high = fixed >> i & 1 ? given : size->max};
    }
    return KTUNE_OK;
}

static bool stage_takes(const template_stage *stage, size_t argument)
{
    return memchr(stage->arguments.items, (int)argument, stage->arguments.count) != NULL;
}

bool template_role_takes(const kernel_template *template, stage_role role, size_t argument)
{
    for (size_t i = 0; i < template->stages.count; i++)
        if (template->stages.items[i].role == role && stage_takes(&template->stages.items[i], argument))
            return true;
    return false;
}

/* Whether a check stage converts the output into another, which is then verified in its place. */
static bool is_converted(const kernel_template *template, size_t index)
{
    for (uint32_t i = 0; i < template->stage_count && template_role_takes(template, ROLE_RUN, index); i++) {
        const template_stage *stage = &template->stages.items[i];
        for (uint32_t k = 0;
             stage->role == ROLE_CHECK && stage_takes(stage, index) && k < stage->arguments.count; k++)
            if (argument_is_output(&template->arguments[stage->arguments.items[k]]) &&
                !template_role_takes(template, ROLE_RUN, stage->arguments.items[k]))
                return true;
    }
    return false;
}

bool template_compares_with_default(const kernel_template *template, size_t index)
{
    return argument_is_output(&template->arguments[index]) && check_is_empty(&template->checks[index]) &&
           !is_converted(template, index);
}
