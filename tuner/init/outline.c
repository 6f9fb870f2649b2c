#include "tuner/init/outline.h"

#include <stdlib.h>

enum { MAX_DISTANCE = 8 };

/* The names of a list such as `a = 1, *b, c[2]`, after any type. */
static ktune_status add_names(outline *code, code_span list, declaration found)
{
    while (list.first < list.end) {
        code_span item = code_take_item(&list);
        const code_token *after = code_find(item, "= [ { (");
        while (after < item.end && code_is_attribute(after - 1))
            after = code_find((code_span){code_next(after, item.end), item.end}, "= [ { (");
        found.name = after[-1].text;
        if (after > item.first && code_is_name(after - 1))
            TRY(ARRAY_PUSH(&code->declarations, found));
    }
    return KTUNE_OK;
}

static ktune_status add_declaration(outline *code, const code_declaration *read, const char *space)
{
    code_span all = read->tokens;
    declaration found = {.kind = DECLARES_OTHER,
                         .space = space,
                         .tokens = all,
                         .template_parameters = read->template_parameters};
    const code_token *keyword = code_find(all, "struct class union enum"), *brace = code_find(all, "{");
    if (read->body) {
        found.kind = DECLARES_FUNCTION;
        found.name = read->parameters[-1].text;
        found.parameters = code_inside(read->parameters, read->body);
        found.body = code_inside(read->body, all.end);
        found.is_kernel = code_find((code_span){all.first, read->parameters},
                                    code->unit->scope.language->kernel_keywords) < read->parameters;
        return ARRAY_PUSH(&code->declarations, found);
    }
    if (keyword < brace && brace < all.end) {
        TRY(add_names(code, (code_span){code_next(brace, all.end), all.end}, found));
        if (code_is(keyword, "enum"))
            return add_names(code, code_inside(brace, all.end), found);
        found.kind = DECLARES_STRUCT;
        found.name = code_find((code_span){keyword, brace}, ": < final")[-1].text;
        found.body = code_inside(brace, all.end);
        return ARRAY_PUSH(&code->declarations, found);
    }
    bool is_prototype = read->parameters && !code_is(all.first, "dim3") && !code_is(all.first + 1, "dim3");
    return is_prototype || code_is(all.first + 1, "namespace") ? KTUNE_OK : add_names(code, all, found);
}

/* signature_scan has limited the depth. */
static ktune_status add_block(outline *code, code_span rest, const char *space)
{
    while (rest.first < rest.end) {
        const code_token *open = signature_scope_opening(rest);
        if (open) {
            bool is_named = !space && code_is(rest.first, "namespace") && code_is_name(rest.first + 1);
            TRY(add_block(code, code_inside(open, rest.end), is_named ? rest.first[1].text : space));
            rest.first = code_next(open, rest.end);
        } else {
            code_declaration read = signature_take_declaration(&rest);
            TRY(add_declaration(code, &read, space));
        }
    }
    return KTUNE_OK;
}

static bool has_launch(code_span tokens)
{
    CODE_EACH (at, tokens)
        if ((code_is(at, "<<") && code_is(at + 1, "<")) ||
            code_in(at, "cudaLaunchKernel hipLaunch* clEnqueueNDRangeKernel"))
            return true;
    return false;
}

static bool is_method_of(const declaration *function, const char *owner)
{
    return function->kind == DECLARES_FUNCTION && code_is(function->parameters.first - 3, "::") &&
           code_is(function->parameters.first - 4, owner);
}

static ktune_status add_members(outline *code, size_t position)
{
    declaration owner = code->declarations.items[position];
    size_t first = code->declarations.count;
    code->declarations.items[position].is_launcher = true;
    for (code_span rest = owner.body; rest.first < rest.end;) {
        if (code_in(rest.first, "public private protected")) {
            rest.first += 2;
            continue;
        }
        code_declaration read = signature_take_declaration(&rest);
        if (!read.body || !code_is(read.parameters - 2, "~"))
            TRY(add_declaration(code, &read, owner.space));
    }
    EACH_DECLARATION (one, code)
        one->is_member |= one >= code->declarations.items + first || is_method_of(one, owner.name);
    return KTUNE_OK;
}

static ktune_status add_launchers(outline *code)
{
    for (size_t i = 0, count = code->declarations.count; i < count; i++) {
        declaration holder = code->declarations.items[i];
        if (holder.kind == DECLARES_OTHER || !has_launch(holder.body))
            continue;
        for (size_t k = 0; k < count; k++) {
            const declaration *owner = &code->declarations.items[k];
            if (owner->kind == DECLARES_STRUCT && !owner->is_launcher &&
                (k == i || is_method_of(&holder, owner->name)))
                TRY(add_members(code, k));
        }
    }
    return KTUNE_OK;
}

ktune_status outline_index(outline *code, code_unit *unit)
{
    outline_free(code);
    *code = (outline){.unit = unit, .names.width = HASH_WORDS};
    TRY(add_block(code, unit->code.tokens, NULL));
    TRY(add_launchers(code));
    for (size_t i = code->declarations.count; i-- > 0;) {
        declaration *one = &code->declarations.items[i];
        uint32_t number = 0;
        TRY(keyset_add_string(&code->names, one->name, &number));
        TRY(number == code->first.count ? ARRAY_PUSH(&code->first, NULL) : KTUNE_OK);
        one->same_name = code->first.items[number];
        code->first.items[number] = one;
    }
    return KTUNE_OK;
}

void outline_free(outline *code)
{
    free(code->declarations.items);
    free((void *)code->first.items);
    keyset_free(&code->names);
    *code = (outline){0};
}

declaration *outline_find(const outline *code, const char *name)
{
    uint32_t number = code->first.count ? keyset_find_string(&code->names, name) : KEYSET_ABSENT;
    return number == KEYSET_ABSENT ? NULL : code->first.items[number];
}

static void reach(outline *code, code_span tokens, int depth)
{
    CODE_EACH (at, tokens) {
        declaration *one = code_is_name(at) && !code_in(at - 1, ". ->") ? outline_find(code, at->text) : NULL;
        for (; one && !one->is_reached && depth < CODE_MAX_NESTING; one = one->same_name) {
            if (one->is_member)
                continue;
            /* A kernel's argument or variable may have the name of a host function. */
            if (one->kind == DECLARES_FUNCTION && !code_in(at + 1, "( < > ,"))
                break;
            one->is_reached = true;
            reach(code, one->tokens, depth + 1);
        }
    }
}

void outline_reach(outline *code, code_span tokens)
{
    reach(code, tokens, 0);
}

static bool mentions(const outline *code, code_span body, const char *kernel, int distance)
{
    size_t length = strlen(kernel);
    CODE_EACH (at, body) {
        bool quoted =
            *at->text == '"' && strncmp(at->text + 1, kernel, length) == 0 && at->text[length + 1] == '"';
        if (distance == 1 && (quoted || code_in(at, "clEnqueueNDRangeKernel") || code_is(at, kernel)))
            return true;
        for (const declaration *one = distance > 1 && code_is_name(at) ? outline_find(code, at->text) : NULL;
             one; one = one->same_name)
            if (one->distance == distance - 1)
                return true;
    }
    return false;
}

void outline_find_callers(outline *code, const char *kernel)
{
    bool found = true;
    code->wanted = kernel;
    for (int distance = 1; found && distance <= MAX_DISTANCE; distance++) {
        found = false;
        EACH_DECLARATION (one, code) {
            if (one->kind != DECLARES_FUNCTION || one->is_kernel || one->distance ||
                !mentions(code, one->body, kernel, distance))
                continue;
            one->distance = distance;
            found = true;
        }
    }
}
