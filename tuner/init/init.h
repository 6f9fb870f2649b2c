/* A first template for a kernel's source. docs/your-kernel.md has the rules by which it guesses. */
#ifndef TUNER_INIT_INIT_H
#define TUNER_INIT_INIT_H

#include "base/log.h"
#include "base/text.h"

typedef struct init_request {
    const char *source;                 /* a .cu, .cl or .gpu file, or a T1 file */
    const char *destination;            /* where the template will be; NULL for the present folder */
    const char *entry;                  /* NULL where the source has one kernel */
    const char *const *include_folders; /* ends with NULL */
    const char *code; /* the text of a source that is in memory, and then has no headers; else NULL */
} init_request;

/* Appends the template's text. Guesses are logged as information, and what the user must fix as warnings. */
ktune_status init_template(const init_request *request, const logger *log, text *out);

/* Where the template for a source goes if the user names no place. */
const char *init_default_path(arena *memory, const char *source);

#endif
