#include "device/vulkan/evaluate.h"

#include "base/array.h"

/* The operations of OpSpecConstantOp. */
enum {
    COMPOSITE_EXTRACT = 81,
    U_CONVERT = 113,
    S_CONVERT = 114,
    S_NEGATE = 126,
    I_ADD = 128,
    I_SUB = 130,
    I_MUL = 132,
    U_DIV = 134,
    S_DIV = 135,
    U_MOD = 137,
    S_REM = 138,
    S_MOD = 139,
    LOGICAL_EQUAL = 164,
    LOGICAL_NOT_EQUAL = 165,
    LOGICAL_OR = 166,
    LOGICAL_AND = 167,
    LOGICAL_NOT = 168,
    SELECT = 169,
    I_EQUAL = 170,
    I_NOT_EQUAL = 171,
    U_GREATER = 172, /* each comparison is followed by its signed form */
    U_GREATER_EQUAL = 174,
    U_LESS = 176,
    U_LESS_EQUAL = 178,
    S_LESS_EQUAL = 179,
    SHIFT_RIGHT = 194,
    SHIFT_RIGHT_ARITHMETIC = 195,
    SHIFT_LEFT = 196,
    BITWISE_OR = 197,
    BITWISE_XOR = 198,
    BITWISE_AND = 199,
    NOT = 200,
};

enum { MAX_MEMBERS = 1024 };
static const uint64_t HUGE_BYTES = (uint64_t)1 << 40; /* sizes stop growing here */

/* ---- Constants ---- */

static uint32_t width_of(const spirv_module *module, const spirv_id *constant)
{
    spirv_instruction type = spirv_operand(module, constant->definition, 1)->definition;
    uint32_t width = spirv_opcode(type) == SPV_TYPE_BOOL ? 1 : spirv_word(type, 2);
    return width >= 1 && width < 64 ? width : 64;
}

static int64_t as_signed(const spirv_module *module, const spirv_id *constant)
{
    uint64_t sign = (uint64_t)1 << (width_of(module, constant) - 1);
    return (int64_t)((constant->value ^ sign) - sign);
}

static bool compare(uint32_t operation, int order)
{
    switch (operation & ~1U) {
    case U_GREATER:
        return order > 0;
    case U_GREATER_EQUAL:
        return order >= 0;
    case U_LESS:
        return order < 0;
    default:
        return order <= 0;
    }
}

/* A division by zero gives 0, as in Mesa. */
static uint64_t divide(uint32_t operation, uint64_t a, uint64_t b, int64_t signed_a, int64_t signed_b)
{
    if (!b)
        return 0;
    if (operation == U_DIV || operation == U_MOD)
        return operation == U_DIV ? a / b : a % b;
    if (signed_b == -1)
        return operation == S_DIV ? 0 - a : 0;
    int64_t rest = signed_a % signed_b;
    if (operation == S_MOD && rest && (rest < 0) != (signed_b < 0))
        rest += signed_b;
    return (uint64_t)(operation == S_DIV ? signed_a / signed_b : rest);
}

static bool apply(const spirv_module *module, uint32_t operation, const spirv_id *left, const spirv_id *right,
                  uint64_t *result)
{
    uint64_t a = left->value, b = right->value;
    int64_t signed_a = as_signed(module, left), signed_b = as_signed(module, right);
    if (operation >= U_GREATER && operation <= S_LESS_EQUAL) {
        *result = compare(operation, operation % 2 ? THREE_WAY(signed_a, signed_b) : THREE_WAY(a, b));
        return true;
    }
    /* clang-format off */
    switch (operation) {
    case U_CONVERT: *result = a; break;
    case S_CONVERT: *result = (uint64_t)signed_a; break;
    case S_NEGATE: *result = 0 - a; break;
    case NOT: case LOGICAL_NOT: *result = ~a; break;
    case I_ADD: *result = a + b; break;
    case I_SUB: *result = a - b; break;
    case I_MUL: *result = a * b; break;
    case U_DIV: case S_DIV: case U_MOD: case S_REM: case S_MOD:
        *result = divide(operation, a, b, signed_a, signed_b); break;
    case LOGICAL_EQUAL: case I_EQUAL: *result = a == b; break;
    case LOGICAL_NOT_EQUAL: case I_NOT_EQUAL: *result = a != b; break;
    case LOGICAL_OR: case BITWISE_OR: *result = a | b; break;
    case LOGICAL_AND: case BITWISE_AND: *result = a & b; break;
    case BITWISE_XOR: *result = a ^ b; break;
    case SHIFT_LEFT: *result = a << b % 64; break;
    case SHIFT_RIGHT: *result = a >> b % 64; break;
    case SHIFT_RIGHT_ARITHMETIC: *result = (uint64_t)(signed_a >> b % 64); break;
    default: return false;
    }
    /* clang-format on */
    return true;
}

static void evaluate_operation(const spirv_module *module, spirv_instruction at, spirv_id *result)
{
    uint32_t operation = spirv_word(at, 3);
    const spirv_id *left = spirv_operand(module, at, 4), *taken = NULL;
    const spirv_id *right = spirv_length(at) > 5 ? spirv_operand(module, at, 5) : left;
    uint32_t maker = spirv_opcode(left->definition);
    if (operation == SELECT && left->is_known)
        taken = spirv_operand(module, at, left->value ? 5 : 6);
    if (operation == COMPOSITE_EXTRACT &&
        (maker == SPV_CONSTANT_COMPOSITE || maker == SPV_SPEC_CONSTANT_COMPOSITE))
        taken = spirv_operand(module, left->definition, 3 + spirv_word(at, 5));
    result->value = taken ? taken->value : 0;
    result->is_known =
        taken ? taken->is_known
              : left->is_known && right->is_known && apply(module, operation, left, right, &result->value);
}

static void evaluate_constant(const spirv_module *module, spirv_instruction at)
{
    spirv_id *result = spirv_operand(module, at, 2);
    uint32_t opcode = spirv_opcode(at);
    if (opcode == SPV_SPEC_CONSTANT_OP) {
        evaluate_operation(module, at, result);
    } else if (opcode != SPV_CONSTANT_COMPOSITE && opcode != SPV_SPEC_CONSTANT_COMPOSITE) {
        result->is_known = true;
        if (!result->is_set)
            result->value = opcode == SPV_CONSTANT_TRUE || opcode == SPV_SPEC_CONSTANT_TRUE
                                ? 1
                                : spirv_word(at, 3) | (uint64_t)spirv_word(at, 4) << 32;
    }
    result->value &= UINT64_MAX >> (64 - width_of(module, result));
}

/* ---- Types. Where the module gives no layout, as for shared memory, it is that of std430. ---- */

static uint64_t padded(uint64_t bytes, uint32_t alignment)
{
    return alignment > 1 ? (bytes + alignment - 1) / alignment * alignment : bytes;
}

static uint64_t times(uint64_t bytes, uint64_t count)
{
    return bytes && count > HUGE_BYTES / bytes ? HUGE_BYTES : bytes * count;
}

uint64_t spirv_member_bytes(const spirv_module *module, const spirv_id *record, uint32_t member)
{
    const spirv_id *type = spirv_operand(module, record->definition, 2 + member);
    uint32_t stride = 0;
    if (spirv_opcode(type->definition) == SPV_TYPE_POINTER) /* which may be defined after the struct */
        return sizeof(uint64_t);
    if (spirv_opcode(type->definition) != SPV_TYPE_MATRIX ||
        !spirv_decoration(record, member, SPV_MATRIX_STRIDE, &stride))
        return type->bytes;
    const spirv_id *counted = spirv_decoration(record, member, SPV_ROW_MAJOR, NULL)
                                  ? spirv_operand(module, type->definition, 2)
                                  : type;
    return times(stride, spirv_word(counted->definition, 3));
}

static ktune_status evaluate_struct(const spirv_module *module, spirv_id *record)
{
    if (spirv_length(record->definition) > MAX_MEMBERS)
        return FAIL(KTUNE_COMPILE_FAILED, "error: a struct has more than %d members", MAX_MEMBERS);
    record->bytes = 0;
    for (uint32_t member = 0; member + 2 < spirv_length(record->definition); member++) {
        const spirv_id *type = spirv_operand(module, record->definition, 2 + member);
        uint32_t offset = 0;
        uint64_t start = spirv_decoration(record, member, SPV_OFFSET, &offset)
                             ? offset
                             : padded(record->bytes, type->alignment);
        record->bytes =
            MAXIMUM(record->bytes, MINIMUM(start + spirv_member_bytes(module, record, member), HUGE_BYTES));
        record->alignment = MAXIMUM(record->alignment, type->alignment);
    }
    return KTUNE_OK;
}

static ktune_status evaluate_array(const spirv_module *module, spirv_id *array)
{
    const spirv_id *item = spirv_operand(module, array->definition, 2);
    const spirv_id *length = spirv_operand(module, array->definition, 3);
    uint32_t stride = 0;
    if (length->is_known && as_signed(module, length) <= 0)
        return FAIL(KTUNE_COMPILE_FAILED, "error: with these constants, an array has %lld elements",
                    (long long)as_signed(module, length));
    array->alignment = item->alignment;
    array->bytes = times(spirv_decoration(array, SPV_WHOLE, SPV_ARRAY_STRIDE, &stride)
                             ? stride
                             : padded(item->bytes, item->alignment),
                         length->is_known ? length->value : 0);
    return KTUNE_OK;
}

static ktune_status evaluate_type(const spirv_module *module, spirv_instruction at)
{
    spirv_id *type = spirv_operand(module, at, 1);
    const spirv_id *item = spirv_operand(module, at, 2);
    uint32_t count = MINIMUM(spirv_word(at, 3), 16);
    switch (spirv_opcode(at)) {
    case SPV_TYPE_BOOL:
        type->bytes = type->alignment = 4;
        break;
    case SPV_TYPE_INT:
    case SPV_TYPE_FLOAT:
        type->bytes = type->alignment = MINIMUM(spirv_word(at, 2) / 8, 8);
        break;
    case SPV_TYPE_POINTER:
        type->bytes = type->alignment = 8;
        break;
    case SPV_TYPE_VECTOR:
        type->bytes = times(item->bytes, count);
        type->alignment = MINIMUM(item->alignment, 8) * (count + (count == 3));
        break;
    case SPV_TYPE_MATRIX:
        type->bytes = times(padded(item->bytes, item->alignment), count);
        type->alignment = item->alignment;
        break;
    case SPV_TYPE_ARRAY:
    case SPV_TYPE_RUNTIME_ARRAY:
        return evaluate_array(module, type);
    case SPV_TYPE_STRUCT:
        return evaluate_struct(module, type);
    default:
        break;
    }
    return KTUNE_OK;
}

ktune_status spirv_evaluate(spirv_module *module)
{
    SPIRV_EACH_GLOBAL (at, module) {
        uint32_t opcode = spirv_opcode(at);
        if (opcode >= SPV_TYPE_VOID && opcode <= SPV_TYPE_POINTER)
            TRY(evaluate_type(module, at));
        else if (opcode >= SPV_CONSTANT_TRUE && opcode <= SPV_SPEC_CONSTANT_OP)
            evaluate_constant(module, at);
    }
    return KTUNE_OK;
}
