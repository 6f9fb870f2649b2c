#include "device/cuda/interpreter/declaration.h"

enum { MAX_ALIGNMENT = 1 << 16, MAX_SHARED_BYTES = 1 << 22 };
static const uint64_t MAX_VARIABLE_BYTES = (uint64_t)1 << 36;

ptx_space ptx_space_at(const ptx_lexer *lexer)
{
    static const char *const names[] = {[SPACE_GLOBAL] = ".global",
                                        [SPACE_SHARED] = ".shared",
                                        [SPACE_LOCAL] = ".local",
                                        [SPACE_CONSTANT] = ".const",
                                        [SPACE_PARAMETER] = ".param"};
    for (ptx_space space = SPACE_GLOBAL; space < SPACE_COUNT; space++)
        if (ptx_is(lexer, names[space]))
            return space;
    return SPACE_GENERIC;
}

/* All between the state space and the name. What follows `.ptr` describes what a parameter points to. */
static ktune_status read_attributes(ptx_lexer *lexer, const ptx_type **type, uint64_t *lanes,
                                    uint64_t *alignment)
{
    for (bool of_pointee = false; lexer->kind == PTX_DIRECTIVE;) {
        const ptx_type *named = ptx_type_named(lexer->text + 1, lexer->length - 1);
        if (ptx_take(lexer, ".align")) {
            TRY(ptx_read_count(lexer, MAX_ALIGNMENT, of_pointee ? &(uint64_t){0} : alignment));
        } else if (ptx_take(lexer, ".attribute")) {
            TRY(ptx_is(lexer, "(") ? ptx_skip_group(lexer) : ptx_refuse(lexer, "("));
        } else if (ptx_take(lexer, ".ptr")) {
            of_pointee = true;
        } else if (ptx_is(lexer, ".v2") || ptx_is(lexer, ".v4")) {
            *lanes = (uint64_t)(lexer->text[2] - '0');
            ptx_advance(lexer);
        } else if (named || (of_pointee && ptx_space_at(lexer))) {
            *type = named ? named : *type;
            ptx_advance(lexer);
        } else {
            break;
        }
    }
    return *type && (*type)->bits >= 8 ? KTUNE_OK : ptx_refuse(lexer, "a type");
}

ktune_status ptx_read_declaration(ptx_lexer *lexer, ptx_variable *variable, const ptx_type **type,
                                  ptx_lexer *name)
{
    uint64_t lanes = 1, alignment = 0;
    *variable = (ptx_variable){.space = ptx_space_at(lexer)};
    *type = NULL;
    if (!variable->space)
        return ptx_refuse(lexer, "a state space");
    ptx_advance(lexer);
    TRY(read_attributes(lexer, type, &lanes, &alignment));
    if (lexer->kind != PTX_NAME)
        return ptx_refuse(lexer, "a name");
    *name = *lexer;
    ptx_advance(lexer);
    variable->bytes = lanes * (*type)->packed * (*type)->bits / 8;
    variable->alignment = alignment ? alignment : variable->bytes;
    while (ptx_take(lexer, "[")) {
        uint64_t count = 0;
        if (!ptx_is(lexer, "]"))
            TRY(ptx_read_count(lexer, MAX_VARIABLE_BYTES / MAXIMUM(variable->bytes, 1), &count));
        variable->bytes *= count;
        TRY(ptx_expect(lexer, "]"));
    }
    return KTUNE_OK;
}

ktune_status ptx_place_shared(ptx_module *module, ptx_variable *variable)
{
    if (variable->is_dynamic)
        module->dynamic_alignment = MAXIMUM(module->dynamic_alignment, variable->alignment);
    if (variable->address || variable->is_dynamic)
        return KTUNE_OK;
    size_t alignment = MAXIMUM(variable->alignment, 16); /* as ptxas mostly has it */
    variable->address = (module->shared_end + PTX_SHARED_GAP + alignment - 1) / alignment * alignment;
    if (variable->address + variable->bytes > MAX_SHARED_BYTES)
        return FAIL(KTUNE_INVALID_INPUT, "the shared variable %s is too large", variable->name);
    module->shared_end = variable->address + variable->bytes;
    return KTUNE_OK;
}

ktune_status ptx_find_global(ptx_module *module, const ptx_lexer *name, uint64_t *address,
                             ptx_variable **variable)
{
    hash key = hash_of_bytes(name->text, name->length);
    uint32_t number = keyset_find(&module->function_names, &key);
    *variable = NULL;
    if (number != KEYSET_ABSENT) {
        module->functions.items[number]->is_wanted = true;
        *address = WINDOW_BASE(WINDOW_FUNCTION) + number;
        return KTUNE_OK;
    }
    if ((number = keyset_find(&module->variable_names, &key)) == KEYSET_ABSENT)
        return KTUNE_NOT_FOUND;
    *variable = &module->variables.items[number];
    TRY((*variable)->space == SPACE_SHARED ? ptx_place_shared(module, *variable) : KTUNE_OK);
    *address = (*variable)->address;
    return KTUNE_OK;
}
