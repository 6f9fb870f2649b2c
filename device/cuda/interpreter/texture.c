/* Fetches from texture objects of one to three dimensions. */
#include <math.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"
#include "device/cuda/interpreter/report.h"

enum { WEIGHT_STEPS = 256 }; /* of the hardware's filter */

/* -1 for the border. Coordinates that are not normalised cannot wrap. */
static int64_t address_along(const ktune_texture *texture, int axis, int64_t index)
{
    int64_t extent = (int64_t)MAXIMUM(texture->extents[axis], 1);
    int64_t folded = (index % (2 * extent) + 2 * extent) % (2 * extent);
    ktune_address_mode mode = texture->address_modes[axis];
    if (index >= 0 && index < extent)
        return index;
    if (mode == KTUNE_ADDRESS_BORDER || texture->memory == KTUNE_TEXTURE_LINEAR)
        return -1;
    if (mode == KTUNE_ADDRESS_CLAMP || !texture->normalized_coordinates)
        return index < 0 ? 0 : extent - 1;
    return mode == KTUNE_ADDRESS_WRAP || folded < extent ? folded % extent : 2 * extent - 1 - folded;
}

static double read_channel(const ktune_texture *texture, const char *data)
{
    uint64_t bits = 0;
    unsigned width = 8 * texture->channel_bytes;
    bool is_signed = texture->channel_kind == KTUNE_CHANNEL_SIGNED;
    memcpy(&bits, data, texture->channel_bytes);
    if (texture->channel_kind == KTUNE_CHANNEL_FLOAT)
        return width == 32 ? float_of(bits) : real_decode(ptx_type_named("f16", 3), bits);
    double number = (double)(int64_t)extend_bits(bits, width, is_signed);
    return texture->normalized_read ? fmax(number / (double)low_bits(width - is_signed), -1) : number;
}

typedef struct footprint {
    int64_t first[3];
    double fractions[3];
} footprint;

static footprint locate(const ptx_step *step, const ktune_texture *texture, uint32_t lane, bool filters)
{
    footprint result = {{0}, {0}};
    for (unsigned axis = 0; axis < step->form->dimensions; axis++) {
        uint64_t bits = step_element(step, 1, axis + 1)[lane];
        double place = step->form->types[1]->kind == KIND_REAL ? (double)float_of(bits) : (int32_t)bits;
        if (texture->normalized_coordinates && step->form->types[1]->kind == KIND_REAL)
            place *= (double)texture->extents[axis];
        place = isnan(place) ? 0 : fmin(fmax(place, -0x1p40), 0x1p40);
        place = filters ? floor((place - 0.5) * WEIGHT_STEPS + 0.5) / WEIGHT_STEPS : floor(place);
        result.first[axis] = (int64_t)floor(place);
        result.fractions[axis] = place - floor(place);
    }
    return result;
}

/* Adds a corner's texel to `sums`. `address` gets the texel's, unless that is the border. */
static ktune_status add_corner(const ptx_step *step, const ptx_texture *found, const footprint *place,
                               unsigned corner, double *sums, uint64_t *address)
{
    const ktune_texture *texture = &found->description;
    const ptx_memory *memory = &step->machine->launch->memory;
    size_t texel_bytes = (size_t)texture->channel_bytes * texture->channel_count;
    int64_t at[3] = {0};
    double weight = 1;
    for (int axis = 0; axis < step->form->dimensions; axis++) {
        at[axis] = address_along(texture, axis, place->first[axis] + (corner >> axis & 1));
        weight *= corner >> axis & 1 ? place->fractions[axis] : 1 - place->fractions[axis];
    }
    uint64_t offset =
        ((uint64_t)at[2] * MAXIMUM(texture->extents[1], 1) + (uint64_t)at[1]) * texture->pitch_bytes +
        (uint64_t)at[0] * texel_bytes;
    if (at[0] < 0 || at[1] < 0 || at[2] < 0 || weight == 0 || offset + texel_bytes > found->texels.bytes)
        return KTUNE_OK;
    *address = found->texels.address + offset;
    if (step->instruction->is_unneeded)
        return KTUNE_OK;
    TRY(memory->prepare ? memory->prepare(memory->context, *address, texel_bytes) : KTUNE_OK);
    for (uint32_t i = 0; i < texture->channel_count; i++)
        sums[i] += weight * read_channel(texture, found->texels.data + offset + i * texture->channel_bytes);
    return KTUNE_OK;
}

static ktune_status fetch(ptx_step *step)
{
    const ptx_memory *memory = &step->machine->launch->memory;
    const ptx_type *type = step->form->types[0];
    ptx_access access = {.instruction = step->instruction, .space = SPACE_GLOBAL, .bytes = 1};
    EACH_LANE (lane, step->lanes) {
        ptx_texture found;
        double sums[4] = {0};
        if (!memory->find_texture ||
            !memory->find_texture(memory->context, step_row(step, 1)[lane], &found)) {
            if (step->machine->is_sample)
                continue;
            return ptx_fault(step->machine, FINDING_OUT_OF_BOUNDS, step->instruction,
                             "%s reads what is no texture", ptx_name_lane(step, lane).text);
        }
        bool filters = found.description.linear_filter && step->form->types[1]->kind == KIND_REAL;
        footprint place = locate(step, &found.description, lane, filters);
        for (unsigned corner = 0; corner < (filters ? 1U << step->form->dimensions : 1); corner++)
            TRY(add_corner(step, &found, &place, corner, sums, &access.addresses[lane]));
        access.lanes |= (uint32_t)(access.addresses[lane] != 0) << lane;
        for (unsigned i = 0; i < MINIMUM(step->instruction->operands[0].count, 4); i++)
            step_element(step, 0, i)[lane] =
                type->kind == KIND_REAL ? real_encode(type, sums[i], ROUND_NEAREST, false)
                : found.description.channel_kind == KTUNE_CHANNEL_FLOAT ? bits_of_float((float)sums[i])
                                                                        : (uint64_t)(int64_t)sums[i];
    }
    /* Only an analysis cares for the addresses: a texture may be a copy, and cannot be read out of bounds. */
    return step->machine->is_sample && access.lanes ? step->machine->observer->access(step, &access)
                                                    : KTUNE_OK;
}

/* A texture here has one level, so the operands that choose one change nothing. */
const ptx_opcode ptx_texture_instructions[] = {
    {"tex", "Da", "f32 f16 s32 u32", "f32 s32", "1d 2d 3d v4 base", fetch, COST_TEXTURE, FLOW_EFFECT},
    {"tex.level", "Das", "f32 f16 s32 u32", "f32 s32", "1d 2d 3d v4", fetch, COST_TEXTURE, FLOW_EFFECT},
    {0},
};
