/* Which macros a template should set, and to what. */
#include "base/hash.h"
#include "kernels/source/constant.h"
#include "tuner/init/draft.h"

static const char TUNING_WORDS[] = "tile unroll vec per_ wpt ept items coars chunk ^ts$ ^vw factor";

static ktune_status scan(draft *state, bool with_template_parameters)
{
    text source = {0};
    text_add(&source, state->source.flat.body ? state->source.flat.prelude : "");
    for (int late = 0; late <= with_template_parameters; late++) {
        for (const draft_macro *macro = state->macros; macro < state->macros + state->macro_count; macro++) {
            if (macro->of_template == late && macro->word)
                text_format(&source, "#define %s %s\n", macro->name, macro->word);
            else if (macro->of_template == late)
                text_format(&source, "#define %s %lld\n", macro->name, (long long)macro->fallback);
        }
        text_add(&source, late ? "" : state->source.outline);
    }
    signature_free(&state->unit);
    ktune_status status = signature_scan(text_string(&source), "", state->language, &state->unit);
    state->failed |= source.failed;
    text_free(&source);
    return status;
}

static bool is_plain_type(const char *name)
{
    element_type type;
    return !code_word_in(name, "int8 uint8 float16") && element_parse(name, &type) == KTUNE_OK;
}

/* Any other fallback, such as an expression or a real, is better left to the source. */
static void take_fallback(draft *state, const macro_use *use)
{
    int64_t number = 0;
    bool is_type = use->tokens.end - use->tokens.first == 1 && is_plain_type(use->tokens.first->text);
    bool is_guard = draft_name_suggests(use->name, "_h$ _h_$ _hpp$ _cuh$ included");
    draft_macro *macro = is_type || (code_constant(use->tokens, &number) && !is_guard)
                             ? draft_add_macro(state, use->name)
                             : NULL;
    if (!macro)
        return;
    macro->has_fallback = true;
    macro->fallback = number;
    macro->role = is_type ? AS_TYPE : AS_PARAMETER;
    macro->word = is_type ? draft_format(state, "%s", use->tokens.first->text) : NULL;
}

/* Adds values that make the condition both true and false. */
static void take_test(draft *state, const macro_use *use)
{
    draft_macro *macro =
        use->at->macro ? draft_find_macro(state, use->name) : draft_add_macro(state, use->name);
    const code_token *sign = use->at + 1;
    int64_t number = 0;
    if (!macro || macro->role != AS_PARAMETER || draft_names_block(macro->name))
        return;
    if (sign == use->tokens.end || code_in(sign, ") && ||")) {
        for (int truth = 0; truth < 2 && !code_in(use->at - 1, "== != < <= > >= + - * / %"); truth++)
            draft_add_value(macro, truth);
    } else if (code_in(sign, "== != < <= > >=") && code_constant((code_span){sign + 1, sign + 2}, &number) &&
               number < INT32_MAX) {
        draft_add_value(macro, number);
        if (!code_in(sign, "== !="))
            draft_add_value(macro, code_in(sign, "> <=") ? MAXIMUM(2 * number, 1) : number / 2);
    }
}

static ktune_status gather(draft *state)
{
    for (size_t i = 0; i < state->unit.code.uses.count; i++) {
        const macro_use *use = &state->unit.code.uses.items[i];
        if (use->kind == MACRO_FALLBACK)
            take_fallback(state, use);
        else if (use->kind == MACRO_TESTED)
            take_test(state, use);
        else if (use->kind == MACRO_COUNT)
            draft_add_macro(state, use->name);
    }
    return draft_note_declared(state);
}

/* A hash of the kernels' signatures that ignores vector widths. */
static ktune_status digest_signatures(draft *state, hash *digest)
{
    *digest = hash_start();
    for (size_t i = 0; i < state->unit.kernels.count; i++) {
        const code_kernel *one = &state->unit.kernels.items[i];
        TRY(signature_read(&state->unit, one, (code_span){one->head.first, one->head.first}, &state->taken));
        for (size_t k = 0; k < state->taken.count; k++)
            hash_string(digest, element_name(element_scalar(state->taken.parameters[k].type.element)).text);
    }
    return KTUNE_OK;
}

/* A value may enable code with more macros, reach an #error, or change the kernel's parameters. */
static ktune_status try_values(draft *state, draft_macro *macro)
{
    draft_macro tried = *macro;
    hash first = {0}, digest;
    bool changes_signature = false;
    int64_t tested = tried.values[0];
    if (tried.has_fallback)
        draft_add_value(&tried, tried.fallback);
    if (tried.count == 1) /* for the #else */
        draft_add_value(&tried, tried.values[0] != 1);
    draft_macro kept = {.count = 0};
    for (size_t i = 0; i < tried.count; i++) {
        macro->fallback = tried.values[i];
        TRY(scan(state, false));
        TRY(gather(state));
        TRY(digest_signatures(state, &digest));
        if (state->unit.code.stops)
            continue;
        first = kept.count ? first : digest;
        changes_signature |= memcmp(&first, &digest, sizeof digest) != 0;
        draft_add_value(&kept, tried.values[i]);
    }
    *macro = tried;
    if (kept.count) {
        memcpy(macro->values, kept.values, sizeof kept.values);
        macro->count = kept.count;
    }
    if (!macro->has_fallback)
        macro->fallback = changes_signature ? tested : macro->values[0];
    macro->role = changes_signature ? AS_SETTING : macro->role;
    return KTUNE_OK;
}

static void report_closed_macros(draft *state)
{
    text switches = {0}, fixed = {0};
    for (size_t i = 0; i < state->unit.code.uses.count; i++) {
        const macro_use *use = &state->unit.code.uses.items[i];
        int64_t number = 0;
        bool is_open = use->kind == MACRO_SWITCH && !macro_find(&state->unit.code.table, use->name);
        bool is_fixed = use->kind == MACRO_FIXED && !draft_find_macro(state, use->name) &&
                        code_constant(use->tokens, &number) &&
                        (draft_names_block(use->name) || draft_name_suggests(use->name, TUNING_WORDS));
        text *list = is_open ? &switches : is_fixed ? &fixed : NULL;
        if (list && !source_mentions(text_string(list), use->name))
            text_join(list, ", ", use->name);
    }
    if (switches.length)
        log_write(state->log, KTUNE_LOG_INFO,
                  "left undefined, since only #ifdef tests them: %s. Write #if to tune one", switches.data);
    if (fixed.length)
        log_write(state->log, KTUNE_LOG_INFO,
                  "fixed by the source: %s. Put a #define under #ifndef to tune it", fixed.data);
    text_free(&switches);
    text_free(&fixed);
}

static ktune_status add_undeclared_under(draft *state, draft_macro *macro)
{
    int64_t fallback = macro->fallback;
    for (size_t i = 0; i < macro->count; i++) {
        macro->fallback = macro->values[i];
        TRY(scan(state, false));
        draft_add_undeclared(state);
    }
    macro->fallback = fallback;
    return KTUNE_OK;
}

/* The directives come first, since a name is undeclared only if no branch declares it. */
ktune_status draft_discover_macros(draft *state)
{
    size_t tried = 0;
    for (;;) {
        TRY(scan(state, false));
        TRY(gather(state));
        if (tried == state->macro_count)
            break;
        for (size_t found = state->macro_count; tried < found; tried++)
            if (state->macros[tried].count)
                TRY(try_values(state, &state->macros[tried]));
    }
    draft_add_undeclared(state);
    for (size_t i = 0; i < tried; i++)
        TRY(add_undeclared_under(state, &state->macros[i]));
    TRY(scan(state, false));
    report_closed_macros(state);
    return KTUNE_OK;
}

static bool is_other_kernel(const draft *state, const code_token *name)
{
    for (size_t i = 0; i < state->unit.kernels.count && !code_is(name, state->kernel->name); i++)
        if (code_is(name, state->unit.kernels.items[i].name))
            return true;
    return false;
}

/* Uses the source before preprocessing, which still has its directives. */
static void mark_unused_macros(draft *state)
{
    uint64_t used = 0;
    code_span all = state->unit.code.written;
    CODE_EACH (at, all) {
        const draft_macro *macro = draft_find_macro(state, at->text);
        if (macro && !code_in(at - 1, "define ifndef"))
            used |= 1ULL << (macro - state->macros);
        if (code_is(at + 1, "(") && is_other_kernel(state, at) && code_is(code_next(at + 1, all.end), "{"))
            at = code_next(code_next(at + 1, all.end), all.end) - 1;
    }
    for (size_t i = 0; i < state->macro_count; i++) {
        draft_macro *macro = &state->macros[i];
        macro->is_unused = !(used >> i & 1) && state->unit.kernels.count > 1;
        macro->role = macro->is_unused && macro->role == AS_PARAMETER ? AS_SETTING : macro->role;
    }
}

/* `given` is its default, which may be empty. */
static void add_template_parameter(draft *state, code_span item, const code_token *name, code_span given)
{
    draft_macro *macro = draft_add_macro(state, name->text);
    if (!macro)
        return;
    *macro = (draft_macro){.name = macro->name, .of_template = true};
    if (code_in(item.first, "typename class")) {
        bool plain = given.end - given.first == 1 && is_plain_type(given.first->text);
        macro->role = AS_TYPE;
        macro->word = plain ? draft_format(state, "%s", given.first->text) : "float";
        return;
    }
    macro->has_fallback = code_constant(given, &macro->fallback);
    if (!macro->has_fallback)
        macro->fallback = !code_is(given.first, "false");
    for (int truth = 0; truth < 2 && code_is(item.first, "bool"); truth++)
        draft_add_value(macro, truth);
}

ktune_status draft_read_signature(draft *state)
{
    size_t number = (size_t)(state->kernel - state->unit.kernels.items);
    code_span list = state->kernel->template_parameters, fallback;
    text entry = {0};
    mark_unused_macros(state);
    text_add(&entry, state->entry);
    for (const char *before = "<"; list.first < list.end && !strchr(state->entry, '<'); before = ", ") {
        code_span item = code_take_item(&list);
        const code_token *name = signature_template_parameter(item, &fallback);
        if (name)
            add_template_parameter(state, item, name, fallback);
        text_format(&entry, "%s%s%s", before, name ? name->text : "1", list.first < list.end ? "" : ">");
    }
    state->entry = draft_keep(state, &entry);
    code_entry named;
    TRY(scan(state, true));
    TRY(signature_find(&state->unit, state->entry, &named));
    state->kernel = &state->unit.kernels.items[number];
    return signature_read(&state->unit, state->kernel, named.template_arguments, &state->taken);
}

static void add_powers_of_two(draft_macro *macro, int64_t low, int64_t usual, int64_t high)
{
    macro->fallback = macro->has_fallback ? macro->fallback : usual;
    for (int64_t number = low; number <= high; number = MAXIMUM(2 * number, 1))
        draft_add_value(macro, number);
    draft_add_value(macro, macro->fallback);
}

static void guess_value(const draft *state, draft_macro *macro)
{
    static const int64_t blocks[3][3] = {{32, 256, 1024}, {4, 16, 32}, {2, 4, 8}}; /* by the number of axes */
    bool is_block = false;
    for (int axis = 0; axis < state->axis_count; axis++)
        is_block = is_block || strcmp(state->block[axis], macro->name) == 0;
    const int64_t *range = blocks[state->axis_count - 1];
    if (is_block)
        add_powers_of_two(macro, range[0], range[1], range[2]);
    else if (macro->count)
        return;
    else if (draft_name_suggests(macro->name, "^use_ ^enable ^with_ ^has_"))
        add_powers_of_two(macro, 0, 0, 1);
    else if (draft_name_suggests(macro->name, TUNING_WORDS) || draft_names_block(macro->name))
        add_powers_of_two(macro, 1, 1, 8);
    else
        macro->role = AS_SETTING;
}

void draft_guess_values(draft *state)
{
    for (draft_macro *macro = state->macros; macro < state->macros + state->macro_count; macro++) {
        if (macro->role == AS_PARAMETER)
            guess_value(state, macro);
        if (macro->role == AS_SETTING && !macro->has_fallback && !macro->count && !macro->is_unused)
            log_write(state->log, KTUNE_LOG_WARNING,
                      "nothing tells what %s should be, so it is a setting of 1. To tune it, list its values "
                      "under \"parameters\"",
                      macro->name);
    }
}
