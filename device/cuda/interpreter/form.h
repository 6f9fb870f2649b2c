/* An instruction's opcode and modifiers, decoded once for each way in which one is spelled. */
#ifndef DEVICE_CUDA_INTERPRETER_FORM_H
#define DEVICE_CUDA_INTERPRETER_FORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef enum ptx_kind { KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_REAL, KIND_PREDICATE } ptx_kind;

typedef struct ptx_type {
    const char *name;
    ptx_kind kind;
    uint8_t bits, packed;                 /* of one number; how many of those a register holds */
    uint8_t exponent_bits, fraction_bits; /* of a real */
} ptx_type;

/* NULL if there is none. The name has no dot. */
const ptx_type *ptx_type_named(const char *name, size_t length);

typedef enum ptx_space {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_CONSTANT,
    SPACE_PARAMETER,
    SPACE_COUNT
} ptx_space;

typedef enum ptx_rounding { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP, ROUND_AWAY } ptx_rounding;

/* A comparison is the set of outcomes for which it holds. */
enum { OUTCOME_LESS = 1, OUTCOME_EQUAL = 2, OUTCOME_GREATER = 4, OUTCOME_UNORDERED = 8 };

/* The one modifier that chooses among an opcode's operations. */
typedef enum ptx_mode {
    MODE_NONE,
    MODE_AND,
    MODE_OR,
    MODE_XOR,
    MODE_ADD,
    MODE_MIN,
    MODE_MAX,
    MODE_INC,
    MODE_DEC,
    MODE_CAS,
    MODE_EXCHANGE,
    MODE_COUNT,
    MODE_ALL,
    MODE_ANY,
    MODE_BALLOT,
    MODE_UP,
    MODE_DOWN,
    MODE_BUTTERFLY,
    MODE_INDEX,
    MODE_FORWARD,
    MODE_BACKWARD,
    MODE_REPLICATE_8,
    MODE_EDGE_LEFT,
    MODE_EDGE_RIGHT,
    MODE_REPLICATE_16,
    MODE_FINITE,
    MODE_INFINITE,
    MODE_NUMBER,
    MODE_NOT_A_NUMBER,
    MODE_NORMAL,
    MODE_SUBNORMAL,
    MODE_LEFT,
    MODE_RIGHT,
    MODE_A,
    MODE_B,
    MODE_C
} ptx_mode;

enum {
    WITH_FTZ = 1 << 0,
    WITH_SAT = 1 << 1,
    WITH_SATFINITE = 1 << 2,
    WITH_RELU = 1 << 3,
    WITH_APPROX = 1 << 4,
    WITH_HI = 1 << 5,
    WITH_WIDE = 1 << 6,
    WITH_CARRY_OUT = 1 << 7,
    WITH_NAN = 1 << 8,
    WITH_XORSIGN = 1 << 9,
    WITH_INTEGRAL = 1 << 10, /* it rounds to a whole number */
    WITH_ROUNDING = 1 << 11, /* one is spelled out, so ptxas fuses it with nothing */
    WITH_READ_ONLY = 1 << 12,
    WITH_STRONG = 1 << 13, /* volatile, or with a memory order: other threads may access it meanwhile */
    WITH_RELEASE = 1 << 14,
    WITH_L2_ONLY = 1 << 15,
    WITH_CACHE_HINT = 1 << 16, /* which is one more operand */
    WITH_TO = 1 << 17,
    WITH_SHIFT_AMOUNT = 1 << 18,
    WITH_CLAMP = 1 << 19,
    WITH_TRANSPOSE = 1 << 20,
    WITH_COLUMNS = 1 << 21, /* a matrix in memory is column-major */
    WITH_ALIGNED = 1 << 22,
    WITH_FULL = 1 << 23,
    WITH_CLUSTER = 1 << 24, /* a shared address may be one of another block */
    WITH_MULTICAST = 1 << 25,
    WITH_PARITY = 1 << 26,
    WITH_EXPECTED_BYTES = 1 << 27,
    WITH_NO_COMPLETE = 1 << 28,
    WITH_NO_INCREMENT = 1 << 29,
    WITH_READS_ONLY = 1 << 30, /* it waits only until copies have read their sources */
};

/* What ptxas makes of an instruction, as far as its cost goes. */
typedef enum ptx_cost {
    COST_MOVE,
    COST_LOGIC,
    COST_ADD,
    COST_MULTIPLY,
    COST_DIVIDE,
    COST_BITS, /* counts or reverses them */
    COST_REAL,
    COST_REAL_DIVIDE,
    COST_FUNCTION, /* such as a sine */
    COST_CONVERT,
    COST_MEMORY,
    COST_TEXTURE,
    COST_SHUFFLE,
    COST_MATRIX,
    COST_CONTROL,
    COST_BARRIER,
    COST_FENCE
} ptx_cost;

typedef enum ptx_flow {
    FLOW_COMPUTE, /* each lane computes its results from its own operands */
    FLOW_EFFECT,  /* it accesses memory or the warp's state */
    FLOW_MEMBERS, /* the lanes that its last operand names run it together */
    FLOW_WARP,    /* the whole warp does */
    /* These move their lanes themselves. */
    FLOW_CALL,
    FLOW_BARRIER,
    FLOW_BRANCH,
    FLOW_END
} ptx_flow;

struct ptx_step;

typedef struct ptx_opcode {
    const char *name; /* its first words */
    /* A letter for each: `d` is written and `s` is read; `D` and `S` may be vectors, and `p` a pair; `a` is
     * an address, `l` a label, and `*` stands for any that are read. Those after a `?` may be left out. */
    const char *operands;
    /* What it may be spelled with, between blanks. Its first type must be among `types`, and the others among
     * `other_types`. A modifier that form.c does not list changes nothing here. A `*` stands for any ending.
     */
    const char *types, *other_types, *modifiers;
    ktune_status (*run)(struct ptx_step *step);
    ptx_cost cost;
    ptx_flow flow;
} ptx_opcode;

typedef struct ptx_form {
    const char *spelling;
    const ptx_opcode *opcode; /* NULL if the interpreter does not know it */
    const ptx_type *types[4]; /* in their order; the last is repeated to fill them */
    uint8_t type_count;
    uint8_t space, rounding, comparison, mode;
    uint8_t first_space; /* of a copy, its destination; `space` is then its source */
    uint8_t vector;      /* also the number of matrices, and of a texture's dimensions */
    uint8_t dimensions;
    uint16_t shape[3]; /* m, n and k */
    uint32_t with;
} ptx_form;

enum { WARPGROUP_ROWS = 64, WARPGROUP_WARPS = 4 };

/* A `wgmma`, which reads its destination too. */
static inline bool ptx_is_warpgroup_product(const ptx_form *form)
{
    return form->shape[0] == WARPGROUP_ROWS;
}

/* Each table ends with a row that has no name, and the list with NULL. */
void ptx_form_decode(const ptx_opcode *const *tables, const char *spelling, ptx_form *result);

#endif
