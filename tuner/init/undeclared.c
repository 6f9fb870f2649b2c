/* The names that a source uses and never declares, which must therefore be macros. */
#include "tuner/init/draft.h"

static const char STATEMENT_WORDS[] = "return else case do sizeof new delete and or not";
static const char KNOWN_WORDS[] =
    "if for while switch default break continue goto true false nullptr this auto struct class union enum "
    "namespace using template operator public private protected friend explicit noexcept mutable final asm "
    "static_cast reinterpret_cast const_cast threadIdx blockIdx blockDim gridDim warpSize std cuda* curand* "
    "atomic_* memory_order* memory_scope* ktune_* unroll";

static bool is_free_name(const draft *state, const code_token *at)
{
    return code_is_name(at) && !code_in(at, STATEMENT_WORDS) && !code_in(at, KNOWN_WORDS) &&
           !code_is_qualifier(at) && !code_is_type(&state->unit.scope, at) &&
           !preprocess_is_reserved(at->text);
}

static const code_token *skip_pointers(const code_token *at)
{
    while (code_in(at, "* & &&") || code_is_qualifier(at))
        at++;
    return at;
}

static bool is_in_parameters(const draft *state, const code_token *at)
{
    size_t low = 0, high = state->code.declarations.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(state->code.declarations.items[middle].tokens.first <= at ? &low : &high) = middle;
    }
    const declaration *around = high ? &state->code.declarations.items[low] : NULL;
    return around && around->kind == DECLARES_FUNCTION && at >= around->parameters.first &&
           at < around->parameters.end;
}

/* The first name that a declaration with its type at `at` declares, or NULL. No statement starts as `a * b`
 * or `a < b > c` does, so at a statement's start even an unknown word is a type. */
static const code_token *declared_by(const draft *state, const code_token *at, const code_token *end)
{
    if (!code_is_name(at) || code_in(at, STATEMENT_WORDS) || code_is_qualifier(at))
        return NULL;
    const code_token *first = at;
    while (code_is(first - 1, "::") && code_is_name(first - 2))
        first -= 2;
    bool leads = !*first[-1].text || code_in(first - 1, "; { }") || code_is_qualifier(first - 1) ||
                 code_in(first - 1, "global local constant") || is_in_parameters(state, at);
    bool is_type = leads || code_is(at, "auto") || code_is_type(&state->unit.scope, at);
    const code_token *name = is_type && code_is(at + 1, "<") ? code_after_angles(at + 1, end) : at + 1;
    name = is_type ? skip_pointers(name) : name;
    return code_is_name(name) && !code_in(name, STATEMENT_WORDS) ? name : NULL;
}

static ktune_status declare_list(const code_token *name, const code_token *end, keyset *declared)
{
    do {
        TRY(keyset_add_string(declared, name->text, NULL));
        const code_token *comma = code_find((code_span){name, end}, ", ; ) } >");
        name = code_is(comma, ",") ? skip_pointers(comma + 1) : end;
    } while (code_is_name(name) && code_in(name + 1, "= , ; [ }"));
    return KTUNE_OK;
}

ktune_status draft_note_declared(draft *state)
{
    keyset *declared = &state->declared;
    code_span all = state->unit.code.tokens;
    for (size_t i = 0; i < state->unit.code.uses.count; i++)
        if (state->unit.code.uses.items[i].kind == MACRO_FIXED)
            TRY(keyset_add_string(declared, state->unit.code.uses.items[i].name, NULL));
    CODE_EACH (at, all) {
        const code_token *name = declared_by(state, at, all.end);
        if (code_is(at, "enum")) {
            const code_token *open = code_find((code_span){at, all.end}, "{ ; , )");
            if (code_is(open, "{"))
                TRY(declare_list(open + 1, all.end, declared));
        } else if (code_is(at, "typedef")) {
            name = code_find((code_span){at, all.end}, ";") - 1;
        } else if ((code_is(at, "typename") && code_in(at + 2, ", > =")) ||
                   (code_in(at, "; { }") && code_is(at + 2, ":"))) {
            name = at + 1; /* a template's parameter, or a label */
        } else if (code_is_attribute(at) && code_is_name(code_next(at + 1, all.end))) {
            name = code_next(at + 1, all.end);
        } else if (code_is(at, "(") && code_is(at + 1, "*") && code_is_type(&state->unit.scope, at - 1)) {
            name = skip_pointers(at + 1);
        }
        if (code_is_name(at) && code_in(at + 1, "= += ++ [ . ->"))
            TRY(keyset_add_string(declared, at->text, NULL)); /* used as only a variable is */
        /* In `global TYPE *x`, the word after the first is a type again. */
        if (name && is_free_name(state, name) &&
            (code_in(at, "struct class union namespace enum") || !declared_by(state, name, all.end)))
            TRY(declare_list(name, all.end, declared));
    }
    return KTUNE_OK;
}

/* An unread header may declare anything, but rarely an upper-case name or one that suggests a tuning
 * parameter. */
static bool may_be_from_header(const draft *state, const char *name, bool is_type)
{
    bool plain =
        strpbrk(name, "abcdefghijklmnopqrstuvwxyz") && !name_suggests(name, "block tile unroll size");
    return (is_type && name_ends_with(name, "_t")) ||
           (plain && state->unit.code.lacks_header && (is_type || state->unit.opens_namespaces));
}

bool draft_is_declared(const draft *state, const char *name)
{
    return keyset_find_string(&state->declared, name) != KEYSET_ABSENT || outline_find(&state->code, name);
}

static const char *guess_type(const draft *state, const char *name)
{
    return !state->is_shader                  ? "float"
           : name_suggests(name, "v2$ vec2$") ? "vec2"
           : name_suggests(name, "v4$ vec4$") ? "vec4"
                                              : "float";
}

static void add_undeclared_in(draft *state, const declaration *function, bool is_left_to_compiler,
                              bool is_default)
{
    code_span all = function->tokens;
    CODE_EACH (at, all) {
        bool names_attribute = code_is(at - 1, "(") && code_is(at - 2, "(") && code_is_attribute(at - 3);
        /* GLSL casts as it calls, and has no function in capitals. */
        bool is_cast =
            state->is_shader && code_is(at + 1, "(") && !strpbrk(at->text, "abcdefghijklmnopqrstuvwxyz");
        bool is_certain =
            code_in(at, text_string(&state->compiled->undefined)) && !outline_find(&state->code, at->text);
        if (!is_free_name(state, at) || (is_left_to_compiler && !is_certain) || names_attribute ||
            code_in(at - 1, ". -> :: namespace") || (code_is(at - 3, "namespace") && code_is(at - 1, "=")) ||
            (code_in(at + 1, "( :: {") && !is_cast) || (!is_certain && draft_is_declared(state, at->text)) ||
            code_in(at, text_string(&state->compiled->declared)) || walk_find_symbol(&state->store, at->text))
            continue;
        bool is_type = is_cast || declared_by(state, at, all.end) != NULL;
        symbol *macro = !is_certain && may_be_from_header(state, at->text, is_type)
                            ? NULL
                            : draft_add_macro(state, at->text);
        if (!macro)
            continue;
        macro->role = is_type ? AS_TYPE : function->is_reached ? AS_PARAMETER : AS_SETTING;
        macro->word = is_type ? guess_type(state, at->text) : NULL;
        macro->is_undeclared = is_default;
        macro->is_unused = !function->is_reached;
    }
}

/* The other kernels must compile too. A size that the user has named may turn out to be a macro. */
void draft_add_undeclared(draft *state, bool is_default)
{
    code_span body = state->kernel ? state->kernel->body : (code_span){0};
    EACH_SYMBOL (size, &state->store)
        CODE_EACH (at, body)
            if (size->origin == FROM_NOWHERE && code_is(at, size->name) && !code_is(at - 1, ".") &&
                !draft_is_declared(state, size->name))
                size->origin = FROM_MACRO;
    /* All of a shader's text must compile, and a module's listing has no macros. */
    if (state->is_shader && !state->reflection)
        add_undeclared_in(state, &(declaration){.tokens = state->unit.code.tokens, .is_reached = true}, false,
                          is_default);
    for (int others = 0; others < 2 && !state->is_shader; others++)
        EACH_DECLARATION (one, &state->code) {
            bool is_device_code = one->is_reached || one->is_kernel || !state->language->has_host_code;
            bool is_guessed =
                one->is_reached != others && is_device_code &&
                (!draft_is_in_header(state, one->tokens.end - 1) ||
                 (one->is_reached && !state->unit.code.lacks_header) || (one->is_reached && one->is_kernel));
            if (is_guessed || (one->is_reached != others && state->compiled->undefined.length))
                add_undeclared_in(state, one, !is_guessed, is_default);
        }
}
