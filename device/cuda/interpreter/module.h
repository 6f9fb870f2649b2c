/* A PTX module in the form that the interpreter runs. */
#ifndef DEVICE_CUDA_INTERPRETER_MODULE_H
#define DEVICE_CUDA_INTERPRETER_MODULE_H

#include "base/arena.h"
#include "base/array.h"
#include "base/keyset.h"
#include "device/cuda/interpreter/form.h"

enum {
    WARP_SIZE = 32,
    PTX_MAX_ATOMS = 160,   /* in one instruction */
    PTX_MAX_OPERANDS = 12, /* likewise */
    PTX_SHARED_GAP = 1024  /* between variables, so that an overrun hits none; it keeps their banks */
};

/* One value for each lane of a warp. The bits above those of its type are arbitrary. */
typedef uint64_t ptx_row[WARP_SIZE];

/* The top byte of a generic address tells its state space. Any other address is a global one. */
typedef enum ptx_window {
    WINDOW_VARIABLE = 0x79, /* of the module, in global or constant memory; bits 40 to 55 number it */
    WINDOW_FUNCTION,
    WINDOW_PARAMETER, /* of the kernel; those of a function are local memory */
    WINDOW_SHARED,
    WINDOW_LOCAL
} ptx_window;

#define WINDOW_BASE(window) ((uint64_t)(window) << 56)
#define VARIABLE_ADDRESS(number) (WINDOW_BASE(WINDOW_VARIABLE) + ((uint64_t)((number) + 1) << 40))

typedef enum ptx_special {
    SPECIAL_THREAD, /* three axes of each of these four */
    SPECIAL_BLOCK_SHAPE = SPECIAL_THREAD + 3,
    SPECIAL_BLOCK = SPECIAL_BLOCK_SHAPE + 3,
    SPECIAL_GRID_SHAPE = SPECIAL_BLOCK + 3,
    SPECIAL_LANE = SPECIAL_GRID_SHAPE + 3,
    SPECIAL_LANES_EQUAL,
    SPECIAL_LANES_BELOW,
    SPECIAL_LANES_UP_TO,
    SPECIAL_LANES_FROM,
    SPECIAL_LANES_ABOVE,
    SPECIAL_WARP,
    SPECIAL_CLOCK,
    SPECIAL_DYNAMIC_SHARED, /* its address */
    SPECIAL_DYNAMIC_SHARED_BYTES,
    SPECIAL_COUNT
} ptx_special;

typedef enum ptx_bank { BANK_REGISTER, BANK_CONSTANT, BANK_SPECIAL, BANK_COUNT } ptx_bank;

/* A register, a special register or a constant. */
typedef struct ptx_atom {
    uint32_t row;  /* in its bank. Registers that are never live together share one */
    uint32_t name; /* a register's own number */
    uint8_t bank;
    bool is_written, is_predicate;
} ptx_atom;

typedef enum ptx_operand_kind {
    OPERAND_VALUE,
    OPERAND_PAIR,      /* a|b */
    OPERAND_VECTOR,    /* {a, b} */
    OPERAND_ADDRESS,   /* [a + offset], or a texture's [a, {x, y}] */
    OPERAND_ARGUMENTS, /* (a, b) */
    OPERAND_LABEL
} ptx_operand_kind;

typedef struct ptx_operand {
    uint8_t kind, first, count; /* of the instruction's atoms */
    bool is_negated;
    int64_t offset;
} ptx_operand;

/* Where in the user's source. A line of 0 is unknown. */
typedef struct ptx_place {
    const char *file;
    uint32_t line;
} ptx_place;

typedef struct ptx_instruction {
    const ptx_form *form;
    ptx_atom *atoms; /* the guard, if it has one, is the last */
    const ptx_operand *operands;
    uint8_t atom_count, operand_count;
    bool has_guard, negates_guard;
    bool ends_block;
    bool is_unneeded; /* no address or branch depends on its result, so an analysis leaves that out */
    uint32_t block;
    uint32_t *targets, target_count; /* of a branch: instructions */
    uint32_t ptx_line;
    ptx_place place;
} ptx_instruction;

#define PTX_NONE UINT32_MAX

typedef struct ptx_basic_block {
    uint32_t first, count; /* instructions */
    /* Lanes that have diverged run in this order, in which a block follows all that lead to it, and what
     * comes after a loop follows the loop. So they converge where their paths first meet. */
    uint32_t order;
    uint32_t loop; /* the innermost; or PTX_NONE */
    uint32_t *successors, successor_count;
} ptx_basic_block;

typedef struct ptx_loop {
    uint32_t header; /* a block */
    uint32_t parent, depth;
} ptx_loop;

/* A parameter, or a variable in a function's frame. */
typedef struct ptx_slot {
    uint32_t offset, bytes;
    ptx_atom address; /* the register that holds it, if it is in the frame */
} ptx_slot;

typedef struct ptx_function {
    const char *name;
    bool is_entry, is_wanted, is_parsed;
    const char *text; /* from its first parameter or result on; NULL if it is only declared */
    uint32_t text_line;
    /* The first is the result, if it `has_result`; then the parameters; then the other variables. */
    ARRAY(ptx_slot) slots;
    bool has_result;
    uint32_t parameter_count, parameter_bytes; /* the second of an entry */
    uint32_t frame_bytes;
    int64_t max_threads;         /* 0 for no limit */
    uint32_t max_cluster_blocks; /* likewise */
    uint32_t cluster[3];         /* that it declares; or all 0 */
    bool needs_cluster;
    ARRAY(ptx_instruction) code;
    ARRAY(ptx_basic_block) blocks;
    ARRAY(ptx_loop) loops;
    uint32_t name_count, row_count; /* of its registers */
    struct ptx_study *study;        /* while a launch is counted */
} ptx_function;

typedef struct ptx_variable {
    const char *name;
    ptx_space space;
    bool is_dynamic; /* extern shared memory */
    size_t bytes, alignment;
    uint64_t address; /* in shared memory, 0 until a function names it */
    char *data;       /* in global or constant memory. A driver may point it to memory of its own */
} ptx_variable;

typedef struct ptx_file {
    uint64_t number;
    const char *name;
    bool is_system;
} ptx_file;

typedef struct ptx_module {
    arena memory;
    ARRAY(ptx_function *) functions;
    ARRAY(ptx_variable) variables;
    ARRAY(ptx_file) files;
    keyset function_names, variable_names; /* numbered as those are */
    keyset spellings;
    ARRAY(const ptx_form *) forms; /* by number in `spellings` */
    keyset constant_values;
    ARRAY(struct { ptx_row lanes; }) constants; /* likewise */
    size_t shared_end;                          /* of the static variables, with their gaps */
    size_t variable_bytes;
} ptx_module;

/* Reads the declarations, and keeps a copy of the text. KTUNE_INVALID_INPUT names the line of an error. */
ktune_status ptx_module_open(const char *text, ptx_module **result);
void ptx_module_close(ptx_module *module);
/* Reads the body of a kernel, and of all that it may call. KTUNE_NOT_FOUND if there is none of that name. */
ktune_status ptx_module_entry(ptx_module *module, const char *name, ptx_function **result);
/* NULL if there is none. */
ptx_variable *ptx_module_variable(const ptx_module *module, const char *name);

/* The shared memory that the driver reserves in each block, where cooperative groups keep their scratch. It
 * starts as zeros. */
static inline const ptx_variable *ptx_reserved_shared(const ptx_module *module)
{
    return module->variables.items;
}

static inline bool ptx_loop_holds(const ptx_function *function, uint32_t loop, uint32_t block)
{
    uint32_t inner = function->blocks.items[block].loop;
    while (inner != PTX_NONE && inner != loop)
        inner = function->loops.items[inner].parent;
    return inner == loop;
}

#endif
