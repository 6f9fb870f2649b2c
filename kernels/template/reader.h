/* What the readers of template files share: names and their scopes, and values with their places. */
#ifndef KERNELS_TEMPLATE_READER_H
#define KERNELS_TEMPLATE_READER_H

#include "base/json.h"
#include "kernels/template/template.h"

/* Which names an expression may use. Each scope has those of the ones before it. */
typedef enum scope_level {
    SCOPE_NOTHING,
    SCOPE_DEVICE, /* and settings */
    SCOPE_SIZES,
    SCOPE_CONFIG, /* parameters and derived values */
    SCOPE_METRIC, /* and, for itself alone, the measured values and the metrics */
    SCOPE_FILL,   /* i and random */
    SCOPE_EXPECT, /* i and the arguments */
    SCOPE_POINTER /* i, the buffers and the textures */
} scope_level;

typedef struct reader {
    kernel_template *out;
    json_document document;
    size_t expression_bytes, expression_weight; /* of all read so far */
} reader;

/* Parses an expression over the names that the template has so far. `later` is the JSON object of names that
 * are not read yet, or NULL. On failure, `offset` is the byte of the error. */
ktune_status reader_parse(const kernel_template *names, arena *memory, scope_level level, const cJSON *later,
                          const char *source, const expr **result, size_t *offset);

/* In all of these, a NULL node leaves the result as it is. */

/* A number, a boolean, or a string that holds an expression. */
ktune_status reader_expr(reader *state, const cJSON *node, scope_level level, const expr **result);
/* A number, a boolean or a string, taken literally. */
ktune_status reader_literal(reader *state, const cJSON *node, const expr **result);
/* A JSON list of literals, or an expression that gives a list. */
ktune_status reader_values(reader *state, const cJSON *node, const expr **result);
ktune_status reader_string(reader *state, const cJSON *node, const char **result);
ktune_status reader_flag(reader *state, const cJSON *node, bool *result);
/* One of the NULL-terminated words, as its index. */
ktune_status reader_word(reader *state, const cJSON *node, const char *const *words, const char *what,
                         int *result);
/* A path, made relative to the template. */
ktune_status reader_path(reader *state, const cJSON *node, const char **result);
ktune_status reader_place(reader *state, const cJSON *node, const char **result);
/* Fails unless the node is absent, or an object (else a list) of at most `most` members. */
ktune_status reader_expect(reader *state, const cJSON *node, bool object, size_t most);
ktune_status reader_require(reader *state, const cJSON *object, const char *key, const cJSON **result);
/* Copies `name` after checking that it is an identifier that expressions do not know yet. */
ktune_status reader_new_name(reader *state, const cJSON *node, const char *name, const char **result);

/* A constant whole number. */
ktune_status reader_whole(reader *state, const cJSON *node, int64_t *result);
/* A JSON list with an expression for each axis. */
ktune_status reader_extents(reader *state, const cJSON *node, size_t most, const expr **list);
/* The name of a type, of a struct, or of a setting, parameter or derived value that holds a type. */
ktune_status reader_type(reader *state, const cJSON *node, template_type *result);
/* An argument's `fill`, `value` or `expect`, as `level` tells: for a struct, one expression for all fields or
 * an object with one for each. */
ktune_status reader_elements(reader *state, const cJSON *node, scope_level level,
                             const template_argument *argument, const expr **result);
/* "x.y" in an `expect`: field y of the struct argument x. NULL, with the message set, if there is none. */
const expr *reader_field(const kernel_template *names, arena *memory, const char *name);

ktune_status reader_find_argument(reader *state, const cJSON *node, const char *name, uint8_t *index);
/* An argument with the key "texture", once all the others are declared. */
ktune_status reader_read_texture(reader *state, const cJSON *node, template_argument *argument);
/* Likewise, with the key "tensor_map". */
ktune_status reader_read_tensor_map(reader *state, const cJSON *node, template_argument *argument);
ktune_status reader_read_arguments(reader *state);

/* A stage's source, code and compiler. The stage is the next of the template's. */
ktune_status reader_read_code(reader *state, const cJSON *node, template_stage *stage);
ktune_status reader_read_structs(reader *state);
ktune_status reader_read_space(reader *state);  /* every key of ktune's format but the next three */
ktune_status reader_read_launch(reader *state); /* arguments, stages and verify */
ktune_status reader_read_t1(reader *state);

#endif
