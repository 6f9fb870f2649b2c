/* Reads the top level of a module. A function's body is read only when a kernel needs it. */
#include <stdlib.h>
#include <string.h>

#include "device/cuda/interpreter/body.h"
#include "device/cuda/interpreter/declaration.h"

enum { MAX_VARIABLES = 60000, MAX_VARIABLE_BYTES = 1 << 30 /* of all together */ };

/* ---- Variables ---- */

/* An address: `name`, `generic(name)`, or either with an offset. */
static ktune_status read_address(ptx_module *module, ptx_lexer *lexer, uint64_t *bits)
{
    bool is_generic = ptx_take(lexer, "generic");
    ptx_variable *variable = NULL;
    uint64_t offset = 0;
    TRY(is_generic ? ptx_expect(lexer, "(") : KTUNE_OK);
    ktune_status status = ptx_find_global(module, lexer, bits, &variable);
    TRY(status == KTUNE_NOT_FOUND ? ptx_refuse(lexer, "a name that is declared") : status);
    ptx_advance(lexer);
    TRY(is_generic ? ptx_expect(lexer, ")") : KTUNE_OK);
    if (ptx_take(lexer, "+"))
        TRY(ptx_read_count(lexer, UINT64_MAX, &offset));
    *bits +=
        offset + (is_generic && variable && variable->space == SPACE_SHARED ? WINDOW_BASE(WINDOW_SHARED) : 0);
    return KTUNE_OK;
}

/* One byte of an address is written as its mask, as in 0xFF00(name). */
static ktune_status read_value(ptx_module *module, ptx_lexer *lexer, const ptx_type *type, uint64_t *bits)
{
    if (lexer->kind == PTX_NAME)
        return read_address(module, lexer, bits);
    TRY(ptx_read_literal(lexer, type, bits));
    uint64_t mask = *bits;
    if (!mask || !ptx_take(lexer, "("))
        return KTUNE_OK;
    TRY(read_address(module, lexer, bits));
    *bits = (*bits & mask) >> __builtin_ctzll(mask);
    return ptx_expect(lexer, ")");
}

static ktune_status read_values(ptx_module *module, ptx_lexer *lexer, const ptx_type *type,
                                const ptx_variable *variable)
{
    size_t bytes = (size_t)type->packed * type->bits / 8, filled = 0;
    while (!ptx_is(lexer, ";")) {
        uint64_t bits = 0;
        if (ptx_take(lexer, "{") || ptx_take(lexer, "}") || ptx_take(lexer, ","))
            continue;
        if (filled + bytes > variable->bytes || !variable->data)
            return ptx_refuse(lexer, "no more values");
        TRY(read_value(module, lexer, type, &bits));
        memcpy(variable->data + filled, &bits, bytes);
        filled += bytes;
    }
    return KTUNE_OK;
}

static ktune_status read_variable(ptx_module *module, ptx_lexer *lexer, bool is_extern)
{
    ptx_variable read;
    const ptx_type *type = NULL;
    ptx_lexer name;
    uint32_t number = 0;
    TRY(ptx_read_declaration(lexer, &read, &type, &name));
    if (read.space == SPACE_LOCAL || read.space == SPACE_PARAMETER ||
        module->variables.count >= MAX_VARIABLES)
        return ptx_refuse(&name, "a variable that a module may have");
    if ((module->variable_bytes += read.bytes) > MAX_VARIABLE_BYTES)
        return FAIL(KTUNE_INVALID_INPUT, "PTX line %u: the variables need more than the interpreter's %d MiB",
                    name.line, MAX_VARIABLE_BYTES >> 20);
    hash key = hash_of_bytes(name.text, name.length);
    TRY(ARRAY_RESERVE(&module->variables, module->variables.count + 1));
    TRY(keyset_add(&module->variable_names, &key, &number));
    read.name = arena_copy(&module->memory, name.text, name.length);
    read.is_dynamic = is_extern && read.space == SPACE_SHARED;
    if (read.space != SPACE_SHARED) {
        read.address = VARIABLE_ADDRESS(number);
        read.data = arena_array(&module->memory, read.bytes + 1, 1);
    }
    module->variables.count = module->variable_names.count;
    module->variables.items[number] = read;
    if (!read.name || (read.space != SPACE_SHARED && !read.data))
        return KTUNE_NO_MEMORY;
    TRY(ptx_take(lexer, "=") ? read_values(module, lexer, type, &read) : KTUNE_OK);
    return ptx_expect(lexer, ";");
}

/* ---- Functions ---- */

static ktune_status declare_function(ptx_module *module, const ptx_lexer *name, ptx_function **result)
{
    hash key = hash_of_bytes(name->text, name->length);
    uint32_t number = keyset_find(&module->function_names, &key);
    if (number != KEYSET_ABSENT) {
        *result = module->functions.items[number];
        return KTUNE_OK;
    }
    if (!(*result = ARENA_NEW(&module->memory, ptx_function, 1)) ||
        !((*result)->name = arena_copy(&module->memory, name->text, name->length)))
        return KTUNE_NO_MEMORY;
    TRY(ARRAY_PUSH(&module->functions, *result));
    return keyset_add(&module->function_names, &key, NULL);
}

static ktune_status read_function(ptx_module *module, ptx_lexer *lexer, bool is_entry)
{
    ptx_function *function = NULL;
    if (ptx_take(lexer, ".attribute"))
        TRY(ptx_is(lexer, "(") ? ptx_skip_group(lexer) : ptx_refuse(lexer, "("));
    ptx_lexer start = *lexer;
    TRY(ptx_is(lexer, "(") ? ptx_skip_group(lexer) : KTUNE_OK);
    TRY(lexer->kind == PTX_NAME ? declare_function(module, lexer, &function) : ptx_refuse(lexer, "a name"));
    while (lexer->kind != PTX_END && !ptx_is(lexer, "{") && !ptx_is(lexer, ";"))
        TRY(ptx_is(lexer, ".pragma") ? ptx_skip_statement(lexer) : (ptx_advance(lexer), KTUNE_OK));
    if (ptx_take(lexer, ";"))
        return KTUNE_OK;
    function->is_entry = is_entry;
    function->text = start.text;
    function->text_line = start.line;
    return ptx_skip_group(lexer);
}

/* ---- The rest ---- */

/* What is inlined from these is reported at the line that calls it. */
static bool is_system_file(const char *name)
{
    const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name,
               *folder = strstr(name, "/include/");
    size_t before = folder ? (size_t)(folder - name) : 0;
    return strncmp(base, "__", 2) == 0 || strncmp(base, "prelude.", 8) == 0 ||
           memmem(name, before, "cuda", 4) || memmem(name, before, "nvidia", 6) ||
           memmem(name, before, "targets/", 8);
}

static ktune_status read_file_name(ptx_module *module, ptx_lexer *lexer)
{
    ptx_file file = {0};
    TRY(ptx_read_count(lexer, UINT32_MAX, &file.number));
    if (lexer->kind != PTX_STRING || lexer->length < 2)
        return ptx_refuse(lexer, "a file's name");
    if (!(file.name = arena_copy(&module->memory, lexer->text + 1, lexer->length - 2)))
        return KTUNE_NO_MEMORY;
    file.is_system = is_system_file(file.name);
    ptx_skip_line(lexer);
    return ARRAY_PUSH(&module->files, file);
}

static ktune_status read_directive(ptx_module *module, ptx_lexer *lexer)
{
    bool is_extern = false;
    while (ptx_take(lexer, ".visible") || ptx_take(lexer, ".weak") || ptx_take(lexer, ".common") ||
           ptx_is(lexer, ".extern"))
        is_extern |= ptx_take(lexer, ".extern");
    if (ptx_space_at(lexer))
        return read_variable(module, lexer, is_extern);
    if (ptx_take(lexer, ".entry"))
        return read_function(module, lexer, true);
    if (ptx_take(lexer, ".func"))
        return read_function(module, lexer, false);
    if (ptx_take(lexer, ".file"))
        return read_file_name(module, lexer);
    if (ptx_take(lexer, ".address_size"))
        return ptx_expect(lexer, "64");
    if (ptx_take(lexer, ".pragma") || ptx_take(lexer, ".alias"))
        return ptx_skip_statement(lexer);
    if (ptx_take(lexer, ".section")) {
        ptx_advance(lexer);
        return ptx_is(lexer, "{") ? ptx_skip_group(lexer) : ptx_refuse(lexer, "{");
    }
    if (!ptx_is(lexer, ".version") && !ptx_is(lexer, ".target"))
        return ptx_refuse(lexer, "a directive that the interpreter knows");
    ptx_skip_line(lexer);
    return KTUNE_OK;
}

ktune_status ptx_module_open(const char *text, ptx_module **result)
{
    ptx_module *module = calloc(1, sizeof *module);
    if (!(*result = module))
        return FAIL_MEMORY();
    module->function_names.width = module->variable_names.width = module->spellings.width = HASH_WORDS;
    module->constant_values.width = 2;
    const char *kept = arena_string(&module->memory, text);
    ktune_status status = kept ? KTUNE_OK : KTUNE_NO_MEMORY;
    /* Its address stands for the offset. */
    ptx_lexer reserved = ptx_lexer_at(".shared .align 16 .b8 %reserved_smem_offset_1[1024];", 1);
    if (!status)
        status = read_directive(module, &reserved);
    for (ptx_lexer lexer = ptx_lexer_at(kept ? kept : "", 1); !status && lexer.kind != PTX_END;)
        status = read_directive(module, &lexer);
    if (status) {
        ptx_module_close(module);
        *result = NULL;
    }
    return status;
}

void ptx_module_close(ptx_module *module)
{
    if (!module)
        return;
    for (size_t i = 0; i < module->functions.count; i++) {
        ptx_function *function = module->functions.items[i];
        free(function->slots.items);
        free(function->code.items);
        free(function->blocks.items);
        free(function->loops.items);
    }
    free((void *)module->functions.items);
    free(module->variables.items);
    free(module->files.items);
    free((void *)module->forms.items);
    free(module->constants.items);
    keyset_free(&module->function_names);
    keyset_free(&module->variable_names);
    keyset_free(&module->spellings);
    keyset_free(&module->constant_values);
    arena_free(&module->memory);
    free(module);
}

ktune_status ptx_module_entry(ptx_module *module, const char *name, ptx_function **result)
{
    hash key = hash_of_bytes(name, strlen(name));
    uint32_t number = keyset_find(&module->function_names, &key);
    if (number == KEYSET_ABSENT || !module->functions.items[number]->is_entry)
        return FAIL(KTUNE_NOT_FOUND, "the PTX has no kernel named %s", name);
    *result = module->functions.items[number];
    (*result)->is_wanted = true;
    for (bool again = true; again;) {
        again = false;
        for (size_t i = 0; i < module->functions.count; i++) {
            ptx_function *function = module->functions.items[i];
            if (function->is_wanted && function->text && !function->is_parsed) {
                TRY(ptx_read_body(module, function));
                again = true;
            }
        }
    }
    return KTUNE_OK;
}

ptx_variable *ptx_module_variable(const ptx_module *module, const char *name)
{
    hash key = hash_of_bytes(name, strlen(name));
    uint32_t number = keyset_find(&module->variable_names, &key);
    return number == KEYSET_ABSENT ? NULL : &module->variables.items[number];
}
