#include "device/cuda/interpreter/chain.h"

#include "device/cuda/interpreter/study.h"

static moment later(moment left, moment right)
{
    return right.cycles > left.cycles ? right : left;
}

unsigned chain_add(warp_chain *self, const ptx_step *step, moment *ready, load_time loaded, double weight)
{
    const ptx_instruction *instruction = step->instruction;
    const lowered_instruction *lowered = study_lowered(step->frame->function, instruction);
    const ptx_opcode *opcode = step->form->opcode;
    bool is_fence = (opcode->flow >= FLOW_CALL && !lowered->is_merged) || opcode->cost == COST_FENCE;
    /* An asynchronous copy is waited for by the next instruction of this kind that takes an operand, or none.
     */
    bool awaits_copies = opcode->cost == COST_CONTROL && opcode->flow == FLOW_EFFECT &&
                         opcode->name[0] == 'c' && opcode->name[9] == 'w';
    moment start = is_fence ? self->horizon : self->floor;
    for (const ptx_atom *atom = instruction->atoms; atom < instruction->atoms + instruction->atom_count;
         atom++)
        if (atom->bank == BANK_REGISTER && (!atom->is_written || ptx_is_warpgroup_product(step->form)))
            start = later(start, ready[atom->row]);
    if (loaded.words && !(step->form->with & WITH_READ_ONLY))
        start = later(start, self->stored[step->form->space]);
    if (loaded.words)
        start = later(start, self->arrivals[(self->next_word + loaded.words - 1) % self->words_in_flight]);
    if (awaits_copies && (!instruction->operand_count || !step_row(step, 0)[0]))
        start = later(start, self->stored[SPACE_PARAMETER]);

    moment end = {start.cycles + lowered->latency + loaded.cycles + (loaded.misses ? MISS_CYCLES : 0),
                  start.misses + loaded.misses, loaded.misses ? lowered->line : start.line};
    for (int i = 0; i < instruction->atom_count && instruction->atoms[i].is_written; i++)
        ready[instruction->atoms[i].row] = end;
    for (unsigned i = 0; i < loaded.words; i++)
        self->arrivals[self->next_word++ % self->words_in_flight] = end;
    if (opcode->cost == COST_MEMORY && opcode->operands[0] == 'a' && !lowered->is_merged) {
        moment *stored = &self->stored[opcode->operands[1] == 'a' ? SPACE_PARAMETER : step->form->space];
        *stored = later(*stored, opcode->operands[1] == 'a' ? end : start);
    }

    moment reached = later(self->horizon, is_fence ? end : start);
    double misses = (double)reached.misses - self->horizon.misses;
    self->total.cycles += weight * (reached.cycles - self->horizon.cycles - misses * MISS_CYCLES);
    self->total.misses += weight * misses;
    self->total.issued += weight * lowered->pipes[DEMAND_ISSUE];
    if (opcode->cost == COST_BARRIER)
        self->total.joint_misses = self->total.misses;
    self->horizon = reached;
    self->floor = is_fence || awaits_copies ? reached : self->floor;
    return misses > 0 ? (unsigned)misses : 0;
}
