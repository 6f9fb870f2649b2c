/* A stage's source as one text. Includes are written out in place, so that the compiler needs no files, and
 * all that is compiled is hashed. A CUDA source loses its host code. */
#ifndef KERNELS_SOURCE_SOURCE_H
#define KERNELS_SOURCE_SOURCE_H

#include "kernels/template/template.h"

/* Stands in a body where the macros must be defined once more. NVRTC has no #pragma pop_macro. */
#define SOURCE_MACROS_AGAIN "/* ktune: the template's macros */\n"

typedef struct stage_source {
    const char *prelude; /* stands before the macros; empty unless the source is portable */
    const char *body;
    hash digest;         /* of both, free of paths */
    uint64_t parameters; /* a bit for each whose macro it may use */
    /* Those that the entry passes to a C++ template's parameter of the same name. Their macros follow the
     * body, where the entry sees them and the template's declaration does not. */
    uint64_t late_parameters, late_settings;
} stage_source;

/* The result lives as long as the template. */
ktune_status source_expand(kernel_template *template, const template_stage *stage,
                           const kernel_language *language, stage_source *result);

/* Whether an option of the stage names a folder of includes, or is the "-I" before one. */
bool source_is_folder_option(const template_stage *stage, uint32_t index);

/* Whether `code` has the name, or one that starts with it and an underscore, as a string's flags do. Code
 * that pastes tokens, or includes a header that ktune did not read, may use any name. */
bool source_mentions(const char *code, const char *name);

/* Appends "#define name value", and for a string that is an identifier also "#define name_value 1". */
ktune_status source_define(const char *name, value item, text *out);

#endif
