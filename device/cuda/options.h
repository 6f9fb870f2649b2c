/* The options that NVRTC and nvcc both get. */
#ifndef DEVICE_CUDA_OPTIONS_H
#define DEVICE_CUDA_OPTIONS_H

#include "device/compiler.h"
#include "device/cuda/toolkit.h"

/* A failed allocation is remembered, as in a text. All zeros is empty. */
typedef struct option_list {
    ARRAY(const char *) words;
    arena memory;
    bool failed;
    bool asks_for_specific; /* the template named an architecture such as sm_90a */
} option_list;

void option_add(option_list *list, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds the target, the register cap, the template's options and a default dialect. The template's choice of
 * an architecture is left out, and so is each option that starts with one of the `unwanted`, which end with
 * NULL. */
void option_add_request(option_list *list, const cuda_target *target, const compile_request *request,
                        bool of_tree, const char *const *unwanted);
void option_list_free(option_list *list);

/* The `hash_target` of the CUDA compilers. A profile and a GPU of its architecture have the same. */
void cuda_hash_target(const device_properties *device, const compile_request *request, hash *state);

#endif
