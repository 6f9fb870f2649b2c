#include "device/cuda/interpreter/operands.h"

#include <string.h>

#include "base/name.h"
#include "device/cuda/interpreter/declaration.h"

enum { MAX_CONSTANTS = 1 << 18 };

/* The device has one SM. */
/* clang-format off */
static const struct {
    const char *name;
    ptx_special row; /* SPECIAL_COUNT for a constant */
    bool has_axes;
    uint32_t constant;
} specials[] = {
    {"%tid", SPECIAL_THREAD, true, 0}, {"%ntid", SPECIAL_BLOCK_SHAPE, true, 0}, {"%ctaid", SPECIAL_BLOCK, true, 0},
    {"%nctaid", SPECIAL_GRID_SHAPE, true, 0}, {"%laneid", SPECIAL_LANE, false, 0},
    {"%lanemask_eq", SPECIAL_LANES_EQUAL, false, 0}, {"%lanemask_lt", SPECIAL_LANES_BELOW, false, 0},
    {"%lanemask_le", SPECIAL_LANES_UP_TO, false, 0}, {"%lanemask_ge", SPECIAL_LANES_FROM, false, 0},
    {"%lanemask_gt", SPECIAL_LANES_ABOVE, false, 0}, {"%warpid", SPECIAL_WARP, false, 0},
    {"%clock", SPECIAL_CLOCK, false, 0}, {"%clock64", SPECIAL_CLOCK, false, 0},
    {"%globaltimer", SPECIAL_CLOCK, false, 0}, {"%dynamic_smem_size", SPECIAL_DYNAMIC_SHARED_BYTES, false, 0},
    {"%clusterid", SPECIAL_CLUSTER, true, 0}, {"%nclusterid", SPECIAL_CLUSTER_GRID, true, 0},
    {"%cluster_ctaid", SPECIAL_BLOCK_IN_CLUSTER, true, 0}, {"%cluster_nctaid", SPECIAL_CLUSTER_SHAPE, true, 0},
    {"%cluster_ctarank", SPECIAL_RANK, false, 0}, {"%cluster_nctarank", SPECIAL_CLUSTER_BLOCKS, false, 0},
    {"%is_explicit_cluster", SPECIAL_HAS_CLUSTERS, false, 0}, {"%envreg1", SPECIAL_WORKSPACE_HIGH, false, 0},
    {"%envreg2", SPECIAL_WORKSPACE_LOW, false, 0},
    {"WARP_SZ", SPECIAL_COUNT, false, WARP_SIZE}, {"%nwarpid", SPECIAL_COUNT, false, 64},
    {"%smid", SPECIAL_COUNT, false, 0}, {"%nsmid", SPECIAL_COUNT, false, 1}, {"%gridid", SPECIAL_COUNT, false, 1},
};
/* clang-format on */

ktune_status ptx_constant(ptx_module *module, uint64_t bits, ptx_atom *result)
{
    *result = (ptx_atom){.bank = BANK_CONSTANT};
    if (module->constants.count >= MAX_CONSTANTS)
        return FAIL(KTUNE_INVALID_INPUT, "the PTX has more than the interpreter's %d constants",
                    MAX_CONSTANTS);
    TRY(ARRAY_RESERVE(&module->constants, module->constants.count + 1));
    TRY(keyset_add(&module->constant_values, &bits, &result->row));
    for (int lane = 0; result->row == module->constants.count && lane < WARP_SIZE; lane++)
        module->constants.items[result->row].lanes[lane] = bits;
    module->constants.count = module->constant_values.count;
    return KTUNE_OK;
}

static bool find_symbol(const ptx_operand_reader *reader, ptx_atom *result)
{
    const char *text = reader->lexer.text;
    size_t length = reader->lexer.length;
    for (size_t i = reader->symbols.count; i--;) {
        const ptx_symbol *symbol = &reader->symbols.items[i];
        if ((symbol->count ? symbol->length >= length : symbol->length != length) ||
            (symbol->count && !name_is_digit(text[symbol->length])) ||
            memcmp(symbol->name, text, symbol->length) != 0)
            continue;
        size_t at = symbol->length, number = 0;
        for (; at < length && name_is_digit(text[at]) && number < symbol->count; at++)
            number = 10 * number + (size_t)(text[at] - '0');
        if (at == length && number < MAXIMUM(symbol->count, 1)) {
            *result = symbol->atom;
            result->name += (uint32_t)number;
            return true;
        }
    }
    return false;
}

static ktune_status find_special(ptx_operand_reader *reader, ptx_atom *result)
{
    const ptx_lexer *name = &reader->lexer;
    char last = name->text[name->length - 1];
    bool has_axis = name->length > 2 && name->text[name->length - 2] == '.' && last >= 'x' && last <= 'z';
    size_t length = name->length - (has_axis ? 2 : 0);
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (has_axis != specials[i].has_axes || strncmp(specials[i].name, name->text, length) != 0 ||
            specials[i].name[length])
            continue;
        *result = (ptx_atom){.bank = BANK_SPECIAL, .row = specials[i].row + (has_axis ? last - 'x' : 0)};
        reader->module->names_workspace |= specials[i].row == SPECIAL_WORKSPACE_LOW;
        return specials[i].row == SPECIAL_COUNT ? ptx_constant(reader->module, specials[i].constant, result)
                                                : KTUNE_OK;
    }
    return KTUNE_NOT_FOUND;
}

static ktune_status find_name(ptx_operand_reader *reader, ptx_atom *result)
{
    ptx_variable *variable = NULL;
    uint64_t address = 0;
    *result = (ptx_atom){0};
    if (find_symbol(reader, result) || ptx_is(&reader->lexer, "_"))
        return KTUNE_OK;
    ktune_status status = find_special(reader, result);
    if (status != KTUNE_NOT_FOUND)
        return status;
    status = ptx_find_global(reader->module, &reader->lexer, &address, &variable);
    if (status == KTUNE_NOT_FOUND && *reader->lexer.text == '%') {
        reader->unknown = reader->lexer;
        return KTUNE_OK;
    }
    TRY(status == KTUNE_NOT_FOUND ? ptx_refuse(&reader->lexer, "a name that is declared") : status);
    *result = (ptx_atom){.bank = BANK_SPECIAL, .row = SPECIAL_DYNAMIC_SHARED};
    return variable && variable->is_dynamic ? KTUNE_OK : ptx_constant(reader->module, address, result);
}

ktune_status ptx_read_atom(ptx_operand_reader *reader, const ptx_type *type, ptx_atom *result)
{
    uint64_t bits = 0;
    if (reader->lexer.kind != PTX_NAME) {
        TRY(ptx_read_literal(&reader->lexer, type, &bits));
        return ptx_constant(reader->module, bits, result);
    }
    TRY(find_name(reader, result));
    ptx_advance(&reader->lexer);
    return KTUNE_OK;
}

static ktune_status add_atom(ptx_operand_reader *reader, const ptx_type *type, ptx_operand *operand)
{
    if (reader->atom_count + 1 >= PTX_MAX_ATOMS) /* one is for the guard */
        return ptx_refuse(&reader->lexer, "fewer operands");
    operand->count++;
    return ptx_read_atom(reader, type, &reader->atoms[reader->atom_count++]);
}

static ktune_status add_list(ptx_operand_reader *reader, const ptx_type *type, ptx_operand *operand,
                             const char *closing)
{
    if (*closing == ')' && ptx_take(&reader->lexer, closing))
        return KTUNE_OK;
    do
        TRY(add_atom(reader, type, operand));
    while (ptx_take(&reader->lexer, ","));
    return ptx_expect(&reader->lexer, closing);
}

static ktune_status read_offset(ptx_lexer *lexer, ptx_operand *operand)
{
    uint64_t offset = 0;
    if (ptx_take(lexer, "+") || ptx_is(lexer, "-"))
        TRY(ptx_read_count(lexer, UINT64_MAX, &offset));
    operand->offset = (int64_t)offset;
    return KTUNE_OK;
}

static ktune_status read_operand(ptx_operand_reader *reader, const ptx_type *type, ptx_operand *operand)
{
    ptx_lexer *lexer = &reader->lexer;
    if (ptx_take(lexer, "{")) {
        operand->kind = OPERAND_VECTOR;
        return add_list(reader, type, operand, "}");
    }
    if (ptx_take(lexer, "(")) {
        operand->kind = OPERAND_ARGUMENTS;
        return add_list(reader, type, operand, ")");
    }
    operand->kind = ptx_take(lexer, "[") ? OPERAND_ADDRESS : OPERAND_VALUE;
    operand->is_negated = ptx_take(lexer, "!");
    TRY(add_atom(reader, type, operand));
    TRY(read_offset(lexer, operand));
    if (operand->kind == OPERAND_ADDRESS) {
        if (ptx_take(lexer, ","))
            TRY(ptx_take(lexer, "{") ? add_list(reader, type, operand, "}")
                                     : add_atom(reader, type, operand));
        return ptx_expect(lexer, "]");
    }
    if (!ptx_take(lexer, "|"))
        return KTUNE_OK;
    operand->kind = OPERAND_PAIR;
    return add_atom(reader, type, operand);
}

/* Also marks what it writes. */
static bool operand_fits(ptx_operand_reader *reader, const ptx_operand *operand, char letter)
{
    static const char *const letters[] = {
        [OPERAND_VALUE] = "dsDSp*", [OPERAND_PAIR] = "p",      [OPERAND_VECTOR] = "DS*",
        [OPERAND_ADDRESS] = "a*",   [OPERAND_ARGUMENTS] = "*", [OPERAND_LABEL] = "l"};
    bool fits = strchr(letters[operand->kind], letter);
    for (int i = 0; strchr("dDp", letter) && i < operand->count; i++) {
        reader->atoms[operand->first + i].is_written = true;
        fits &= reader->atoms[operand->first + i].bank == BANK_REGISTER;
    }
    return fits;
}

ktune_status ptx_read_operands(ptx_operand_reader *reader, const ptx_form *form)
{
    ptx_lexer *lexer = &reader->lexer;
    const char *letters = form->opcode->operands;
    bool may_end = false;
    reader->atom_count = reader->operand_count = 0;
    for (bool goes_on = !ptx_is(lexer, ";"); goes_on; goes_on = ptx_take(lexer, ",")) {
        ptx_lexer start = *lexer;
        ptx_operand *operand = &reader->operands[reader->operand_count];
        may_end |= *letters == '?';
        letters += *letters == '?';
        if (!*letters || reader->operand_count++ == PTX_MAX_OPERANDS)
            return ptx_refuse(lexer, "no more operands");
        *operand = (ptx_operand){.kind = OPERAND_LABEL, .first = reader->atom_count};
        if (*letters == 'l') {
            reader->label = *lexer;
            ptx_advance(lexer);
        } else {
            TRY(read_operand(reader, form->types[COUNT_OF(form->types) - 1], operand));
        }
        if (!operand_fits(reader, operand, *letters))
            return ptx_refuse(&start, "another kind of operand");
        letters += *letters != '*';
    }
    if (*letters && !may_end && *letters != '?' && *letters != '*')
        return ptx_refuse(lexer, "another operand");
    return ptx_expect(lexer, ";");
}
