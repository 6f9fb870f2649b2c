#include "device/hip/signature.h"

#include <string.h>

#include "base/array.h"
#include "base/name.h"

#define FILE_NAME "ktune-signature"
#define MARK "ktune's signature: "
#define TYPE_LABEL "ktune_type = "

/* As the declarations below lay them out. A record of zeros ends the list. */
typedef struct record {
    uint32_t bytes, pointee_bytes;
    char spelling[248];
} record;

/* Every name has a prefix, so that the source's macros cannot change it. */
static const char DECLARATIONS[] =
    "\n#if __cplusplus >= 201402L\n"
    "#line 1 \"" FILE_NAME "\"\n"
    "struct ktune_record { unsigned ktune_bytes, ktune_pointee; char ktune_spelling[248]; };\n"
    "template <class ktune_type> constexpr auto ktune_measure(ktune_type **) -> "
    "decltype(sizeof(ktune_type))\n"
    "{ return sizeof(ktune_type); }\n"
    "constexpr unsigned ktune_measure(const void *) { return 0; }\n"
    "template <class ktune_type> constexpr ktune_record ktune_describe() {\n"
    "    ktune_record ktune_made = {sizeof(ktune_type), unsigned(ktune_measure((ktune_type *)0)), {}};\n"
    "    for (int ktune_i = 0; ktune_i < 247 && __PRETTY_FUNCTION__[ktune_i]; ktune_i++)\n"
    "        ktune_made.ktune_spelling[ktune_i] = __PRETTY_FUNCTION__[ktune_i];\n"
    "    return ktune_made;\n"
    "}\n"
    "template <class... ktune_types> struct ktune_list {\n"
    "    char ktune_mark[20] = \"" MARK "\";\n"
    "    ktune_record ktune_records[sizeof...(ktune_types) + 1] = {ktune_describe<ktune_types>()..., {}};\n"
    "};\n"
    "template <class... ktune_types> ktune_list<ktune_types...> ktune_list_of(void (*)(ktune_types...));\n";
_Static_assert(sizeof MARK == 20, "the records follow it without padding");

void hip_ask_signature(const char *entry, text *source)
{
    text_format(source, "%s__device__ decltype(ktune_list_of(%s)) ktune_signature = {};\n#endif\n",
                DECLARATIONS, entry);
}

bool hip_blames_signature(ktune_status status)
{
    return status == KTUNE_COMPILE_FAILED && strstr(error_message(), FILE_NAME);
}

/* Clang spells a vector such as uint4 as HIP_vector_type<unsigned int, 4>. */
static const char *name_vector(arena *memory, const char *type)
{
    static const char opening[] = "HIP_vector_type<", without_sign[] = "unsigned ";
    const char *start = strstr(type, opening), *comma = start ? strstr(start, ", ") : NULL;
    if (!comma || !name_is_digit(comma[2]) || !strchr(comma, '>'))
        return type;
    const char *lane = start + strlen(opening);
    bool is_unsigned = name_starts_with(lane, without_sign);
    lane += is_unsigned ? strlen(without_sign) : 0;
    bool is_longest = name_starts_with(lane, "long long");
    return arena_format(memory, "%.*s%s%s%.*s%c%s", (int)(start - type), type, is_unsigned ? "u" : "",
                        is_longest ? "long" : "", is_longest ? 4 : (int)(comma - lane), lane, comma[2],
                        strchr(comma, '>') + 1);
}

/* The type in a string such as "ktune_record ktune_describe() [ktune_type = float *]", which may be cut
 * short. */
static const char *read_type(arena *memory, record *found)
{
    found->spelling[sizeof found->spelling - 1] = '\0';
    const char *label = strstr(found->spelling, TYPE_LABEL), *start = label ? label + strlen(TYPE_LABEL) : "";
    const char *type = arena_copy(memory, start, strlen(start) - name_ends_with(start, "]"));
    return type ? name_vector(memory, type) : NULL;
}

ktune_status hip_read_signature(const text *code, compile_report *report)
{
    const char *mark = memmem(code->data, code->length, MARK, sizeof MARK);
    if (!mark)
        return KTUNE_OK;
    const char *first = mark + sizeof MARK;
    size_t most = (size_t)(code->data + code->length - first) / sizeof(record), count = 0;
    compiled_parameter *list = ARENA_NEW(report->memory, compiled_parameter, most + 1);
    TRY(list ? KTUNE_OK : KTUNE_NO_MEMORY);
    for (record found; count < most; count++) {
        memcpy(&found, first + count * sizeof found, sizeof found);
        if (!found.bytes)
            break;
        list[count] =
            (compiled_parameter){read_type(report->memory, &found), found.bytes, found.pointee_bytes, NULL};
        TRY(list[count].type ? KTUNE_OK : KTUNE_NO_MEMORY);
    }
    report->parameters = list;
    report->parameter_count = count;
    return KTUNE_OK;
}
