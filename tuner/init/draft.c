#include "tuner/init/draft.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/file.h"
#include "tuner/init/quantity_text.h"

void draft_free(draft *state)
{
    if (!state)
        return;
    draft_free(state->reference);
    outline_free(&state->code);
    outline_free(&state->host_code);
    signature_free(&state->unit);
    signature_free(&state->host_unit);
    keyset_free(&state->declared);
    algebra_free(&state->store);
    free(state->accesses.items);
    free((void *)state->arrays.items);
    free((void *)state->conditions.items);
    free((void *)state->assertions.items);
    free((void *)state->divisions.items);
    arena_free(&state->memory);
    free(state);
}

const char *draft_keep(draft *state, text *content)
{
    const char *kept = text_keep(content, &state->memory);
    state->store.failed |= !kept;
    return kept ? kept : "";
}

const char *draft_format(draft *state, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = arena_format_list(&state->memory, format, arguments);
    va_end(arguments);
    state->store.failed |= !kept;
    return kept ? kept : "";
}

const quantity *draft_resolve(draft *state, const quantity *sum)
{
    return quantity_resolve(&state->store, sum);
}

const quantity *draft_symbol(draft *state, symbol *name)
{
    return draft_resolve(state, quantity_symbol(&state->store, name));
}

int64_t draft_estimate(draft *state, const quantity *sum, int64_t otherwise)
{
    return quantity_estimate(draft_resolve(state, sum), otherwise);
}

const char *draft_print(draft *state, fact known)
{
    const quantity *sum = draft_resolve(state, known.value);
    text out = {0};
    if (known.text || !sum)
        return known.text;
    quantity_print(sum, &out);
    return draft_keep(state, &out);
}

void draft_list_add(draft *state, quantity_list *list, const quantity *item)
{
    enum { MOST = 1024 };
    for (size_t i = 0; i < list->count; i++)
        item = list->items[i] == item ? NULL : item;
    if (item && list->count < MOST)
        state->store.failed |= ARRAY_PUSH(list, item) != KTUNE_OK;
}

symbol *draft_add_macro(draft *state, const char *name)
{
    symbol *found = walk_find_symbol(&state->store, name);
    size_t count = 0;
    EACH_SYMBOL (one, &state->store)
        count += one->origin == FROM_MACRO;
    if (found || count == TEMPLATE_MAX_SETTINGS || expr_is_keyword(name))
        return found;
    found = symbol_add(&state->store, name, FROM_MACRO);
    found->role = AS_PARAMETER;
    return found;
}

const char *draft_free_name(draft *state, const char *name, const symbol *owner)
{
    for (;; name = draft_format(state, "%s_", name)) {
        bool taken = expr_is_keyword(name) || code_word_in(name, "i random device workspace_bytes");
        EACH_SYMBOL (one, &state->store)
            taken = taken || (one != owner && one->role && !one->alias && strcmp(one->name, name) == 0);
        EACH_ARGUMENT (one, state)
            taken = taken || (one->kind != ARGUMENT_SCALAR && strcmp(one->name, name) == 0);
        if (!taken || state->store.failed)
            return name;
    }
}

const char *draft_free_macro(draft *state, const char *name)
{
    for (;; name = draft_format(state, "%s_", name)) {
        bool taken = strcmp(draft_free_name(state, name, NULL), name) != 0;
        CODE_EACH (at, state->unit.code.written)
            taken = taken || code_is(at, name);
        if (!taken || state->store.failed)
            return name;
    }
}

draft_argument *draft_owner(draft *state, const memory_block *memory)
{
    EACH_ARGUMENT (one, state)
        if (one->memory == memory)
            return one;
    return NULL;
}

const quantity *draft_threads(draft *state)
{
    const quantity *threads = quantity_number(&state->store, 1);
    for (int axis = 0; axis < 3; axis++)
        threads = quantity_multiply(&state->store, threads, state->block[axis].value);
    return draft_resolve(state, threads);
}

int draft_count_axes(draft *state)
{
    const quantity *one = quantity_number(&state->store, 1);
    int count = 3;
    while (count > 1 && !state->block[count - 1].text && !state->grid[count - 1].text &&
           draft_resolve(state, state->block[count - 1].value) == one &&
           draft_resolve(state, state->grid[count - 1].value) == one)
        count--;
    return count;
}

const char *draft_type_name(draft *state, const code_type *type)
{
    const symbol *setting = type->macro ? walk_find_symbol(&state->store, type->macro) : NULL;
    element_type named;
    if (setting && setting->word && !type->record && !element_parse(setting->word, &named))
        return setting->name;
    return type->record ? type->record->name : draft_format(state, "%s", element_name(type->element).text);
}

ktune_status init_refuse_overwriting(const init_request *request, const char *path)
{
    if (request->destination && file_is_same(request->destination, path))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the template would replace %s, which is one of its inputs",
                    path);
    return KTUNE_OK;
}

const char *draft_path(draft *state, const char *path)
{
    char from[PATH_MAX], to[PATH_MAX];
    const char *destination = state->request->destination ? state->request->destination : "",
               *here = file_beside(&state->memory, destination, "."),
               *there = file_beside(&state->memory, path, ".");
    if (!here || !there || !realpath(here, from) || !realpath(there, to))
        return path;
    const char *folder = draft_format(state, "%s/", from[1] ? from : ""),
               *wanted = draft_format(state, "%s/", to[1] ? to : "");
    size_t shared = 0;
    for (size_t i = 0; folder[i] && folder[i] == wanted[i]; i++)
        shared = folder[i] == '/' ? i + 1 : shared;
    text out = {0};
    for (const char *at = folder + shared; *at; at++)
        text_add(&out, *at == '/' ? "../" : "");
    text_format(&out, "%s%s", wanted + shared, file_base_name(path));
    return draft_keep(state, &out);
}

unsigned draft_uses(draft *state, const memory_block *memory)
{
    unsigned uses = 0;
    if (state->is_shader && memory && draft_owner(state, memory))
        return draft_owner(state, memory)->known_uses;
    EACH_ACCESS (access, state)
        uses |= access->memory == memory ? access->uses : 0;
    return uses;
}
