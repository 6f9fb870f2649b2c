/* A C preprocessor for a source whose includes are expanded. It cannot know the compiler's predefined macros,
 * so it marks every token that depends on one as uncertain. */
#ifndef KERNELS_SOURCE_PREPROCESS_H
#define KERNELS_SOURCE_PREPROCESS_H

#include "kernels/source/macros.h"
#include "kernels/template/template.h"

typedef enum macro_use_kind {
    MACRO_FALLBACK, /* #ifndef NAME, and then #define NAME `tokens` */
    MACRO_TESTED,   /* in the #if `tokens`, at `at` */
    MACRO_SWITCH,   /* #ifdef NAME */
    MACRO_COUNT,    /* #pragma unroll NAME */
    MACRO_FIXED     /* #define NAME `tokens`, with no #ifndef guard */
} macro_use_kind;

typedef struct macro_use {
    macro_use_kind kind;
    const char *name;
    const code_token *at;
    code_span tokens;
} macro_use;

typedef struct preprocessed {
    arena memory;
    code_span written, tokens; /* before and after preprocessing */
    macro_table table;         /* as it stands at the end */
    ARRAY(macro_use) uses;     /* in the order of the source */
    bool lacks_header;         /* an #include is left to the compiler */
    bool skips_code;
    bool stops; /* at an #error */
    bool packs; /* it has a #pragma pack */
} preprocessed;

/* `options` are the compiler's, in one string. Call preprocess_free whatever the outcome, and do not move the
 * result. */
ktune_status preprocess_run(const char *source, const char *options, const kernel_language *language,
                            preprocessed *result);
/* More text, expanded as if it followed the source. */
ktune_status preprocess_more(preprocessed *code, const char *source, code_span *result);
void preprocess_free(preprocessed *code);

/* Whether a compiler or its headers may give the name a meaning. */
bool preprocess_is_reserved(const char *name);

#endif
