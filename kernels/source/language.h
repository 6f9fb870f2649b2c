/* All that ktune knows about a kernel language. Other code reads these fields, and never asks which language
 * it has. A list of words has spaces between them, as code_word_in takes it. */
#ifndef KERNELS_SOURCE_LANGUAGE_H
#define KERNELS_SOURCE_LANGUAGE_H

#include <stdbool.h>

#include "base/text.h"
#include "kernels/data/element.h"

/* A portable source is compiled in any language, after that language's prelude. */
#define PORTABLE_EXTENSION ".gpu"
#define PORTABLE_KERNEL "KERNEL" /* the macro that marks a kernel there */
#define PORTABLE_BLOCK_SHAPE "BLOCK_SHAPE"

/* A compiler option in a T1 file that ktune leaves out. */
typedef struct dropped_option {
    const char *prefix, *reason;
} dropped_option;

typedef struct kernel_language {
    const char *name;          /* a key of a stage's "source", and a backend's `language` */
    const char *title;         /* in messages, and a T1 file's "Language" */
    const char *extensions[4]; /* the usual one first; ends with NULL */
    /* One that other languages' programs use too. It means this language only in a list of files that names
     * no other. May be NULL. */
    const char *weak_extension;
    const char *module_extension; /* of compiled code, which is passed on as it is; may be NULL */
    const char *prelude;      /* a built-in file; NULL for a language that cannot take the portable form */
    const char *data_kernels; /* the built-in file that has the tuner's own kernels */
    /* For a language whose sources must start with a directive: its name; the line that a source without one
     * gets; and what ktune needs right after it. */
    struct {
        const char *word, *usual, *then;
    } version;
    /* The built-in files that precede every source, and then the standard headers. Both end with NULL. */
    const char *preamble[3], *implied_headers[5];
    /* The language that this one imitates, if any. That one's prelude precedes its own. A stage with no
     * source of its own gets that one's, after `renames`, a built-in file. */
    struct {
        const char *name, *renames;
    } base;
    /* The kernel `ktune_probe(buffer of int, int token)`. It stores the token if it equals the macro TOKEN,
     * else 0. */
    const char *probe;

    const char *kernel_keywords; /* that mark a function as a kernel; the usual one first */
    const char *qualifiers;      /* keywords that other languages allow as names */
    const char *predefined;      /* the likely names and values of the compiler's own macros */
    const char *vector_widths;   /* the suffixes of vector types, as in float4 */
    int usual_warp_size;         /* where code is read without a device */
    int sure_max_grid;           /* the blocks along an axis that any device allows; 0 for plenty */
    const char
        *constant_marker; /* the word in a declaration that makes it a specialization constant; may be NULL */
    bool block_is_code;   /* a loaded kernel serves only one shape of block */
    bool has_dim3;
    bool aligns_vectors;      /* to their size, with 3 lanes padded to 4 */
    bool shared_is_parameter; /* dynamic shared memory is a kernel parameter, and not an extern array */
    bool has_symbols;         /* the host can set variables in constant memory */

    bool has_host_code; /* a source may contain it, so it has a tree, and a flat text without it */
    /* The text to use for a header that the compiler lacks, or NULL. The function may be NULL too. */
    const char *(*standard_header)(const char *name);
    /* What a directive may name that a compiler without the system's headers gets wrong. */
    const char *system_macros;
    const char *toolkit_headers; /* that the compiler finds by itself */
    const char *toolkit_marker;  /* a header that identifies the toolkit's include folder; may be NULL */

    struct {
        bool counts_blocks;            /* the default meaning of GlobalSize; else it counts threads */
        bool joins_option_value;       /* "--flag value" must become "--flag=value" */
        bool passes_scalars_last;      /* wherever they stand among the arguments */
        const char *block_macros[3];   /* that KTT defines; may be NULL */
        const dropped_option *dropped; /* ends with a NULL prefix */
    } t1;
} kernel_language;

enum { LANGUAGE_COUNT = 4 };
extern const kernel_language language_table[LANGUAGE_COUNT];

#define EACH_LANGUAGE(language)                                                                              \
    for (const kernel_language *(language) = language_table; (language) < language_table + LANGUAGE_COUNT;   \
         (language)++)

/* NULL if there is none. */
const kernel_language *language_named(const char *name);
/* NULL if it has none. */
const kernel_language *language_base(const kernel_language *language);
/* Whether the code includes a header from the language's own folder, as in <hip/hip_runtime.h>. That tells a
 * language from its base, whose keywords it has. */
bool language_shows_in(const kernel_language *language, const char *code);
/* By the file's extension; NULL for a portable source and for an unknown extension. */
const kernel_language *language_of_path(const char *path);
bool path_has_weak_extension(const char *path);
bool path_is_portable(const char *path);
bool path_is_source(const char *path);
/* Appends the usual extensions to the error message, as in ".a, .b". */
void language_list_extensions(void);

/* The type's size and alignment in the language. NULL leaves the type as it is. */
element_type language_lay_out(const kernel_language *language, element_type type);
/* Appends the preamble and the implied headers. */
void language_write_preamble(const kernel_language *language, text *out);
/* Appends all that precedes the macros of its `data_kernels`. */
void language_write_own_prelude(const kernel_language *language, text *out);
/* Appends the source of the probe kernel for one token. */
void language_write_probe(const kernel_language *language, int token, text *out);

#endif
