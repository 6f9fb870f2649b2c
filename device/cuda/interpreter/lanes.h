/* For instructions in which each lane computes one result from its own operands. */
#ifndef DEVICE_CUDA_INTERPRETER_LANES_H
#define DEVICE_CUDA_INTERPRETER_LANES_H

#include "device/cuda/interpreter/machine.h"
#include "device/cuda/interpreter/numbers.h"

#define BIT_TYPES "b16 b32 b64"
#define INTEGER_TYPES "u16 u32 u64 s16 s32 s64"
#define HALF_TYPES "f16 f16x2 bf16 bf16x2"
#define ROUNDINGS "rn rz rm rp"

typedef struct lane_operands {
    uint64_t a, b, c, d; /* one that the instruction lacks is its last */
} lane_operands;

typedef uint64_t (*lane_function)(const ptx_form *form, lane_operands in);

/* Inlined, so that `compute` is too. It also gets the operands of lanes that do not run, which are arbitrary.
 */
static inline __attribute__((always_inline)) ktune_status map_lanes(ptx_step *step, lane_function compute)
{
    int last = step->instruction->operand_count - 1;
    const uint64_t *a = step_row(step, 1), *b = step_row(step, MINIMUM(2, last)),
                   *c = step_row(step, MINIMUM(3, last)), *d = step_row(step, MINIMUM(4, last));
    const ptx_form *form = step->form;
    ptx_row results;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        results[lane] = compute(form, (lane_operands){a[lane], b[lane], c[lane], d[lane]});
    row_write(step_row(step, 0), results, step->lanes);
    return KTUNE_OK;
}

/* Defines the instruction `name` by the body of a lane_function, which follows. */
#define PER_LANE(name)                                                                                       \
    static inline uint64_t name##_in_lane(const ptx_form *form, lane_operands in);                           \
    static ktune_status name(ptx_step *step)                                                                 \
    {                                                                                                        \
        return map_lanes(step, name##_in_lane);                                                              \
    }                                                                                                        \
    static inline uint64_t name##_in_lane(__attribute__((unused)) const ptx_form *form, lane_operands in)

static inline lane_operands lane_part(lane_operands in, unsigned shift)
{
    return (lane_operands){in.a >> shift, in.b >> shift, in.c >> shift, in.d >> shift};
}

/* Applies it to each number of a packed type. */
static inline __attribute__((always_inline)) uint64_t map_packed(const ptx_form *form, lane_operands in,
                                                                 lane_function compute)
{
    const ptx_type *type = form->types[0];
    uint64_t low = compute(form, in);
    return type->packed == 1
               ? low
               : (low & low_bits(type->bits)) | compute(form, lane_part(in, type->bits)) << type->bits;
}

#endif
