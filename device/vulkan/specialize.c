#include "device/vulkan/specialize.h"

#include <math.h>
#include <string.h>

#include "base/number.h"

enum { MAX_CONSTANTS = 512 };

typedef struct listed_constant {
    spirv_id *id;
    uint32_t number;
} listed_constant;

/* Several ids may have one number, as a constant that is also the local size has. */
typedef struct constant_list {
    const spirv_module *module;
    listed_constant items[MAX_CONSTANTS];
    size_t count;
} constant_list;

static spirv_instruction type_of(const constant_list *list, const listed_constant *constant)
{
    return spirv_operand(list->module, constant->id->definition, 1)->definition;
}

static uint32_t bytes_of(spirv_instruction type)
{
    return spirv_opcode(type) == SPV_TYPE_BOOL ? sizeof(uint32_t) : spirv_word(type, 2) / 8;
}

static ktune_status list_constants(const spirv_module *module, constant_list *list)
{
    list->module = module;
    list->count = 0;
    SPIRV_EACH_GLOBAL (at, module) {
        listed_constant next = {.id = spirv_operand(module, at, 2)};
        if (spirv_opcode(at) < SPV_SPEC_CONSTANT_TRUE || spirv_opcode(at) > SPV_SPEC_CONSTANT ||
            !spirv_decoration(next.id, SPV_WHOLE, SPV_SPEC_ID, &next.number))
            continue;
        uint32_t bytes = bytes_of(type_of(list, &next));
        if (list->count == MAX_CONSTANTS || !bytes || bytes > sizeof(uint64_t))
            return FAIL(
                KTUNE_COMPILE_FAILED,
                "error: the module has more than %d specialization constants, or one that is no number",
                MAX_CONSTANTS);
        list->items[list->count++] = next;
    }
    return KTUNE_OK;
}

static ktune_status encode(spirv_instruction type, const compile_constant *given, uint64_t *bits)
{
    uint32_t width = 8 * bytes_of(type), word = 0;
    double real = given->is_real ? given->real : (double)given->integer;
    float narrow = (float)real;
    if (spirv_opcode(type) == SPV_TYPE_FLOAT) {
        if (width < 32)
            return FAIL(KTUNE_INVALID_INPUT,
                        "the specialization constant %s has %u bits; declare it as a float", given->name,
                        width);
        memcpy(&word, &narrow, sizeof word);
        memcpy(bits, &real, sizeof real);
        *bits = width == 32 ? word : *bits;
        return KTUNE_OK;
    }
    bool is_bool = spirv_opcode(type) == SPV_TYPE_BOOL, is_signed = spirv_word(type, 3);
    double end = is_bool ? 2 : ldexp(1, (int)width - is_signed);
    if (real != floor(real) || real < (is_signed ? -end : 0) ||
        (real >= end && (given->is_real || width < 64)))
        return FAIL(KTUNE_INVALID_INPUT, "the specialization constant %s is %s, and cannot be %s",
                    given->name,
                    is_bool     ? "a bool"
                    : is_signed ? "a signed integer"
                                : "an unsigned integer",
                    given->is_real ? number_shortest(real).text : number_grouped(real).text);
    *bits = !given->is_real ? (uint64_t)given->integer : is_signed ? (uint64_t)(int64_t)real : (uint64_t)real;
    return KTUNE_OK;
}

static ktune_status set_number(const constant_list *list, uint32_t number, const compile_constant *given)
{
    for (const listed_constant *next = list->items; next < list->items + list->count; next++) {
        if (next->number != number)
            continue;
        TRY(encode(type_of(list, next), given, &next->id->value));
        next->id->is_set = true;
    }
    return KTUNE_OK;
}

static ktune_status refuse_absent(const constant_list *list, const char *name)
{
    error_set("the shader has no specialization constant %s", name);
    for (size_t i = 0; i < list->count; i++) {
        const char *known = spirv_name(list->items[i].id, SPV_WHOLE);
        error_append("%s%u%s%s%s", i ? ", " : "; it has ", list->items[i].number, *known ? " (" : "", known,
                     *known ? ")" : "");
    }
    return KTUNE_INVALID_INPUT;
}

static const listed_constant *find_constant(const constant_list *list, const char *name)
{
    int64_t number = -1;
    bool is_numbered = number_parse_integer(name, &number);
    for (const listed_constant *next = list->items; next < list->items + list->count; next++)
        if (is_numbered ? next->number == number : strcmp(spirv_name(next->id, SPV_WHOLE), name) == 0)
            return next;
    return NULL;
}

static ktune_status set_given(const constant_list *list, const compile_constant *given)
{
    const listed_constant *found = find_constant(list, given->name);
    if (found)
        return set_number(list, found->number, given);
    return given->must_exist ? refuse_absent(list, given->name) : KTUNE_OK;
}

static ktune_status describe(const constant_list *list, arena *memory, ktune_module *out)
{
    ktune_module_constant *entries = ARENA_NEW(memory, ktune_module_constant, list->count);
    uint64_t *data = ARENA_NEW(memory, uint64_t, list->count);
    if (!(out->constants = entries) || !(out->constant_data = data))
        return KTUNE_NO_MEMORY;
    for (const listed_constant *next = list->items; next < list->items + list->count; next++) {
        bool is_new = next->id->is_set;
        for (size_t i = 0; i < out->constant_count; i++)
            is_new = is_new && entries[i].id != next->number;
        if (!is_new)
            continue;
        data[out->constant_count] = next->id->value; /* a narrower one is in its first bytes */
        entries[out->constant_count++] = (ktune_module_constant){next->number, (uint32_t)out->constant_bytes,
                                                                 bytes_of(type_of(list, next))};
        out->constant_bytes += sizeof *data;
    }
    return KTUNE_OK;
}

ktune_status spirv_specialize(const spirv_module *module, const spirv_id *const local_size[3],
                              const compile_request *request, arena *memory, ktune_module *description)
{
    constant_list list;
    TRY(list_constants(module, &list));
    for (size_t i = 0; i < request->constant_count; i++)
        TRY(set_given(&list, &request->constants[i]));
    for (int axis = 0; axis < 3 && request->block; axis++) {
        uint32_t number = 0;
        const spirv_id *id = local_size[axis];
        if (id && !id->is_set && spirv_decoration(id, SPV_WHOLE, SPV_SPEC_ID, &number))
            TRY(set_number(&list, number,
                           &(compile_constant){"of the local size", .integer = request->block[axis]}));
    }
    return describe(&list, memory, description);
}

ktune_status spirv_report_constants(const spirv_module *module, const ktune_module *description,
                                    const compile_request *request, compile_report *report)
{
    constant_list list;
    text idle = {0};
    TRY(list_constants(module, &list));
    report->constants = hash_of_bytes(description->constant_data, description->constant_bytes);
    for (size_t i = 0; i < request->constant_count; i++)
        if (!find_constant(&list, request->constants[i].name))
            text_format(&idle, "%s ", request->constants[i].name);
    return (report->idle_constants = text_keep(&idle, report->memory)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}
