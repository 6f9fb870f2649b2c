/* A SPIR-V module, indexed by id. The module may be malformed: every accessor is safe for any id or position.
 */
#ifndef DEVICE_VULKAN_SPIRV_H
#define DEVICE_VULKAN_SPIRV_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum {
    SPV_NAME = 5,
    SPV_MEMBER_NAME = 6,
    SPV_EXTENSION = 10,
    SPV_EXT_INST = 12,
    SPV_ENTRY_POINT = 15,
    SPV_EXECUTION_MODE = 16,
    SPV_CAPABILITY = 17,
    SPV_TYPE_VOID = 19,
    SPV_TYPE_BOOL = 20,
    SPV_TYPE_INT = 21,
    SPV_TYPE_FLOAT = 22,
    SPV_TYPE_VECTOR = 23,
    SPV_TYPE_MATRIX = 24,
    SPV_TYPE_ARRAY = 28,
    SPV_TYPE_RUNTIME_ARRAY = 29,
    SPV_TYPE_STRUCT = 30,
    SPV_TYPE_POINTER = 32,
    SPV_CONSTANT_TRUE = 41,
    SPV_CONSTANT_FALSE = 42,
    SPV_CONSTANT = 43,
    SPV_CONSTANT_COMPOSITE = 44,
    SPV_CONSTANT_NULL = 46,
    SPV_SPEC_CONSTANT_TRUE = 48,
    SPV_SPEC_CONSTANT_FALSE = 49,
    SPV_SPEC_CONSTANT = 50,
    SPV_SPEC_CONSTANT_COMPOSITE = 51,
    SPV_SPEC_CONSTANT_OP = 52,
    SPV_FUNCTION = 54,
    SPV_FUNCTION_PARAMETER = 55,
    SPV_FUNCTION_END = 56,
    SPV_FUNCTION_CALL = 57,
    SPV_VARIABLE = 59,
    SPV_LOAD = 61,
    SPV_STORE = 62,
    SPV_COPY_MEMORY = 63,
    SPV_ACCESS_CHAIN = 65,
    SPV_IN_BOUNDS_ACCESS_CHAIN = 66,
    SPV_ARRAY_LENGTH = 68,
    SPV_DECORATE = 71,
    SPV_MEMBER_DECORATE = 72,
    SPV_COMPOSITE_EXTRACT = 81,
    SPV_EXECUTION_MODE_ID = 331,
};

/* Decorations. */
enum {
    SPV_SPEC_ID = 1,
    SPV_BLOCK = 2,
    SPV_BUFFER_BLOCK = 3,
    SPV_ROW_MAJOR = 4,
    SPV_ARRAY_STRIDE = 6,
    SPV_MATRIX_STRIDE = 7,
    SPV_BUILT_IN = 11,
    SPV_NON_WRITABLE = 24,
    SPV_NON_READABLE = 25,
    SPV_BINDING = 33,
    SPV_DESCRIPTOR_SET = 34,
    SPV_OFFSET = 35,
};

/* Storage classes. */
enum {
    SPV_UNIFORM_CONSTANT = 0,
    SPV_UNIFORM = 2,
    SPV_WORKGROUP = 4,
    SPV_PUSH_CONSTANT = 9,
    SPV_STORAGE_BUFFER = 12,
};

#define SPV_WHOLE UINT32_MAX /* in place of a member's index: the id itself */

/* Points to its first word, which has the length and the opcode. NULL is none, whose words are all 0. */
typedef const uint32_t *spirv_instruction;

typedef struct spirv_id {
    spirv_instruction definition; /* of a type, a constant or a global variable */
    struct spirv_note *notes;     /* its names and decorations */
    bool is_used;                 /* by some function. A literal that equals the id counts too */
    bool length_is_read;          /* of a variable's open-ended array */

    /* What spirv_evaluate finds. */
    bool is_set, is_known; /* a specialization constant is set beforehand, with its `value` */
    uint64_t value;        /* the bits of a scalar constant */
    uint64_t bytes;        /* of a type, without padding at its end */
    uint32_t alignment;
} spirv_id;

typedef struct spirv_module {
    const uint32_t *words, *functions, *end; /* all that is global stands before the functions */
    uint32_t version;                        /* 0x10500 for 1.5 */
    spirv_id *ids;
    uint32_t bound;
    bool reads_any_length; /* of an array that it does not reach by its variable */
} spirv_module;

/* Copies the code into `memory`. KTUNE_COMPILE_FAILED if it is no module. */
ktune_status spirv_read(const void *code, size_t bytes, arena *memory, spirv_module *module);

static inline uint32_t spirv_length(spirv_instruction instruction)
{
    return instruction ? *instruction >> 16 : 0;
}

static inline uint32_t spirv_opcode(spirv_instruction instruction)
{
    return instruction ? *instruction & 0xffff : 0;
}

static inline uint32_t spirv_word(spirv_instruction instruction, uint32_t position)
{
    return position < spirv_length(instruction) ? instruction[position] : 0;
}

/* No instruction defines the id 0, so it stands in for those past the bound. */
static inline spirv_id *spirv_at(const spirv_module *module, uint32_t id)
{
    return &module->ids[id < module->bound ? id : 0];
}

/* What the id at `position` of an instruction stands for. */
static inline spirv_id *spirv_operand(const spirv_module *module, spirv_instruction instruction,
                                      uint32_t position)
{
    return spirv_at(module, spirv_word(instruction, position));
}

#define SPIRV_EACH_GLOBAL(instruction, module)                                                               \
    for (spirv_instruction(instruction) = (module)->words + 5; (instruction) < (module)->functions;          \
         (instruction) += spirv_length(instruction))

#define SPIRV_EACH_IN_FUNCTIONS(instruction, module)                                                         \
    for (spirv_instruction(instruction) = (module)->functions; (instruction) < (module)->end;                \
         (instruction) += spirv_length(instruction))

/* The id that an instruction within a function defines with a type; else 0. */
uint32_t spirv_result(const spirv_module *module, spirv_instruction instruction);
bool spirv_is_atomic(uint32_t opcode);

/* "" if it is not terminated. */
const char *spirv_string(spirv_instruction instruction, uint32_t position);
/* The first of its names; "" if it has none. */
const char *spirv_name(const spirv_id *id, uint32_t member);
/* Its name if that is an identifier, else the stem and the number. NULL if memory ran out. */
const char *spirv_label(const spirv_id *id, uint32_t member, const char *stem, uint32_t number,
                        arena *memory);
/* `operand` may be NULL. */
bool spirv_decoration(const spirv_id *id, uint32_t member, uint32_t decoration, uint32_t *operand);

#endif
