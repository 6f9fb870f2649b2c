#include "kernels/template/reader.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/utf8.h"

enum { MAX_NAME_BYTES = 255, MAX_EXPRESSION_BYTES = 512 << 10, MAX_EXPRESSION_WEIGHT = 2000000 };

typedef struct scope {
    const kernel_template *names;
    arena *memory;
    scope_level level;
    const cJSON *later;
} scope;

/* What a name stands for. */
typedef struct meaning {
    const char *kind; /* NULL if it is unknown */
    scope_level level;
    uint32_t slot;
    const expr *tree;
} meaning;

/* Edit distances are costly, so names are offered as suggestions only in a second search, after a miss. */
typedef struct name_search {
    suggestion nearest;
    bool suggests;
} name_search;

static bool matches(name_search *search, const char *known)
{
    if (search->suggests)
        suggestion_offer(&search->nearest, known);
    return strcmp(search->nearest.typed, known) == 0;
}

static meaning look_up_property(name_search *search)
{
    for (uint32_t i = 0; i < PROPERTY_COUNT; i++)
        if (matches(search, property_table[i].name))
            return (meaning){"a device property", SCOPE_DEVICE, SLOT_DEVICE + i, NULL};
    return (meaning){0};
}

static meaning look_up(const kernel_template *names, name_search *search)
{
    for (uint32_t i = 0; i < names->parameter_count; i++)
        if (matches(search, names->parameters[i].name))
            return (meaning){"a parameter", SCOPE_CONFIG, SLOT_PARAMETERS + i, NULL};
    for (uint32_t i = 0; i < names->size_count; i++)
        if (matches(search, names->sizes[i].name))
            return (meaning){"a problem size", SCOPE_SIZES, SLOT_SIZES + i, NULL};
    for (uint32_t i = 0; i < names->setting_count; i++)
        if (matches(search, names->settings[i].name))
            return (meaning){"a setting", SCOPE_DEVICE, SLOT_SETTINGS + i, NULL};
    for (size_t i = 0; i < names->derived.count; i++)
        if (matches(search, names->derived.items[i].name))
            return (meaning){"a derived value", SCOPE_CONFIG, 0, names->derived.items[i].tree};
    for (uint32_t i = 0; i < names->argument_count; i++)
        if (matches(search, names->arguments[i].name))
            return (meaning){"an argument", SCOPE_EXPECT, SLOT_ARGUMENTS + i, NULL};
    return (meaning){0};
}

/* It yields to the template's own names, which were free to use before metrics existed. */
static meaning look_up_metric(const kernel_template *names, name_search *search)
{
    static const char *const short_names[MEASURED_COUNT] = {"time", [5] = "energy"};
    for (size_t i = 0; i < names->metrics.count; i++)
        if (matches(search, names->metrics.items[i].name))
            return (meaning){"a metric", SCOPE_METRIC, 0, names->metrics.items[i].tree};
    for (uint32_t i = 0; i < MEASURED_COUNT; i++)
        if (matches(search, measured_names[i]) || (short_names[i] && matches(search, short_names[i])))
            return (meaning){"measured by a sweep", SCOPE_METRIC, SLOT_MEASURED + i, NULL};
    return (meaning){0};
}

static const expr *resolve(void *context, const char *name)
{
    const scope *within = context;
    bool of_device = name_starts_with(name, "device.");
    name_search search = {.nearest.typed = name + (of_device ? strlen("device.") : 0)};
    meaning found = {0};
    if (within->level >= SCOPE_FILL && strcmp(name, "i") == 0) {
        found = (meaning){"the element", SCOPE_FILL, SLOT_ELEMENT, NULL};
    } else if (within->level == SCOPE_FILL && strcmp(name, "random") == 0) {
        found = (meaning){"a random number", SCOPE_FILL, SLOT_RANDOM, NULL};
    }
    if (within->level == SCOPE_EXPECT && !of_device && strchr(name, '.'))
        return reader_field(within->names, within->memory, name);
    for (int pass = 0; pass < 2 && !found.kind; pass++) {
        search.suggests = pass == 1;
        found = of_device ? look_up_property(&search) : look_up(within->names, &search);
        if (!of_device && within->level == SCOPE_METRIC && (!found.kind || found.level > SCOPE_METRIC))
            found = look_up_metric(within->names, &search);
    }
    if (within->level == SCOPE_POINTER && found.level == SCOPE_EXPECT) {
        const template_argument *target = &within->names->arguments[found.slot - SLOT_ARGUMENTS];
        if (!argument_is_buffer(target) && !target->texture) {
            error_set("'%s' is neither a buffer nor a texture, so a pointer cannot use it", name);
            return NULL;
        }
    }
    if (found.kind && found.level <= within->level)
        return found.tree ? found.tree : expr_variable(within->memory, name, found.slot);

    if (found.kind) {
        error_set("'%s' is %s, which cannot be used here%s", name, found.kind,
                  within->level == SCOPE_DEVICE ? "; list every value, and narrow them with a constraint"
                                                : "");
    } else if (json_member(within->later, name)) {
        if (within->level == SCOPE_DEVICE)
            error_set("'%s' is a parameter, which cannot be used here; list every value, and narrow them "
                      "with a constraint",
                      name);
        else
            error_set("'%s' is not defined yet: a %s sees only those before it, so none can depend on itself",
                      name,
                      within->level == SCOPE_SIZES    ? "size"
                      : within->level == SCOPE_METRIC ? "metric"
                                                      : "derived value");
    } else if (!of_device &&
               (found = look_up_metric(within->names, &(name_search){.nearest.typed = name})).kind &&
               !search.nearest.best) {
        error_set("unknown name '%s': it is %s, which only metrics, objectives and requirements can use",
                  name, found.kind);
    } else {
        error_set("unknown name '%s'", name);
        if (search.nearest.best)
            error_append("; did you mean '%s%s'?", of_device ? "device." : "", search.nearest.best);
    }
    return NULL;
}

ktune_status reader_parse(const kernel_template *names, arena *memory, scope_level level, const cJSON *later,
                          const char *source, const expr **result, size_t *offset)
{
    scope within = {names, memory, level, later};
    error_set("%s", "");
    ktune_status status = expr_parse(memory, source, &(expr_scope){resolve, &within}, result, offset);
    return status && strcmp(error_message(), "out of memory") == 0 ? KTUNE_NO_MEMORY : status;
}

/* Text in an older encoding would silently be another name, or another value. */
static ktune_status check_text(reader *state, const cJSON *node, const char *string)
{
    size_t sound = utf8_span(string);
    if (string[sound])
        return JSON_FAIL(&state->document, node, "the byte 0x%02x is not UTF-8; save the file as UTF-8",
                         (unsigned char)string[sound]);
    if (sound > EXPR_MAX_LENGTH)
        return JSON_FAIL(&state->document, node, "longer than the limit of %d bytes", EXPR_MAX_LENGTH);
    return KTUNE_OK;
}

ktune_status reader_literal(reader *state, const cJSON *node, const expr **result)
{
    if (!node)
        return KTUNE_OK;
    value item = value_real(node->valuedouble);
    int64_t integer = 0;
    if (json_integer(&state->document, node, &integer)) {
        item = value_integer(integer);
    } else if (cJSON_IsBool(node)) {
        item = value_boolean(cJSON_IsTrue(node));
    } else if (cJSON_IsString(node)) {
        item = value_string("");
        TRY(reader_string(state, node, &item.string));
        if (strlen(item.string) > VALUE_MAX_STRING)
            return JSON_FAIL(&state->document, node, "longer than the limit of %d bytes", VALUE_MAX_STRING);
    } else if (!cJSON_IsNumber(node) || !isfinite(item.real)) {
        return JSON_FAIL(&state->document, node, "expected a finite number, a boolean or a string");
    } else if (!strchr(".eE", state->document.source[node->valueint +
                                                     (int)strspn(state->document.source + node->valueint,
                                                                 "-0123456789")])) {
        return JSON_FAIL(&state->document, node, "this number does not fit a 64-bit integer");
    }
    return (*result = expr_constant(&state->out->memory, item)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_expr(reader *state, const cJSON *node, scope_level level, const expr **result)
{
    if (node && !cJSON_IsString(node) && !cJSON_IsNumber(node) && !cJSON_IsBool(node))
        return JSON_FAIL(&state->document, node, "expected a number, or an expression in a string");
    if (!node || !cJSON_IsString(node))
        return reader_literal(state, node, result);
    TRY(check_text(state, node, node->valuestring));
    size_t offset = 0;
    const char *group = level == SCOPE_CONFIG   ? "derived"
                        : level == SCOPE_METRIC ? "metrics"
                        : level == SCOPE_SIZES  ? "problem"
                        : level == SCOPE_DEVICE ? "parameters"
                                                : "";
    ktune_status status =
        reader_parse(state->out, &state->out->memory, level, json_member(state->document.root, group),
                     node->valuestring, result, &offset);
    if (status) {
        json_locate_error(&state->document, node, offset);
        return status;
    }
    state->expression_bytes += strlen(node->valuestring);
    state->expression_weight += (*result)->weight;
    if (state->expression_bytes > MAX_EXPRESSION_BYTES || state->expression_weight > MAX_EXPRESSION_WEIGHT)
        return JSON_FAIL(&state->document, node,
                         "together, the expressions exceed the limit of 512 KiB, or of 2,000,000 operations "
                         "with their names written out");
    return KTUNE_OK;
}

ktune_status reader_values(reader *state, const cJSON *node, const expr **result)
{
    if (!node || cJSON_IsString(node))
        return reader_expr(state, node, SCOPE_DEVICE, result);
    if (!cJSON_IsArray(node))
        return JSON_FAIL(&state->document, node,
                         "expected a list of values, or an expression that gives one");
    value_list *list = ARENA_NEW(&state->out->memory, value_list, 1);
    value *items = ARENA_NEW(&state->out->memory, value, json_count(node));
    if (!list || !items)
        return KTUNE_NO_MEMORY;
    list->items = items;
    JSON_EACH (item, node) {
        const expr *literal = NULL;
        TRY(reader_literal(state, item, &literal));
        items[list->count++] = literal->constant;
    }
    return (*result = expr_constant(&state->out->memory, value_of_list(list))) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_extents(reader *state, const cJSON *node, size_t most, const expr **list)
{
    const expr *items[KTUNE_MAX_RANK];
    uint32_t rank = 0;
    if (!node)
        return KTUNE_OK;
    TRY(reader_expect(state, node, false, MINIMUM(most, KTUNE_MAX_RANK)));
    JSON_EACH (item, node)
        TRY(reader_expr(state, item, SCOPE_CONFIG, &items[rank++]));
    return (*list = expr_make(&state->out->memory, OP_LIST, rank, items)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_string(reader *state, const cJSON *node, const char **result)
{
    if (!node)
        return KTUNE_OK;
    if (!cJSON_IsString(node))
        return JSON_FAIL(&state->document, node, "expected a string");
    TRY(check_text(state, node, node->valuestring));
    return (*result = arena_string(&state->out->memory, node->valuestring)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_flag(reader *state, const cJSON *node, bool *result)
{
    if (node && !cJSON_IsBool(node))
        return JSON_FAIL(&state->document, node, "expected true or false");
    if (node)
        *result = cJSON_IsTrue(node);
    return KTUNE_OK;
}

ktune_status reader_word(reader *state, const cJSON *node, const char *const *words, const char *what,
                         int *result)
{
    const char *word = NULL;
    TRY(reader_string(state, node, &word));
    ktune_status status = word ? name_choose(word, words, what, KTUNE_INVALID_INPUT, result) : KTUNE_OK;
    if (status)
        json_locate_error(&state->document, node, JSON_WHOLE);
    return status;
}

ktune_status reader_path(reader *state, const cJSON *node, const char **result)
{
    TRY(reader_string(state, node, result));
    return !node || (*result = file_beside(&state->out->memory, state->out->path, *result)) ? KTUNE_OK
                                                                                            : KTUNE_NO_MEMORY;
}

ktune_status reader_place(reader *state, const cJSON *node, const char **result)
{
    text place = {0};
    json_place(&state->document, node, JSON_WHOLE, &place);
    return (*result = text_keep(&place, &state->out->memory)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_expect(reader *state, const cJSON *node, bool object, size_t most)
{
    if (node && !(object ? cJSON_IsObject(node) : cJSON_IsArray(node)))
        return JSON_FAIL(&state->document, node, "expected %s",
                         object ? "an object, {...}" : "a list, [...]");
    if (json_count(node) > most)
        return JSON_FAIL(&state->document, node, "has %zu entries; the limit is %zu", json_count(node), most);
    return KTUNE_OK;
}

ktune_status reader_require(reader *state, const cJSON *object, const char *key, const cJSON **result)
{
    *result = json_member(object, key);
    return *result ? KTUNE_OK : JSON_FAIL(&state->document, object, "the key '%s' is missing", key);
}

ktune_status reader_new_name(reader *state, const cJSON *node, const char *name, const char **result)
{
    TRY(check_text(state, node, name));
    if (strlen(name) > MAX_NAME_BYTES)
        return JSON_FAIL(&state->document, node, "a name is longer than the limit of %d bytes",
                         MAX_NAME_BYTES);
    if (!name_is_identifier(name) || expr_is_keyword(name))
        return JSON_FAIL(&state->document, node,
                         "'%s' cannot be a name: use letters, digits and _, and no keyword", name);
    meaning taken = look_up(state->out, &(name_search){.nearest.typed = name});
    if (taken.kind)
        return JSON_FAIL(&state->document, node, "'%s' is already the name of %s", name, taken.kind);
    return (*result = arena_string(&state->out->memory, name)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}
