#include "kernels/source/source.h"

#include <stdlib.h>
#include <string.h>

#include "device/backend.h"
#include "kernels/source/join.h"
#include "kernels/source/signature.h"
#include "kernels/source/specialization.h"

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
        found = found || strstr(stage->options[i].name, name) || strstr(stage->options[i].name, "-include") ||
                strstr(stage->options[i].name, "##");
    for (uint32_t i = 0; i < stage->symbols.count; i++)
        found = found || source_mentions(stage->symbol_names[i], name);
    return found;
}

static bool may_undefine(const source_files *set, const char *name)
{
    for (size_t i = 0; i < set->files.count; i++) {
        const char *code = set->files.items[i].stored.data;
        if (strstr(code, "pop_macro"))
            return true;
        for (const char *at = code; (at = strstr(at, "undef")); at++)
            if (name_starts_with(line_skip_blanks(at + strlen("undef")), name))
                return true;
    }
    return false;
}

/* Only parameters differ between configurations, so the other macros always count as used. */
static void find_uses(preparation *state)
{
    const source_files *set = &state->set;
    const char *body = state->result->flat.body;
    for (size_t i = 0; i < set->macros.count; i++) {
        const stage_macro *macro = &set->macros.items[i];
        source_macro *use = &state->uses[i];
        const macro_reach *in_files = state->result->tree.root ? &state->result->tree.reach[i] : NULL;
        use->is_used_outside = define_overrides(macro) || preprocess_is_reserved(macro->name) ||
                               stage_mentions(set->stage, macro->name);
        use->is_steady = !macro->is_constant && !use->is_used_outside && !use->is_late &&
                         !use->outline.is_declared && !(in_files && in_files->is_declared) &&
                         !may_undefine(set, macro->name);
        use->in_tree = !macro->choice || macro->slot < SLOT_PARAMETERS || use->is_used_outside;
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
        /* Where the macro is hidden from that declaration already, the rest of the text keeps it. */
        if (macro && macro->choice && source_mentions(state->set.stage->entry, name->text) &&
            !state->declared[macro - state->set.macros.items].needs_value)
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

/* Keeps the macros away from what `code` declares. */
static ktune_status make_outline(preparation *state, declared_code code)
{
    arena *memory = &state->set.template->memory;
    text adapted = {0};
    ktune_status status = declared_scan(code, state->set.macros, state->declared, &adapted);
    state->result->outline = text_keep(&adapted, memory);
    TRY(status || state->result->outline ? status : KTUNE_NO_MEMORY);
    for (size_t i = 0; i < state->set.macros.count; i++) {
        const declared_name *found = &state->declared[i];
        if (found->constant)
            return define_refuse(declared_place(memory, "", code.text, found->constant),
                                 state->set.macros.items[i].name);
        state->uses[i].is_late = found->hidden_throughout;
        state->uses[i].outline =
            (macro_reach){found->first ? declared_place(memory, "", code.text, found->first) : NULL,
                          found->is_seen, found->needs_value, found->first != NULL};
    }
    return KTUNE_OK;
}

static ktune_status adapt_flat(preparation *state)
{
    flat_source *flat = &state->result->flat;
    TRY(specialization_mark(state->set.language, flat->body, state->set.macros));
    TRY(make_outline(state, (declared_code){flat->body, CODE_FLAT, flat->body}));
    flat->body = state->result->outline;
    state->result->digest = flat->digest;
    for (size_t i = 0; i < state->set.macros.count; i++)
        if (state->declared[i].overridden)
            hash_string(&state->result->digest, state->set.macros.items[i].name);
    return strchr(state->set.stage->entry, '<') ? find_template_parameters(state) : KTUNE_OK;
}

static ktune_status adapt_tree(preparation *state)
{
    TRY(join_files(&state->set, &state->code));
    state->result->digest = state->result->tree.digest;
    return make_outline(state, (declared_code){text_string(&state->code), CODE_OWN_FILE, NULL});
}

static ktune_status prepare(preparation *state)
{
    source_files *set = &state->set;
    stage_source *result = state->result;
    result->macros = set->macros;
    result->tests_system = set->tests_system;
    result->uses = state->uses = ARENA_NEW(&set->template->memory, source_macro, set->macros.count);
    state->declared = ARENA_NEW(&set->template->memory, declared_name, set->macros.count);
    if (!state->uses || !state->declared)
        return KTUNE_NO_MEMORY;
    bool has_tree = set->language->has_host_code && !stage_is_portable(set->stage, set->language);
    if (has_tree)
        TRY(tree_build(set, &result->tree));
    const kernel_compiler *named = set->stage->compiler;
    bool keeps_host_code = named && named->keeps_host_code &&
                           language_named(backend_named(named->backend)->language) == set->language;
    if (!has_tree || !(set->needs_files || keeps_host_code)) {
        ktune_status status = flatten_source(set, &result->flat);
        if (status && !(status == KTUNE_OUT_OF_RESOURCES && has_tree))
            return status == KTUNE_OUT_OF_RESOURCES ? KTUNE_INVALID_INPUT : status;
    }
    TRY(result->flat.body ? adapt_flat(state) : adapt_tree(state));
    find_uses(state);
    return KTUNE_OK;
}

static ktune_status read_module(kernel_template *template, const template_stage *stage,
                                const kernel_language *language, const value *slots, stage_source *result)
{
    const char *const *paths = stage_paths(stage, language);
    if (paths[1])
        return FAIL(KTUNE_INVALID_INPUT, "a compiled module (%s) must be the stage's only source",
                    language->module_extension);
    TRY(file_set_data(&template->files, *paths, &result->module));
    TRY(defines_list(template, stage, slots, &result->macros));
    source_macro *uses = ARENA_NEW(&template->memory, source_macro, result->macros.count);
    if (!(result->uses = uses))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < result->macros.count; i++)
        uses[i].in_flat = result->macros.items[i].is_number;
    result->digest = hash_of_bytes(result->module.data, result->module.length);
    result->flat = (flat_source){"", "", result->digest};
    result->outline = "";
    return specialization_mark(language, NULL, result->macros);
}

static bool has_module(const template_stage *stage, const kernel_language *language)
{
    for (const char *const *path = stage_paths(stage, language); language->module_extension && path && *path;
         path++)
        if (name_ends_with(*path, language->module_extension))
            return true;
    return false;
}

ktune_status source_expand(kernel_template *template, const template_stage *stage,
                           const kernel_language *language, const value *slots, stage_source *result)
{
    preparation state = {.result = result};
    *result = (stage_source){0};
    bool is_module = has_module(stage, language);
    ktune_status status = is_module ? read_module(template, stage, language, slots, result)
                                    : files_gather(template, stage, language, slots, &state.set);
    if (!status && !is_module)
        status = prepare(&state);
    files_free(&state.set);
    text_free(&state.code);
    return status ? FAIL_AT(status, "%s: ", stage->place) : KTUNE_OK;
}

ktune_status source_join(kernel_template *template, const template_stage *stage,
                         const kernel_language *language, text *out)
{
    source_files set;
    if (has_module(stage, language))
        return KTUNE_OK;
    ktune_status status = files_gather(template, stage, language, NULL, &set);
    if (!status)
        status = join_files(&set, out);
    files_free(&set);
    return status;
}
