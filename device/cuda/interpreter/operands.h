/* Reads an instruction's operands, with the names that are in scope. */
#ifndef DEVICE_CUDA_INTERPRETER_OPERANDS_H
#define DEVICE_CUDA_INTERPRETER_OPERANDS_H

#include "device/cuda/interpreter/lexer.h"
#include "device/cuda/interpreter/module.h"

/* A name that a function declares. */
typedef struct ptx_symbol {
    const char *name;
    size_t length;
    uint32_t count; /* for %r<8>, 8; else 0 */
    ptx_atom atom;  /* of the first */
} ptx_symbol;

typedef struct ptx_operand_reader {
    ptx_module *module;
    ptx_lexer lexer;
    ARRAY(ptx_symbol) symbols; /* the innermost last. Register 0 is the sink, `_` */
    /* Of the instruction that is being read. */
    ptx_atom atoms[PTX_MAX_ATOMS];
    ptx_operand operands[PTX_MAX_OPERANDS];
    uint8_t atom_count, operand_count;
    ptx_lexer label;   /* if it has one */
    ptx_lexer unknown; /* a special register that the interpreter lacks, if `length` is not 0 */
} ptx_operand_reader;

ktune_status ptx_constant(ptx_module *module, uint64_t bits, ptx_atom *result);
/* Reads one register, constant or address of a name. A literal becomes one of `type`. */
ktune_status ptx_read_atom(ptx_operand_reader *reader, const ptx_type *type, ptx_atom *result);
/* Reads up to the semicolon, and checks the operands against the opcode's. */
ktune_status ptx_read_operands(ptx_operand_reader *reader, const ptx_form *form);

#endif
