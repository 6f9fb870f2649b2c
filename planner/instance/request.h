/* What a compiler gets for one stage, at the instance's selected configuration. */
#ifndef PLANNER_INSTANCE_REQUEST_H
#define PLANNER_INSTANCE_REQUEST_H

#include "planner/instance/instance.h"

/* The value of the stage's macro `number`, which lasts until the instance's next evaluation. */
ktune_status request_macro_value(kernel_instance *instance, uint32_t index, size_t number, value *result);
/* Whether any form of the stage's source gets that macro. */
bool request_uses_macro(kernel_instance *instance, uint32_t index, size_t number);
/* The macros of a stage, as #define lines. */
ktune_status request_macros(kernel_instance *instance, uint32_t index, text *out);
/* Everything that the compiler needs, in `memory`. The first header of a tree has the macros. */
ktune_status request_make(kernel_instance *instance, uint32_t index, arena *memory, compile_request *request);
/* Appends the stage's outline with the macros, for the reader of declarations. */
ktune_status request_outline(kernel_instance *instance, uint32_t index, text *out);
/* Hashes what can differ between builds of one stage and configuration at different sizes. */
ktune_status request_variant(kernel_instance *instance, uint32_t index, hash *state);

#endif
