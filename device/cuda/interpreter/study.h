/* What is worked out about a function before a launch of it is counted. */
#ifndef DEVICE_CUDA_INTERPRETER_STUDY_H
#define DEVICE_CUDA_INTERPRETER_STUDY_H

#include "device/counts.h"
#include "device/cuda/interpreter/module.h"

enum { PIPE_COUNT = DEMAND_TENSOR + 1 }; /* the demands that the instruction alone decides */

typedef struct register_facts {
    uint32_t writer; /* an instruction that writes it */
    uint32_t writes, reads, address_reads;
    uint8_t low_zeros; /* bits that ptxas knows to be 0 */
    bool is_needed;
} register_facts;

/* An instruction as ptxas would emit it. */
typedef struct lowered_instruction {
    float pipes[PIPE_COUNT];
    float latency;
    float skipped_issue; /* of a branch that is predicated away: what a warp that takes it issues all the same
                          */
    uint32_t line;       /* its number among the source lines */
    uint32_t loop_test;  /* its number among the function's, plus one; or 0 */
    uint8_t widened;     /* the bytes of an access that is merged with its neighbours; else 0 */
    bool is_merged;      /* into another instruction */
    bool has_absorbed;
} lowered_instruction;

/* A comparison that decides a branch in a loop. */
typedef struct loop_test {
    uint32_t loop;
    bool is_exit;
} loop_test;

typedef struct loop_facts {
    uint32_t first_counter, counter_count; /* in `counters` */
    uint32_t first_test, test_count;
    bool has_other_exits; /* that no comparison here decides */
    bool polls;
} loop_facts;

typedef struct ptx_study {
    register_facts *registers; /* by name */
    lowered_instruction *code;
    loop_facts *loops;
    ARRAY(uint32_t) counters; /* rows that a loop may advance by a constant */
    ARRAY(loop_test) tests;
} ptx_study;

/* The instruction that writes a register, if only one does; else NULL. */
static inline const ptx_instruction *study_writer(const ptx_function *function, const ptx_atom *atom)
{
    const register_facts *facts = &function->study->registers[atom->name];
    return atom->bank == BANK_REGISTER && facts->writes == 1 ? &function->code.items[facts->writer] : NULL;
}

static inline lowered_instruction *study_lowered(const ptx_function *function,
                                                 const ptx_instruction *instruction)
{
    return &function->study->code[instruction - function->code.items];
}

/* Gives each parsed function its study, with the facts of its registers, and marks what `is_unneeded`. */
ktune_status study_module(ptx_module *module, arena *memory);
void study_forget(ptx_module *module);

#endif
