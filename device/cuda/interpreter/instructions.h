/* The instructions that the interpreter knows, as a table for each file that implements some. */
#ifndef DEVICE_CUDA_INTERPRETER_INSTRUCTIONS_H
#define DEVICE_CUDA_INTERPRETER_INSTRUCTIONS_H

#include "device/cuda/interpreter/form.h"

extern const ptx_opcode ptx_move_instructions[], ptx_integer_instructions[], ptx_bit_instructions[],
    ptx_real_instructions[], ptx_convert_instructions[], ptx_memory_instructions[],
    ptx_control_instructions[], ptx_barrier_instructions[], ptx_warp_instructions[],
    ptx_matrix_instructions[], ptx_texture_instructions[], ptx_cluster_instructions[],
    ptx_mbarrier_instructions[], ptx_bulk_instructions[], ptx_tensor_instructions[],
    ptx_warpgroup_instructions[];

static const ptx_opcode *const ptx_instruction_tables[] = {ptx_move_instructions,
                                                           ptx_integer_instructions,
                                                           ptx_bit_instructions,
                                                           ptx_real_instructions,
                                                           ptx_convert_instructions,
                                                           ptx_memory_instructions,
                                                           ptx_control_instructions,
                                                           ptx_barrier_instructions,
                                                           ptx_warp_instructions,
                                                           ptx_matrix_instructions,
                                                           ptx_texture_instructions,
                                                           ptx_cluster_instructions,
                                                           NULL};

/* With any of these, a module `is_asynchronous`. */
static const ptx_opcode *const ptx_asynchronous_tables[] = {ptx_mbarrier_instructions, ptx_bulk_instructions,
                                                            ptx_tensor_instructions,
                                                            ptx_warpgroup_instructions, NULL};

#endif
