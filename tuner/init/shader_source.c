/* GLSL, or the listing of a module, made readable as C++; and the module's reflection. */
#include "tuner/init/shader.h"

/* A block reads as a struct, and a layout as an attribute. `in` gives the local size's declaration a name. */
static const char KEYWORDS[] = "#define layout(...) __attribute__((__VA_ARGS__))\n"
                               "#define buffer struct\n"
                               "#define uniform struct\n"
                               "#define shared __shared__\n"
                               "#define in register\n"
                               "#define out __attribute__((" WALK_BY_REFERENCE "))\n"
                               "#define inout out\n"
                               "#define VULKAN 100\n";
static const char IGNORED_WORDS[] =
    "readonly writeonly coherent devicecoherent queuefamilycoherent "
    "workgroupcoherent subgroupcoherent nonprivate precise highp mediump lowp";
static const char OWN_NAMES[] = "gl_* precision image* iimage* uimage* sampler* isampler* usampler* texture* "
                                "itexture* utexture* coopmat fcoopmatNV icoopmatNV ucoopmatNV tensor*NV "
                                "accelerationStructure* rayQuery* bfloat16_t bf16vec* floate* fe4m3* fe5m2*";

static const kernel_compiler *compiler_of(const kernel_language *language)
{
    for (const kernel_compiler *const *one = compiler_table; *one; one++)
        if ((*one)->reflect && language_named(backend_named((*one)->backend)->language) == language)
            return *one;
    return NULL;
}

bool shader_is_language(const kernel_language *language)
{
    return compiler_of(language) != NULL;
}

static const char *write_prelude(draft *state)
{
    static const struct {
        const char *scalar, *prefix, *own; /* the first may be NULL */
    } types[] = {{NULL, "", "float"},
                 {NULL, "d", "double"},
                 {NULL, "i", "int"},
                 {NULL, "u", "uint"},
                 {NULL, "b", "uint"},
                 {"float16_t", "f16", "half"},
                 {"float32_t", "f32", "float"},
                 {"float64_t", "f64", "double"},
                 {"int8_t", "i8", "char"},
                 {"uint8_t", "u8", "uchar"},
                 {"int16_t", "i16", "short"},
                 {"uint16_t", "u16", "ushort"},
                 {"int32_t", "i32", "int"},
                 {"uint32_t", "u32", "uint"},
                 {"int64_t", "i64", "long"},
                 {"uint64_t", "u64", "ulong"}};
    text out = {0};
    text_add(&out, KEYWORDS);
    for (const char *at = IGNORED_WORDS; *at; at += name_length(at), at += *at == ' ')
        text_format(&out, "#define %.*s\n", (int)name_length(at), at);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const char *own = types[i].own, *prefix = types[i].prefix;
        if (types[i].scalar)
            text_format(&out, "typedef %s %s;\n", own, types[i].scalar);
        for (int lanes = 2; lanes <= 4; lanes++) {
            text_format(&out, "typedef %s%d %svec%d;\n", own, lanes, prefix, lanes);
            for (int rows = 1; rows <= 4 && code_word_in(own, "half float double"); rows++)
                text_format(&out, "struct %smat%d%s%.0d { %s%d columns[%d]; };\n", prefix, lanes,
                            rows > 1 ? "x" : "", rows > 1 ? rows : 0, own, rows > 1 ? rows : lanes, lanes);
        }
    }
    return draft_keep(state, &out);
}

/* The language's own names, the words of a layout, and attributes such as [[unroll]]. */
static ktune_status note_own_names(draft *state)
{
    code_span all = state->unit.code.written;
    const code_token *layout_end = all.first;
    CODE_EACH (at, all) {
        layout_end = code_is(at, "layout") ? code_next(at + 1, all.end) : layout_end;
        if (code_in(at, OWN_NAMES) || (at < layout_end && code_in(at - 1, "( ,") && code_in(at + 1, ", )")) ||
            (code_is(at - 1, "[") && code_is(at - 2, "[")))
            TRY(keyset_add_string(&state->declared, at->text, NULL));
    }
    return KTUNE_OK;
}

static ktune_status read_module(draft *state, module_reflection *result)
{
    const init_request *request = state->request;
    stored_file file;
    if (request->lists[INIT_SOURCES] && *request->lists[INIT_SOURCES])
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s is compiled, so it takes no other source", request->source);
    TRY(init_refuse_overwriting(request, request->source));
    TRY(file_set_data(state->data_files, request->source, &file));
    ktune_status status =
        compiler_of(state->language)
            ->reflect(&(compile_request){.module = "", .entry = request->entry},
                      &(text){.data = (char *)file.data, .length = file.length}, &state->memory, result);
    if (status)
        return FAIL_AT(status == KTUNE_COMPILE_FAILED ? KTUNE_INVALID_INPUT : status,
                       "%s: ", request->source);
    state->reflection = result;
    return (state->body = arena_string(&state->memory, result->listing)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static bool is_guessed_scalar(const symbol *macro)
{
    return macro->is_undeclared && macro->word && !name_suggests(macro->name, "v2$ vec2$ v4$ vec4$");
}

/* The numbers get their values later, so any that compile will do. The last attempt repeats the first, since
 * its errors are the ones to show. */
static ktune_status compile_with_guesses(draft *state, module_reflection *result)
{
    static const struct {
        int64_t block, other;
        const char *type;
    } guesses[] = {{8, 64, "float"}, {4, 4, "float"}, {1, 1, "float"}, {32, 32, "float"},
                   {8, 64, "int"},   {8, 64, "vec4"}, {8, 64, "float"}};
    ktune_status status = KTUNE_COMPILE_FAILED;
    for (size_t i = 0; status == KTUNE_COMPILE_FAILED && i < COUNT_OF(guesses); i++) {
        bool is_new = !i;
        EACH_SYMBOL (macro, &state->store) {
            symbol before = *macro;
            if (macro->is_undeclared && !macro->word)
                macro->number = name_suggests_block(macro->name) ? guesses[i].block : guesses[i].other;
            else if (is_guessed_scalar(macro))
                macro->word = guesses[i].type;
            is_new |=
                macro->number != before.number || (macro->word && strcmp(macro->word, before.word) != 0);
        }
        status = is_new ? draft_reflect(state, FORM_PROBE, result) : status;
    }
    return status;
}

static ktune_status compile_source(draft *state, module_reflection *result)
{
    bool has_undeclared = false;
    ktune_status status = draft_reflect(state, FORM_BARE_PROBE, result);
    EACH_SYMBOL (macro, &state->store) {
        has_undeclared |= macro->is_undeclared;
        if (!status && macro->is_undeclared)
            *macro = (symbol){.next = macro->next, .name = "", .origin = FROM_UNKNOWN};
    }
    if (status == KTUNE_COMPILE_FAILED && has_undeclared)
        status = compile_with_guesses(state, result);
    if (status != KTUNE_COMPILE_FAILED)
        return status ? FAIL_AT(status, "%s: ", state->request->source) : KTUNE_OK;
    text guessed = {0};
    EACH_SYMBOL (macro, &state->store)
        if (macro->is_undeclared)
            text_join(&guessed, ", ",
                      macro->word ? draft_format(state, "%s=%s", macro->name, macro->word) : macro->name);
    const char *names = draft_keep(state, &guessed);
    return FAIL_AT(
        KTUNE_INVALID_INPUT,
        "%s does not compile, so nothing tells its arguments. Set the macros that its build defines%s%s:\n",
        state->request->source, *names ? "; ktune guessed " : "", names);
}

static bool are_alike(const reflected_type *a, const reflected_type *b)
{
    for (; a->kind == REFLECTED_STRUCT && b->kind == REFLECTED_STRUCT && a->member_count == b->member_count;
         b = b->members[b->member_count - 1].type)
        a = a->members[a->member_count - 1].type;
    return a->kind == b->kind && a->bytes == b->bytes && a->stride == b->stride &&
           element_same_scalar(shader_first_scalar(a), shader_first_scalar(b));
}

static bool takes_the_same(const module_reflection *a, const module_reflection *b)
{
    bool is_same = a->parameter_count == b->parameter_count;
    for (size_t i = 0; is_same && i < a->parameter_count; i++)
        is_same = are_alike(a->parameters[i].type, b->parameters[i].type) &&
                  a->parameters[i].uses == b->parameters[i].uses;
    return is_same;
}

/* A macro that an #if tests keeps the values that compile, and that leave the arguments as they are. */
static ktune_status drop_other_interfaces(draft *state, const module_reflection *usual)
{
    enum { MOST_COMPILATIONS = 16 };
    int compilations = 0;
    EACH_SYMBOL (macro, &state->store) {
        symbol tried = *macro;
        if (macro->role != AS_PARAMETER || !macro->is_tried || macro->is_given)
            continue;
        macro->count = 0;
        for (size_t i = 0; i < tried.count; i++) {
            module_reflection other = *usual;
            macro->number = tried.values[i];
            bool is_compiled = macro->number != tried.number && compilations++ < MOST_COMPILATIONS;
            ktune_status status = is_compiled ? draft_reflect(state, FORM_PROBE, &other) : KTUNE_OK;
            TRY(status == KTUNE_NO_MEMORY ? status : KTUNE_OK);
            if (!status && takes_the_same(usual, &other))
                symbol_add_value(macro, macro->number);
        }
        macro->number = tried.number;
        macro->role = macro->count > 1 ? AS_PARAMETER : AS_SETTING;
    }
    return KTUNE_OK;
}

ktune_status shader_read_source(draft *state)
{
    const init_request *request = state->request;
    module_reflection *reflection = ARENA_NEW(&state->memory, module_reflection, 1);
    bool is_module = name_ends_with(request->source, state->language->module_extension);
    if (!reflection)
        return KTUNE_NO_MEMORY;
    if (request->lists[INIT_LAUNCHES] && *request->lists[INIT_LAUNCHES])
        return FAIL(KTUNE_INVALID_ARGUMENT, "ktune cannot read a shader's launch from host code");
    TRY(is_module ? read_module(state, reflection) : draft_join_files(state, false, &state->body));
    state->prelude = write_prelude(state);
    state->dialect = *state->language;
    state->dialect.kernel_keywords = state->kernel_name =
        request->entry && !is_module ? request->entry : "main";
    TRY(draft_take_names(state));
    TRY(note_own_names(state));
    TRY(draft_discover_macros(state));
    TRY(is_module ? KTUNE_OK : compile_source(state, reflection));
    TRY(drop_other_interfaces(state, reflection));
    TRY(is_module ? KTUNE_OK : draft_rescan(state));
    state->kernel_name = is_module ? reflection->entry : state->kernel_name;
    state->reflection = reflection;
    return KTUNE_OK;
}
