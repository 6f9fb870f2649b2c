/* Reads JSON with cJSON, and adds what cJSON lacks: the place of each value, exact integers, 1 as
 * distinct from 1.0, comments, trailing commas, NaN and Infinity, and rejection of duplicate keys. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <cJSON.h>
#include <stdint.h>

#include "base/array.h"
#include "base/text.h"

enum { JSON_MAX_DEPTH = 64, JSON_MAX_BYTES = 16 << 20, JSON_MAX_VALUES = 1000000 };

/* In a translated text, the text from `offset` on came from `node` of the original. */
typedef struct json_origin {
    size_t offset;
    const cJSON *node;
} json_origin;

typedef ARRAY(json_origin) json_origins;

typedef struct json_document {
    const char *name, *source; /* borrowed */
    size_t first_line;         /* lines before `source` in its file; set before parsing */
    cJSON *root;               /* `valueint` of each node is its offset in `source` */
    /* Set before parsing a translation, so that its places are given in the original. */
    const struct json_document *original;
    const json_origins *origins; /* by increasing offset, the first at 0 */
} json_document;

#define JSON_EACH(item, parent) for (const cJSON *(item) = json_first(parent); (item); (item) = (item)->next)

/* `source` is UTF-8. Call json_free whatever the outcome. */
ktune_status json_parse(json_document *document, const char *name, const char *source);
void json_free(json_document *document);

const cJSON *json_first(const cJSON *parent);
const cJSON *json_member(const cJSON *object, const char *key); /* NULL if absent, or `object` is NULL */
const char *json_string(const cJSON *object, const char *key);  /* NULL unless it is a string */
size_t json_count(const cJSON *parent);
/* Whether the node is a number without a point or exponent that fits 64 bits. */
bool json_integer(const json_document *document, const cJSON *node, int64_t *result);

/* Appends "file:line:column: key.path" for a node, or for byte `offset` within a string node. */
void json_place(const json_document *document, const cJSON *node, size_t offset, text *out);
#define JSON_WHOLE SIZE_MAX
/* Puts that place in front of the present error message. */
void json_locate_error(const json_document *document, const cJSON *node, size_t offset);
#define JSON_FAIL(document, node, ...)                                                                       \
    (error_set(__VA_ARGS__), json_locate_error(document, node, JSON_WHOLE), KTUNE_INVALID_INPUT)

/* Fails unless the node is an object whose keys are all in the NULL-terminated list. */
ktune_status json_check_keys(const json_document *document, const cJSON *object, const char *const *known);

#endif
