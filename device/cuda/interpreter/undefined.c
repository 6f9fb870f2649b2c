#include "device/cuda/interpreter/undefined.h"

#include <math.h>
#include <string.h>

#include "device/cuda/interpreter/numbers.h"
#include "device/cuda/interpreter/report.h"

/* The states above BYTE_WRITTEN first count the asynchronous copies that are on their way to the byte. */
enum { BYTE_UNWRITTEN, BYTE_WRITTEN, BYTE_OF_FIRST_ORIGIN = 128 };

static bool is_awaited(uint8_t state)
{
    return state > BYTE_WRITTEN && state < BYTE_OF_FIRST_ORIGIN;
}

static undefined_lanes of_atom(const ptx_step *step, int atom)
{
    const ptx_atom *own = &step->instruction->atoms[atom];
    return own->bank == BANK_REGISTER ? ((undefined_lanes *)step->frame->notes)[own->row]
                                      : (undefined_lanes){0};
}

static void include(undefined_lanes *total, undefined_lanes part, uint32_t among)
{
    if (part.lanes & among)
        *total = (undefined_lanes){total->lanes | (part.lanes & among), part.is_early, part.origin};
}

static void report_use(const ptx_step *step, undefined_lanes used, const char *use)
{
    if (!used.lanes)
        return;
    ptx_report(step->machine, FINDING_UNINITIALISED, used.origin,
               "this reads shared memory that %s, and %s %s at %s",
               used.is_early ? "an asynchronous copy may still be filling" : "no thread has written",
               ptx_name_lane(step, (uint32_t)__builtin_ctz(used.lanes)).text, use,
               ptx_name_place(step->instruction).text);
}

/* The lanes in which an operand decides the result. */
static uint32_t lanes_that_use(const ptx_step *step, int operand)
{
    if (operand == 3 || strcmp(step->form->opcode->name, "selp") != 0)
        return step->lanes;
    return step->lanes & row_truths(step_row(step, 3), operand == 2);
}

void undefined_before(undefined_tracker *self, const ptx_step *step)
{
    const ptx_instruction *instruction = step->instruction;
    undefined_lanes guard = {0}, addresses = {0};
    if (!self->has_any)
        return;
    self->sources = (undefined_lanes){0};
    memset(self->loaded, 0, sizeof self->loaded);
    for (int i = 0; i < instruction->operand_count; i++) {
        const ptx_operand *operand = &instruction->operands[i];
        for (int k = operand->first; k < operand->first + operand->count; k++)
            if ((!instruction->atoms[k].is_written || ptx_is_warpgroup_product(step->form)) &&
                of_atom(step, k).lanes)
                include(operand->kind == OPERAND_ADDRESS ? &addresses : &self->sources, of_atom(step, k),
                        lanes_that_use(step, i));
    }
    if (instruction->has_guard)
        include(&guard, of_atom(step, instruction->atom_count - 1), step->present);
    report_use(step, guard, "branches on it");
    report_use(step, addresses, "takes an address from it");
}

/* Shared memory starts as ones, and a product with that NaN is a NaN. That tells where it has gone in a
 * matrix. */
static bool has_nan(uint64_t bits)
{
    return (bits & 0x7fff) == 0x7fff || (bits >> 16 & 0x7fff) == 0x7fff;
}

static undefined_lanes origin_of(const undefined_tracker *self, uint8_t state, const ptx_instruction *load)
{
    return state >= BYTE_OF_FIRST_ORIGIN ? self->origins[state - BYTE_OF_FIRST_ORIGIN]
                                         : (undefined_lanes){0, is_awaited(state), load};
}

static void note_load(undefined_tracker *self, const ptx_access *access, uint32_t lane, const uint8_t *states)
{
    for (uint32_t i = 0; i < access->bytes; i++) {
        if (states[i] == BYTE_WRITTEN)
            continue;
        undefined_lanes own = origin_of(self, states[i], access->instruction);
        own.lanes = 1U << lane;
        self->has_any = true;
        self->loaded[lane] |= 1U << i;
        include(&self->sources, own, ALL_LANES);
    }
}

/* Of a byte that gets the present instruction's undefined value. */
static uint8_t state_of_copy(undefined_tracker *self)
{
    uint8_t i = 0;
    while (i < self->origin_count && self->origins[i].origin != self->sources.origin)
        i++;
    if (i == MAX_UNDEFINED_ORIGINS)
        return BYTE_UNWRITTEN;
    if (i == self->origin_count)
        self->origin_count++;
    self->origins[i] = self->sources;
    return BYTE_OF_FIRST_ORIGIN + i;
}

static uint8_t state_after_write(uint8_t state, ptx_access_kind kind)
{
    if (kind == ACCESS_COPY_START)
        return (uint8_t)MINIMUM((is_awaited(state) ? state : BYTE_WRITTEN) + 1, BYTE_OF_FIRST_ORIGIN - 1);
    return kind == ACCESS_COPY_END && is_awaited(state) ? state - 1 : BYTE_WRITTEN;
}

/* The bytes of a lane's store that are undefined. */
static uint32_t undefined_bytes(const undefined_tracker *self, const ptx_step *step, const ptx_access *access,
                                uint32_t lane)
{
    uint32_t bytes = 0;
    if (!self->sources.lanes || !access->stored)
        return 0;
    const ptx_operand *values = &step->instruction->operands[1];
    for (uint32_t i = 0, width = MAXIMUM(access->bytes / values->count, 1); i < access->bytes; i++) {
        uint32_t word = 0;
        memcpy(&word, access->stored[lane] + i / 4 * 4, MINIMUM(access->bytes, 4));
        bool is_undefined = step->form->opcode->flow == FLOW_WARP
                                ? has_nan(word)
                                : of_atom(step, values->first + (int)(i / width)).lanes >> lane & 1;
        bytes |= (uint32_t)is_undefined << i;
    }
    return bytes;
}

void undefined_access(undefined_tracker *self, const ptx_step *step, const ptx_access *access,
                      uint8_t *states)
{
    const ptx_variable *reserved = ptx_reserved_shared(step->machine->launch->module);
    undefined_lanes used = {0};
    EACH_LANE (lane, access->lanes) {
        if (access->space == SPACE_SHARED && reserved->address &&
            access->addresses[lane] - reserved->address < reserved->bytes)
            continue;
        uint32_t bytes = undefined_bytes(self, step, access, lane);
        uint8_t *own = access->space == SPACE_SHARED ? states + access->addresses[lane] : NULL;
        if (own && (access->kind == ACCESS_READ || access->kind == ACCESS_ATOMIC))
            note_load(self, access, lane, own);
        used.lanes |=
            (uint32_t)(access->kind == ACCESS_ATOMIC ? self->sources.lanes >> lane & 1 : !own && bytes)
            << lane;
        for (uint32_t i = 0; own && access->kind != ACCESS_READ && i < access->bytes; i++)
            own[i] = bytes >> i & 1 ? state_of_copy(self) : state_after_write(own[i], access->kind);
    }
    /* An exchange that ignores the old value only initialises it. */
    if (step->form->mode != MODE_EXCHANGE)
        report_use(step, (undefined_lanes){used.lanes, self->sources.is_early, self->sources.origin},
                   access->kind == ACCESS_ATOMIC ? "uses it in an atomic" : "stores it");
}

void undefined_span(undefined_tracker *self, const ptx_step *step, const ptx_span *span, uint8_t *states)
{
    uint8_t *own = states + span->address, *end = own + span->bytes;
    if (span->kind == ACCESS_WRITE)
        memset(own, BYTE_WRITTEN, span->bytes);
    while (own < end && *own == BYTE_WRITTEN)
        own++;
    if (own == end)
        return;
    undefined_lanes found = origin_of(self, *own, step->instruction);
    found.lanes = span->agent == AGENT_PRODUCT ? ALL_LANES : 1U << span->lane;
    if (span->agent == AGENT_PRODUCT) {
        self->has_any = true;
        include(&self->sources, found, ALL_LANES);
    } else if (span->agent == AGENT_BULK_READ || span->kind == ACCESS_ATOMIC) {
        report_use(step, found, span->kind == ACCESS_ATOMIC ? "uses it in an atomic" : "stores it");
    }
}

static uint32_t lanes_of_result(const undefined_tracker *self, const ptx_step *step, int atom)
{
    const ptx_opcode *opcode = step->form->opcode;
    uint32_t lanes = 0, width = step->form->types[0]->bits / 8U;
    if (!self->sources.lanes || opcode->flow == FLOW_COMPUTE)
        return self->sources.lanes;
    EACH_LANE (lane, step->lanes) {
        uint64_t bits = step->rows[atom][lane];
        bool is_undefined = opcode->cost == COST_MATRIX && type_is_float(step->form->types[0])
                                ? isnan(float_of(bits)) != 0
                            : opcode->flow == FLOW_WARP ? has_nan(bits)
                            : opcode->flow == FLOW_MEMBERS
                                ? opcode->cost == COST_SHUFFLE && !atom && has_nan(bits)
                                : (uint64_t)self->loaded[lane] >> MINIMUM(atom * width, 32) & low_bits(width);
        lanes |= (uint32_t)is_undefined << lane;
    }
    return lanes;
}

void undefined_after(undefined_tracker *self, const ptx_step *step)
{
    const ptx_instruction *instruction = step->instruction;
    for (int i = 0; self->has_any && i < instruction->atom_count && instruction->atoms[i].is_written; i++) {
        undefined_lanes *row = &((undefined_lanes *)step->frame->notes)[instruction->atoms[i].row];
        row->lanes &= ~step->lanes;
        include(
            row,
            (undefined_lanes){lanes_of_result(self, step, i), self->sources.is_early, self->sources.origin},
            step->lanes);
    }
}
