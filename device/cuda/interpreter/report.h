/* Findings and errors, with the thread and the line that they are about. */
#ifndef DEVICE_CUDA_INTERPRETER_REPORT_H
#define DEVICE_CUDA_INTERPRETER_REPORT_H

#include "device/cuda/interpreter/machine.h"

/* Returned by value, to be a printf argument. */
typedef struct ptx_text {
    char text[320];
} ptx_text;

/* "thread (3, 1) of block 7" */
ptx_text ptx_name_thread(const ptx_machine *machine, uint64_t block, uint32_t thread);
ptx_text ptx_name_lane(const ptx_step *step, uint32_t lane);
/* "kernel.cu:41", or the line of the PTX where the compiler gave none. */
ptx_text ptx_name_place(const ptx_instruction *instruction);

/* Records a finding, after which the launch goes on. */
void ptx_report(const ptx_machine *machine, finding_kind kind, const ptx_instruction *instruction,
                const char *format, ...) PRINTF_LIKE(4, 5);
/* Likewise, for one that ends the launch. It returns KTUNE_KERNEL_FAULT. */
ktune_status ptx_fault(const ptx_machine *machine, finding_kind kind, const ptx_instruction *instruction,
                       const char *format, ...) PRINTF_LIKE(4, 5);
/* KTUNE_UNDECIDED, with the instruction's name. `detail` may be empty. */
ktune_status ptx_refuse_instruction(const ptx_instruction *instruction, const char *detail);

#endif
