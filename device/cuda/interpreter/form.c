#include "device/cuda/interpreter/form.h"

#include <stdlib.h>
#include <string.h>

/* clang-format off */
static const ptx_type types[] = {
    {"b8", KIND_BITS, 8, 1, 0, 0}, {"b16", KIND_BITS, 16, 1, 0, 0},
    {"b32", KIND_BITS, 32, 1, 0, 0}, {"b64", KIND_BITS, 64, 1, 0, 0},
    {"u4", KIND_UNSIGNED, 4, 1, 0, 0}, {"u8", KIND_UNSIGNED, 8, 1, 0, 0}, {"u16", KIND_UNSIGNED, 16, 1, 0, 0},
    {"u32", KIND_UNSIGNED, 32, 1, 0, 0}, {"u64", KIND_UNSIGNED, 64, 1, 0, 0},
    {"s4", KIND_SIGNED, 4, 1, 0, 0}, {"s8", KIND_SIGNED, 8, 1, 0, 0}, {"s16", KIND_SIGNED, 16, 1, 0, 0},
    {"s32", KIND_SIGNED, 32, 1, 0, 0}, {"s64", KIND_SIGNED, 64, 1, 0, 0},
    {"u16x2", KIND_UNSIGNED, 16, 2, 0, 0}, {"s16x2", KIND_SIGNED, 16, 2, 0, 0},
    {"f32", KIND_REAL, 32, 1, 8, 23}, {"f64", KIND_REAL, 64, 1, 11, 52}, {"tf32", KIND_REAL, 32, 1, 8, 10},
    {"f16", KIND_REAL, 16, 1, 5, 10}, {"f16x2", KIND_REAL, 16, 2, 5, 10},
    {"bf16", KIND_REAL, 16, 1, 8, 7}, {"bf16x2", KIND_REAL, 16, 2, 8, 7},
    {"e4m3", KIND_REAL, 8, 1, 4, 3}, {"e4m3x2", KIND_REAL, 8, 2, 4, 3},
    {"e5m2", KIND_REAL, 8, 1, 5, 2}, {"e5m2x2", KIND_REAL, 8, 2, 5, 2},
    {"pred", KIND_PREDICATE, 1, 1, 0, 0},
};

enum { LESS = OUTCOME_LESS, EQUAL = OUTCOME_EQUAL, GREATER = OUTCOME_GREATER, UNORDERED = OUTCOME_UNORDERED };

/* A modifier sets those members of the form that are not zero here. */
static const struct modifier {
    const char *name;
    uint32_t with;
    uint8_t space, rounding, comparison, mode, vector, dimensions;
} modifiers[] = {
    {"global", .space = SPACE_GLOBAL}, {"shared", .space = SPACE_SHARED}, {"shared::cta", .space = SPACE_SHARED},
    {"local", .space = SPACE_LOCAL}, {"const", .space = SPACE_CONSTANT}, {"param", .space = SPACE_PARAMETER},
    {"param::entry", .space = SPACE_PARAMETER}, {"param::func", .space = SPACE_PARAMETER},
    {"v2", .vector = 2}, {"v4", .vector = 4}, {"v8", .vector = 8}, {"x2", .vector = 2}, {"x4", .vector = 4},
    {"1d", .dimensions = 1}, {"2d", .dimensions = 2}, {"3d", .dimensions = 3},
    {"4d", .dimensions = 4}, {"5d", .dimensions = 5}, {"shared::cluster", WITH_CLUSTER, .space = SPACE_SHARED},

    {"rn", .with = WITH_ROUNDING}, {"rna", WITH_ROUNDING, .rounding = ROUND_AWAY},
    {"rz", WITH_ROUNDING, .rounding = ROUND_TO_ZERO}, {"rm", WITH_ROUNDING, .rounding = ROUND_DOWN},
    {"rp", WITH_ROUNDING, .rounding = ROUND_UP},
    {"rni", .with = WITH_INTEGRAL}, {"rzi", WITH_INTEGRAL, .rounding = ROUND_TO_ZERO},
    {"rmi", WITH_INTEGRAL, .rounding = ROUND_DOWN}, {"rpi", WITH_INTEGRAL, .rounding = ROUND_UP},

    {"eq", .comparison = EQUAL}, {"ne", .comparison = LESS | GREATER}, {"lt", .comparison = LESS},
    {"le", .comparison = LESS | EQUAL}, {"gt", .comparison = GREATER}, {"ge", .comparison = GREATER | EQUAL},
    {"lo", .comparison = LESS}, {"ls", .comparison = LESS | EQUAL},
    {"hi", WITH_HI, .comparison = GREATER}, {"hs", .comparison = GREATER | EQUAL},
    {"equ", .comparison = EQUAL | UNORDERED}, {"neu", .comparison = LESS | GREATER | UNORDERED},
    {"ltu", .comparison = LESS | UNORDERED}, {"leu", .comparison = LESS | EQUAL | UNORDERED},
    {"gtu", .comparison = GREATER | UNORDERED}, {"geu", .comparison = GREATER | EQUAL | UNORDERED},
    {"num", .comparison = LESS | EQUAL | GREATER}, {"nan", .comparison = UNORDERED},

    {"and", .mode = MODE_AND}, {"or", .mode = MODE_OR}, {"xor", .mode = MODE_XOR}, {"add", .mode = MODE_ADD},
    {"min", .mode = MODE_MIN}, {"max", .mode = MODE_MAX}, {"inc", .mode = MODE_INC}, {"dec", .mode = MODE_DEC},
    {"cas", .mode = MODE_CAS}, {"exch", .mode = MODE_EXCHANGE}, {"popc", .mode = MODE_COUNT},
    {"all", .mode = MODE_ALL}, {"any", .mode = MODE_ANY}, {"ballot", .mode = MODE_BALLOT},
    {"up", .mode = MODE_UP}, {"down", .mode = MODE_DOWN}, {"bfly", .mode = MODE_BUTTERFLY},
    {"idx", .mode = MODE_INDEX}, {"f4e", .mode = MODE_FORWARD}, {"b4e", .mode = MODE_BACKWARD},
    {"rc8", .mode = MODE_REPLICATE_8}, {"ecl", .mode = MODE_EDGE_LEFT}, {"ecr", .mode = MODE_EDGE_RIGHT},
    {"rc16", .mode = MODE_REPLICATE_16}, {"finite", .mode = MODE_FINITE}, {"infinite", .mode = MODE_INFINITE},
    {"number", .mode = MODE_NUMBER}, {"notanumber", .mode = MODE_NOT_A_NUMBER}, {"normal", .mode = MODE_NORMAL},
    {"subnormal", .mode = MODE_SUBNORMAL}, {"l", .mode = MODE_LEFT}, {"r", .mode = MODE_RIGHT},
    {"a", .mode = MODE_A}, {"b", .mode = MODE_B}, {"c", .mode = MODE_C}, {"d", .mode = MODE_C},

    {"ftz", .with = WITH_FTZ}, {"sat", .with = WITH_SAT}, {"satfinite", .with = WITH_SATFINITE},
    {"relu", .with = WITH_RELU}, {"approx", .with = WITH_APPROX}, {"full", .with = WITH_FULL},
    {"wide", .with = WITH_WIDE}, {"cc", .with = WITH_CARRY_OUT}, {"NaN", .with = WITH_NAN},
    {"xorsign", .with = WITH_XORSIGN}, {"nc", .with = WITH_READ_ONLY}, {"volatile", .with = WITH_STRONG},
    {"relaxed", .with = WITH_STRONG}, {"acquire", .with = WITH_STRONG},
    {"release", .with = WITH_STRONG | WITH_RELEASE}, {"acq_rel", .with = WITH_STRONG | WITH_RELEASE},
    {"cg", .with = WITH_L2_ONLY}, {"cv", .with = WITH_L2_ONLY}, {"L1::no_allocate", .with = WITH_L2_ONLY},
    {"L2::cache_hint", .with = WITH_CACHE_HINT}, {"to", .with = WITH_TO}, {"shiftamt", .with = WITH_SHIFT_AMOUNT},
    {"clamp", .with = WITH_CLAMP}, {"trans", .with = WITH_TRANSPOSE}, {"col", .with = WITH_COLUMNS},
    {"aligned", .with = WITH_ALIGNED}, {"multicast::cluster", .with = WITH_MULTICAST}, {"parity", .with = WITH_PARITY},
    {"expect_tx", .with = WITH_EXPECTED_BYTES}, {"noComplete", .with = WITH_NO_COMPLETE},
    {"noinc", .with = WITH_NO_INCREMENT}, {"read", .with = WITH_READS_ONLY},
};
/* clang-format on */

static bool is_word(const char *name, const char *word, size_t length)
{
    return strncmp(name, word, length) == 0 && !name[length];
}

const ptx_type *ptx_type_named(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (is_word(types[i].name, name, length))
            return &types[i];
    return NULL;
}

static bool is_listed(const char *list, const char *word, size_t length)
{
    while (list && *list) {
        size_t own = strcspn(list, " ");
        bool is_open = own && list[own - 1] == '*';
        if ((is_open ? own <= length : own == length) && strncmp(list, word, own - is_open) == 0)
            return true;
        list += own + (list[own] == ' ');
    }
    return false;
}

static void apply_modifier(const char *word, size_t length, ptx_form *form)
{
    if (word[0] == 'm' && word[1] >= '0' && word[1] <= '9') {
        char *at = (char *)word;
        for (int i = 0; i < 3 && at < word + length; i++)
            form->shape[i] = (uint16_t)strtoul(at + 1, &at, 10);
    }
    for (const struct modifier *row = modifiers; row < modifiers + COUNT_OF(modifiers); row++) {
        if (!is_word(row->name, word, length))
            continue;
        form->with |= row->with;
        form->space = row->space ? row->space : form->space;
        form->first_space = form->first_space ? form->first_space : row->space;
        form->rounding = row->rounding ? row->rounding : form->rounding;
        form->comparison = row->comparison ? row->comparison : form->comparison;
        form->mode = row->mode ? row->mode : form->mode;
        form->vector = row->vector ? row->vector : form->vector;
        form->dimensions = row->dimensions ? row->dimensions : form->dimensions;
    }
}

static bool decode_as(const ptx_opcode *opcode, const char *spelling, ptx_form *form)
{
    size_t length = strlen(opcode->name);
    if (strncmp(spelling, opcode->name, length) != 0 || (spelling[length] && spelling[length] != '.'))
        return false;
    *form = (ptx_form){.spelling = spelling, .opcode = opcode, .vector = 1};
    for (size_t i = 0; i < COUNT_OF(form->types); i++)
        form->types[i] = ptx_type_named("b32", 3);
    for (const char *word = spelling + length; *word++; word += length) {
        length = strcspn(word, ".");
        const ptx_type *type = ptx_type_named(word, length);
        if (!is_listed(!type              ? opcode->modifiers
                       : form->type_count ? opcode->other_types
                                          : opcode->types,
                       word, length) ||
            (type && form->type_count == COUNT_OF(form->types)))
            return false;
        for (size_t i = form->type_count; type && i < COUNT_OF(form->types); i++)
            form->types[i] = type;
        if (type)
            form->type_count++;
        else
            apply_modifier(word, length, form);
    }
    return form->type_count >= (opcode->types != NULL) + (opcode->other_types != NULL);
}

void ptx_form_decode(const ptx_opcode *const *tables, const char *spelling, ptx_form *result)
{
    for (; *tables; tables++)
        for (const ptx_opcode *opcode = *tables; opcode->name; opcode++)
            if (opcode->name[0] == spelling[0] && decode_as(opcode, spelling, result))
                return;
    *result = (ptx_form){.spelling = spelling};
}
