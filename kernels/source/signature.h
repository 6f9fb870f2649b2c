/* The kernels of a source, and what they take, read without a compiler. */
#ifndef KERNELS_SOURCE_SIGNATURE_H
#define KERNELS_SOURCE_SIGNATURE_H

#include "kernels/source/types.h"

/* One declaration outside any function. */
typedef struct code_declaration {
    code_span tokens, template_parameters;
    const code_token *parameters, *body; /* of a function: its opening ( and { */
} code_declaration;

code_declaration signature_take_declaration(code_span *rest);
/* The brace of the namespace or `extern "C"` block that `rest` starts with, or NULL. */
const code_token *signature_scope_opening(code_span rest);

typedef struct code_kernel {
    const char *name, *full_name; /* the second with its namespaces */
    code_span head;               /* up to its body, with the attributes */
    code_span template_parameters, parameters, body;
} code_kernel;

typedef struct code_symbol {
    const char *full_name;
    code_variable variable;
} code_symbol;

/* It must not be moved. */
typedef struct code_unit {
    preprocessed code;
    type_scope scope;
    ARRAY(code_kernel) kernels;
    ARRAY(code_symbol) symbols; /* CUDA's __constant__ variables that have no value */
    bool opens_namespaces;      /* it has `using namespace` or the like, so unqualified names match */
} code_unit;

/* `options` are the compiler's, in one string. Call signature_free whatever the outcome. */
ktune_status signature_scan(const char *source, const char *options, const kernel_language *language,
                            code_unit *unit);
/* Likewise, but it trusts the likely values of the compiler's own macros, so that no type is uncertain, and
 * it reads the pointers in structs. */
ktune_status signature_scan_likely(const char *source, const kernel_language *language, code_unit *unit);
void signature_free(code_unit *unit);

/* An entry such as "ns::scale<float, 4>", with its macros expanded. */
typedef struct code_entry {
    const char *name, *full_name;
    code_span template_arguments;
    const code_kernel *found; /* NULL unless exactly one kernel has the name */
} code_entry;

ktune_status signature_find(code_unit *unit, const char *entry, code_entry *result);

typedef struct signature {
    code_variable parameters[TEMPLATE_MAX_ARGUMENTS + 1];
    size_t count;
    bool uncertain; /* the compiler may see other parameters */
} signature;

/* A kernel's parameters, given its C++ template arguments. */
ktune_status signature_read(code_unit *unit, const code_kernel *kernel, code_span template_arguments,
                            signature *result);

/* Of one item of `template <...>`: its name, or NULL; and its default, which may be empty. */
const code_token *signature_template_parameter(code_span item, code_span *fallback);

#endif
