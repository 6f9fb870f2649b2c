/* What the parts of a translation share. For kernels/t1/ alone. */
#ifndef KERNELS_T1_TRANSLATOR_H
#define KERNELS_T1_TRANSLATOR_H

#include "base/json_writer.h"
#include "kernels/t1/translation.h"
#include "kernels/template/template.h"

/* A failed allocation is remembered in `json.out`, so no writer's result needs a check. */
typedef struct translator {
    const json_document *t1;
    const cJSON *parameters, *constants, *kernel; /* the last two may be NULL */
    const cJSON *problem[3];                      /* ProblemSize by axis; NULL past its end */
    file_set *files;
    const template_choice *read_parameters; /* as for t1_translate */
    bool absolute;
    const kernel_language *language;
    arena memory;
    json_writer json;
    int depth;
    t1_translation *out;
} translator;

/* A string that lasts as long as the translator. Never NULL. */
const char *t1_format(translator *state, const char *format, ...) PRINTF_LIKE(2, 3);
const char *t1_keep(translator *state, text *content); /* likewise, and frees `content` */

/* ---- Writing. Errors in what is written next are reported at the T1 node `from`. ---- */

void t1_set_origin(translator *state, const cJSON *from);
void t1_line(translator *state, const cJSON *from);
/* An object or a list, by its bracket, whose members each start with t1_line. */
void t1_open(translator *state, const cJSON *from, const char *key, char bracket);
void t1_close(translator *state, char bracket);
/* Writes a number as a JSON number, and any other expression as a string. */
void t1_write_expression(translator *state, const cJSON *from, const char *key, const char *expression);
/* A path that is relative to the T1 file, as the template should have it. */
const char *t1_path(translator *state, const char *path);

/* ---- What ktune ignores or cannot run. ---- */

void t1_note(translator *state, const cJSON *node, const char *message);
/* Makes the present error message the unrunnable_reason, or a note if there is one already. */
void t1_mark_unrunnable(translator *state);
/* Notes each key that has an effect and is not in the NULL-terminated list. */
void t1_note_others(translator *state, const cJSON *object, const char *const *supported);

/* ---- Reading. ---- */

/* The member, unless it is absent or null. */
const cJSON *t1_member(const cJSON *object, const char *key);
ktune_status t1_require(translator *state, const cJSON *object, const char *key, const cJSON **result);
ktune_status t1_require_string(translator *state, const cJSON *object, const char *key, const cJSON **result);
/* One of the NULL-terminated words, in any case, as its index. An absent key leaves the result as it is. */
ktune_status t1_word(translator *state, const cJSON *object, const char *key, const char *const *words,
                     int *result);
/* A list of at most `most` items, or one item in place of a list. NULL if the key is absent. */
ktune_status t1_list(translator *state, const cJSON *object, const char *key, size_t most,
                     const cJSON **result);
/* The items of such a list. An empty object has none. */
const cJSON *t1_first(const cJSON *list);
const cJSON *t1_next(const cJSON *list, const cJSON *item);
#define T1_EACH(item, list) for (const cJSON *(item) = t1_first(list); (item); (item) = t1_next(list, item))
/* The first item of the list whose member `key` is this string, or NULL. */
const cJSON *t1_find(const cJSON *list, const char *key, const char *string);

/* ---- Expressions. ---- */

typedef enum t1_use {
    T1_ANY,
    T1_COUNT, /* a fraction is cut off */
    T1_VALUES /* a parameter's list, which may name nothing */
} t1_use;

extern const char *const t1_size_names[3], *const t1_block_names[3];

/* A node as a Python literal; NULL for an object, a null, or a list that holds one. */
const char *t1_literal(translator *state, const cJSON *node);
/* A number, or an expression in a string, in the template's terms. */
ktune_status t1_expression(translator *state, const cJSON *node, t1_use use, const char **result);
/* The expression in brackets, unless it is one word. */
const char *t1_operand(translator *state, const char *expression);

/* ---- The parts of the template, in its order. ---- */

/* What the stage needs to know of the arguments. */
typedef struct t1_argument {
    const cJSON *node;
    const char *name, *type;
    const char *symbol;       /* the __constant__ variable that it fills, or NULL */
    const char *shared_bytes; /* where it stands for CUDA's dynamic shared memory, else NULL */
    bool passed, output, is_scalar;
} t1_argument;

typedef struct t1_arguments {
    t1_argument items[TEMPLATE_MAX_ARGUMENTS];
    size_t count;
} t1_arguments;

ktune_status t1_write_space(translator *state);
ktune_status t1_write_tuning(translator *state);
ktune_status t1_read_language(translator *state);
ktune_status t1_write_arguments(translator *state, t1_arguments *result);
ktune_status t1_write_stage(translator *state, const t1_arguments *arguments);
ktune_status t1_write_verify(translator *state, const t1_arguments *arguments);

#endif
