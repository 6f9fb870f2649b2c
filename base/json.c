#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/name.h"
#include "base/number.h"

/* A pass over the text before cJSON sees it. It blanks what cJSON would reject, without moving a byte,
 * and notes where each value starts. */
typedef struct scanner {
    const json_document *document;
    char *copy;
    size_t at;
    ARRAY(int) starts;
} scanner;

static void add_position(const json_document *document, size_t offset, text *out)
{
    const char *made_up = strrchr(document->name, '<');
    if (made_up && name_ends_with(made_up, ">")) { /* a program wrote the text, so nobody knows its lines */
        text_add(out, made_up);
        return;
    }
    size_t line = document->first_line + 1, column = 1;
    const char *at = document->source, *end = at + strnlen(at, offset);
    for (const char *feed; (feed = memchr(at, '\n', (size_t)(end - at))); line++)
        at = feed + 1;
    for (; at < end; at++)
        column += ((unsigned char)*at & 0xc0) != 0x80;
    text_format(out, "%s:%zu:%zu", document->name, line, column);
}

static ktune_status fail_at(const json_document *document, size_t offset, const char *cause)
{
    text place = {0};
    add_position(document, offset, &place);
    error_set("%s: %s%s", text_string(&place), cause, document->source[offset] ? "" : ", but the text ends");
    text_free(&place);
    return KTUNE_INVALID_INPUT;
}

static ktune_status skip_blanks(scanner *scan)
{
    for (;;) {
        scan->at += strspn(scan->copy + scan->at, " \t\r\n");
        char *here = scan->copy + scan->at;
        if (here[0] != '/' || (here[1] != '/' && here[1] != '*'))
            return KTUNE_OK;
        const char *close = here[1] == '/' ? NULL : strstr(here + 2, "*/");
        if (here[1] == '*' && !close)
            return fail_at(scan->document, scan->at, "this comment is never closed");
        memset(here, ' ', close ? (size_t)(close - here) + 2 : strcspn(here, "\n"));
    }
}

static ktune_status scan_string(scanner *scan)
{
    size_t start = scan->at++;
    for (char c; (c = scan->copy[scan->at]) != '"'; scan->at++) {
        if (c == '\0' || c == '\n')
            return fail_at(scan->document, start, "this string is not closed on its line");
        if (c != '\\')
            continue;
        const char *escape = scan->copy + ++scan->at;
        bool unicode = *escape == 'u' && strspn(escape + 1, "0123456789abcdefABCDEF") >= 4;
        if (name_starts_with(escape, "u0000"))
            return fail_at(scan->document, scan->at - 1, "a string cannot hold the character \\u0000");
        if (!unicode && (!*escape || !strchr("\"\\/bfnrt", *escape)))
            return fail_at(scan->document, scan->at - 1, "invalid escape; a backslash is written \\\\");
    }
    scan->at++;
    return KTUNE_OK;
}

static ktune_status scan_word(scanner *scan)
{
    char *here = scan->copy + scan->at;
    size_t length = 0;
    while (name_is_part(here[length]) || (here[length] && strchr("+-.", here[length])))
        length++;
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    size_t word = 0;
    while (word < COUNT_OF(words) && (strlen(words[word]) != length || !name_starts_with(here, words[word])))
        word++;
    if (word == COUNT_OF(words)) {
        const char *end = here;
        if (name_is_digit(here[*here == '-']) && strspn(here, "0123456789+-.eE") >= length)
            number_parse(here, &end);
        if (!length || end != here + length)
            return fail_at(scan->document, scan->at,
                           "expected a value (a number, a \"string\", true, false, a list or an object)");
    }
    if (word >= 3) { /* numbers are read from the source afterwards */
        memset(here, ' ', length);
        here[0] = '0';
    }
    scan->at += length;
    return KTUNE_OK;
}

static ktune_status scan_value(scanner *scan, int depth);

static ktune_status scan_key(scanner *scan)
{
    if (scan->copy[scan->at] != '"')
        return fail_at(scan->document, scan->at, "expected a key in double quotes");
    TRY(scan_string(scan));
    TRY(skip_blanks(scan));
    if (scan->copy[scan->at] != ':')
        return fail_at(scan->document, scan->at, "expected ':' after the key");
    scan->at++;
    return KTUNE_OK;
}

static ktune_status scan_members(scanner *scan, char close, int depth)
{
    if (depth >= JSON_MAX_DEPTH)
        return fail_at(scan->document, scan->at, "nested deeper than the limit of 64 levels");
    scan->at++;
    TRY(skip_blanks(scan));
    while (scan->copy[scan->at] != close) {
        if (close == '}')
            TRY(scan_key(scan));
        TRY(scan_value(scan, depth + 1));
        if (scan->copy[scan->at] == close)
            break;
        if (scan->copy[scan->at] != ',')
            return fail_at(scan->document, scan->at,
                           close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
        size_t comma = scan->at++;
        TRY(skip_blanks(scan));
        if (scan->copy[scan->at] == close)
            scan->copy[comma] = ' ';
    }
    scan->at++;
    return KTUNE_OK;
}

static ktune_status scan_value(scanner *scan, int depth)
{
    TRY(skip_blanks(scan));
    if (scan->starts.count == JSON_MAX_VALUES)
        return fail_at(scan->document, scan->at, "more values than the limit of 1,000,000");
    TRY(ARRAY_PUSH(&scan->starts, (int)scan->at));
    char first = scan->copy[scan->at];
    if (first == '{' || first == '[')
        TRY(scan_members(scan, first == '{' ? '}' : ']', depth));
    else
        TRY(first == '"' ? scan_string(scan) : scan_word(scan));
    return skip_blanks(scan);
}

static void attach_places(const json_document *document, cJSON *node, const int **start)
{
    node->valueint = *(*start)++;
    if (cJSON_IsNumber(node))
        node->valuedouble = number_parse(document->source + node->valueint, NULL);
    for (cJSON *child = node->child; child; child = child->next)
        attach_places(document, child, start);
}

typedef struct member {
    const cJSON *node;
} member;

static int by_key_then_place(const void *left, const void *right)
{
    const cJSON *a = ((const member *)left)->node, *b = ((const member *)right)->node;
    int order = strcmp(a->string, b->string);
    return order ? order : THREE_WAY(a->valueint, b->valueint);
}

static ktune_status reject_duplicates(const json_document *document, const cJSON *node)
{
    JSON_EACH (child, node)
        TRY(reject_duplicates(document, child));
    if (!cJSON_IsObject(node) || !node->child)
        return KTUNE_OK;
    ARRAY(member) members = {0};
    TRY(ARRAY_RESERVE(&members, json_count(node)));
    JSON_EACH (child, node)
        members.items[members.count++] = (member){child};
    array_sort(members.items, members.count, sizeof *members.items, by_key_then_place);
    const cJSON *repeated = NULL;
    for (size_t i = 1; i < members.count && !repeated; i++)
        if (strcmp(members.items[i - 1].node->string, members.items[i].node->string) == 0)
            repeated = members.items[i].node;
    free(members.items);
    return repeated ? JSON_FAIL(document, repeated, "the key '%s' is given twice", repeated->string)
                    : KTUNE_OK;
}

static ktune_status build_tree(json_document *document, scanner *scan)
{
    /* cJSON writes a global at every parse. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const char *end = scan->copy;
    pthread_mutex_lock(&lock);
    errno = 0;
    document->root = cJSON_ParseWithOpts(scan->copy, &end, true);
    bool exhausted = errno == ENOMEM;
    pthread_mutex_unlock(&lock);
    if (!document->root)
        return exhausted ? FAIL_MEMORY() : fail_at(document, (size_t)(end - scan->copy), "invalid JSON");
    const int *start = scan->starts.items;
    attach_places(document, document->root, &start);
    return reject_duplicates(document, document->root);
}

ktune_status json_parse(json_document *document, const char *name, const char *source)
{
    document->name = name;
    document->source = source;
    document->root = NULL;
    if (strlen(source) > JSON_MAX_BYTES)
        return FAIL(KTUNE_INVALID_INPUT, "%s is larger than the limit of 16 MiB", name);
    text copy = {0};
    text_add(&copy, source);
    scanner scan = {.document = document, .copy = copy.data};
    ktune_status status = text_status(&copy);
    if (status || (status = scan_value(&scan, 0)))
        goto done;
    if (scan.copy[scan.at])
        status = fail_at(document, scan.at, "unexpected text after the JSON value");
    else
        status = build_tree(document, &scan);
done:
    free(scan.starts.items);
    text_free(&copy);
    return status;
}

void json_free(json_document *document)
{
    cJSON_Delete(document->root);
    document->root = NULL;
}

const cJSON *json_first(const cJSON *parent)
{
    return parent ? parent->child : NULL;
}

const cJSON *json_member(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_member(object, key));
}

size_t json_count(const cJSON *parent)
{
    return (size_t)cJSON_GetArraySize(parent);
}

bool json_integer(const json_document *document, const cJSON *node, int64_t *result)
{
    if (!cJSON_IsNumber(node))
        return false;
    const char *start = document->source + node->valueint;
    char *end = NULL;
    errno = 0;
    *result = strtoll(start, &end, 10);
    return end != start && errno == 0 && *end != '.' && *end != 'e' && *end != 'E';
}

/* Children are in source order, so the last one that starts before the node contains it. */
static void add_path(const cJSON *root, const cJSON *node, text *out)
{
    const char *separator = ": ";
    for (const cJSON *parent = root; parent != node && parent->child; separator = ".") {
        const cJSON *child = parent->child;
        size_t index = 0;
        for (; child->next && child->next->valueint <= node->valueint; index++)
            child = child->next;
        if (cJSON_IsObject(parent))
            text_format(out, "%s%s", separator, child->string);
        else
            text_format(out, "[%zu]", index);
        parent = child;
    }
}

/* The offset in the source of a byte of a decoded string, allowing for escapes. */
static size_t source_offset(const json_document *document, const cJSON *string, size_t offset)
{
    const char *at = document->source + string->valueint + 1;
    for (size_t i = 0; i < offset && string->valuestring[i] && *at != '"'; i++) {
        bool unicode = at[0] == '\\' && at[1] == 'u';
        size_t escaped_bytes = unicode ? 6 : 2;
        at += at[0] == '\\' ? escaped_bytes : 1;
        while (unicode && ((unsigned char)string->valuestring[i + 1] & 0xc0) == 0x80)
            i++;
    }
    return (size_t)(at - document->source);
}

void json_place(const json_document *document, const cJSON *node, size_t offset, text *out)
{
    if (document->original) {
        const json_origin *origin = document->origins->items + document->origins->count - 1;
        while (origin->offset > (size_t)node->valueint)
            origin--;
        bool verbatim = cJSON_IsString(node) && cJSON_Compare(node, origin->node, true);
        json_place(document->original, origin->node, verbatim ? offset : JSON_WHOLE, out);
        return;
    }
    bool inside = offset != JSON_WHOLE && cJSON_IsString(node);
    add_position(document, inside ? source_offset(document, node, offset) : (size_t)node->valueint, out);
    add_path(document->root, node, out);
    if (inside)
        text_format(out, ", column %zu", offset + 1);
}

void json_locate_error(const json_document *document, const cJSON *node, size_t offset)
{
    text place = {0};
    json_place(document, node, offset, &place);
    error_prefix("%s: ", text_string(&place));
    text_free(&place);
}

ktune_status json_check_keys(const json_document *document, const cJSON *object, const char *const *known)
{
    if (!cJSON_IsObject(object))
        return JSON_FAIL(document, object, "expected an object, {...}");
    JSON_EACH (item, object) {
        int index = 0;
        if (name_choose(item->string, known, "key", KTUNE_INVALID_INPUT, &index)) {
            json_locate_error(document, item, JSON_WHOLE);
            return KTUNE_INVALID_INPUT;
        }
    }
    return KTUNE_OK;
}
