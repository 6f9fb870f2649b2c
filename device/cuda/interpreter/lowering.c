#include "device/cuda/interpreter/lowering.h"

#include <string.h>

/* In cycles, from an instruction to one that needs its result. */
enum {
    ALU_LATENCY = 4,
    DOUBLE_LATENCY = 12,
    SPECIAL_LATENCY = 20,
    SHUFFLE_LATENCY = 25,
    MATRIX_LATENCY = 25,
    BRANCH_LATENCY = 12
};
enum {
    MAX_PREDICATED = 7 /* instructions under a branch */,
    WIDEST_ACCESS = 16,
    MERGING_REACH = 256 /* instructions */
};

static bool is_named(const ptx_instruction *instruction, const char *name)
{
    return instruction && instruction->form->opcode && strcmp(instruction->form->opcode->name, name) == 0;
}

static void emit(lowered_instruction *out, demand pipe, float count, float latency)
{
    out->pipes[DEMAND_ISSUE] += count;
    if (pipe != DEMAND_ISSUE)
        out->pipes[pipe] += count;
    out->latency += latency;
}

/* ptxas does additions on whichever of the two pipes is idle. */
static void emit_additions(lowered_instruction *out, float count)
{
    emit(out, DEMAND_INTEGER, count / 2, ALU_LATENCY * count);
    emit(out, DEMAND_FLOAT, count / 2, 0);
}

static void emit_reals(lowered_instruction *out, const ptx_type *type, float count)
{
    emit(out, type->bits == 64 ? DEMAND_DOUBLE : DEMAND_FLOAT, count,
         count * (type->bits == 64 ? DOUBLE_LATENCY : ALU_LATENCY));
}

/* An exact result takes Newton steps, and a test for the operands that need a slower way. */
static void lower_function_call(const ptx_form *form, lowered_instruction *out)
{
    const ptx_type *type = form->types[0];
    bool is_exact = !(form->with & (WITH_APPROX | WITH_FULL)),
         divides = form->opcode->cost == COST_REAL_DIVIDE;
    emit(out, DEMAND_SPECIAL, type->packed, SPECIAL_LATENCY);
    if (is_exact || (type->bits == 64 && !(form->with & WITH_FTZ))) {
        emit_reals(out, type, type->bits == 64 ? 8 : divides ? 5 : 4);
        emit(out, DEMAND_INTEGER, 1, 0);
        emit(out, DEMAND_ISSUE, 3, BRANCH_LATENCY);
    } else if (!(form->with & WITH_FTZ) && type->bits == 32) { /* it scales subnormal numbers */
        emit(out, DEMAND_INTEGER, 1, ALU_LATENCY);
        emit_reals(out, type, 2.0F + divides);
    } else {
        emit_reals(out, type, divides || form->spelling[0] == 'c' || form->spelling[1] == 'i');
    }
}

static void lower_conversion(const ptx_form *form, lowered_instruction *out)
{
    const ptx_type *to = form->types[0], *from = form->types[1];
    bool is_real = to->kind == KIND_REAL && from->kind == KIND_REAL;
    if (to->kind != KIND_REAL && from->kind != KIND_REAL)
        return;
    if (to->bits == 64 || from->bits == 64)
        emit(out, DEMAND_DOUBLE, 1, DOUBLE_LATENCY);
    else if (is_real && !(form->with & WITH_INTEGRAL))
        emit(out, to->bits < from->bits ? DEMAND_INTEGER : DEMAND_FLOAT, 1, ALU_LATENCY);
    else
        emit(out, DEMAND_SPECIAL, 1, SPECIAL_LATENCY);
}

/* As many multiply-adds of halves as take the same time. */
static void lower_product(const ptx_form *form, lowered_instruction *out)
{
    float products = (float)form->shape[0] * (float)form->shape[1] * (float)form->shape[2] / WARP_SIZE;
    float bits = form->type_count == 4 ? form->types[1]->bits : 16;
    if (ptx_is_warpgroup_product(form)) { /* each k is 32 bytes, and two columns take a cycle */
        out->pipes[DEMAND_TENSOR] = (float)form->shape[1] * WARPGROUP_ROWS * 16 / WARP_SIZE / WARPGROUP_WARPS;
        emit(out, DEMAND_ISSUE, 1, (float)form->shape[1] / 2);
        return;
    }
    out->pipes[DEMAND_TENSOR] = products * (bits == 64 ? 16 : bits / 16);
    emit(out, DEMAND_ISSUE, MAXIMUM(products / 64, 1), MATRIX_LATENCY);
}

static bool is_constant(const ptx_function *function, const ptx_atom *atom)
{
    const ptx_instruction *writer = study_writer(function, atom);
    return atom->bank == BANK_CONSTANT || (is_named(writer, "mov") && writer->atoms[1].bank == BANK_CONSTANT);
}

/* Parameters, and constant memory at a fixed address, are operands of other instructions. */
static void lower_access(const ptx_function *function, const ptx_instruction *instruction,
                         lowered_instruction *out)
{
    ptx_space space = instruction->form->space;
    out->is_merged = space == SPACE_PARAMETER ||
                     (space == SPACE_CONSTANT &&
                      is_constant(function, &instruction->atoms[instruction->operands[1].first]));
    emit(out, DEMAND_ISSUE, !out->is_merged, 0);
}

static void lower_alone(const ptx_function *function, const ptx_instruction *instruction,
                        lowered_instruction *out)
{
    const ptx_form *form = instruction->form;
    const ptx_type *type = form->types[0];
    float words = type->bits == 64 ? 2 : 1;
    switch (form->opcode->cost) {
    case COST_MOVE:
        break;
    case COST_LOGIC:
        if (type->bits == 64 && type->kind == KIND_REAL && !is_named(instruction, "selp"))
            emit_reals(out, type, 1);
        else
            emit(out, DEMAND_INTEGER, words, ALU_LATENCY);
        break;
    case COST_ADD:
        emit_additions(out, words);
        break;
    case COST_MULTIPLY:
        emit(out, DEMAND_FLOAT, words * words, ALU_LATENCY * words);
        break;
    case COST_DIVIDE:
        emit(out, DEMAND_SPECIAL, 1, SPECIAL_LATENCY);
        emit_additions(out, 12 * words * words);
        break;
    case COST_BITS:
        emit(out, DEMAND_SPECIAL, words, SPECIAL_LATENCY);
        break;
    case COST_REAL:
        emit_reals(out, type, 1);
        break;
    case COST_REAL_DIVIDE:
    case COST_FUNCTION:
        lower_function_call(form, out);
        break;
    case COST_CONVERT:
        lower_conversion(form, out);
        break;
    case COST_MEMORY:
        lower_access(function, instruction, out);
        break;
    case COST_MATRIX:
        lower_product(form, out);
        break;
    default:
        emit(out, DEMAND_ISSUE, 1,
             form->opcode->cost == COST_SHUFFLE ? SHUFFLE_LATENCY
             : form->opcode->flow >= FLOW_CALL  ? BRANCH_LATENCY
                                                : 0);
    }
}

/* ---- Two instructions that become one ---- */

static bool is_bitwise(const ptx_instruction *instruction)
{
    return is_named(instruction, "and") || is_named(instruction, "or") || is_named(instruction, "xor") ||
           is_named(instruction, "not");
}

static bool absorbs(const ptx_instruction *user, const ptx_instruction *writer)
{
    const ptx_form *own = user->form, *other = writer->form;
    bool adds = is_named(user, "add") || is_named(user, "sub");
    if (own->opcode->cost == COST_REAL)
        return adds && is_named(writer, "mul") && !((own->with | other->with) & WITH_ROUNDING);
    if (!adds)
        return is_bitwise(user) && is_bitwise(writer);
    return other->opcode->cost == COST_ADD || is_named(writer, "shl") ||
           (other->opcode->cost == COST_MULTIPLY && is_named(writer, "mul"));
}

static void fuse(const ptx_function *function, const ptx_instruction *user)
{
    lowered_instruction *own = study_lowered(function, user);
    if (user->form->opcode->flow != FLOW_COMPUTE || user->atom_count < 3 || user->has_guard)
        return;
    const register_facts *result = &function->study->registers[user->atoms[0].name];
    if (user->form->opcode->cost == COST_ADD && user->atoms[2].bank == BANK_CONSTANT && result->writes == 1 &&
        result->reads == result->address_reads) {
        *own = (lowered_instruction){.is_merged = true}; /* the offset of an address */
        return;
    }
    for (int i = 1; i < 3 && !own->has_absorbed; i++) {
        const ptx_instruction *writer = study_writer(function, &user->atoms[i]);
        lowered_instruction *other = writer ? study_lowered(function, writer) : NULL;
        if (!writer || !writer->form->opcode || writer->block != user->block || other->has_absorbed ||
            function->study->registers[user->atoms[i].name].reads != 1 || !absorbs(user, writer))
            continue;
        if (writer->form->opcode->cost == COST_MULTIPLY)
            *own = *other;
        own->has_absorbed = true;
        *other = (lowered_instruction){.is_merged = true};
    }
}

/* ---- Neighbouring words of shared memory, whose alignment is known, take one access ---- */

static unsigned low_zeros_of(const ptx_module *module, const ptx_function *function, const ptx_atom *atom)
{
    if (atom->bank == BANK_REGISTER)
        return function->study->registers[atom->name].low_zeros;
    if (atom->bank == BANK_SPECIAL)
        return atom->row == SPECIAL_DYNAMIC_SHARED ? 4 : 0;
    return (unsigned)__builtin_ctzll(module->constants.items[atom->row].lanes[0] | WIDEST_ACCESS);
}

static unsigned low_zeros_of_result(const ptx_module *module, const ptx_function *function,
                                    const ptx_instruction *instruction)
{
    const ptx_form *form = instruction->form;
    unsigned in[3] = {0};
    if (!form->opcode || form->opcode->flow != FLOW_COMPUTE || form->types[0]->kind == KIND_REAL ||
        form->types[1]->kind == KIND_REAL || (form->with & WITH_HI) ||
        instruction->atom_count - instruction->has_guard != instruction->operand_count)
        return 0;
    for (int i = 1; i < MINIMUM(instruction->operand_count, 4); i++)
        in[i - 1] = low_zeros_of(module, function, &instruction->atoms[i]);
    if (form->opcode->cost == COST_MOVE || form->opcode->cost == COST_CONVERT)
        return in[0];
    if (form->opcode->cost == COST_MULTIPLY)
        return instruction->operand_count > 3 ? MINIMUM(in[0] + in[1], in[2]) : in[0] + in[1];
    if (is_named(instruction, "shl") && instruction->atoms[2].bank == BANK_CONSTANT)
        return in[0] + (module->constants.items[instruction->atoms[2].row].lanes[0] & 63);
    if (is_named(instruction, "and"))
        return MAXIMUM(in[0], in[1]);
    bool keeps = is_named(instruction, "add") || is_named(instruction, "sub") ||
                 is_named(instruction, "or") || is_named(instruction, "xor") || is_named(instruction, "selp");
    return keeps ? MINIMUM(in[0], in[1]) : 0;
}

static void find_alignments(const ptx_module *module, const ptx_function *function)
{
    register_facts *registers = function->study->registers;
    for (uint32_t i = 0; i < function->name_count; i++)
        registers[i].low_zeros = 4;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const ptx_instruction *next = function->code.items;
             next < function->code.items + function->code.count; next++) {
            for (int i = 0; i < next->atom_count && next->atoms[i].is_written; i++) {
                uint8_t *known = &registers[next->atoms[i].name].low_zeros;
                unsigned zeros = *known ? low_zeros_of_result(module, function, next) : 0;
                has_changed |= zeros < *known && registers[next->atoms[i].name].writes > 1;
                *known = (uint8_t)MINIMUM(*known, zeros);
            }
        }
    }
}

static const ptx_operand *shared_address(const ptx_instruction *instruction)
{
    const ptx_form *form = instruction->form;
    bool is_plain = form->space == SPACE_SHARED && !(form->with & WITH_STRONG) && !instruction->has_guard;
    return is_plain && is_named(instruction, "ld")   ? &instruction->operands[1]
           : is_plain && is_named(instruction, "st") ? instruction->operands
                                                     : NULL;
}

static void widen(const ptx_module *module, const ptx_function *function, const ptx_instruction *first)
{
    const ptx_operand *address = shared_address(first);
    if (!address || study_lowered(function, first)->is_merged)
        return;
    const ptx_atom *base = &first->atoms[address->first];
    unsigned bytes = first->form->vector * first->form->types[0]->bits / 8U,
             width = 1U << MINIMUM(low_zeros_of(module, function, base), 4);
    const ptx_instruction *neighbours[WIDEST_ACCESS] = {0};
    unsigned count = 1;
    for (const ptx_instruction *next = first + 1; bytes >= 4 && bytes < width && !next[-1].ends_block &&
                                                  next - first < MERGING_REACH && count * bytes < width;
         next++) {
        const ptx_opcode *opcode = next->form->opcode;
        const ptx_operand *other = next->form == first->form ? shared_address(next) : NULL;
        if (!opcode || opcode->flow >= FLOW_MEMBERS ||
            (next->form->space == SPACE_SHARED && opcode != first->form->opcode) ||
            (next->atom_count && next->atoms[0].is_written && base->bank == BANK_REGISTER &&
             next->atoms[0].name == base->name))
            break;
        const ptx_atom *own = other ? &next->atoms[other->first] : NULL;
        if (own && own->bank == base->bank && own->row == base->row && own->name == base->name &&
            (uint64_t)(other->offset ^ address->offset) < width && !study_lowered(function, next)->is_merged)
            neighbours[count++] = next;
    }
    /* A load may take one word too many. Else the pair in the same half may still go together. */
    if (count * bytes + (first->atoms[0].is_written && count == 3 ? bytes : 0) < width)
        width /= 2;
    for (unsigned i = 1; i < count; i++) {
        if ((uint64_t)(shared_address(neighbours[i])->offset ^ address->offset) >= width || bytes >= width)
            continue;
        *study_lowered(function, neighbours[i]) = (lowered_instruction){.is_merged = true};
        study_lowered(function, first)->widened = (uint8_t)width;
    }
}

/* ---- A branch over a few instructions becomes their predicate ---- */

static void predicate(const ptx_function *function, const ptx_instruction *branch)
{
    float issued = 0;
    if (!is_named(branch, "bra") || branch->targets[0] <= (size_t)(branch - function->code.items))
        return;
    const ptx_instruction *end = &function->code.items[branch->targets[0]];
    for (const ptx_instruction *next = branch + 1; next < end; next++) {
        bool leaves =
            next->target_count && (&function->code.items[next->targets[0]] <= next || next->has_guard);
        issued += next->target_count ? 0 : study_lowered(function, next)->pipes[DEMAND_ISSUE];
        if (issued > MAX_PREDICATED || leaves || !next->form->opcode ||
            (next->form->opcode->flow >= FLOW_MEMBERS && !next->target_count))
            return;
    }
    *study_lowered(function, branch) = (lowered_instruction){.is_merged = true, .skipped_issue = issued};
}

void lower_function(const ptx_module *module, const ptx_function *function)
{
    const ptx_instruction *code = function->code.items, *end = code + function->code.count;
    for (const ptx_instruction *next = code; next < end; next++) {
        if (!next->form->opcode)
            continue;
        lower_alone(function, next, study_lowered(function, next));
        fuse(function, next);
    }
    find_alignments(module, function);
    for (const ptx_instruction *next = code; next < end; next++)
        widen(module, function, next);
    for (const ptx_instruction *next = code; next < end; next++)
        predicate(function, next);
}
