#include "kernels/source/source.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/source/declared.h"
#include "kernels/source/host_code.h"
#include "kernels/source/signature.h"

typedef struct preparation {
    source_files set;
    stage_source *result;
    source_macro *uses;
    declared_name *declared;
    text code;
} preparation;

static bool may_name(const char *code, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = code; (at = strstr(at, name)); at++)
        if ((at == code || !name_is_part(at[-1])) && (at[length] == '_' || !name_is_part(at[length])))
            return true;
    for (size_t i = 0; i < length; i++)
        if (!name_is_part(name[i]))
            return true; /* it may be spelled with escapes */
    return strstr(code, "##");
}

bool source_mentions(const char *code, const char *name)
{
    for (const char *at = code; (at = strchr(at, '#')); at++)
        if (line_after_word(line_skip_blanks(at + 1), "include"))
            return true;
    return may_name(code, name);
}

static bool stage_mentions(const template_stage *stage, const char *name)
{
    bool found = source_mentions(stage->entry, name);
    for (uint32_t i = 0; i < stage->option_count; i++)
        found = found || strstr(stage->options[i].name, name) || strstr(stage->options[i].name, "-include");
    for (uint32_t i = 0; i < stage->symbols.count; i++)
        found = found || source_mentions(stage->symbol_names[i], name);
    return found;
}

/* Only parameters differ between configurations, so the other macros always count as used. */
static void find_uses(preparation *state)
{
    const source_files *set = &state->set;
    const char *body = state->result->flat.body;
    for (size_t i = 0; i < set->macros.count; i++) {
        const stage_macro *macro = &set->macros.items[i];
        source_macro *use = &state->uses[i];
        use->in_tree = !macro->choice || macro->slot < SLOT_PARAMETERS || define_overrides(macro) ||
                       preprocess_is_reserved(macro->name) || stage_mentions(set->stage, macro->name);
        use->in_flat = use->in_tree || (body && source_mentions(body, macro->name));
        for (size_t k = 0; k < set->files.count && !use->in_tree; k++)
            use->in_tree = may_name(set->files.items[k].stored.data, macro->name);
    }
}

static void note_template_parameters(preparation *state, code_span list)
{
    for (code_span fallback; list.first < list.end;) {
        const code_token *name = signature_template_parameter(code_take_item(&list), &fallback);
        const stage_macro *macro = name ? defines_find(state->set.macros, name->text) : NULL;
        if (macro && macro->choice && source_mentions(state->set.stage->entry, name->text))
            state->uses[macro - state->set.macros.items].is_late = true;
    }
}

static ktune_status find_template_parameters(preparation *state)
{
    arena memory = {0};
    code_span all = {0};
    ktune_status status = code_read_span(&memory, state->result->flat.body, &all);
    if (status)
        goto done;
    CODE_EACH (at, all)
        if (code_is(at - 1, "template") && code_is(at, "<"))
            note_template_parameters(state, code_inside_angles(at, all.end));
done:
    arena_free(&memory);
    return status;
}

/* The file and line of `at`, by the last #line before it. */
static ktune_status refuse_at(const char *code, const char *at, const char *name)
{
    size_t number = 0;
    const char *start = at;
    for (; start > code && !name_starts_with(start, "\n#line "); start--)
        number += *start == '\n';
    char *quote = NULL;
    char path[256] = "";
    number += strtoul(start + strlen("\n#line "), &quote, 10) - 1;
    quote += strspn(quote, " \"");
    strncat(path, quote, MINIMUM(strcspn(quote, "\"\n"), sizeof path - 1));
    return define_refuse(path, number, name);
}

/* Device code with a constant of a parameter's name would compile, and be the same for every value. `code` is
 * without host code, starts with a #line, and was the last to be scanned. */
static ktune_status refuse_constants(const preparation *state, const char *code)
{
    for (size_t i = 0; i < state->set.macros.count; i++) {
        const stage_macro *macro = &state->set.macros.items[i];
        const declared_name *found = &state->declared[i];
        if (macro->choice && found->constant && found->mentions > 1 && !found->tested &&
            !may_name(state->set.stage->entry, macro->name))
            return refuse_at(code, found->constant, macro->name);
    }
    return KTUNE_OK;
}

/* Overrides the constants in `code`, and finds which macros it must not see. */
static ktune_status make_outline(preparation *state, const char *code)
{
    text overridden = {0};
    ktune_status status = declared_scan(code, state->set.macros, state->declared, &overridden);
    state->result->outline = text_keep(&overridden, &state->set.template->memory);
    TRY(status || state->result->outline ? status : KTUNE_NO_MEMORY);
    for (size_t i = 0; i < state->set.macros.count; i++) {
        const declared_name *found = &state->declared[i];
        const stage_macro *macro = &state->set.macros.items[i];
        state->uses[i].is_late = macro->choice &&
                                 (state->result->flat.body ? found->for_certain : found->declared) &&
                                 (!found->tested || define_overrides(macro));
    }
    return KTUNE_OK;
}

static ktune_status adapt_flat(preparation *state)
{
    flat_source *flat = &state->result->flat;
    TRY(make_outline(state, flat->body));
    TRY(refuse_constants(state, flat->body));
    flat->body = state->result->outline;
    state->result->digest = flat->digest;
    return strchr(state->set.stage->entry, '<') ? find_template_parameters(state) : KTUNE_OK;
}

static ktune_status adapt_tree(preparation *state)
{
    for (size_t i = 0; i < state->set.root_count; i++) {
        const stored_file *root = &state->set.files.items[i].stored;
        text_truncate(&state->code, 0);
        line_mark(&state->code, 1, root->path);
        text_add(&state->code, root->data);
        TRY(text_status(&state->code));
        TRY(host_code_remove(state->code.data, state->set.stage->entry, &(hash){0}));
        TRY(declared_scan(state->code.data, state->set.macros, state->declared, NULL));
        TRY(refuse_constants(state, state->code.data));
    }
    text_truncate(&state->code, 0);
    TRY(files_join(&state->set, &state->code));
    state->result->digest = state->result->tree.digest;
    return make_outline(state, text_string(&state->code));
}

static ktune_status prepare(preparation *state)
{
    source_files *set = &state->set;
    stage_source *result = state->result;
    result->macros = set->macros;
    result->uses = state->uses = ARENA_NEW(&set->template->memory, source_macro, set->macros.count);
    state->declared = ARENA_NEW(&set->template->memory, declared_name, set->macros.count);
    if (!state->uses || !state->declared)
        return KTUNE_NO_MEMORY;
    bool has_tree = set->language->has_host_code && !stage_is_portable(set->stage, set->language);
    if (has_tree)
        TRY(tree_build(set, &result->tree));
    const kernel_compiler *named = set->stage->compiler;
    if (!has_tree || !(set->needs_files || (named && named->keeps_host_code))) {
        ktune_status status = flatten_source(set, &result->flat);
        if (status && !(status == KTUNE_OUT_OF_RESOURCES && has_tree))
            return status == KTUNE_OUT_OF_RESOURCES ? KTUNE_INVALID_INPUT : status;
    }
    TRY(result->flat.body ? adapt_flat(state) : adapt_tree(state));
    find_uses(state);
    return KTUNE_OK;
}

ktune_status source_expand(kernel_template *template, const template_stage *stage,
                           const kernel_language *language, const value *slots, stage_source *result)
{
    preparation state = {.result = result};
    *result = (stage_source){0};
    ktune_status status = files_gather(template, stage, language, slots, &state.set);
    if (!status)
        status = prepare(&state);
    files_free(&state.set);
    text_free(&state.code);
    return status ? FAIL_AT(status, "%s: ", stage->place) : KTUNE_OK;
}

ktune_status source_join(kernel_template *template, const template_stage *stage,
                         const kernel_language *language, text *out)
{
    source_files set;
    ktune_status status = files_gather(template, stage, language, NULL, &set);
    if (!status)
        status = files_join(&set, out);
    files_free(&set);
    return status;
}
