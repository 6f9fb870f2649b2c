/* Where the pointers in an argument's `value` or `fill` point, at the selected configuration. */
#ifndef PLANNER_INSTANCE_POINTERS_H
#define PLANNER_INSTANCE_POINTERS_H

#include "planner/instance/instance.h"

enum { POINTER_NULL = -1 };

typedef struct found_pointer {
    size_t at;       /* in the argument that holds it */
    int target;      /* a buffer or a texture among the arguments, or POINTER_NULL */
    uint64_t offset; /* in bytes, within the target */
} found_pointer;

typedef ktune_status (*pointer_visitor)(void *context, const found_pointer *pointer);

/* Fails on a pointer that lies outside its buffer. `visit` may be NULL. */
ktune_status pointers_visit(kernel_instance *instance, uint32_t index, pointer_visitor visit, void *context);

#endif
