#include "device/vulkan/listing.h"

#include <stdarg.h>
#include <string.h>

#include "base/array.h"

enum {
    VECTOR_SHUFFLE = 79,
    COMPOSITE_CONSTRUCT = 80,
    PHI = 245,
    LOOP_MERGE = 246,
    SELECTION_MERGE = 247,
    LABEL = 248,
    BRANCH = 249,
    BRANCH_CONDITIONAL = 250,
    SWITCH = 251,
    RETURN_VALUE = 254,
    UNREACHABLE = 255,
};

enum { PRIVATE = 6 /* a storage class */, LONGEST_EXPRESSION = 1024, MAX_NESTING = 48, MAX_PHIS = 256 };

static const char UNKNOWN[] = "unknown()";

/* A digit in a pattern stands for that operand. */
typedef struct spelled_operation {
    uint32_t first, last;
    const char *pattern;
} spelled_operation;

static const spelled_operation operations[] = {{83, 83, "0"},
                                               {109, 114, "0"},
                                               {117, 117, "0"},
                                               {120, 120, "0"},
                                               {124, 124, "0"},
                                               {126, 126, "(- 0)"},
                                               {128, 128, "(0 + 1)"},
                                               {130, 130, "(0 - 1)"},
                                               {132, 132, "(0 * 1)"},
                                               {134, 135, "(0 / 1)"},
                                               {137, 139, "(0 % 1)"},
                                               {154, 154, "any(0)"},
                                               {155, 155, "all(0)"},
                                               {164, 164, "(0 == 1)"},
                                               {165, 165, "(0 != 1)"},
                                               {166, 166, "(0 || 1)"},
                                               {167, 167, "(0 && 1)"},
                                               {168, 168, "(! 0)"},
                                               {169, 169, "(0 ? 1 : 2)"},
                                               {170, 170, "(0 == 1)"},
                                               {171, 171, "(0 != 1)"},
                                               {172, 173, "(0 > 1)"},
                                               {174, 175, "(0 >= 1)"},
                                               {176, 177, "(0 < 1)"},
                                               {178, 179, "(0 <= 1)"},
                                               {194, 195, "(0 >> 1)"},
                                               {196, 196, "(0 << 1)"},
                                               {197, 197, "(0 | 1)"},
                                               {198, 198, "(0 ^ 1)"},
                                               {199, 199, "(0 & 1)"},
                                               {200, 200, "(~ 0)"},
                                               {400, 400, "0"},
                                               {0, 0, NULL}};

/* Of GLSL.std.450. */
static const spelled_operation extended_operations[] = {
    {38, 39, "min(0, 1)"}, {41, 42, "max(0, 1)"}, {44, 45, "clamp(0, 1, 2)"}, {0, 0, NULL}};

static const char *const built_ins[] = {
    [24] = "gl_NumWorkGroups",       [25] = "gl_WorkGroupSize",      [26] = "gl_WorkGroupID",
    [27] = "gl_LocalInvocationID",   [28] = "gl_GlobalInvocationID", [29] = "gl_LocalInvocationIndex",
    [36] = "gl_SubgroupSize",        [38] = "gl_NumSubgroups",       [40] = "gl_SubgroupID",
    [41] = "gl_SubgroupInvocationID"};

typedef struct listed_id {
    const char *text; /* an expression for its value, or for what it points to */
    const spirv_id *type;
    spirv_instruction label;
    bool is_written; /* of a label: its block is */
} listed_id;

/* The labels at which the constructs around a block end. */
typedef struct exits {
    uint32_t stop, on_break, on_continue, on_switch_break;
    int nesting;
} exits;

typedef struct listing {
    const spirv_module *module;
    const module_reflection *reflection;
    arena *memory;
    listed_id *ids;
    text out;
} listing;

const char *listing_name(uint32_t id, arena *memory)
{
    return arena_format(memory, "id_%u", id);
}

/* ---- Expressions ---- */

PRINTF_LIKE(2, 3) static const char *format(listing *state, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    const char *kept = arena_format_list(state->memory, pattern, arguments);
    va_end(arguments);
    state->out.failed |= !kept;
    return kept && strlen(kept) <= LONGEST_EXPRESSION ? kept : UNKNOWN;
}

static const char *name_of(listing *state, uint32_t id)
{
    const char *name = listing_name(id, state->memory);
    state->out.failed |= !name;
    return name ? name : UNKNOWN;
}

static listed_id *listed(const listing *state, uint32_t id)
{
    return &state->ids[id < state->module->bound ? id : 0];
}

static const char *text_at(const listing *state, spirv_instruction at, uint32_t position)
{
    const char *known = listed(state, spirv_word(at, position))->text;
    return known ? known : UNKNOWN;
}

static const spirv_id *pointee(const listing *state, const spirv_id *type)
{
    return type ? spirv_operand(state->module, type->definition, 3) : state->module->ids;
}

static spirv_instruction scalar_of(const listing *state, const spirv_id *type)
{
    return spirv_opcode(type->definition) == SPV_TYPE_VECTOR
               ? spirv_operand(state->module, type->definition, 2)->definition
               : type->definition;
}

static bool is_whole(const listing *state, const spirv_id *type)
{
    return spirv_opcode(scalar_of(state, type)) == SPV_TYPE_INT ||
           spirv_opcode(scalar_of(state, type)) == SPV_TYPE_BOOL;
}

static const char *spell_type(listing *state, const spirv_id *type)
{
    spirv_instruction scalar = scalar_of(state, type);
    bool is_real = spirv_opcode(scalar) == SPV_TYPE_FLOAT;
    uint32_t bits = spirv_opcode(scalar) == SPV_TYPE_BOOL ? 32 : spirv_word(scalar, 2);
    if (!is_real && !is_whole(state, type))
        return "auto";
    return scalar == type->definition
               ? format(state, "%s%u_t", is_real ? "float" : "int", bits)
               : format(state, "%c%uvec%u", is_real ? 'f' : 'i', bits, spirv_word(type->definition, 3));
}

/* NULL if the table lacks the operation. */
static const char *spell_operation(listing *state, const spelled_operation *table, uint32_t operation,
                                   spirv_instruction at, uint32_t first)
{
    while (table->pattern && (operation < table->first || operation > table->last))
        table++;
    text made = {0};
    for (const char *next = table->pattern; next && *next; next++)
        if (*next >= '0' && *next <= '2')
            text_add(&made, text_at(state, at, first + (uint32_t)(*next - '0')));
        else
            text_append(&made, next, 1);
    state->out.failed |= made.failed;
    const char *kept = table->pattern ? format(state, "%s", text_string(&made)) : NULL;
    text_free(&made);
    return kept;
}

static const char *spell_call(listing *state, const char *function, spirv_instruction at, uint32_t first)
{
    const char *list = "";
    for (uint32_t position = first; position < spirv_length(at) && list != UNKNOWN; position++)
        list = format(state, "%s%s%s", list, position > first ? ", " : "", text_at(state, at, position));
    return list == UNKNOWN ? list : format(state, "%s(%s)", function, list);
}

/* Follows an instruction's indices, which are ids or else literals, into the base before them. */
static const char *spell_path(listing *state, const spirv_id *type, spirv_instruction at, uint32_t first,
                              bool are_literals)
{
    const char *path = text_at(state, at, first - 1);
    for (uint32_t position = first; position < spirv_length(at) && type && path != UNKNOWN; position++) {
        uint32_t index = are_literals ? spirv_word(at, position)
                                      : (uint32_t)spirv_operand(state->module, at, position)->value;
        bool is_struct = spirv_opcode(type->definition) == SPV_TYPE_STRUCT;
        const char *member = is_struct ? spirv_label(type, index, "member", index, state->memory) : "";
        state->out.failed |= !member;
        path = is_struct      ? format(state, "%s.%s", path, member ? member : "")
               : are_literals ? format(state, "%s[%u]", path, index)
                              : format(state, "%s[%s]", path, text_at(state, at, position));
        type = spirv_operand(state->module, type->definition, is_struct ? 2 + MINIMUM(index, UINT16_MAX) : 2);
    }
    return path;
}

static const char *spell_shuffle(listing *state, spirv_instruction at)
{
    const spirv_id *left = listed(state, spirv_word(at, 3))->type;
    uint32_t lanes = left ? spirv_word(left->definition, 3) : 0;
    const char *list = "";
    for (uint32_t position = 5; position < MINIMUM(spirv_length(at), 9); position++) {
        uint32_t lane = spirv_word(at, position);
        list = format(state, "%s%s%s[%u]", list, *list ? ", " : "", text_at(state, at, lane < lanes ? 3 : 4),
                      lane < lanes ? lane : lane - lanes);
    }
    return format(state, "%s(%s)", spell_type(state, spirv_operand(state->module, at, 1)), list);
}

static const char *spell_length(listing *state, spirv_instruction at)
{
    uint32_t member = spirv_word(at, 4);
    const char *name = spirv_label(pointee(state, listed(state, spirv_word(at, 3))->type), member, "member",
                                   member, state->memory);
    state->out.failed |= !name;
    return format(state, "%s.%s.length()", text_at(state, at, 3), name ? name : "");
}

/* NULL for a value that cannot bear on an index. */
static const char *spell_value(listing *state, spirv_instruction at)
{
    const spirv_id *type = spirv_operand(state->module, at, 1);
    uint32_t opcode = spirv_opcode(at);
    if (opcode == SPV_LOAD)
        return text_at(state, at, 3);
    if (opcode == SPV_FUNCTION_CALL)
        return spell_call(state, name_of(state, spirv_word(at, 3)), at, 4);
    if (spirv_is_atomic(opcode))
        return format(state, "atomicAdd(%s, 1)", text_at(state, at, 3));
    if (spirv_opcode(scalar_of(state, type)) == SPV_TYPE_FLOAT)
        return NULL;
    const char *spelled = opcode == SPV_COMPOSITE_EXTRACT
                              ? spell_path(state, listed(state, spirv_word(at, 3))->type, at, 4, true)
                          : opcode == VECTOR_SHUFFLE   ? spell_shuffle(state, at)
                          : opcode == SPV_ARRAY_LENGTH ? spell_length(state, at)
                          : opcode == SPV_EXT_INST
                              ? spell_operation(state, extended_operations, spirv_word(at, 4), at, 5)
                          : opcode == COMPOSITE_CONSTRUCT && is_whole(state, type)
                              ? spell_call(state, spell_type(state, type), at, 3)
                              : spell_operation(state, operations, opcode, at, 3);
    return spelled ? spelled : is_whole(state, type) ? UNKNOWN : NULL;
}

static const char *spell_constant(listing *state, spirv_instruction at)
{
    const spirv_id *type = spirv_operand(state->module, at, 1), *id = spirv_operand(state->module, at, 2);
    uint32_t opcode = spirv_opcode(at), number = 0;
    bool is_numbered = spirv_decoration(id, SPV_WHOLE, SPV_SPEC_ID, &number);
    for (size_t i = 0; is_numbered && i < state->reflection->constant_count; i++)
        if (state->reflection->constants[i].number == number)
            return state->reflection->constants[i].name;
    if (!is_whole(state, type))
        return NULL;
    if (opcode == SPV_CONSTANT_COMPOSITE || opcode == SPV_SPEC_CONSTANT_COMPOSITE)
        return spell_call(state, spell_type(state, type), at, 3);
    if (opcode == SPV_SPEC_CONSTANT_OP)
        return spirv_word(at, 3) == SPV_COMPOSITE_EXTRACT
                   ? spell_path(state, listed(state, spirv_word(at, 4))->type, at, 5, true)
                   : spell_operation(state, operations, spirv_word(at, 3), at, 4);
    /* An optimiser subtracts by adding a large unsigned number. */
    long long value = type->bytes == sizeof(int32_t) ? (int32_t)id->value : (long long)id->value;
    return format(state, value < 0 ? "(%lld)" : "%lld", value);
}

/* ---- Statements ---- */

static void write_variable(listing *state, spirv_instruction at)
{
    listed_id *own = listed(state, spirv_word(at, 2));
    const spirv_id *type = pointee(state, spirv_operand(state->module, at, 1));
    const char *extents = "";
    for (int rank = 0; rank < MAX_NESTING && spirv_opcode(type->definition) == SPV_TYPE_ARRAY; rank++) {
        extents = format(state, "%s[%s]", extents, text_at(state, type->definition, 3));
        type = spirv_operand(state->module, type->definition, 2);
    }
    text_format(&state->out, "%s%s %s%s%s%s;\n", spirv_word(at, 3) == SPV_WORKGROUP ? "shared " : "",
                spell_type(state, type), own->text, extents, spirv_word(at, 4) ? " = " : "",
                spirv_word(at, 4) ? text_at(state, at, 4) : "");
}

static void write_instruction(listing *state, spirv_instruction at)
{
    uint32_t opcode = spirv_opcode(at), id = spirv_result(state->module, at);
    listed_id *own = listed(state, id);
    if (opcode == SPV_STORE)
        text_format(&state->out, "%s = %s;\n", text_at(state, at, 1), text_at(state, at, 2));
    if (!id || opcode == PHI)
        return;
    own->type = spirv_operand(state->module, at, 1);
    if (opcode == SPV_ACCESS_CHAIN || opcode == SPV_IN_BOUNDS_ACCESS_CHAIN) {
        own->text = spell_path(state, pointee(state, listed(state, spirv_word(at, 3))->type), at, 4, false);
        return;
    }
    const char *value = opcode == SPV_VARIABLE ? "" : spell_value(state, at);
    own->text = value ? name_of(state, id) : NULL;
    if (opcode == SPV_VARIABLE)
        write_variable(state, at);
    else if (value)
        text_format(&state->out, "%s %s = %s;\n", spell_type(state, own->type), own->text, value);
}

static spirv_instruction next_of(const listing *state, spirv_instruction at)
{
    return at && at + spirv_length(at) < state->module->end ? at + spirv_length(at) : NULL;
}

static bool ends_block(spirv_instruction at)
{
    return !at || (spirv_opcode(at) >= LABEL && spirv_opcode(at) <= UNREACHABLE);
}

/* The phis of a block are variables, which each branch to it sets. */
static void write_edge(listing *state, uint32_t from, uint32_t to)
{
    spirv_instruction at = next_of(state, listed(state, to)->label);
    for (int count = 0; count < MAX_PHIS && !ends_block(at); count++, at = next_of(state, at))
        for (uint32_t position = 3; spirv_opcode(at) == PHI && position < MINIMUM(spirv_length(at), MAX_PHIS);
             position += 2)
            if (spirv_word(at, position + 1) == from && listed(state, spirv_word(at, 2))->text)
                text_format(&state->out, "%s = %s;\n", text_at(state, at, 2), text_at(state, at, position));
}

static void write_blocks(listing *state, uint32_t label, exits around);

static void write_branch(listing *state, uint32_t from, uint32_t to, exits around)
{
    text_add(&state->out, "{\n");
    write_edge(state, from, to);
    write_blocks(state, to, around);
    text_add(&state->out, "}\n");
}

/* Returns the label at which the code goes on, or 0. */
static uint32_t write_ending(listing *state, uint32_t label, spirv_instruction at, uint32_t merge,
                             exits around)
{
    exits inner = around;
    inner.nesting++;
    inner.stop = merge;
    switch (spirv_opcode(at)) {
    case BRANCH:
        write_edge(state, label, spirv_word(at, 1));
        return spirv_word(at, 1);
    case BRANCH_CONDITIONAL: {
        /* Without a merge, one side leaves a construct, and the other goes on. */
        uint32_t first = spirv_word(at, 2);
        bool first_leaves = first == around.on_break || first == around.on_continue ||
                            first == around.on_switch_break || listed(state, first)->is_written;
        bool is_negated = !merge && (!first_leaves || spirv_word(at, 3) == around.on_break);
        text_format(&state->out, "if (%s%s)\n", is_negated ? "!" : "", text_at(state, at, 1));
        write_branch(state, label, spirv_word(at, 2 + is_negated), inner);
        if (!merge) {
            write_edge(state, label, spirv_word(at, 3 - is_negated));
            return spirv_word(at, 3 - is_negated);
        }
        text_add(&state->out, "else\n");
        write_branch(state, label, spirv_word(at, 3), inner);
        return merge;
    }
    case SWITCH:
        inner.on_switch_break = merge;
        for (uint32_t position = 3; position + 1 < MINIMUM(spirv_length(at), MAX_PHIS); position += 2) {
            text_format(&state->out, "if (%s == %u)\n", text_at(state, at, 1), spirv_word(at, position));
            write_branch(state, label, spirv_word(at, position + 1), inner);
            text_add(&state->out, "else ");
        }
        write_branch(state, label, spirv_word(at, 2), inner);
        return merge;
    default:
        text_format(&state->out, "return %s;\n",
                    spirv_opcode(at) == RETURN_VALUE ? text_at(state, at, 1) : "");
        return 0;
    }
}

/* Returns the label at which the code goes on, or 0. */
static uint32_t write_block(listing *state, uint32_t label, exits around)
{
    spirv_instruction loop = NULL, at = NULL;
    uint32_t merge = 0;
    listed(state, label)->is_written = true;
    for (at = next_of(state, listed(state, label)->label); !ends_block(at); at = next_of(state, at)) {
        loop = spirv_opcode(at) == LOOP_MERGE ? at : loop;
        merge = spirv_opcode(at) == SELECTION_MERGE ? spirv_word(at, 1) : merge;
    }
    text_add(&state->out, loop ? "for (;;) {\n" : "");
    for (at = next_of(state, listed(state, label)->label); !ends_block(at); at = next_of(state, at))
        write_instruction(state, at);
    if (!loop)
        return write_ending(state, label, at, merge, around);
    exits inner = {spirv_word(loop, 2), spirv_word(loop, 1), spirv_word(loop, 2), 0, around.nesting + 1};
    write_blocks(state, write_ending(state, label, at, 0, inner), inner);
    inner.stop = inner.on_continue = label;
    write_blocks(state, spirv_word(loop, 2), inner);
    text_add(&state->out, "}\n");
    return spirv_word(loop, 1);
}

/* No block is written twice. */
static void write_blocks(listing *state, uint32_t label, exits around)
{
    while (label && label != around.stop && around.nesting < MAX_NESTING) {
        if (label == around.on_break || label == around.on_continue || label == around.on_switch_break) {
            text_add(&state->out, label == around.on_continue ? "continue;\n" : "break;\n");
            return;
        }
        if (listed(state, label)->is_written || !listed(state, label)->label)
            return;
        label = write_block(state, label, around);
    }
}

/* Returns its last instruction. */
static spirv_instruction write_function(listing *state, spirv_instruction start, uint32_t entry)
{
    spirv_instruction at = next_of(state, start);
    uint32_t id = spirv_word(start, 2), first = 0;
    text_format(&state->out, "auto %s(", id == entry ? "main" : name_of(state, id));
    for (; spirv_opcode(at) == SPV_FUNCTION_PARAMETER; at = next_of(state, at)) {
        listed_id *own = listed(state, spirv_word(at, 2));
        *own =
            (listed_id){name_of(state, spirv_word(at, 2)), spirv_operand(state->module, at, 1), NULL, false};
        text_format(&state->out, "%s%s %s%s", at > next_of(state, start) ? ", " : "",
                    spell_type(state, own->type),
                    spirv_opcode(own->type->definition) == SPV_TYPE_POINTER ? "&" : "", own->text);
    }
    text_add(&state->out, ")\n{\n");
    for (; at && spirv_opcode(at) != SPV_FUNCTION_END; at = next_of(state, at)) {
        const spirv_id *type = spirv_operand(state->module, at, 1);
        if (spirv_opcode(at) == LABEL) {
            listed(state, spirv_word(at, 1))->label = at;
            first = first ? first : spirv_word(at, 1);
        } else if (spirv_opcode(at) == PHI && is_whole(state, type)) {
            *listed(state, spirv_word(at, 2)) =
                (listed_id){name_of(state, spirv_word(at, 2)), type, NULL, false};
            text_format(&state->out, "%s %s;\n", spell_type(state, type), text_at(state, at, 2));
        }
    }
    write_blocks(state, first, (exits){0});
    text_add(&state->out, "}\n");
    return at;
}

static void write_global(listing *state, spirv_instruction at)
{
    uint32_t opcode = spirv_opcode(at), built_in = 0;
    if ((opcode < SPV_CONSTANT_TRUE || opcode > SPV_SPEC_CONSTANT_OP) && opcode != SPV_VARIABLE)
        return;
    listed_id *own = listed(state, spirv_word(at, 2));
    spirv_decoration(spirv_operand(state->module, at, 2), SPV_WHOLE, SPV_BUILT_IN, &built_in);
    own->type = spirv_operand(state->module, at, 1);
    own->text = built_in < COUNT_OF(built_ins) && built_ins[built_in] ? built_ins[built_in]
                : opcode == SPV_VARIABLE                              ? name_of(state, spirv_word(at, 2))
                                                                      : spell_constant(state, at);
    if (opcode == SPV_VARIABLE && (spirv_word(at, 3) == SPV_WORKGROUP || spirv_word(at, 3) == PRIVATE))
        write_variable(state, at);
}

ktune_status listing_write(const shader *subject, const module_reflection *reflection, arena *memory,
                           const char **result)
{
    const spirv_module *module = &subject->module;
    listing state = {module, reflection, memory, ARENA_NEW(memory, listed_id, module->bound), {0}};
    if (!state.ids)
        return KTUNE_NO_MEMORY;
    SPIRV_EACH_GLOBAL (at, module)
        write_global(&state, at);
    for (spirv_instruction at = module->functions; at; at = next_of(&state, at))
        if (spirv_opcode(at) == SPV_FUNCTION)
            at = write_function(&state, at, spirv_word(subject->entry, 2));
    return (*result = text_keep(&state.out, memory)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}
