/* Finds where a source gives the name of one of the template's macros to something of its own, such as a
 * variable, an argument, a member or a C++ template's parameter, and keeps the macro away from there. */
#ifndef KERNELS_SOURCE_DECLARED_H
#define KERNELS_SOURCE_DECLARED_H

#include "kernels/source/defines.h"

typedef enum code_kind {
    /* Only what is outside any #if counts, and only where no value of the macro could compile. So a source
     * that compiles with the macro throughout is left as it is. */
    CODE_FLAT,
    CODE_OWN_FILE,
    CODE_LIBRARY_FILE /* which knows nothing of the template, so any declaration hides the macro throughout */
} code_kind;

typedef struct declared_code {
    const char *text;
    code_kind kind;
    /* The text with its host code blanked, if constants that the template should override are to be found. */
    const char *device_text;
} declared_code;

typedef struct declared_name {
    const char *first;      /* the first declaration, or NULL */
    bool hidden_throughout; /* the caller must not define the macro for this text */
    bool needs_value;       /* the adapted text uses DEFINE_VALUE_PREFIX and the name */
    bool is_seen;           /* the macro or its value reaches some of the code */
    bool overridden;        /* a constant got the macro's value */
    /* A constant outside any #if that device code uses, and that would leave the macro without effect; or
     * NULL. */
    const char *constant;
} declared_name;

/* How a macro fares in one form of a source. */
typedef struct macro_reach {
    const char *declared_at; /* "file:line" where the user's own code declares its name, or NULL */
    bool is_seen, needs_value;
    bool is_declared; /* by any file */
} macro_reach;

/* Fills in one result for each macro. `adapted`, unless NULL, gets the text with overridden constants
 * replaced, and with each macro undefined within a function that declares its name. Every line keeps its
 * number. */
ktune_status declared_scan(declared_code code, stage_macros macros, declared_name *results, text *adapted);

/* "file:line" of `at` in a text whose lines are those of `path`, until a #line says otherwise. */
const char *declared_place(arena *memory, const char *path, const char *code, const char *at);

#endif
