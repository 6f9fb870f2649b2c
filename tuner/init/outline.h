/* An index of what a preprocessed source declares outside its functions. */
#ifndef TUNER_INIT_OUTLINE_H
#define TUNER_INIT_OUTLINE_H

#include "kernels/source/signature.h"

typedef enum declaration_kind {
    DECLARES_FUNCTION,
    DECLARES_STRUCT,
    DECLARES_OTHER /* variables, aliases of types, or an enum's constants */
} declaration_kind;

typedef struct declaration {
    const char *name;
    const char *space; /* its outermost namespace, or NULL */
    declaration_kind kind;
    code_span tokens, template_parameters, parameters, body;
    struct declaration *same_name; /* the next with this name */
    bool is_kernel, is_running;
    /* A class that launches a kernel is taken to have one object, so its members are indexed as globals. */
    bool is_launcher, is_member;
    bool is_reached; /* by outline_reach */
    int distance;    /* by outline_find_callers: 1 if it mentions the name, 2 if it calls one that does... */
    struct slot *slot; /* its value, once a walk has needed it */
} declaration;

/* All zeros is empty. It borrows the unit. */
typedef struct outline {
    code_unit *unit;
    const char *wanted; /* the kernel whose callers are marked */
    bool is_host_file;  /* it has the files that only launch the kernel */
    ARRAY(declaration) declarations;
    keyset names;
    ARRAY(declaration *) first; /* by the number of its name */
} outline;

#define EACH_DECLARATION(at, code)                                                                           \
    for (declaration * (at) = (code)->declarations.items;                                                    \
         (at) && (at) < (code)->declarations.items + (code)->declarations.count; (at)++)

ktune_status outline_index(outline *code, code_unit *unit);
void outline_free(outline *code);
/* The first with that name, whatever its namespace; or NULL. */
declaration *outline_find(const outline *code, const char *name);
/* Marks all that the tokens mention, directly or through other declarations. */
void outline_reach(outline *code, code_span tokens);
/* Sets the functions' distances from a kernel, whose name may stand in a string. */
void outline_find_callers(outline *code, const char *kernel);

#endif
