#include "tuner/init/init.h"

#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "kernels/t1/convert.h"
#include "tuner/init/draft.h"

/* A template with one stage and nothing else, which is all that the expansion of includes needs. */
static ktune_status expand_source(draft *state, const init_request *request, kernel_template *outline)
{
    size_t count = 0;
    while (request->include_folders[count])
        count++;
    template_stage stage = {.place = "init",
                            .entry = request->entry ? request->entry : "",

                            .options = ARENA_NEW(&state->memory, named_expr, count)};
    stage.sources[state->language - language_table] = (const char *[]){request->source, NULL};
    if (!stage.options)
        return KTUNE_NO_MEMORY;
    for (; stage.option_count < count; stage.option_count++)
        stage.options[stage.option_count].name =
            draft_format(state, "-I%s", request->include_folders[stage.option_count]);
    stored_file file;
    outline->path = "";
    if ((outline->files.sealed = request->code != NULL))
        TRY(file_set_add(&outline->files, request->source, request->code, strlen(request->code)));
    TRY(file_set_text(&outline->files, request->source, &file));
    return source_expand(outline, &stage, state->language, NULL, &state->source);
}

static ktune_status choose_kernel(draft *state, const init_request *request)
{
    const char *wanted = request->entry ? request->entry : "";
    const char *name = draft_format(state, "%.*s", (int)strcspn(wanted, "< "), wanted);
    suggestion nearest = {.typed = name};
    text all = {0};
    size_t matches = 0;
    for (size_t i = 0; i < state->unit.kernels.count; i++) {
        const code_kernel *kernel = &state->unit.kernels.items[i];
        bool repeats = state->kernel && strcmp(state->kernel->full_name, kernel->full_name) == 0;
        suggestion_offer(&nearest, kernel->name);
        text_join(&all, ", ", kernel->full_name);
        if (!repeats && (!*name || strcmp(name, kernel->name) == 0 || strcmp(name, kernel->full_name) == 0) &&
            !matches++)
            state->kernel = kernel;
    }
    const char *known = draft_keep(state, &all);
    const char *keywords = path_is_portable(request->source) ? "KERNEL" : state->language->kernel_keywords;
    if (!*known)
        return FAIL(KTUNE_INVALID_INPUT, "%s defines no kernel: no function is marked %.*s", request->source,
                    (int)strcspn(keywords, " "), keywords);
    if (matches > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s has several kernels; name one as the entry: %s",
                    request->source, known);
    if (!state->kernel) {
        error_set("%s has no kernel named '%s'", request->source, name);
        if (!suggestion_append(&nearest))
            error_append("; it has %s", known);
        return KTUNE_INVALID_ARGUMENT;
    }
    state->entry = draft_format(state, "%s%s", state->kernel->full_name, wanted + strlen(name));
    return KTUNE_OK;
}

/* `path` as seen from the folder of the file `destination`. */
static const char *relative_path(draft *state, const char *destination, const char *path)
{
    char from[PATH_MAX], to[PATH_MAX];
    const char *here = file_beside(&state->memory, destination, "."),
               *there = file_beside(&state->memory, path, ".");
    if (!here || !there || !realpath(here, from) || !realpath(there, to))
        return path;
    const char *folder = draft_format(state, "%s/", from[1] ? from : ""),
               *wanted = draft_format(state, "%s/", to[1] ? to : "");
    size_t shared = 0;
    for (size_t i = 0; folder[i] && folder[i] == wanted[i]; i++)
        shared = folder[i] == '/' ? i + 1 : shared;
    text out = {0};
    for (const char *at = folder + shared; *at; at++)
        text_add(&out, *at == '/' ? "../" : "");
    text_format(&out, "%s%s", wanted + shared, file_base_name(path));
    return draft_keep(state, &out);
}

/* The schema is in the data folder of the installation prefix, or beside the command in a build folder. */
static const char *find_schema(draft *state)
{
    static const char *const places[] = {"../share/ktune/template.schema.json", "template.schema.json"};
    char command[PATH_MAX], found[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(places) && realpath("/proc/self/exe", command); i++) {
        const char *path = file_beside(&state->memory, command, places[i]);
        if (!path || !realpath(path, found))
            continue;
        text address = {0};
        text_add(&address, "file://");
        for (const char *at = found; *at; at++)
            text_format(&address, name_is_part(*at) || strchr("/.-", *at) ? "%c" : "%%%02X",
                        (unsigned char)*at);
        return draft_keep(state, &address);
    }
    return NULL;
}

static void report_list(const draft *state, const char *what, text *list)
{
    if (list->length)
        log_write(state->log, KTUNE_LOG_INFO, "guessed %s: %s", what, list->data);
    text_free(list);
}

static void report_guesses(draft *state)
{
    text sizes = {0}, values = {0}, counts = {0}, scalars = {0}, launch = {0};
    for (size_t i = 0; i < state->size_count; i++)
        text_join(&sizes, ", ", state->sizes[i]);
    for (const draft_macro *macro = state->macros; macro < state->macros + state->macro_count; macro++)
        if (macro->role == AS_PARAMETER ||
            (macro->role != AS_SIZE && !macro->has_fallback && !macro->is_unused))
            text_join(&values, ", ", macro->name);
    for (const draft_argument *one = state->arguments; one < state->arguments + state->argument_count;
         one++) {
        if (one->count && !one->symbol)
            text_join(&counts, ", ", draft_format(state, "%s[%s]", one->name, one->count));
        else if (!one->count && draft_find_size(state, one->name) < 0)
            text_join(&scalars, ", ", one->name);
    }
    for (int axis = 0; axis < state->axis_count; axis++)
        text_join(&launch, "; ",
                  draft_format(state, "%s blocks of %s", state->grid[axis], state->block[axis]));
    if (state->dynamic_shared_bytes)
        text_format(&launch, "; %s bytes of dynamic shared memory", state->dynamic_shared_bytes);
    report_list(state, "the sizes", &sizes);
    report_list(state, "the values of the macros", &values);
    report_list(state, "the buffers' counts and access", &counts);
    report_list(state, "the values of the scalars", &scalars);
    report_list(state, "the launch", &launch);
    log_write(state->log, KTUNE_LOG_INFO,
              "outputs are compared with the default configuration's until you add \"verify\"");
}

static void report_limitations(const draft *state)
{
    CODE_EACH (at, state->unit.code.written)
        if (code_is(at, "include") && code_is(at - 1, "#") && *at[1].text == '"')
            log_write(
                state->log, KTUNE_LOG_WARNING,
                "the header %s was not found; add its folder to the include path, and overwrite the template",
                at[1].text);
    if (state->taken.count > TEMPLATE_MAX_ARGUMENTS)
        log_write(state->log, KTUNE_LOG_WARNING, "a template can pass only %d arguments",
                  TEMPLATE_MAX_ARGUMENTS);
}

static ktune_status write_draft(draft *state, const init_request *request, kernel_template *outline,
                                text *out)
{
    TRY(expand_source(state, request, outline));
    ktune_status status = draft_discover_macros(state);
    if (status)
        return FAIL_AT(status, "%s: ", request->source);
    TRY(choose_kernel(state, request));
    TRY(draft_read_signature(state));
    draft_analyse_body(state);
    draft_guess_launch(state);
    draft_guess_arguments(state);
    draft_guess_values(state);
    report_limitations(state);
    report_guesses(state);

    const char *destination = request->destination ? request->destination : "";
    size_t count = 0;
    while (request->include_folders[count])
        count++;
    const char **options = ARENA_NEW(&state->memory, const char *, count + 1);
    if (!options)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const char *folder =
            relative_path(state, destination, draft_format(state, "%s/", request->include_folders[i]));
        options[i] = draft_format(state, "-I%s", *folder ? folder : ".");
    }
    draft_write(
        state,
        &(draft_paths){find_schema(state), relative_path(state, destination, request->source), options}, out);
    return state->failed ? FAIL_MEMORY() : text_status(out);
}

ktune_status init_template(const init_request *request, const logger *log, text *out)
{
    if (name_ends_with(request->source, ".json") && (request->entry || request->include_folders[0]))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "a T1 file names its own kernel and options, so it takes no entry or include path");
    if (name_ends_with(request->source, ".json"))
        return t1_convert(request->source, request->destination ? request->destination : "./", log, out);
    if (!path_is_source(request->source)) {
        error_set("%s: the name must end in ", request->source);
        language_list_extensions();
        error_append(", " PORTABLE_EXTENSION " (portable) or .json (T1)");
        return KTUNE_INVALID_ARGUMENT;
    }
    draft *state = calloc(1, sizeof *state);
    kernel_template *outline = calloc(1, sizeof *outline);
    ktune_status status = KTUNE_OK;
    if (!state || !outline) {
        status = FAIL_MEMORY();
        goto done;
    }
    state->log = log;
    state->declared.width = HASH_WORDS;
    state->language = path_is_portable(request->source) ? language_table : language_of_path(request->source);
    status = write_draft(state, request, outline, out);
    signature_free(&state->unit);
    keyset_free(&state->declared);
    arena_free(&state->memory);
done:
    template_free(outline);
    free(state);
    return status;
}

const char *init_default_path(arena *memory, const char *source)
{
    const char *dot = strrchr(file_base_name(source), '.');
    return arena_format(memory, "%.*s%s.json", (int)(dot ? (size_t)(dot - source) : strlen(source)), source,
                        path_is_source(source) ? "" : ".ktune");
}
