/* Declarations of variables and parameters, which the module and its functions both have. */
#ifndef DEVICE_CUDA_INTERPRETER_DECLARATION_H
#define DEVICE_CUDA_INTERPRETER_DECLARATION_H

#include "device/cuda/interpreter/lexer.h"
#include "device/cuda/interpreter/module.h"

/* Reads from the state space to the last dimension. `name` gets the token of its name, and the variable has
 * none. `bytes` is 0 for an array without a length. */
ktune_status ptx_read_declaration(ptx_lexer *lexer, ptx_variable *variable, const ptx_type **type,
                                  ptx_lexer *name);
/* SPACE_GENERIC unless the token is a state space. */
ptx_space ptx_space_at(const ptx_lexer *lexer);

/* Gives the address of the module's function or variable with the token's name, and marks a function as
 * wanted. `variable` is NULL for a function. KTUNE_NOT_FOUND, without a message, if there is neither. */
ktune_status ptx_find_global(ptx_module *module, const ptx_lexer *name, uint64_t *address,
                             ptx_variable **variable);
/* Gives a static variable in shared memory its address, unless it has one. */
ktune_status ptx_place_shared(ptx_module *module, ptx_variable *variable);

#endif
