#include "device/cuda/interpreter/study.h"

#include <stdlib.h>
#include <string.h>

static void note_uses(const ptx_function *function, uint32_t position)
{
    const ptx_instruction *instruction = &function->code.items[position];
    register_facts *registers = function->study->registers;
    for (const ptx_atom *atom = instruction->atoms; atom < instruction->atoms + instruction->atom_count;
         atom++) {
        if (atom->bank != BANK_REGISTER)
            continue;
        registers[atom->name].writes += atom->is_written;
        registers[atom->name].reads += !atom->is_written;
        registers[atom->name].writer = atom->is_written ? position : registers[atom->name].writer;
    }
    for (int i = 0; i < instruction->operand_count; i++) {
        const ptx_operand *operand = &instruction->operands[i];
        if (operand->kind == OPERAND_ADDRESS && instruction->atoms[operand->first].bank == BANK_REGISTER)
            registers[instruction->atoms[operand->first].name].address_reads++;
    }
}

static ktune_status open_study(ptx_function *function, arena *memory)
{
    ptx_study *study = function->study = ARENA_NEW(memory, ptx_study, 1);
    if (!study || !(study->registers = ARENA_NEW(memory, register_facts, function->name_count)) ||
        !(study->code = ARENA_NEW(memory, lowered_instruction, function->code.count)) ||
        !(study->loops = ARENA_NEW(memory, loop_facts, function->loops.count + 1)))
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < function->code.count; i++) {
        note_uses(function, i);
        function->code.items[i].is_unneeded = true;
    }
    return KTUNE_OK;
}

/* ---- What addresses and branches depend on ---- */

typedef struct slice {
    uint32_t
        spaces; /* a bit for each from which a needed value is loaded. In global memory, only flags count */
    bool has_grown;
} slice;

static uint32_t spaces_of(const ptx_form *form)
{
    bool is_flag = (form->with & WITH_STRONG) || form->mode;
    uint32_t global = is_flag ? 1U << SPACE_GLOBAL : 0;
    if (form->space == SPACE_GENERIC)
        return 1U << SPACE_SHARED | 1U << SPACE_LOCAL | global;
    return form->space == SPACE_GLOBAL ? global : 1U << form->space;
}

static bool is_needed(const slice *self, const ptx_function *function, const ptx_instruction *instruction)
{
    const ptx_form *form = instruction->form;
    if (!form->opcode || form->opcode->flow >= FLOW_CALL || (form->with & WITH_CARRY_OUT))
        return true;
    for (int i = 0; i < instruction->atom_count && instruction->atoms[i].is_written; i++)
        if (function->study->registers[instruction->atoms[i].name].is_needed)
            return true;
    bool writes = form->opcode->cost == COST_MEMORY &&
                  (form->opcode->operands[0] == 'a' || form->mode == MODE_ADD || form->mode == MODE_EXCHANGE);
    uint32_t spaces = form->opcode->operands[0] == 'a' && form->opcode->operands[1] == 'a'
                          ? 1U << SPACE_SHARED
                          : spaces_of(form);
    return writes && (form->space == SPACE_PARAMETER || (self->spaces & spaces));
}

static void need(slice *self, const ptx_function *function, const ptx_atom *atom)
{
    if (atom->bank != BANK_REGISTER || atom->is_written)
        return;
    self->has_grown |= !function->study->registers[atom->name].is_needed;
    function->study->registers[atom->name].is_needed = true;
}

static void grow_slice(slice *self, const ptx_function *function, ptx_instruction *instruction)
{
    const ptx_opcode *opcode = instruction->form->opcode;
    if (!instruction->is_unneeded)
        return;
    instruction->is_unneeded = !is_needed(self, function, instruction);
    if (instruction->is_unneeded && opcode->flow == FLOW_COMPUTE)
        return;
    if (!instruction->is_unneeded && opcode && opcode->cost == COST_MEMORY &&
        instruction->atoms[0].is_written) {
        self->has_grown |= (spaces_of(instruction->form) & ~self->spaces) != 0;
        self->spaces |= spaces_of(instruction->form);
    }
    /* Of an access whose value does not matter, all but that value still does; and of a shuffle, its mask. */
    for (int i = 0; opcode && i < instruction->operand_count; i++) {
        const ptx_operand *operand = &instruction->operands[i];
        bool is_value = opcode->flow == FLOW_MEMBERS
                            ? i + 1 < instruction->operand_count
                            : operand->kind != OPERAND_ADDRESS &&
                                  (opcode->cost != COST_MEMORY || (i && operand[-1].kind == OPERAND_ADDRESS &&
                                                                   strchr(opcode->operands, 'S')));
        for (int k = 0; k < operand->count && !(is_value && instruction->is_unneeded); k++)
            need(self, function, &instruction->atoms[operand->first + k]);
    }
    if (instruction->has_guard)
        need(self, function, &instruction->atoms[instruction->atom_count - 1]);
}

ktune_status study_module(ptx_module *module, arena *memory)
{
    for (size_t i = 0; i < module->functions.count; i++)
        if (module->functions.items[i]->is_parsed)
            TRY(open_study(module->functions.items[i], memory));
    for (slice self = {.has_grown = true}; self.has_grown;) {
        self.has_grown = false;
        for (size_t i = 0; i < module->functions.count; i++) {
            ptx_function *function = module->functions.items[i];
            for (size_t k = function->study ? function->code.count : 0; k--;)
                grow_slice(&self, function, &function->code.items[k]);
        }
    }
    return KTUNE_OK;
}

void study_forget(ptx_module *module)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        ptx_function *function = module->functions.items[i];
        if (function->study) {
            free(function->study->counters.items);
            free(function->study->tests.items);
        }
        function->study = NULL;
        for (size_t k = 0; k < function->code.count; k++)
            function->code.items[k].is_unneeded = false;
    }
}
