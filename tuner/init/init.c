#include "tuner/init/init.h"

#include <stdlib.h>
#include <strings.h>

#include "base/file.h"
#include "kernels/t1/convert.h"
#include "tuner/init/shader.h"

static ktune_status read_shader(draft *state)
{
    TRY(shader_read_source(state));
    TRY(shader_read_arguments(state));
    draft_walk_kernel(state);
    return KTUNE_OK;
}

static ktune_status read_source(draft *state)
{
    const char *const *launches = state->request->lists[INIT_LAUNCHES];
    char *host_code = NULL;
    TRY(draft_join_files(state, false, &state->body));
    /* Ported code often keeps its files' names. Code for both stays in the base language. */
    EACH_LANGUAGE (language) {
        if (language_base(language) != state->language || !language_shows_in(language, state->body) ||
            strstr(state->body, state->language->toolkit_marker))
            continue;
        state->language = language;
        TRY(draft_join_files(state, false, &state->body));
    }
    TRY(draft_take_names(state));
    TRY(draft_discover_macros(state));
    if (launches && *launches) {
        TRY(draft_join_files(state, true, &host_code));
        TRY(draft_scan(state, host_code, &state->host_unit, &state->host_code));
        state->host_code.is_host_file = true;
    }
    draft_find_launch(state);
    TRY(draft_read_signature(state));
    draft_add_targets(state);
    if (state->compiled->doubts_host)
        state->site = (launch_site){.found = true, .template_arguments = state->site.template_arguments};
    draft_walk_kernel(state);
    return KTUNE_OK;
}

/* Free the result whatever the outcome. */
static ktune_status analyse(const init_request *request, findings *compiled, const logger *log,
                            draft **result)
{
    draft *state = *result = calloc(1, sizeof *state);
    if (!state)
        return FAIL_MEMORY();
    state->request = request;
    state->compiled = compiled;
    state->data_files = &compiled->data_files;
    state->log = log;
    state->store = (algebra){.memory = &state->memory, .known.width = HASH_WORDS};
    state->declared.width = HASH_WORDS;
    state->language = path_is_portable(request->source) ? language_table : language_of_path(request->source);
    state->is_shader = shader_is_language(state->language);
    TRY(state->is_shader ? read_shader(state) : read_source(state));
    TRY(draft_take_facts(state));
    draft_bind_host(state);
    draft_sort_macros(state);
    if (state->is_shader)
        shader_sort_constants(state);
    draft_choose_block(state);
    if (state->is_shader)
        shader_start_grid(state);
    draft_choose_grid(state);
    draft_choose_parameters(state);
    draft_choose_constraints(state, false);
    draft_choose_sizes(state);
    draft_choose_constraints(state, true);
    draft_complete_arguments(state);
    draft_complete_targets(state);
    draft_settle_names(state);
    shader_fill_headers(state);
    return state->store.failed ? FAIL_MEMORY() : KTUNE_OK;
}

/* Free the result whatever the outcome. */
static ktune_status analyse_with_compiler(const init_request *request, findings *compiled, const logger *log,
                                          draft **result)
{
    enum { MOST_ROUNDS = 5 };
    bool has_news = true;
    for (int round = 1; has_news; round++) {
        draft_free(*result);
        has_news = false;
        TRY(analyse(request, compiled, log, result));
        TRY(request->code || round == MOST_ROUNDS ? KTUNE_OK
                                                  : draft_ask_compiler(*result, compiled, &has_news));
    }
    return KTUNE_OK;
}

/* The reference is launched in its own way, but with the same files and macros. */
static init_request request_reference(const init_request *request)
{
    init_request own = {.source = request->source,
                        .destination = request->destination,
                        .entry = request->reference,
                        .code = request->code};
    static const init_list shared[] = {INIT_SOURCES, INIT_LAUNCHES, INIT_FOLDERS,
                                       INIT_OPTIONS, INIT_SIZES,    INIT_SETTINGS};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        own.lists[shared[i]] = request->lists[shared[i]];
    return own;
}

static ktune_status write_checked(draft *state, text *out)
{
    text written = {0};
    draft_write(state, FORM_TEMPLATE, &written);
    ktune_status status = state->store.failed ? FAIL_MEMORY() : text_status(&written);
    if (status || (status = draft_check(state, &written)) || (status = draft_check_files(state)))
        goto done;
    draft_warn(state);
    draft_report(state);
    text_append(out, written.data, written.length);
    status = text_status(out);
done:
    text_free(&written);
    return status;
}

static ktune_status attempt(const init_request *request, findings *found, const logger *log, text *out)
{
    findings none = {0};
    draft *state = NULL;
    init_request reference = request_reference(request);
    ktune_status status = analyse_with_compiler(request, found, log, &state);
    if (status)
        goto done;
    if (request->reference && ((status = analyse(&reference, &none, log, &state->reference)) ||
                               (status = draft_adopt_reference(state))))
        goto done;
    status = write_checked(state, out);
done:
    draft_free(state);
    return status;
}

/* Where the guesses leave no valid configuration, smaller sizes are tried, and then the kernel alone. */
static ktune_status attempt_with_fallbacks(const init_request *request, const logger *log, text *out)
{
    static const int64_t largest_sizes[] = {0, 64, 8};
    findings found = {0};
    text first_error = {0};
    ktune_status status = KTUNE_NO_CONFIGURATION;
    for (size_t i = 0; i < 2 * COUNT_OF(largest_sizes) && status == KTUNE_NO_CONFIGURATION; i++) {
        found.largest_size = largest_sizes[i % COUNT_OF(largest_sizes)];
        found.doubts_host = i >= COUNT_OF(largest_sizes);
        if ((status = attempt(request, &found, log, out)) && !i)
            text_add(&first_error, error_message());
    }
    if (status == KTUNE_NO_CONFIGURATION)
        status = FAIL(KTUNE_INVALID_ARGUMENT, "%s", text_string(&first_error));
    text_free(&first_error);
    findings_free(&found);
    return status;
}

static ktune_status convert_t1(const init_request *request, const logger *log, text *out)
{
    bool says_more = request->entry || request->reference;
    for (init_list list = 0; list < INIT_LIST_COUNT; list++)
        says_more = says_more || (request->lists[list] && *request->lists[list]);
    if (says_more)
        return FAIL(
            KTUNE_INVALID_ARGUMENT,
            "a T1 file describes its kernel itself, so it takes no entry, include path or other facts");
    TRY(init_refuse_overwriting(request, request->source));
    return t1_convert(request->source, request->destination ? request->destination : "./", log, out);
}

ktune_status init_template(const init_request *request, const logger *log, text *out)
{
    const char *extension = strrchr(request->source, '.');
    if (extension && strcasecmp(extension, ".json") == 0)
        return convert_t1(request, log, out);
    if (!path_is_source(request->source)) {
        error_set("%s: the name must end in ", request->source);
        language_list_extensions();
        error_append(", " PORTABLE_EXTENSION " (portable) or .json (T1)");
        return KTUNE_INVALID_ARGUMENT;
    }
    return attempt_with_fallbacks(request, log, out);
}

const char *init_default_path(arena *memory, const char *source)
{
    const char *dot = strrchr(file_base_name(source), '.');
    return arena_format(memory, "%.*s%s.json", (int)(dot ? (size_t)(dot - source) : strlen(source)), source,
                        path_is_source(source) ? "" : ".ktune");
}
