/* Copies of boxes through a tensor map, and the instructions that edit a map. */
#include <stddef.h>
#include <string.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/bulk.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/report.h"
#include "device/cuda/interpreter/tensor_map.h"

enum {
    BOX_ALIGNMENT = 128,
    MAX_ROW_BYTES = 256 * 8,
    NAN_FILL = 0x7ff7 /* repeated, a NaN of each real type */
};

/* One lane's copy. A row lies along the first axis, and in shared memory the rows follow one another. */
typedef struct box {
    ptx_tensor_map map;
    const ptx_type *type;
    uint32_t lane;
    int64_t start[MAP_MAX_RANK];
    uint32_t counts[MAP_MAX_RANK];
    uint64_t rows, row_bytes;
    uint64_t skipped_bytes, inner_bytes; /* of a row: before the tensor, and inside it */
} box;

/* How many of the elements that it takes along an axis lie before `end`. */
static uint64_t count_before(const box *self, int axis, int64_t end)
{
    int64_t step = axis ? self->map.steps[axis] : 1;
    return (uint64_t)MINIMUM(MAXIMUM(end - self->start[axis] + step - 1, 0) / step, self->counts[axis]);
}

static uint64_t count_inside(const box *self, int axis)
{
    return count_before(self, axis, (int64_t)MINIMUM(self->map.extents[axis], 1ULL << 32)) -
           count_before(self, axis, 0);
}

static void measure(const ptx_step *step, int operand, box *self)
{
    uint32_t width = (self->type = ptx_tensor_map_type(&self->map))->bits / 8U;
    self->rows = 1;
    for (int axis = 0; axis < self->map.rank; axis++) {
        uint32_t stride = axis ? self->map.steps[axis] : 1;
        self->start[axis] = (int32_t)step_element(step, operand, 1 + (unsigned)axis)[self->lane];
        self->counts[axis] = (self->map.box[axis] + stride - 1) / stride;
        self->rows *= axis ? self->counts[axis] : 1;
    }
    self->row_bytes = (uint64_t)self->counts[0] * width;
    self->skipped_bytes = count_before(self, 0, 0) * width;
    self->inner_bytes = count_inside(self, 0) * width;
}

static ktune_status refuse(const ptx_step *step, const box *self, finding_kind kind, const char *deed)
{
    return step->machine->is_sample ? KTUNE_OK
                                    : ptx_fault(step->machine, kind, step->instruction, "%s %s",
                                                ptx_name_lane(step, self->lane).text, deed);
}

/* It leaves no `rows` for a copy of a sample that is invalid. */
static ktune_status open_box(ptx_step *step, int operand, box *self)
{
    ptx_span span = {
        .lane = self->lane, .address = access_address(step, operand, self->lane), .bytes = MAP_BYTES};
    TRY(span_resolve(step, &span, MAP_ALIGNMENT));
    if (span.space == SPACE_LOCAL || span.space == SPACE_SHARED)
        return refuse(
            step, self, FINDING_OUT_OF_BOUNDS,
            "has its tensor map in local or shared memory; a parameter must be `const __grid_constant__`");
    if (!span.data || !ptx_tensor_map_read(span.data, &self->map))
        return refuse(step, self, FINDING_OUT_OF_BOUNDS, "copies through what is no valid tensor map");
    if (self->map.rank != step->form->dimensions)
        return refuse(step, self, FINDING_OUT_OF_BOUNDS,
                      "gives another number of coordinates than its tensor map has axes");
    measure(step, operand, self);
    if (self->row_bytes < self->map.swizzle_bytes && self->rows > 1 && !step->machine->is_sample)
        return ptx_refuse_instruction(step->instruction,
                                      " with a box whose rows are shorter than its swizzle");
    if (self->start[0] * (self->type->bits / 8) % BULK_GRAIN)
        return refuse(step, self, FINDING_MISALIGNED,
                      "copies a box whose first coordinate is no multiple of 16 bytes");
    for (int axis = 0; !operand && axis < self->map.rank; axis++)
        if (self->start[axis] < 0)
            return refuse(step, self, FINDING_OUT_OF_BOUNDS,
                          "stores a box at a negative coordinate, which only a load may have");
    return KTUNE_OK;
}

/* Resolves the part of a row that is inside the tensor, which may have no bytes. */
static ktune_status find_row(ptx_step *step, const box *self, uint64_t row, ptx_span *span)
{
    span->address = self->map.address + (uint64_t)MAXIMUM(self->start[0], 0) * (self->type->bits / 8U);
    span->bytes = self->inner_bytes;
    for (int axis = 1; axis < self->map.rank; row /= self->counts[axis++]) {
        int64_t at = self->start[axis] + (int64_t)(row % self->counts[axis]) * self->map.steps[axis];
        span->bytes = at < 0 || (uint64_t)at >= self->map.extents[axis] ? 0 : span->bytes;
        span->address += (uint64_t)at * self->map.stride_bytes[axis - 1];
    }
    return span->bytes ? span_resolve(step, span, 1) : KTUNE_OK;
}

/* Up to 16 bytes of the box in shared memory. The swizzle goes by the address, and not by the offset. */
static ktune_status find_piece(ptx_step *step, const box *self, const ptx_span *whole, uint64_t offset,
                               uint64_t bytes, ptx_span *piece)
{
    *piece = *whole;
    piece->address = bulk_swizzle(whole->address + offset, MAXIMUM(self->map.swizzle_bytes, BULK_GRAIN), 0);
    piece->bytes = MINIMUM(bytes, BULK_GRAIN);
    return span_resolve(step, piece, BULK_GRAIN);
}

/* A sample needs only the amounts. A row takes whole sectors. */
static ktune_status tell_amounts(ptx_step *step, const box *self, ptx_span global, const ptx_span *shared,
                                 uint32_t count)
{
    global.address = self->map.address;
    global.bytes = (self->inner_bytes + SECTOR_BYTES - 1) / SECTOR_BYTES * SECTOR_BYTES;
    for (int axis = 1; axis < self->map.rank; axis++)
        global.bytes *= count_inside(self, axis);
    for (uint32_t i = 0; i < count; i++)
        TRY(span_tell(step, &shared[i]));
    return span_tell(step, &global);
}

static ktune_status load_box(ptx_step *step, const box *self)
{
    bulk_targets targets;
    uint16_t row[MAX_ROW_BYTES / 2];
    TRY(bulk_find_targets(step, self->lane, 2, self->rows * self->row_bytes, BOX_ALIGNMENT, &targets));
    ptx_span from = {ACCESS_READ, SPACE_GLOBAL, AGENT_MBARRIER, .lane = self->lane}, piece;
    if (step->machine->is_sample)
        return tell_amounts(step, self, from, targets.spans, targets.count);
    from.mbarrier = targets.spans[0].mbarrier;
    for (uint64_t i = 0; i < self->rows; i++) {
        TRY(find_row(step, self, i, &from));
        for (uint64_t k = 0; from.bytes < self->row_bytes && k < self->row_bytes / 2; k++)
            row[k] = self->map.fills_with_nan ? NAN_FILL : 0;
        if (from.bytes) {
            TRY(span_tell(step, &from));
            memcpy((char *)row + self->skipped_bytes, from.data, from.bytes);
        }
        for (const ptx_span *whole = targets.spans; whole < targets.spans + targets.count; whole++) {
            for (uint64_t at = 0; at < self->row_bytes; at += BULK_GRAIN) {
                TRY(find_piece(step, self, whole, i * self->row_bytes + at, BULK_GRAIN, &piece));
                TRY(bulk_write(step, &piece, (char *)row + at, self->type));
            }
        }
    }
    return bulk_signal_targets(step, &targets);
}

static ktune_status store_box(ptx_step *step, const box *self)
{
    char row[MAX_ROW_BYTES];
    ptx_span whole = {ACCESS_READ,
                      SPACE_SHARED,
                      AGENT_BULK_READ,
                      self->lane,
                      access_address(step, 1, self->lane),
                      .bytes = self->rows * self->row_bytes},
             piece;
    ptx_span to = {step->form->mode ? ACCESS_ATOMIC : ACCESS_WRITE, SPACE_GLOBAL, AGENT_BULK_WRITE,
                   .lane = self->lane};
    TRY(span_resolve(step, &whole, BOX_ALIGNMENT));
    if (step->machine->is_sample)
        return tell_amounts(step, self, to, &whole, 1);
    for (uint64_t i = 0; i < self->rows; i++) {
        TRY(find_row(step, self, i, &to));
        for (uint64_t at = 0; at < to.bytes; at += BULK_GRAIN) {
            TRY(find_piece(step, self, &whole, i * self->row_bytes + at, to.bytes - at, &piece));
            TRY(span_tell(step, &piece));
            memcpy(row + at, piece.data, piece.bytes);
        }
        TRY(to.bytes ? bulk_write(step, &to, row, self->type) : KTUNE_OK);
    }
    return KTUNE_OK;
}

static ktune_status copy(ptx_step *step)
{
    const ptx_form *form = step->form;
    bool loads = form->first_space == SPACE_SHARED;
    if (form->space != (loads ? SPACE_GLOBAL : SPACE_SHARED) || (loads && form->mode) ||
        step->instruction->operands[loads].count != 1 + form->dimensions)
        return ptx_refuse_instruction(step->instruction, " with these operands");
    EACH_LANE (lane, step->lanes) {
        box self = {.lane = lane};
        TRY(open_box(step, loads, &self));
        TRY(!self.rows ? KTUNE_OK : loads ? load_box(step, &self) : store_box(step, &self));
        step_charge(step, self.rows * self.row_bytes / BULK_BYTES_PER_STEP);
    }
    return KTUNE_OK;
}

/* ---- Editing a map ---- */

#define REPLACE "tensormap.replace.tile."
#define FIELD(name, member, each, count, bias)                                                               \
    {                                                                                                        \
        name, offsetof(ptx_tensor_map, member), each, count, bias                                            \
    }

static const struct field {
    const char *name;
    size_t offset, bytes, count;
    uint64_t bias;
} fields[] = {FIELD("global_address", address, 8, 1, 0),
              FIELD("rank", rank, 1, 1, 1),
              FIELD("box_dim", box, 2, MAP_MAX_RANK, 0),
              FIELD("global_dim", extents, 8, MAP_MAX_RANK, 0),
              FIELD("global_stride", stride_bytes, 8, MAP_MAX_RANK - 1, 0),
              FIELD("element_stride", steps, 1, MAP_MAX_RANK, 0)};

static ktune_status replace_field(ptx_step *step)
{
    const struct field *field = fields;
    int last = step->instruction->operand_count - 1;
    while (field < fields + COUNT_OF(fields) - 1 && !strstr(step->form->spelling, field->name))
        field++;
    EACH_LANE (lane, step->lanes) {
        uint64_t axis = last > 1 ? (uint32_t)step_row(step, 1)[lane] : 0, given = step_row(step, last)[lane];
        ptx_span map = {ACCESS_WRITE, step->form->space, .lane = lane,
                        .address = access_address(step, 0, lane), .bytes = MAP_BYTES};
        if (axis >= field->count)
            return ptx_refuse_instruction(step->instruction, " with that axis");
        given = (step->form->types[0]->bits == 64 ? given : (uint32_t)given) + field->bias;
        TRY(span_resolve(step, &map, MAP_ALIGNMENT));
        TRY(span_tell(step, &map));
        if (map.data)
            memcpy(map.data + field->offset + axis * field->bytes, &given, field->bytes);
    }
    return KTUNE_OK;
}

static ktune_status publish_map(ptx_step *step)
{
    uint32_t lane = (uint32_t)__builtin_ctz(step->lanes);
    ptx_span to = {ACCESS_WRITE, SPACE_GLOBAL, .lane = lane, .address = access_address(step, 0, lane),
                   .bytes = MAP_BYTES};
    ptx_span from = {ACCESS_READ, SPACE_SHARED, .lane = lane, .address = access_address(step, 1, lane),
                     .bytes = MAP_BYTES};
    TRY(span_resolve(step, &to, MAP_ALIGNMENT));
    TRY(span_resolve(step, &from, MAP_ALIGNMENT));
    TRY(span_tell(step, &from));
    TRY(span_tell(step, &to));
    if (to.data && from.data)
        memcpy(to.data, from.data, MAP_BYTES);
    return KTUNE_OK;
}

#define BOXES "1d 2d 3d 4d 5d tile bulk_group " BULK_SPACES
#define EDITS "b1024 global shared::cta"

/* clang-format off */
const ptx_opcode ptx_tensor_instructions[] = {
    {"cp.async.bulk.tensor", "aa*", NULL, NULL, BOXES " multicast::cluster " BULK_SIGNAL, copy, COST_MEMORY, FLOW_EFFECT},
    {"cp.reduce.async.bulk.tensor", "aa?s", NULL, NULL, BOXES " " BULK_OPERATIONS, copy, COST_MEMORY, FLOW_EFFECT},
    {REPLACE "global_address", "as", "b64", NULL, EDITS, replace_field, COST_MEMORY, FLOW_EFFECT},
    {REPLACE "rank", "as", "b32", NULL, EDITS, replace_field, COST_MEMORY, FLOW_EFFECT},
    {REPLACE "box_dim", "ass", "b32", NULL, EDITS, replace_field, COST_MEMORY, FLOW_EFFECT},
    {REPLACE "global_dim", "ass", "b32", NULL, EDITS, replace_field, COST_MEMORY, FLOW_EFFECT},
    {REPLACE "global_stride", "ass", "b64", NULL, EDITS, replace_field, COST_MEMORY, FLOW_EFFECT},
    {REPLACE "element_stride", "ass", "b32", NULL, EDITS, replace_field, COST_MEMORY, FLOW_EFFECT},
    {"tensormap.cp_fenceproxy", "aas", NULL, NULL, "global shared::cta tensormap::generic release cta cluster gpu sys sync aligned", publish_map, COST_MEMORY, FLOW_WARP},
    {0},
};
/* clang-format on */
