/* The user's files as one text. */
#include <stdlib.h>

#include "tuner/init/draft.h"

enum { MOST_BYTES = 3 << 20, LARGE_PART = 1 << 16 };

#define SHOW_HOST_CODE "#undef __CUDACC_RTC__\n#undef __HIPCC_RTC__\n"
#define MARK "\n#line "

/* The rest of the mark's line, from the file's name. */
static const char *file_of(const char *mark, size_t *length)
{
    const char *name = mark + 1 + strcspn(mark + 1, "\"\n");
    *length = strcspn(name, "\n");
    return name;
}

static const char *next_mark(const char *at)
{
    const char *next = *at ? strstr(at + 1, MARK) : NULL;
    return next ? next : at + strlen(at);
}

/* A library's largest headers are tables of instructions, which say nothing of a launch. The text ends in
 * the user's own file, which stays. */
static void drop_largest_headers(text *joined)
{
    while (joined->length > MOST_BYTES) {
        const char *largest = NULL, *last = joined->data, *own = NULL;
        size_t most = LARGE_PART, length = 0, own_length = 0;
        for (const char *at = joined->data; *at; at = next_mark(at))
            last = at;
        own = file_of(last, &own_length);
        for (const char *at = joined->data, *end = NULL; *at; at = end) {
            const char *name = file_of(at, &length);
            end = next_mark(at);
            if ((size_t)(end - at) > most && (length != own_length || memcmp(name, own, length) != 0)) {
                most = (size_t)(end - at);
                largest = at;
            }
        }
        if (!largest)
            return;
        text kept = {0};
        const char *dropped = file_of(largest, &most);
        for (const char *at = joined->data, *end = NULL; *at; at = end) {
            const char *name = file_of(at, &length);
            end = next_mark(at);
            text_append(&kept, at,
                        length == most && memcmp(name, dropped, length) == 0 ? 0 : (size_t)(end - at));
        }
        text_free(joined);
        *joined = kept;
    }
}

static const char **list_files(draft *state, bool with_launches)
{
    size_t count = 0, room = 2;
    for (init_list list = INIT_SOURCES; list <= INIT_LAUNCHES; list++)
        EACH_GIVEN (path, state, list)
            room++;
    const char **paths = ARENA_NEW(&state->memory, const char *, room);
    if (!paths)
        return NULL;
    EACH_GIVEN (path, state, INIT_SOURCES)
        paths[count++] = *path;
    paths[count++] = state->request->source;
    EACH_GIVEN (path, state, INIT_LAUNCHES)
        paths[count++] = with_launches ? *path : NULL;
    return paths;
}

/* A template with one stage and nothing else is all that the search for headers needs. */
ktune_status draft_join_files(draft *state, bool with_launches, char **body)
{
    const init_request *request = state->request;
    const char **paths = list_files(state, with_launches);
    size_t count = 0;
    for (init_list list = INIT_FOLDERS; list <= INIT_OPTIONS; list++)
        EACH_GIVEN (option, state, list)
            count++;
    template_stage stage = {
        .place = "init", .entry = "", .options = ARENA_NEW(&state->memory, named_expr, count)};
    kernel_template *bare = calloc(1, sizeof *bare);
    stored_file file = {.data = ""};
    text joined = {0};
    ktune_status status = KTUNE_OK;
    if (!stage.options || !bare || !paths) {
        status = FAIL_MEMORY();
        goto done;
    }
    for (init_list list = INIT_FOLDERS; list <= INIT_OPTIONS; list++)
        EACH_GIVEN (option, state, list)
            stage.options[stage.option_count++].name =
                draft_format(state, "%s%s", list == INIT_FOLDERS ? "-I" : "", *option);
    stage.sources[state->language - language_table] = paths;
    bare->path = "";
    if ((bare->files.sealed = request->code != NULL) &&
        (status = file_set_add(&bare->files, request->source, request->code, strlen(request->code))))
        goto done;
    if (stage_is_portable(&stage, state->language) &&
        (status = file_set_text(&bare->files, state->language->prelude, &file)))
        goto done;
    language_write_preamble(state->language, &joined);
    const char *integers =
        state->language->standard_header ? state->language->standard_header("stdint.h") : NULL;
    state->prelude = draft_format(state, "%s%s%s%s", SHOW_HOST_CODE, text_string(&joined),
                                  integers ? integers : "", file.data);
    text_truncate(&joined, 0);
    for (const char **path = paths; *path; path++)
        if ((status = file_set_text(&bare->files, *path, &file)))
            goto done;
    if ((status = source_join(bare, &stage, state->language, &joined)))
        goto done;
    for (size_t i = 0; i < bare->files.files.count; i++)
        if ((status = init_refuse_overwriting(request, bare->files.files.items[i].path)))
            goto done;
    drop_largest_headers(&joined);
    status = (*body = text_keep(&joined, &state->memory)) ? KTUNE_OK : KTUNE_NO_MEMORY;
done:
    text_free(&joined);
    template_free(bare);
    return status;
}
