/* `wgmma`: the matrix products of four warps. Each warp computes its 16 rows as it issues one, and the checks
 * take it to last until it is waited for. The products along k are summed in floats, which is exact for
 * integers. */
#include <math.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/bulk.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/numbers.h"
#include "device/cuda/interpreter/report.h"

enum {
    ROWS = WARPGROUP_ROWS / WARPGROUP_WARPS,
    MAX_COLUMNS = 256,
    DEPTH_BYTES = 32,
    MAX_DEPTH = DEPTH_BYTES,
    CORE = 8
};
enum {
    OPERAND_D,
    OPERAND_A,
    OPERAND_B,
    OPERAND_KEEPS_D,
    OPERAND_SCALE_A,
    OPERAND_SCALE_B,
    OPERAND_TRANSPOSES
};

typedef float four_floats __attribute__((vector_size(16)));

/* A or B. Element k of row or column `line` is at [k * lines + line]. */
typedef struct factor {
    const ptx_type *type;
    unsigned first, lines;
    float rescale; /* from a float's exponent to its own */
    float *elements;
} factor;

static factor factor_of(const ptx_type *type, unsigned first, unsigned lines, float *elements)
{
    return (factor){type, first, lines,
                    type->kind == KIND_REAL ? ldexpf(1, 128 - (1 << (type->exponent_bits - 1))) : 1,
                    elements};
}

static inline float decode(const factor *self, uint32_t bits)
{
    const ptx_type *type = self->type;
    if (type->kind != KIND_REAL)
        return type->kind == KIND_SIGNED ? (float)(int8_t)bits : (float)(uint8_t)bits;
    if (type->exponent_bits == 8)
        return float_of(type->bits == 16 ? bits << 16 : bits & ~0x1fffU);
    uint32_t sign = 1U << (type->bits - 1), magnitude = bits & (sign - 1);
    if (magnitude >> type->fraction_bits == (1U << type->exponent_bits) - 1)
        return (float)real_decode(type, bits);
    return float_of((bits & sign) << (32 - type->bits) | magnitude << (23 - type->fraction_bits)) *
           self->rescale;
}

static void read_registers(const ptx_step *step, const factor *self)
{
    unsigned bits = self->type->bits, each = 32 / bits;
    for (unsigned i = 0; i < 4; i++)
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            for (unsigned k = 0; k < each; k++)
                self->elements[((i / 2 * 4 + lane % 4) * each + k) * ROWS + i % 2 * CORE + lane / 4] =
                    decode(self, (uint32_t)step_element(step, OPERAND_A, i)[lane] >> (k * bits));
}

/* ---- Matrices in shared memory ---- */

typedef struct descriptor {
    uint32_t start, leading, stride, first_row;
    uint32_t span; /* of the swizzle; 16 for none */
} descriptor;

static descriptor descriptor_of(uint64_t bits)
{
    static const uint32_t spans[] = {BULK_GRAIN, 128, 64, 32};
    const uint32_t field = 0x3fff;
    return (descriptor){((uint32_t)bits & field) << 4, ((uint32_t)(bits >> 16) & field) << 4,
                        ((uint32_t)(bits >> 32) & field) << 4, (uint32_t)(bits >> 49) & 7, spans[bits >> 62]};
}

/* Of 16 bytes that follow one another along k, from its byte `byte` on. */
static uint32_t offset_along_depth(descriptor layout, unsigned line, unsigned byte)
{
    return line / CORE * layout.stride + line % CORE * layout.span +
           (layout.span == BULK_GRAIN ? byte / BULK_GRAIN * layout.leading : byte);
}

/* Likewise along m or n. Without a swizzle, the descriptor's two offsets trade their roles. */
static uint32_t offset_along_lines(descriptor layout, unsigned k, unsigned byte)
{
    bool is_plain = layout.span == BULK_GRAIN;
    return k / CORE * (is_plain ? layout.leading : layout.stride) + k % CORE * layout.span +
           byte / layout.span * (is_plain ? layout.stride : layout.leading) + byte % layout.span;
}

static ktune_status read_piece(ptx_step *step, const factor *self, descriptor layout, uint32_t offset,
                               float *to, size_t stride)
{
    ptx_span span = {ACCESS_READ,
                     SPACE_SHARED,
                     AGENT_PRODUCT,
                     0,
                     bulk_swizzle(layout.start + offset, layout.span, layout.first_row),
                     .bytes = BULK_GRAIN};
    uint32_t words[BULK_GRAIN / 4];
    TRY(span_resolve(step, &span, BULK_GRAIN));
    TRY(span_tell(step, &span));
    memcpy(words, span.data, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        for (unsigned shift = 0; shift < 32; shift += self->type->bits, to += stride)
            *to = decode(self, words[i] >> shift);
    return KTUNE_OK;
}

static ktune_status read_shared(ptx_step *step, const factor *self, int operand, bool is_transposed)
{
    const uint64_t *given = step_row(step, operand);
    descriptor layout = descriptor_of(given[0]);
    unsigned width = self->type->bits / 8U, each = BULK_GRAIN / width;
    for (uint32_t lane = 1; lane < WARP_SIZE; lane++)
        if (given[lane] != given[0])
            return ptx_fault(step->machine, FINDING_BARRIER, step->instruction,
                             "%s has another matrix descriptor than the first lane of its warp",
                             ptx_name_lane(step, lane).text);
    for (unsigned k = 0; k < DEPTH_BYTES / width; k += is_transposed ? 1 : each) {
        for (unsigned i = 0; i < self->lines; i += is_transposed ? each : 1) {
            unsigned line = self->first + i;
            TRY(read_piece(step, self, layout,
                           is_transposed ? offset_along_lines(layout, k, line * width)
                                         : offset_along_depth(layout, line, k * width),
                           self->elements + k * self->lines + i, is_transposed ? 1 : self->lines));
        }
    }
    return KTUNE_OK;
}

/* ---- The product ---- */

static uint64_t add_to(const ptx_form *form, uint64_t bits, float sum)
{
    const ptx_type *type = form->types[0];
    if (type->kind == KIND_REAL)
        return real_encode(type, real_decode(type, bits) + sum, ROUND_NEAREST, false);
    int64_t total = (int32_t)bits + (int64_t)sum;
    return form->with & WITH_SATFINITE ? integer_saturate(total, 32, true) : (uint64_t)total;
}

/* Eight columns of one row. Each of four lanes has two of them. */
static void accumulate(const ptx_step *step, unsigned row, unsigned column, const float *sums)
{
    const ptx_form *form = step->form;
    const uint64_t *keeps = step_row(step, OPERAND_KEEPS_D);
    bool is_packed = form->types[0]->bits == 16, is_float = type_is_float(form->types[0]);
    unsigned pair = column / CORE * 2 + row / CORE;
    uint64_t *first = step_element(step, OPERAND_D, is_packed ? pair : 2 * pair),
             *second = step_element(step, OPERAND_D, is_packed ? pair : 2 * pair + 1);
    for (unsigned lane = row % CORE * 4, i = 0; i < CORE; lane++, i += 2) {
        uint64_t kept = 0 - (keeps[lane] & 1), low = first[lane] & kept, high = second[lane] & kept;
        if (is_packed) {
            first[lane] = add_to(form, high >> 16, sums[i + 1]) << 16 | add_to(form, low, sums[i]);
        } else {
            first[lane] = is_float ? bits_of_float(float_of(low) + sums[i]) : add_to(form, low, sums[i]);
            second[lane] =
                is_float ? bits_of_float(float_of(high) + sums[i + 1]) : add_to(form, high, sums[i + 1]);
        }
    }
}

static void multiply(const ptx_step *step, const factor *a, const factor *b, float sign)
{
    for (unsigned column = 0; column < b->lines; column += CORE) {
        for (unsigned row = 0; row < ROWS; row += 2) {
            four_floats upper_left = {0}, upper_right = {0}, lower_left = {0}, lower_right = {0}, left, right;
            for (unsigned k = 0; k < step->form->shape[2]; k++) {
                float upper = a->elements[k * ROWS + row], lower = a->elements[k * ROWS + row + 1];
                memcpy(&left, b->elements + k * b->lines + column, sizeof left);
                memcpy(&right, b->elements + k * b->lines + column + 4, sizeof right);
                upper_left += upper * left;
                upper_right += upper * right;
                lower_left += lower * left;
                lower_right += lower * right;
            }
            float sums[2 * CORE];
            memcpy(
                sums,
                (four_floats[]){sign * upper_left, sign * upper_right, sign * lower_left, sign * lower_right},
                sizeof sums);
            accumulate(step, row, column, sums);
            accumulate(step, row + 1, column, sums + CORE);
        }
    }
}

static bool has_valid_operands(const ptx_step *step)
{
    const ptx_form *form = step->form;
    const ptx_operand *operands = step->instruction->operands;
    const ptx_type *d = form->types[0], *a = form->types[1], *b = form->types[2];
    unsigned columns = form->shape[1], in_registers = operands[OPERAND_A].kind == OPERAND_VECTOR;
    unsigned wanted =
        a->kind != KIND_REAL ? OPERAND_SCALE_A : OPERAND_TRANSPOSES + (a->bits == 16 ? 2 - in_registers : 0);
    return form->type_count == 3 && ptx_is_warpgroup_product(form) && columns && columns % CORE == 0 &&
           columns <= MAX_COLUMNS && form->shape[2] * a->bits == 8 * DEPTH_BYTES && a->bits == b->bits &&
           (a->kind == KIND_REAL) == (d->kind == KIND_REAL) &&
           (b->kind == KIND_REAL) == (d->kind == KIND_REAL) &&
           operands[OPERAND_D].count == columns * d->bits / 64 &&
           operands[OPERAND_A].count == (in_registers ? 4 : 1) && step->instruction->operand_count == wanted;
}

static ktune_status require_warpgroup(const ptx_step *step)
{
    uint32_t last = step->warp->number | (WARPGROUP_WARPS - 1);
    if (step->lanes == ALL_LANES && machine_lanes(step->machine, last) == ALL_LANES)
        return KTUNE_OK;
    return ptx_fault(step->machine, FINDING_BARRIER, step->instruction,
                     "%s runs this without all 128 threads of a warpgroup",
                     ptx_name_lane(step, (uint32_t)__builtin_ctz(step->lanes)).text);
}

static bool is_set(const ptx_step *step, int operand)
{
    return step->form->types[1]->bits == 16 && (step_row(step, operand)[0] & 1);
}

static ktune_status issue_product(ptx_step *step)
{
    const ptx_form *form = step->form;
    if (!has_valid_operands(step))
        return ptx_refuse_instruction(step->instruction, " with these operands");
    bool in_registers = step->instruction->operands[OPERAND_A].kind == OPERAND_VECTOR;
    /* The four warps share one reading of B. */
    if (step->machine->is_sample)
        return span_tell(
            step, &(ptx_span){ACCESS_READ, SPACE_SHARED, AGENT_PRODUCT,
                              .bytes = (form->shape[1] / WARPGROUP_WARPS + (in_registers ? 0U : ROWS)) *
                                       DEPTH_BYTES});
    float left[MAX_DEPTH * ROWS] = {0}, right[MAX_DEPTH * MAX_COLUMNS];
    factor a = factor_of(form->types[1], step->warp->number % WARPGROUP_WARPS * ROWS, ROWS, left),
           b = factor_of(form->types[2], 0, form->shape[1], right);
    TRY(require_warpgroup(step));
    if (in_registers)
        read_registers(step, &a);
    else
        TRY(read_shared(step, &a, OPERAND_A, is_set(step, OPERAND_TRANSPOSES)));
    TRY(read_shared(step, &b, OPERAND_B, is_set(step, step->instruction->operand_count - 1)));
    bool negates = a.type->kind == KIND_REAL && ((int32_t)step_row(step, OPERAND_SCALE_A)[0] < 0) !=
                                                    ((int32_t)step_row(step, OPERAND_SCALE_B)[0] < 0);
    multiply(step, &a, &b, negates ? -1.0F : 1.0F);
    step_charge(step, form->shape[1]);
    return KTUNE_OK;
}

/* ---- Groups ---- */

static ktune_status fence(ptx_step *step)
{
    step->warp->has_fenced_products = true;
    return KTUNE_OK;
}

static ktune_status commit(ptx_step *step)
{
    step->warp->committed_products++;
    step->warp->block->cluster->idle_steps = 0;
    step_tell(step, EVENT_PRODUCTS_COMMITTED);
    return KTUNE_OK;
}

/* A product is complete only when all four warps have issued it. Pipelines count on that, when one thread
 * hands a buffer back for its whole warpgroup. */
static ktune_status await_groups(ptx_step *step)
{
    ptx_warp *warp = step->warp;
    const ptx_block *block = warp->block;
    uint32_t pending = (uint32_t)step_row(step, 0)[__builtin_ctz(step->lanes)],
             wanted = warp->committed_products - MINIMUM(pending, warp->committed_products),
             first = warp->number / WARPGROUP_WARPS * WARPGROUP_WARPS;
    if (step->machine->is_sample || wanted <= warp->completed_products)
        return KTUNE_OK;
    for (uint32_t i = first; i < MINIMUM(first + WARPGROUP_WARPS, block->warp_count); i++)
        step->repeats |= block->warps[i].committed_products < wanted;
    if (step->repeats) {
        step_stall(step, step->lanes);
        return KTUNE_OK;
    }
    warp->completed_products = wanted;
    warp->stall.instruction = NULL;
    step_tell(step, EVENT_PRODUCTS_AWAITED);
    return KTUNE_OK;
}

/* clang-format off */
const ptx_opcode ptx_warpgroup_instructions[] = {
    {"wgmma.mma_async", "DSss?ssss", "f16 f32 s32", "f16 bf16 tf32 e4m3 e5m2 s8 u8", "sync aligned satfinite m64n*", issue_product, COST_MATRIX, FLOW_WARP},
    {"wgmma.fence", "", NULL, NULL, "sync aligned", fence, COST_CONTROL, FLOW_WARP},
    {"wgmma.commit_group", "", NULL, NULL, "sync aligned", commit, COST_CONTROL, FLOW_WARP},
    {"wgmma.wait_group", "s", NULL, NULL, "sync aligned", await_groups, COST_CONTROL, FLOW_EFFECT},
    {0},
};
/* clang-format on */
