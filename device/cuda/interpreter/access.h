/* From a warp's addresses to the host's memory. */
#ifndef DEVICE_CUDA_INTERPRETER_ACCESS_H
#define DEVICE_CUDA_INTERPRETER_ACCESS_H

#include "device/cuda/interpreter/machine.h"

/* Starts an access by the step's lanes, at the addresses of one of its operands. */
void access_begin(const ptx_step *step, int operand, ptx_access_kind kind, ptx_space space, uint32_t bytes,
                  ptx_access *access);
/* Checks the addresses, sets `data`, and tells the observer. It leaves `data` unset for an instruction that
 * `is_unneeded`. Addresses become those within their own state space. */
ktune_status access_resolve(ptx_step *step, ptx_access *access);

/* Likewise for a span, which must start at a multiple of `alignment`. It sets `block` and `data`, and tells
 * nobody. A `block` that is set already is that of a shared address without a rank. */
ktune_status span_resolve(ptx_step *step, ptx_span *span, uint32_t alignment);

static inline ktune_status span_tell(ptx_step *step, const ptx_span *span)
{
    return step->machine->observer ? step->machine->observer->span(step, span) : KTUNE_OK;
}

/* One lane's, with the operand's offset. */
static inline uint64_t access_address(const ptx_step *step, int operand, uint32_t lane)
{
    return step_row(step, operand)[lane] + (uint64_t)step->instruction->operands[operand].offset;
}

/* The allocation or variable in global memory that holds the address, or was likely meant. */
bool access_find_region(ptx_machine *machine, uint64_t address, ptx_region *region);
/* Likewise in shared memory; its `data` is NULL. */
ptx_region access_find_shared(const ptx_machine *machine, uint64_t address);

#endif
