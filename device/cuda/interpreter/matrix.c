/* The tensor cores' instructions for one warp, and the loads and stores of their fragments. A product is
 * summed in doubles and rounded once, so its last bits may differ from a GPU's. */
#include <math.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"
#include "device/cuda/interpreter/report.h"

enum { MAX_ELEMENTS = 1024 }; /* of one matrix */

/* A matrix that is spread over a warp's registers, in tiles of 8 lines. Four lanes share a line of a tile,
 * which is a row of A or C, or a column of B. `wmma` does not promise a layout, and gets that of `mma`. */
typedef struct fragment {
    ptx_mode role;
    const ptx_type *type;
    unsigned rows, columns;
    unsigned per_register, registers; /* `wmma` repeats these to fill its operand */
    int operand;
} fragment;

static bool describe(const ptx_step *step, ptx_mode role, const ptx_type *type, int operand, fragment *result)
{
    const uint16_t *shape = step->form->shape;
    *result = (fragment){.role = role,
                         .type = type,
                         .rows = shape[role == MODE_B ? 2 : 0],
                         .columns = shape[role == MODE_A ? 2 : 1],
                         .per_register = MAXIMUM(32U / type->bits, 1),
                         .operand = operand};
    unsigned elements = result->rows * result->columns, along = role == MODE_C ? 2 : result->per_register;
    result->registers = elements / WARP_SIZE / result->per_register;
    return result->registers && elements <= MAX_ELEMENTS && result->per_register <= along &&
           (role == MODE_B ? result->rows : result->columns) % (4 * along) == 0 &&
           step->instruction->operands[operand].count % result->registers == 0;
}

/* Where a lane's element number `element` is, in the row-major matrix. */
static unsigned position_of(const fragment *self, uint32_t lane, unsigned element)
{
    unsigned along = self->role == MODE_C ? 2 : MAXIMUM(self->per_register, 1), tile = element / along;
    unsigned line = lane / 4, within = lane % 4 * along + element % along;
    if (self->role == MODE_B) {
        unsigned tiles = MAXIMUM(self->rows / (4 * along), 1);
        return (tile % tiles * 4 * along + within) * self->columns + tile / tiles * 8 + line;
    }
    unsigned tiles = MAXIMUM(self->rows / 8, 1);
    return (tile % tiles * 8 + line) * self->columns + tile / tiles * 4 * along + within;
}

static void gather(const ptx_step *step, const fragment *self, double *matrix)
{
    for (unsigned i = 0; i < self->registers * self->per_register; i++) {
        const uint64_t *row = step_element(step, self->operand, i / self->per_register);
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++) {
            uint64_t bits = row[lane] >> (i % self->per_register * self->type->bits);
            matrix[position_of(self, lane, i)] = self->type->kind == KIND_REAL
                                                     ? real_decode(self->type, bits)
                                                     : (double)(int64_t)integer_extend(self->type, bits);
        }
    }
}

static void scatter(ptx_step *step, const fragment *self, const double *matrix)
{
    bool saturates = step->form->with & WITH_SATFINITE;
    for (unsigned i = 0; i < self->registers * self->per_register; i++) {
        uint64_t *row = step_element(step, self->operand, i / self->per_register);
        unsigned shift = i % self->per_register * self->type->bits;
        EACH_LANE (lane, step->lanes) {
            double number = matrix[position_of(self, lane, i)];
            uint64_t bits = self->type->kind == KIND_REAL
                                ? real_encode(self->type, number, step->form->rounding, saturates)
                            : saturates ? integer_saturate((int64_t)number, 32, true)
                                        : (uint64_t)(int64_t)number;
            row[lane] = (row[lane] & low_bits(shift)) | bits << shift;
        }
    }
}

static ktune_status multiply(ptx_step *step)
{
    const ptx_form *form = step->form;
    const ptx_type *half = ptx_type_named("f16", 3);
    bool names_all = form->type_count == 4; /* else A and B are halves, and it names D and C */
    fragment d, a, b, c;
    if (!describe(step, MODE_C, form->types[0], 0, &d) ||
        !describe(step, MODE_A, names_all ? form->types[1] : half, 1, &a) ||
        !describe(step, MODE_B, names_all ? form->types[2] : half, 2, &b) ||
        !describe(step, MODE_C, form->types[3], 3, &c) ||
        (d.type->kind == KIND_REAL) != (a.type->kind == KIND_REAL) ||
        (d.type->kind == KIND_REAL) != (b.type->kind == KIND_REAL) ||
        (d.type->kind == KIND_REAL) != (c.type->kind == KIND_REAL))
        return ptx_refuse_instruction(step->instruction, "");
    if (step->instruction->is_unneeded)
        return KTUNE_OK;
    double left[MAX_ELEMENTS] = {0}, right[MAX_ELEMENTS] = {0}, sums[MAX_ELEMENTS] = {0};
    gather(step, &a, left);
    gather(step, &b, right);
    gather(step, &c, sums);
    for (unsigned row = 0; row < a.rows; row++)
        for (unsigned k = 0; k < a.columns; k++)
            for (unsigned column = 0; column < b.columns; column++)
                sums[row * b.columns + column] += left[row * a.columns + k] * right[k * b.columns + column];
    scatter(step, &d, sums);
    return KTUNE_OK;
}

/* ---- wmma's loads and stores ---- */

/* `run` elements from `first` on, which follow one another in memory. */
static ktune_status move_elements(ptx_step *step, const fragment *self, unsigned first, unsigned run,
                                  const uint64_t *bases, const uint64_t *strides, ptx_row *values)
{
    bool is_store = self->operand == 1, by_columns = step->form->with & WITH_COLUMNS;
    unsigned bits = self->type->bits;
    char stored[WARP_SIZE][32];
    ptx_access access;
    access_begin(step, !is_store, is_store ? ACCESS_WRITE : ACCESS_READ, step->form->space, run * bits / 8,
                 &access);
    EACH_LANE (lane, step->lanes) {
        unsigned position = position_of(self, lane, first), row = position / self->columns,
                 column = position % self->columns;
        uint64_t stride = strides ? (uint32_t)strides[lane] : by_columns ? self->rows : self->columns;
        access.addresses[lane] =
            bases[lane] + (by_columns ? column * stride + row : row * stride + column) * bits / 8;
        for (unsigned i = 0; is_store && i < run; i++) {
            uint64_t own = step_element(step, 1, (first + i) / self->per_register)[lane] >>
                           ((first + i) % self->per_register * bits);
            memcpy(stored[lane] + i * bits / 8, &own, bits / 8);
        }
    }
    access.stored = is_store ? (const char(*)[32])stored : NULL;
    TRY(access_resolve(step, &access));
    EACH_LANE (lane, step->instruction->is_unneeded ? 0 : step->lanes) {
        if (is_store)
            memcpy(access.data[lane], stored[lane], access.bytes);
        for (unsigned i = 0, width = MINIMUM(access.bytes, self->per_register * bits / 8);
             !is_store && i * width < access.bytes; i++)
            memcpy((char *)&values[first / self->per_register + i][lane] +
                       first % self->per_register * bits / 8,
                   access.data[lane] + i * width, width);
    }
    return KTUNE_OK;
}

static ktune_status move_fragment(ptx_step *step)
{
    const ptx_form *form = step->form;
    bool is_store = form->opcode->operands[0] == 'a';
    fragment self;
    ptx_row bases, values[16] = {{0}};
    if (!form->mode || !describe(step, form->mode, form->types[0], is_store, &self) ||
        self.registers > COUNT_OF(values))
        return ptx_refuse_instruction(step->instruction, "");
    bool is_along = ((form->with & WITH_COLUMNS) != 0) == (self.role == MODE_B);
    unsigned run = !is_along ? 1 : self.role == MODE_C ? 2 : self.per_register;
    if (run * self.type->bits < 8)
        return ptx_refuse_instruction(step->instruction, "");
    for (int lane = 0; lane < WARP_SIZE; lane++)
        bases[lane] =
            step_row(step, !is_store)[lane] + (uint64_t)step->instruction->operands[!is_store].offset;
    for (unsigned i = 0; i < self.registers * self.per_register; i += run)
        TRY(move_elements(step, &self, i, run, bases,
                          step->instruction->operand_count > 2 ? step_row(step, 2) : NULL, values));
    for (unsigned i = 0; !is_store && i < step->instruction->operands[0].count; i++)
        row_write(step_element(step, 0, i), values[i % self.registers], step->lanes);
    return KTUNE_OK;
}

/* ---- Matrices of 8 x 8 halves. Each lane gives the address of one row ---- */

static ktune_status move_matrices(ptx_step *step)
{
    const ptx_form *form = step->form;
    bool is_store = form->opcode->operands[0] == 'a', transposes = form->with & WITH_TRANSPOSE;
    uint16_t rows[WARP_SIZE][16] = {{0}};
    ptx_access access;
    if (step->instruction->operands[is_store].count != form->vector)
        return ptx_refuse_instruction(step->instruction, " with these operands");
    access_begin(step, !is_store, is_store ? ACCESS_WRITE : ACCESS_READ, form->space, 16, &access);
    access.lanes &= (uint32_t)low_bits(8U * form->vector);
    for (int pass = 0; pass < 2; pass++) {
        if (pass == is_store) {
            access.stored = is_store ? (const char(*)[32])rows : NULL;
            TRY(access_resolve(step, &access));
            EACH_LANE (lane, step->instruction->is_unneeded ? 0 : access.lanes)
                memcpy(is_store ? (void *)access.data[lane] : rows[lane],
                       is_store ? (void *)rows[lane] : access.data[lane], 16);
            continue;
        }
        for (unsigned i = 0; i < form->vector && !step->instruction->is_unneeded; i++) {
            uint64_t *values = step_element(step, is_store, i);
            EACH_LANE (lane, step->lanes) {
                unsigned line = lane / 4, within = lane % 4 * 2;
                uint16_t *low = transposes ? &rows[8 * i + within][line] : &rows[8 * i + line][within];
                uint16_t *high = transposes ? &rows[8 * i + within + 1][line] : low + 1;
                if (!is_store)
                    values[lane] = (uint64_t)*high << 16 | *low;
                *low = (uint16_t)values[lane];
                *high = (uint16_t)(values[lane] >> 16);
            }
        }
    }
    return KTUNE_OK;
}

static ktune_status transpose(ptx_step *step)
{
    const uint64_t *from = step_row(step, 1);
    ptx_row results;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        unsigned source = lane % 4 * 8 + lane / 8, shift = lane / 4 % 2 * 16;
        results[lane] = (from[source + 4] >> shift & 0xffff) << 16 | (from[source] >> shift & 0xffff);
    }
    row_write(step_row(step, 0), results, step->lanes);
    return KTUNE_OK;
}

#define ELEMENTS "f16 bf16 tf32 f32 f64 e4m3 e5m2 s32 s8 u8 s4 u4"
#define SUMS "f16 f32 f64 s32"
#define MMA_SHAPES "m8n8k4 m8n8k16 m8n8k32 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64"
#define WMMA "sync aligned row col m16n16k16 m32n8k16 m8n32k16 m16n16k8 m8n8k4 m8n8k32"
#define EIGHT_BY_EIGHT "sync aligned m8n8 x1 x2 x4 trans shared shared::cta"

/* clang-format off */
const ptx_opcode ptx_matrix_instructions[] = {
    {"mma", "DSSS", SUMS, ELEMENTS, "sync aligned row col satfinite rn " MMA_SHAPES, multiply, COST_MATRIX, FLOW_WARP},
    {"wmma.mma", "DSSS", SUMS, ELEMENTS, WMMA " satfinite rn", multiply, COST_MATRIX, FLOW_WARP},
    {"wmma.load", "Da?s", ELEMENTS, NULL, WMMA " a b c global shared shared::cta", move_fragment, COST_MEMORY, FLOW_WARP},
    {"wmma.store", "aS?s", SUMS, NULL, WMMA " d global shared shared::cta", move_fragment, COST_MEMORY, FLOW_WARP},
    {"ldmatrix", "Da", "b16", NULL, EIGHT_BY_EIGHT, move_matrices, COST_MEMORY, FLOW_WARP},
    {"stmatrix", "aS", "b16", NULL, EIGHT_BY_EIGHT, move_matrices, COST_MEMORY, FLOW_WARP},
    {"movmatrix", "ds", "b16", NULL, "sync aligned m8n8 trans", transpose, COST_SHUFFLE, FLOW_WARP},
    {0},
};
/* clang-format on */
