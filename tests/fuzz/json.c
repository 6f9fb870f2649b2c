/* JSON in any encoding. Each node has a place, and each string survives being written and read again. */
#include "base/json.h"
#include "base/encoding.h"
#include "base/json_writer.h"
#include "tests/fuzz/fuzz.h"

static void visit(const json_document *document, const cJSON *node, json_writer *strings)
{
    text place = {0};
    int64_t integer = 0;
    json_place(document, node, cJSON_IsString(node) ? strlen(node->valuestring) : JSON_WHOLE, &place);
    text_free(&place);
    if (json_integer(document, node, &integer))
        REQUIRE((double)integer == node->valuedouble);
    if (cJSON_IsString(node))
        json_write_string(strings, NULL, node->valuestring);
    JSON_EACH (child, node)
        visit(document, child, strings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    text content = {0};
    json_document document = {0}, again = {0};
    json_writer strings = {0};
    text_append(&content, data, size);
    if (!encoding_normalise(&content) && !json_parse(&document, "f", text_string(&content))) {
        json_open_list(&strings, NULL);
        visit(&document, document.root, &strings);
        json_close_list(&strings);
        REQUIRE(!json_parse(&again, "g", strings.out.data));
    }
    json_free(&again);
    json_free(&document);
    text_free(&strings.out);
    text_free(&content);
    return 0;
}
