/* A stage's source as one text. Includes are expanded, so that the compiler needs no files and all compiled
 * code is hashed. Host code is removed. */
#ifndef KERNELS_SOURCE_SOURCE_H
#define KERNELS_SOURCE_SOURCE_H

#include "kernels/template/template.h"

/* Marks where the macros must be defined again in a body. NVRTC has no #pragma pop_macro. */
#define SOURCE_MACROS_AGAIN "/* ktune: the template's macros */\n"

typedef struct stage_source {
    const char *prelude; /* precedes the macros; empty unless the source is portable */
    const char *body;
    hash digest;         /* of both, independent of paths */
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

/* Whether `code` contains the name, alone or followed by an underscore as in NAME_value. Code that pastes
 * tokens, or includes a header that ktune did not read, may use any name. */
bool source_mentions(const char *code, const char *name);

/* Appends "#define name value", and for a string that is an identifier also "#define name_value 1". */
ktune_status source_define(const char *name, value item, text *out);

#endif
