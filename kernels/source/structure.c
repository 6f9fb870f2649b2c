#include "kernels/source/structure.h"

ktune_status structure_start(arena *memory, const char *code, code_walk *walk)
{
    *walk = (code_walk){0};
    TRY(code_read_span(memory, code, &walk->all));
    walk->before = walk->all.first - 1;
    walk->header_end = walk->all.first;
    return KTUNE_OK;
}

/* "#ifndef NAME" or "#if !defined(NAME)", and then "#define NAME" with no value. */
static bool opens_guard(code_span line)
{
    const code_token *name = line.end - 1 - code_is(line.end - 1, ")");
    bool is_negated =
        code_is(line.first + 1, "ifndef") ||
        (code_is(line.first + 2, "!") && code_is(line.first + 3, "defined") && line.end - line.first <= 7);
    return is_negated && code_is(line.end + 1, "define") && code_is(line.end + 2, name->text) &&
           line.end[3].starts_line;
}

code_span structure_take_directive(code_walk *walk, const code_token *at)
{
    code_span line = {at, at};
    if (!at->starts_line || !code_is(at, "#"))
        return line;
    while (++line.end < walk->all.end && !line.end->starts_line)
        ;
    if (code_in(at + 1, "if*") && line.end > at + 1 && walk->open_ifs++ < CODE_MAX_NESTING)
        walk->conditionals += !(walk->is_guard[walk->open_ifs - 1] = opens_guard(line));
    else if (code_is(at + 1, "endif") && walk->open_ifs && walk->open_ifs-- <= CODE_MAX_NESTING)
        walk->conditionals -= !walk->is_guard[walk->open_ifs];
    return line;
}

static void follow_statement(code_walk *walk, const code_token *at)
{
    if (code_is(at, "template") && code_is(at + 1, "<"))
        walk->header_end = code_after_angles(at + 1, walk->all.end);
    if (walk->parentheses || at < walk->header_end)
        return;
    walk->in_enum = code_is(at, "enum") || (walk->in_enum && !code_in(at, "; }"));
    bool goes_on = !code_in(at, "; { }");
    walk->is_compile_time = walk->in_enum || code_is(at, "constexpr") || (walk->is_compile_time && goes_on);
    walk->in_constant =
        walk->is_compile_time || code_in(at, "const __constant constant") || (walk->in_constant && goes_on);
}

/* Returns whether it is a namespace's or a linkage block's, which stand outside any declaration. */
static bool follow_brace(code_walk *walk, const code_token *at)
{
    if (code_is(at, "{")) {
        bool is_namespace = !walk->braces && (walk->opens_namespace || *walk->before->text == '"');
        walk->namespaces += is_namespace;
        walk->braces += !is_namespace;
        walk->function_depth += walk->function_depth || code_in(walk->before, ") const noexcept override");
        return is_namespace;
    }
    if (walk->braces) {
        walk->braces--;
        walk->function_depth -= walk->function_depth > 0;
        return false;
    }
    walk->is_broken |= walk->namespaces-- <= 0;
    return true;
}

bool structure_take_token(code_walk *walk, const code_token *at)
{
    walk->parentheses += code_is(at, "(") - code_is(at, ")");
    walk->is_broken |= walk->parentheses < 0;
    walk->parentheses = MAXIMUM(walk->parentheses, 0);
    follow_statement(walk, at);
    bool ends = code_in(at, "{ }") && follow_brace(walk, at);
    /* What looks like a function's end may be that of a member's initialiser, or of a struct. */
    ends = ends || (!walk->braces && !walk->parentheses &&
                    (code_is(at, ";") || (code_is(at, "}") && !code_in(at + 1, "{ , ;"))));
    walk->opens_namespace = !ends && (walk->opens_namespace || code_is(at, "namespace"));
    walk->declaration = ends ? NULL : walk->declaration;
    walk->before = at;
    return ends;
}

bool structure_is_balanced(const code_walk *walk)
{
    return !walk->is_broken && !walk->braces && !walk->namespaces && !walk->parentheses;
}
