#include "kernels/template/load.h"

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

/* A name without a slash or a dot is tried as a built-in first. */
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
    ktune_status status = KTUNE_OK;
    if (!state.out) {
        status = FAIL_MEMORY();
        goto done;
    }
    if (files) {
        state.out->files = *files;
        *files = (file_set){0};
    }
    if ((status = read_template(&state, name)))
        goto done;
    status = data_override_apply(state.out);
done:
    json_free(&state.document);
    if (files)
        file_set_free(files);
    if (status)
        template_free(state.out);
    *result = status ? NULL : state.out;
    return status;
}

static ktune_status parse(const kernel_template *template, arena *memory, scope_level level, const char *what,
                          const char *source, const expr **result)
{
    size_t offset = 0;
    ktune_status status = reader_parse(template, memory, level, NULL, source, result, &offset);
    return status ? FAIL_AT(status, "%s, column %zu: ", what, offset + 1) : KTUNE_OK;
}

ktune_status template_parse_condition(const kernel_template *template, arena *memory, const char *what,
                                      const char *source, const expr **result)
{
    return parse(template, memory, SCOPE_CONFIG, what, source, result);
}

ktune_status template_parse_metric(const kernel_template *template, arena *memory, const char *what,
                                   const char *source, const expr **result)
{
    return parse(template, memory, SCOPE_METRIC, what, source, result);
}
