/* Finds the kernel, and the macros that the source leaves for a template to set. */
#include "base/file.h"
#include "kernels/source/constant.h"
#include "tuner/init/draft.h"

typedef enum code_place { AT_TOP_LEVEL, IN_KERNEL /* or in what it calls */, ELSEWHERE } code_place;

ktune_status draft_scan(draft *state, const char *body, code_unit *unit, outline *code)
{
    text source = {0};
    text_add(&source, state->prelude);
    EACH_SYMBOL (macro, &state->store) {
        if (macro->origin != FROM_MACRO || !macro->role ||
            (unit == &state->host_unit && !macro->has_number && !macro->word))
            continue;
        if (macro->word)
            text_format(&source, "#define %s %s\n", macro->name, macro->word);
        else
            text_format(&source, "#define %s %lld\n", macro->name, (long long)macro->number);
    }
    /* The compiler's -D options count as if they were in the source. */
    EACH_GIVEN (option, state, INIT_OPTIONS)
        if (name_starts_with(*option, "-D") && state->has_scanned)
            text_format(&source, "#define %.*s %s\n", (int)strcspn(*option + 2, "="), *option + 2,
                        strchr(*option, '=') ? strchr(*option, '=') + 1 : "1");
    text_add(&source, body);
    signature_free(unit);
    state->has_scanned = true;
    ktune_status status = signature_scan_likely(text_string(&source),
                                                state->is_shader ? &state->dialect : state->language, unit);
    state->store.failed |= source.failed;
    text_free(&source);
    return status ? FAIL_AT(status, "%s: ", state->request->source) : outline_index(code, unit);
}

static const char *wanted_name(draft *state)
{
    const char *entry = state->is_shader ? state->kernel_name : state->request->entry;
    return entry ? draft_format(state, "%.*s", (int)strcspn(entry, "< "), entry) : "";
}

static bool is_named(const code_kernel *kernel, const char *name)
{
    return !*name || strcmp(name, kernel->name) == 0 || strcmp(name, kernel->full_name) == 0;
}

/* Scans, and finds the kernel again. It is NULL if the macros' values hide it. */
static ktune_status scan(draft *state)
{
    const char *name = state->kernel_name ? state->kernel_name : wanted_name(state);
    state->kernel = NULL;
    TRY(draft_scan(state, state->body, &state->unit, &state->code));
    for (size_t i = state->unit.kernels.count; i-- > 0;)
        state->kernel =
            is_named(&state->unit.kernels.items[i], name) ? &state->unit.kernels.items[i] : state->kernel;
    EACH_DECLARATION (one, &state->code) {
        /* A shader's layouts and blocks count even where its code does not name them. */
        bool is_interface = state->is_shader && one->kind != DECLARES_FUNCTION &&
                            code_find(one->tokens, "__attribute__") < one->tokens.end;
        if (!state->kernel || (one->body.first != state->kernel->body.first && !is_interface))
            continue;
        one->is_reached = true;
        outline_reach(&state->code, (code_span){one->template_parameters.first, one->tokens.end});
    }
    return KTUNE_OK;
}

ktune_status draft_rescan(draft *state)
{
    TRY(scan(state));
    return state->kernel ? KTUNE_OK
                         : FAIL(KTUNE_INVALID_INPUT, "%s: the values of the macros hide %s",
                                state->request->source, state->kernel_name);
}

static code_place place_of(const draft *state, const code_token *written)
{
    EACH_DECLARATION (one, &state->code)
        if (one->kind != DECLARES_OTHER && one->body.first[-1].offset < written->offset &&
            written->offset < one->body.end->offset)
            return one->is_reached ? IN_KERNEL : ELSEWHERE;
    return AT_TOP_LEVEL;
}

static bool names_file(draft *state, const code_token *quoted, const char *path)
{
    const char *name = draft_format(state, "%s\"", file_base_name(path));
    return *quoted->text == '"' && strcmp(file_base_name(quoted->text + 1), name) == 0;
}

/* By the #line marks. */
bool draft_is_in_header(draft *state, const code_token *at)
{
    code_span all = state->unit.code.written;
    const code_token *mark = all.first;
    for (const code_token *end = all.end; end - mark > 1;) {
        const code_token *middle = mark + (end - mark) / 2;
        *(middle->offset <= at->offset ? &mark : &end) = middle;
    }
    while (mark > all.first && !(code_is(mark, "line") && code_is(mark - 1, "#")))
        mark--;
    bool is_own = mark <= all.first || names_file(state, mark + 2, state->request->source);
    EACH_GIVEN (path, state, INIT_SOURCES)
        is_own = is_own || names_file(state, mark + 2, *path);
    return !is_own;
}

static bool is_plain_type(const char *name)
{
    element_type type;
    return !code_word_in(name, "int8 uint8 float16") && element_parse(name, &type) == KTUNE_OK;
}

/* By the kernel, by what it calls, or by a directive that is not the macro's own. */
static bool is_used(draft *state, const char *name, bool by_kernel_only)
{
    EACH_DECLARATION (one, &state->code)
        for (const code_token *at = one->tokens.first;
             one->is_reached && (one->is_kernel || !by_kernel_only) && at < one->tokens.end; at++)
            if (at->macro && strcmp(at->macro, name) == 0)
                return true;
    bool in_condition = false;
    CODE_EACH (at, state->unit.code.written) {
        in_condition = at->starts_line ? code_is(at, "#") && code_in(at + 1, "if elif pragma") : in_condition;
        if (!by_kernel_only && code_is(at, name) && (in_condition || code_is(at - 2, "define")) &&
            !code_in(at - 1, "defined") && !code_is(at - 2, "defined") && place_of(state, at) != ELSEWHERE)
            return true;
    }
    return false;
}

static bool is_conditional(const code_token *at)
{
    return at->starts_line && code_is(at, "#") && code_in(at + 1, "if* el* endif");
}

/* The other macros under the same #ifndef are lost once a template sets this one. With `take`, they get
 * their values from the template too. False if one of them is no number. */
static bool keep_neighbours(draft *state, const macro_use *use, bool take)
{
    code_span all = state->unit.code.written, block = {use->at, use->at};
    while (block.first > all.first && !is_conditional(block.first))
        block.first--;
    while (block.end < all.end && !is_conditional(block.end))
        block.end++;
    for (size_t i = 0; i < state->unit.code.uses.count; i++) {
        const macro_use *other = &state->unit.code.uses.items[i];
        int64_t number = 0;
        if (other->kind != MACRO_FIXED || other->at < block.first || other->at >= block.end)
            continue;
        if (!code_constant(other->tokens, &number))
            return false;
        symbol *macro = take && !walk_find_symbol(&state->store, other->name)
                            ? draft_add_macro(state, other->name)
                            : NULL;
        if (macro) {
            macro->has_number = true;
            macro->number = number;
        }
    }
    return true;
}

/* Any other fallback, such as an expression or a real, is better left to the source. */
static void take_fallback(draft *state, const macro_use *use)
{
    int64_t number = 0;
    bool is_type = use->tokens.end - use->tokens.first == 1 && is_plain_type(use->tokens.first->text);
    bool is_guard = name_suggests(use->name, "_h$ _h_$ _hpp$ _cuh$ included");
    if ((!is_type && (!code_constant(use->tokens, &number) || is_guard)) ||
        !is_used(state, use->name,
                 !is_type && draft_is_in_header(state, use->at) && !name_suggests_tuning(use->name)))
        return;
    if (!keep_neighbours(state, use, false)) {
        symbol *kept = is_type || walk_find_symbol(&state->store, use->name)
                           ? NULL
                           : symbol_add(&state->store, use->name, FROM_DEFINITION);
        if (kept) {
            kept->number = number;
            kept->has_number = kept->is_pinned = true;
        }
        return;
    }
    symbol *macro = draft_add_macro(state, use->name);
    keep_neighbours(state, use, true);
    if (!macro || macro->is_given)
        return;
    macro->has_number = true;
    macro->number = number;
    macro->role = is_type ? AS_TYPE : AS_PARAMETER;
    macro->word = is_type ? draft_format(state, "%s", use->tokens.first->text) : NULL;
}

/* A library's header tests many macros that nobody need define. */
static bool needs_headers_macros(draft *state)
{
    bool is_needed = !state->kernel || state->unit.code.stops;
    for (const code_token *at = is_needed ? NULL : state->kernel->parameters.first;
         at && at < state->kernel->parameters.end; at++)
        is_needed |= code_is_name(at) && code_is(at + 1, "*") && !code_is_qualifier(at) &&
                     !code_is_type(&state->unit.scope, at) &&
                     state->kernel->template_parameters.first == state->kernel->template_parameters.end &&
                     !outline_find(&state->code, at->text);
    return is_needed && state->unit.code.tokens.end - state->unit.code.tokens.first < 50000;
}

/* Adds values that make the condition both true and false. */
static void take_test(draft *state, const macro_use *use)
{
    const code_token *sign = use->at + 1, *written = use->tokens.first;
    int64_t number = 0;
    CODE_EACH (at, use->tokens)
        written = at->offset > written->offset ? at : written;
    symbol *macro = walk_find_symbol(&state->store, use->name);
    code_place place = macro || !use->at->macro ? place_of(state, written) : ELSEWHERE;
    if (!macro && place != ELSEWHERE && !code_is(sign, "(") &&
        (!draft_is_in_header(state, written) || needs_headers_macros(state)))
        macro = draft_add_macro(state, use->name);
    if (!macro || macro->role != AS_PARAMETER || macro->is_given || macro->is_tried || place == ELSEWHERE ||
        name_suggests_block(macro->name))
        return;
    macro->in_kernel |= place == IN_KERNEL;
    if (sign == use->tokens.end || code_in(sign, ") && ||")) {
        for (int truth = 0; truth < 2 && !code_in(use->at - 1, "== != < <= > >= + - * / %"); truth++)
            symbol_add_value(macro, truth);
    } else if (code_in(sign, name_suggests_tuning(macro->name) ? "== !=" : "== != < <= > >=") &&
               !code_in(use->at - 1, "+ - * / %") &&
               code_constant((code_span){sign + 1, sign + 2}, &number) && number < INT32_MAX) {
        symbol_add_value(macro, number);
        if (!code_in(sign, "== !="))
            symbol_add_value(macro, code_in(sign, "> <=") ? MAXIMUM(2 * number, 1) : number / 2);
    }
}

static void take_count(draft *state, const macro_use *use)
{
    bool is_new = !walk_find_symbol(&state->store, use->name),
         is_needed = place_of(state, use->at) == IN_KERNEL;
    symbol *macro = draft_add_macro(state, use->name);
    if (macro && (is_new || macro->is_unused)) {
        macro->is_unused = !is_needed;
        macro->role = is_needed ? AS_PARAMETER : AS_SETTING;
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
        else if (use->kind == MACRO_COUNT && !draft_is_declared(state, use->name) &&
                 !draft_is_in_header(state, use->at))
            take_count(state, use);
    }
    return KTUNE_OK;
}

/* What one value of a macro makes of the kernel. */
typedef struct variant {
    hash scalars, types, code;
    bool has_unknown; /* a type among the parameters */
} variant;

static ktune_status digest(draft *state, variant *result)
{
    signature *taken = ARENA_NEW(&state->unit.code.memory, signature, 1);
    code_span none = {state->kernel->head.first, state->kernel->head.first};
    TRY(taken ? signature_read(&state->unit, state->kernel, none, taken) : KTUNE_NO_MEMORY);
    *result = (variant){hash_start(), hash_start(), hash_start(), false};
    for (size_t k = 0; k < taken->count; k++) {
        hash_string(&result->scalars, element_name(element_scalar(taken->parameters[k].type.element)).text);
        result->has_unknown |= !taken->parameters[k].type.known && !taken->parameters[k].type.macro;
        hash_integer(&result->types, taken->parameters[k].type.element.bytes);
    }
    EACH_DECLARATION (one, &state->code)
        for (const code_token *at = one->tokens.first; one->is_reached && at < one->tokens.end; at++)
            hash_string(&result->code, at->text);
    return KTUNE_OK;
}

static bool differs(hash a, hash b)
{
    return a.high != b.high || a.low != b.low;
}

/* A value may enable code with more macros, reach an #error, hide the kernel, or change its parameters. */
static ktune_status try_values(draft *state, symbol *macro)
{
    symbol tried = *macro, kept = {.count = 0};
    variant first = {0}, now = {0};
    bool changes_scalars = false, changes_code = false, has_lost_one = false;
    if (tried.has_number)
        symbol_add_value(&tried, tried.number);
    if (tried.count == 1) /* for the #else */
        symbol_add_value(&tried, tried.values[0] != 1);
    macro->is_tried = true;
    for (size_t i = 0; i < tried.count; i++) {
        macro->number = tried.values[i];
        TRY(scan(state));
        has_lost_one |= !state->kernel || state->unit.code.stops;
        if (!state->kernel)
            continue;
        TRY(draft_note_declared(state));
        TRY(gather(state));
        TRY(digest(state, &now));

        if (state->unit.code.stops || (now.has_unknown && kept.count && !first.has_unknown))
            continue;
        first = kept.count ? first : now;
        changes_scalars |= differs(first.scalars, now.scalars);
        changes_code |= differs(first.code, now.code);
        macro->changes_types |= differs(first.types, now.types);
        symbol_add_value(&kept, tried.values[i]);
    }
    int64_t tested = macro->values[0];
    memcpy(macro->values, (kept.count ? &kept : &tried)->values, sizeof kept.values);
    macro->count = (kept.count ? &kept : &tried)->count;
    macro->number = macro->has_number ? tried.number : changes_scalars ? tested : macro->values[0];
    if (changes_scalars || (has_lost_one && !changes_code && !macro->in_kernel) || macro->count == 1)
        macro->role = AS_SETTING;
    else if (!changes_code && !macro->in_kernel)
        macro->role = AS_NOTHING;
    return KTUNE_OK;
}

static ktune_status name_kernel(draft *state)
{
    const char *name = wanted_name(state), *source = state->request->source;
    suggestion nearest = {.typed = name};
    text all = {0};
    bool is_ambiguous = false;
    for (size_t i = 0; i < state->unit.kernels.count; i++) {
        const code_kernel *kernel = &state->unit.kernels.items[i];
        /* Kernels of the headers count only where the file has none of its own, or by name. */
        if (!*name && state->kernel && draft_is_in_header(state, state->kernel->body.end) &&
            !draft_is_in_header(state, kernel->body.end)) {
            state->kernel = kernel;
            is_ambiguous = false;
            text_truncate(&all, 0);
        }
        if (!*name && state->kernel && draft_is_in_header(state, kernel->body.end) &&
            !draft_is_in_header(state, state->kernel->body.end))
            continue;
        is_ambiguous |= state->kernel && is_named(kernel, name) &&
                        strcmp(state->kernel->full_name, kernel->full_name) != 0;
        suggestion_offer(&nearest, kernel->name);
        text_join(&all, ", ", kernel->full_name);
    }
    const char *known = draft_keep(state, &all),
               *keywords = path_is_portable(source) ? "KERNEL" : state->language->kernel_keywords;
    if (!*known && state->is_shader)
        return FAIL(KTUNE_INVALID_INPUT, "%s has no function named '%s'", source, name);
    if (!*known)
        return FAIL(KTUNE_INVALID_INPUT, "%s defines no kernel: no function is marked %.*s", source,
                    (int)strcspn(keywords, " "), keywords);
    if (is_ambiguous)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s has several kernels; name one as the entry: %s", source,
                    known);
    if (!state->kernel) {
        error_set("%s has no kernel named '%s'", source, name);
        if (!suggestion_append(&nearest))
            error_append("; it has %s", known);
        return KTUNE_INVALID_ARGUMENT;
    }
    state->kernel_name = draft_format(state, "%s", state->kernel->full_name);
    return KTUNE_OK;
}

/* As under `#if KERNEL == 3`. */
static ktune_status uncover_kernel(draft *state)
{
    TRY(scan(state));
    if (state->kernel)
        return KTUNE_OK;
    TRY(gather(state));
    EACH_SYMBOL (macro, &state->store) {
        macro->role = macro->is_given || macro->has_number ? macro->role : AS_NOTHING;
    }
    EACH_SYMBOL (macro, &state->store) {
        symbol before = *macro;
        for (size_t i = 0; i < macro->count && !macro->is_given && !state->kernel; i++) {
            macro->role = AS_SETTING;
            macro->number = macro->values[i];
            TRY(scan(state));
        }
        if (state->kernel && macro->role == AS_SETTING && !macro->is_given) {
            macro->is_given = macro->has_number = true;
            break;
        }
        *macro = before;
    }
    EACH_SYMBOL (macro, &state->store)
        if (!macro->role)
            *macro = (symbol){.next = macro->next, .name = "", .origin = FROM_UNKNOWN};
    return scan(state);
}

static ktune_status add_undeclared_under(draft *state, symbol *macro)
{
    int64_t number = macro->number;
    for (size_t i = 0; i < macro->count && macro->role == AS_PARAMETER && macro->is_tried; i++) {
        macro->number = macro->values[i];
        TRY(scan(state));
        draft_add_undeclared(state, false);
    }
    macro->number = number;
    return KTUNE_OK;
}

/* The directives come first, since a name is undeclared only if no branch declares it. */
ktune_status draft_discover_macros(draft *state)
{
    TRY(uncover_kernel(state));
    TRY(name_kernel(state));
    for (const symbol *last = &state->store.spare; last != state->store.last;) {
        last = state->store.last;
        TRY(scan(state));
        TRY(draft_note_declared(state));
        TRY(gather(state));
        EACH_SYMBOL (macro, &state->store)
            if (macro->count && !macro->is_given && !macro->is_tried)
                TRY(try_values(state, macro));
    }
    const symbol *before = state->store.last;
    TRY(before ? scan(state) : KTUNE_OK);
    draft_add_undeclared(state, true);
    EACH_SYMBOL (macro, &state->store)
        TRY(add_undeclared_under(state, macro));
    return state->store.last ? draft_rescan(state) : KTUNE_OK;
}
