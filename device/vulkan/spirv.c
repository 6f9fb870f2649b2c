#include "device/vulkan/spirv.h"

#include <string.h>

#include "base/name.h"

enum { MAGIC = 0x07230203, HEADER_WORDS = 5, MAX_BOUND = 1 << 22, MAX_IDS_PER_WORD = 64, MAX_NOTES = 4096 };

typedef struct spirv_note {
    spirv_instruction instruction;
    struct spirv_note *next;
    uint32_t count; /* from this one on */
} spirv_note;

static ktune_status refuse(const spirv_module *module, spirv_instruction at, const char *cause)
{
    return FAIL(KTUNE_COMPILE_FAILED, "error: the SPIR-V module is damaged at byte %td: %s",
                (at - module->words) * (ptrdiff_t)sizeof *at, cause);
}

static ktune_status add_note(spirv_module *module, spirv_instruction at, arena *memory)
{
    spirv_id *target = spirv_operand(module, at, 1);
    spirv_note *note = ARENA_NEW(memory, spirv_note, 1);
    if (!note)
        return KTUNE_NO_MEMORY;
    *note = (spirv_note){at, target->notes, target->notes ? target->notes->count + 1 : 1};
    target->notes = note;
    return note->count <= MAX_NOTES ? KTUNE_OK : refuse(module, at, "one id has too many decorations");
}

static ktune_status read_global(spirv_module *module, spirv_instruction at, arena *memory)
{
    uint32_t opcode = spirv_opcode(at);
    if (opcode == SPV_NAME || opcode == SPV_MEMBER_NAME || opcode == SPV_DECORATE ||
        opcode == SPV_MEMBER_DECORATE)
        return add_note(module, at, memory);
    bool is_type = opcode >= SPV_TYPE_VOID && opcode <= SPV_TYPE_POINTER;
    if (!is_type && (opcode < SPV_CONSTANT_TRUE || opcode > SPV_SPEC_CONSTANT_OP) && opcode != SPV_VARIABLE)
        return KTUNE_OK;
    spirv_id *defined = spirv_operand(module, at, is_type ? 1 : 2);
    if (defined == module->ids || defined->definition)
        return refuse(module, at, "an id is out of range, or is defined twice");
    defined->definition = at;
    return KTUNE_OK;
}

static void read_use(spirv_module *module, spirv_instruction at)
{
    for (uint32_t position = 1; position < spirv_length(at); position++)
        spirv_operand(module, at, position)->is_used = true;
    if (spirv_opcode(at) != SPV_ARRAY_LENGTH)
        return;
    spirv_id *holder = spirv_operand(module, at, 3);
    holder->length_is_read = true;
    module->reads_any_length |= !holder->definition;
}

ktune_status spirv_read(const void *code, size_t bytes, arena *memory, spirv_module *module)
{
    const uint32_t *words = arena_copy(memory, bytes ? code : "", bytes);
    size_t count = bytes / sizeof *words;
    if (!words)
        return KTUNE_NO_MEMORY;
    *module = (spirv_module){.words = words, .end = words + count};
    if (count < HEADER_WORDS || words[0] != MAGIC)
        return FAIL(KTUNE_COMPILE_FAILED,
                    "error: the file is not a SPIR-V module in this machine's byte order");
    module->version = words[1];
    module->bound = words[3];
    if (!module->bound || module->bound > MAX_BOUND || module->bound / MAX_IDS_PER_WORD > count)
        return refuse(module, words + 3, "its bound on ids is out of range");
    if (!(module->ids = ARENA_NEW(memory, spirv_id, module->bound)))
        return KTUNE_NO_MEMORY;
    uint32_t last = 0;
    for (spirv_instruction at = words + HEADER_WORDS; at < module->end; at += spirv_length(at)) {
        if (!spirv_length(at) || spirv_length(at) > module->end - at)
            return refuse(module, at, "an instruction is empty, or is cut short");
        last = spirv_opcode(at);
        if (last == SPV_FUNCTION && !module->functions)
            module->functions = at;
        if (module->functions)
            read_use(module, at);
        else
            TRY(read_global(module, at, memory));
    }
    /* Only debug information, such as OpExtInst, may follow the last function. */
    return module->functions && (last == SPV_FUNCTION_END || last == SPV_EXT_INST) &&
                   bytes % sizeof *words == 0
               ? KTUNE_OK
               : refuse(module, module->end, "it ends early");
}

uint32_t spirv_result(const spirv_module *module, spirv_instruction instruction)
{
    uint32_t first = spirv_opcode(spirv_operand(module, instruction, 1)->definition);
    uint32_t result = spirv_word(instruction, 2);
    return first >= SPV_TYPE_VOID && first <= SPV_TYPE_POINTER && result < module->bound ? result : 0;
}

/* Those that change memory, and return what it held. */
bool spirv_is_atomic(uint32_t opcode)
{
    enum { EXCHANGE = 229, XOR = 242, REAL_MIN = 5614, REAL_MAX = 5615, REAL_ADD = 6035 };
    return (opcode >= EXCHANGE && opcode <= XOR) || opcode == REAL_MIN || opcode == REAL_MAX ||
           opcode == REAL_ADD;
}

const char *spirv_string(spirv_instruction instruction, uint32_t position)
{
    uint32_t length = spirv_length(instruction);
    return position < length && memchr(instruction + position, 0, (length - position) * sizeof *instruction)
               ? (const char *)(instruction + position)
               : "";
}

/* After `const uint rows = M;`, the constant M has both names. The notes are in reverse order. */
const char *spirv_name(const spirv_id *id, uint32_t member)
{
    const char *first = "";
    for (const spirv_note *note = id->notes; note; note = note->next) {
        uint32_t opcode = spirv_opcode(note->instruction);
        if (opcode == SPV_NAME && member == SPV_WHOLE)
            first = spirv_string(note->instruction, 2);
        if (opcode == SPV_MEMBER_NAME && spirv_word(note->instruction, 2) == member)
            first = spirv_string(note->instruction, 3);
    }
    return first;
}

const char *spirv_label(const spirv_id *id, uint32_t member, const char *stem, uint32_t number, arena *memory)
{
    const char *name = spirv_name(id, member);
    return name_is_identifier(name) ? name : arena_format(memory, "%s_%u", stem, number);
}

bool spirv_decoration(const spirv_id *id, uint32_t member, uint32_t decoration, uint32_t *operand)
{
    bool is_whole = member == SPV_WHOLE;
    uint32_t position = is_whole ? 2 : 3;
    for (const spirv_note *note = id->notes; note; note = note->next) {
        spirv_instruction at = note->instruction;
        if (spirv_opcode(at) != (is_whole ? SPV_DECORATE : SPV_MEMBER_DECORATE) ||
            spirv_word(at, position) != decoration || (!is_whole && spirv_word(at, 2) != member))
            continue;
        if (operand)
            *operand = spirv_word(at, position + 1);
        return true;
    }
    return false;
}
