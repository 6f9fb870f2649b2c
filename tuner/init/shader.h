/* The steps of a draft that differ for a shader: a source whose arguments only its compiled module tells.
 * Private to tuner/init/. */
#ifndef TUNER_INIT_SHADER_H
#define TUNER_INIT_SHADER_H

#include "tuner/init/draft.h"

/* ---- The text: shader_source.c ---- */

bool shader_is_language(const kernel_language *language);
/* Sets the text and its prelude, finds the macros, and sets `state->reflection`. */
ktune_status shader_read_source(draft *state);

/* ---- Types: shader_types.c ---- */

/* The first number in the type, as a single scalar; 32 unsigned bits if it has none. */
element_type shader_first_scalar(const reflected_type *type);
/* Whether all its numbers are of that scalar type. */
bool shader_is_made_of(const reflected_type *type, element_type scalar);
/* A type of `bytes` with the same layout. False if a template cannot describe it. */
bool shader_lay_out(draft *state, const reflected_type *type, uint32_t bytes, code_type *result);

/* ---- Arguments: shader_arguments.c ---- */

ktune_status shader_read_arguments(draft *state);
/* Once the names are settled. */
void shader_fill_headers(draft *state);

/* ---- The walk: shader_body.c ---- */

/* Gives the walk the blocks, the constants and the shared arrays, and reads the local size. */
void shader_start_walk(walk *walker);
bool shader_take_name(walk *walker, const char *name, operand *result);
bool shader_take_call(walk *walker, const call *made, operand *result);

/* ---- Constants and the launch: shader_launch.c ---- */

const quantity *shader_subgroup_size(draft *state);
/* NULL for one that keeps its default, and that the template need not name. */
symbol *shader_add_constant(draft *state, const reflected_constant *constant);
/* After draft_sort_macros. */
void shader_sort_constants(draft *state);
/* Before draft_choose_grid: the axes that together make one index, and those that count batches. */
void shader_start_grid(draft *state);

#endif
