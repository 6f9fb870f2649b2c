/* Loads, stores, atomics and asynchronous copies. Every access is visible to all threads at once. */
#include "device/cuda/interpreter/memory.h"

#include <math.h>

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/copies.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/lanes.h"
#include "device/cuda/interpreter/report.h"

static uint32_t element_bytes(const ptx_form *form)
{
    return form->types[0]->bits * form->types[0]->packed / 8U;
}

static inline uint64_t load_bits(const char *from, uint32_t bytes)
{
    uint64_t bits = 0;
    uint32_t word = 0;
    if (bytes == sizeof word) {
        memcpy(&word, from, sizeof word);
        return word;
    }
    memcpy(&bits, from, bytes);
    return bits;
}

static ktune_status begin(ptx_step *step, int address, int values, ptx_access_kind kind, ptx_access *access)
{
    const ptx_form *form = step->form;
    if (step->instruction->operands[values].count != form->vector || form->vector * element_bytes(form) > 32)
        return ptx_refuse_instruction(step->instruction, " with these operands");
    access_begin(step, address, kind, form->space, form->vector * element_bytes(form), access);
    if (kind == ACCESS_ATOMIC || (kind == ACCESS_READ && (form->with & WITH_STRONG))) {
        step->warp->has_polled = true;
        step->machine->polls++;
    }
    return KTUNE_OK;
}

static ktune_status load(ptx_step *step)
{
    const ptx_type *type = step->form->types[0];
    uint32_t bytes = element_bytes(step->form);
    ptx_access access;
    TRY(begin(step, 1, 0, ACCESS_READ, &access));
    TRY(access_resolve(step, &access));
    for (unsigned i = 0; i < step->form->vector && !step->instruction->is_unneeded; i++) {
        uint64_t *to = step_element(step, 0, i);
        EACH_LANE (lane, step->lanes)
            to[lane] = integer_extend(type, load_bits(access.data[lane] + i * bytes, bytes));
    }
    return KTUNE_OK;
}

static ktune_status store(ptx_step *step)
{
    uint32_t bytes = element_bytes(step->form), lanes = step->instruction->is_unneeded ? 0 : step->lanes;
    char stored[WARP_SIZE][32];
    ptx_access access;
    TRY(begin(step, 0, 1, ACCESS_WRITE, &access));
    for (unsigned i = 0; i < step->form->vector; i++)
        EACH_LANE (lane, lanes)
            memcpy(stored[lane] + i * bytes, &step_element(step, 1, i)[lane], bytes);
    access.stored = (const char(*)[32])stored;
    TRY(access_resolve(step, &access));
    EACH_LANE (lane, lanes)
        memcpy(access.data[lane], stored[lane], access.bytes);
    return KTUNE_OK;
}

/* ---- Atomics ---- */

static inline uint64_t update_real(const ptx_form *form, lane_operands in)
{
    const ptx_type *type = form->types[0];
    double old = real_operand(form, type, in.a), given = real_operand(form, type, in.b);
    return real_result(form, type,
                       form->mode == MODE_ADD   ? old + given
                       : form->mode == MODE_MIN ? fmin(old, given)
                                                : fmax(old, given));
}

static uint64_t update(const ptx_form *form, lane_operands in)
{
    const ptx_type *type = form->types[0];
    if (type->kind == KIND_REAL && form->mode != MODE_EXCHANGE)
        return map_packed(form, in, update_real);
    int128 old = integer_decode(type, in.a), given = integer_decode(type, in.b);
    switch (form->mode) {
    case MODE_AND:
        return in.a & in.b;
    case MODE_OR:
        return in.a | in.b;
    case MODE_XOR:
        return in.a ^ in.b;
    case MODE_ADD:
        return in.a + in.b;
    case MODE_MIN:
        return (uint64_t)MINIMUM(old, given);
    case MODE_MAX:
        return (uint64_t)MAXIMUM(old, given);
    case MODE_INC:
        return old >= given ? 0 : in.a + 1;
    case MODE_DEC:
        return !old || old > given ? in.b : in.a - 1;
    case MODE_CAS:
        return old == given ? in.c : in.a;
    default:
        return in.b;
    }
}

void memory_reduce(const ptx_form *form, const ptx_type *type, char *to, const char *from, size_t bytes)
{
    ptx_form own = *form;
    own.types[0] = type;
    own.with |= type_is_float(type) ? WITH_FTZ : 0;
    for (uint32_t width = element_bytes(&own); bytes >= width; to += width, from += width, bytes -= width) {
        uint64_t updated = update(&own, (lane_operands){load_bits(to, width), load_bits(from, width), 0, 0});
        memcpy(to, &updated, width);
    }
}

static ktune_status atomic(ptx_step *step)
{
    ptx_form form = *step->form;
    int address = form.opcode->operands[0] != 'a', last = step->instruction->operand_count - 1;
    uint32_t bytes = element_bytes(&form);
    ptx_access access;
    if (type_is_float(form.types[0]) && form.space != SPACE_SHARED)
        form.with |= WITH_FTZ;
    TRY(begin(step, address, address + 1, ACCESS_ATOMIC, &access));
    TRY(access_resolve(step, &access));
    EACH_LANE (lane, step->instruction->is_unneeded ? 0 : step->lanes) {
        for (unsigned i = 0; i < form.vector; i++) {
            lane_operands in = {load_bits(access.data[lane] + i * bytes, bytes),
                                step_element(step, address + 1, i)[lane],
                                step_row(step, MINIMUM(address + 2, last))[lane], 0};
            uint64_t updated = update(&form, in);
            memcpy(access.data[lane] + i * bytes, &updated, bytes);
            if (address)
                step_element(step, 0, i)[lane] = in.a;
        }
    }
    return KTUNE_OK;
}

/* ---- Asynchronous copies ---- */

static ktune_status reserve_copies(ptx_step *step, size_t more)
{
    ptx_copies *old = step->warp->copies;
    if (old && old->count + more <= old->capacity)
        return KTUNE_OK;
    size_t capacity = old ? 2 * old->capacity : 8;
    void *room = NULL;
    TRY(machine_allocate(step->machine, ptx_copies_bytes(capacity), &room));
    if (old) {
        memcpy(room, old, ptx_copies_bytes(old->count));
        machine_release(step->machine, old, ptx_copies_bytes(old->capacity));
    }
    step->warp->copies = room;
    step->warp->copies->capacity = capacity;
    return KTUNE_OK;
}

/* What a lane does not read becomes zeros. The fourth operand is a count of bytes, or a predicate to read
 * none. */
static uint32_t bytes_to_read(const ptx_step *step, uint32_t lane, uint32_t whole)
{
    const ptx_instruction *instruction = step->instruction;
    if (instruction->operand_count < 4 + ((step->form->with & WITH_CACHE_HINT) != 0))
        return whole;
    uint64_t given = step_row(step, 3)[lane];
    if (instruction->atoms[instruction->operands[3].first].is_predicate)
        return (given & 1) != instruction->operands[3].is_negated ? 0 : whole;
    return MINIMUM((uint32_t)given, whole);
}

/* A lane that reads only a part is checked byte by byte, since the whole may reach beyond its buffer. */
static ktune_status read_source(ptx_step *step, ptx_copy *copy)
{
    ptx_access access;
    for (uint32_t byte = 0; byte < copy->bytes; byte++) {
        access_begin(step, 1, ACCESS_READ, SPACE_GLOBAL, copy->bytes, &access);
        EACH_LANE (lane, step->lanes)
            access.needless |= (uint32_t)(bytes_to_read(step, lane, copy->bytes) != byte + 1) << lane;
        uint32_t lanes = step->lanes & ~access.needless;
        access.bytes = byte + 1 == copy->bytes ? copy->bytes : 1;
        EACH_LANE (lane, lanes)
            access.addresses[lane] += byte + 1 - access.bytes;
        TRY(lanes ? access_resolve(step, &access) : KTUNE_OK);
        EACH_LANE (lane, step->instruction->is_unneeded ? 0 : lanes) {
            if (!step->machine->is_sample && (access.addresses[lane] + access.bytes - 1 - byte) % copy->bytes)
                return ptx_fault(step->machine, FINDING_MISALIGNED, step->instruction,
                                 "%s copies from an address that is no multiple of %u",
                                 ptx_name_lane(step, lane).text, copy->bytes);
            if (access.data[lane] != (char *)step->machine->nowhere)
                memcpy(copy->data[lane], access.data[lane] + access.bytes - 1 - byte, byte + 1);
        }
    }
    return KTUNE_OK;
}

static ktune_status start_copy(ptx_step *step)
{
    uint64_t bytes = step_row(step, 2)[__builtin_ctz(step->lanes)];
    if (bytes != 4 && bytes != 8 && bytes != 16)
        return ptx_refuse_instruction(step->instruction, " with that size");
    TRY(reserve_copies(step, 1));
    ptx_copies *copies = step->warp->copies;
    ptx_copy *copy = &copies->items[copies->count];
    ptx_access to;
    *copy = (ptx_copy){.instruction = step->instruction, .lanes = step->lanes, .bytes = (uint32_t)bytes};
    TRY(read_source(step, copy));
    access_begin(step, 0, ACCESS_COPY_START, SPACE_SHARED, copy->bytes, &to);
    TRY(access_resolve(step, &to));
    if (step->instruction->is_unneeded)
        return KTUNE_OK;
    EACH_LANE (lane, step->lanes) {
        copy->addresses[lane] = (uint32_t)to.addresses[lane];
        copy->groups[lane] = copies->committed[lane];
        memset(to.data[lane], 0xff, copy->bytes);
    }
    copies->count++;
    return KTUNE_OK;
}

static ktune_status commit_copies(ptx_step *step)
{
    TRY(reserve_copies(step, 0));
    EACH_LANE (lane, step->lanes)
        step->warp->copies->committed[lane]++;
    return KTUNE_OK;
}

ktune_status memory_land_copies(ptx_step *step, const uint64_t *pending_groups)
{
    TRY(reserve_copies(step, 0));
    ptx_copies *copies = step->warp->copies;
    size_t kept = 0;
    for (ptx_copy *copy = copies->items; copy < copies->items + copies->count; copy++) {
        ptx_access to = {.instruction = copy->instruction,
                         .kind = ACCESS_COPY_END,
                         .space = SPACE_SHARED,
                         .bytes = copy->bytes};
        EACH_LANE (lane, copy->lanes & step->lanes) {
            uint32_t age = copies->committed[lane] - copy->groups[lane];
            to.lanes |= (uint32_t)(!pending_groups || age > (uint32_t)pending_groups[lane]) << lane;
            to.addresses[lane] = copy->addresses[lane];
        }
        TRY(access_resolve(step, &to));
        EACH_LANE (lane, to.lanes)
            memcpy(to.data[lane], copy->data[lane], copy->bytes);
        if ((copy->lanes &= ~to.lanes))
            memmove(&copies->items[kept++], copy, sizeof *copy);
    }
    copies->count = kept;
    return KTUNE_OK;
}

static ktune_status await_copies(ptx_step *step)
{
    return memory_land_copies(step, step->instruction->operand_count ? step_row(step, 0) : NULL);
}

/* Caches, the order of accesses, the pool of registers and overlapping launches are not simulated, so these
 * have nothing to do. */
static ktune_status hint(ptx_step *step)
{
    (void)step;
    return KTUNE_OK;
}

#define TYPES "b8 u8 s8 " BIT_TYPES " " INTEGER_TYPES " f32 f64"
#define SPACES "global shared shared::cta shared::cluster local const param param::entry param::func"
#define ORDERS "weak volatile relaxed acquire release acq_rel cta cluster gpu sys"
#define L2_HINTS                                                                                             \
    "L2::cache_hint L2::64B L2::128B L2::256B L2::evict_normal L2::evict_first L2::evict_last "              \
    "L2::evict_unchanged"
#define PLAIN_ACCESS                                                                                         \
    SPACES " " ORDERS " " L2_HINTS " v2 v4 v8 ca cg cs lu cv wb wt mmio L1::evict_normal "                   \
           "L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate"
#define ATOMIC_TYPES BIT_TYPES " u32 s32 u64 s64 f32 f64 " HALF_TYPES
#define ATOMIC                                                                                               \
    "global shared shared::cta shared::cluster " ORDERS                                                      \
    " and or xor add min max inc dec noftz v2 v4 v8 L2::cache_hint"

/* clang-format off */
const ptx_opcode ptx_memory_instructions[] = {
    {"ld", "Da?s", TYPES, NULL, PLAIN_ACCESS " nc", load, COST_MEMORY, FLOW_EFFECT},
    {"ldu", "Da", TYPES, NULL, "global v2 v4", load, COST_MEMORY, FLOW_EFFECT},
    {"st", "aS?s", TYPES, NULL, PLAIN_ACCESS, store, COST_MEMORY, FLOW_EFFECT},
    {"atom", "DaS?ss", ATOMIC_TYPES, NULL, ATOMIC " cas exch", atomic, COST_MEMORY, FLOW_EFFECT},
    {"red", "aS?s", ATOMIC_TYPES, NULL, ATOMIC, atomic, COST_MEMORY, FLOW_EFFECT},
    {"cp.async", "aas?ss", NULL, NULL, "ca cg shared shared::cta global " L2_HINTS, start_copy, COST_MEMORY, FLOW_EFFECT},
    {"cp.async.commit_group", "", NULL, NULL, NULL, commit_copies, COST_CONTROL, FLOW_EFFECT},
    {"cp.async.wait_group", "s", NULL, NULL, NULL, await_copies, COST_CONTROL, FLOW_EFFECT},
    {"cp.async.wait_all", "", NULL, NULL, NULL, await_copies, COST_CONTROL, FLOW_EFFECT},
    {"membar", "", NULL, NULL, "cta gl sys", hint, COST_FENCE, FLOW_EFFECT},
    {"fence", "", NULL, NULL, "sc sync_restrict::* " ORDERS, hint, COST_FENCE, FLOW_EFFECT},
    {"fence.mbarrier_init", "", NULL, NULL, "release cluster", hint, COST_CONTROL, FLOW_EFFECT},
    {"fence.proxy", "?as", NULL, NULL, "alias tensormap::generic " ORDERS, hint, COST_CONTROL, FLOW_EFFECT},
    {"griddepcontrol", "", NULL, NULL, "launch_dependents wait", hint, COST_CONTROL, FLOW_EFFECT},
    {"setmaxnreg", "s", "u32", NULL, "inc dec sync aligned", hint, COST_CONTROL, FLOW_EFFECT},
    {"prefetch", "a", NULL, NULL, "global local const param tensormap L1 L2 " L2_HINTS, hint, COST_CONTROL, FLOW_EFFECT},
    {"prefetchu", "a", NULL, NULL, "L1", hint, COST_CONTROL, FLOW_EFFECT},
    {"createpolicy", "d*", "b64", NULL, "fractional range cvt L2 global " L2_HINTS, hint, COST_MOVE, FLOW_EFFECT},
    {"nanosleep", "s", "u32", NULL, NULL, hint, COST_CONTROL, FLOW_EFFECT},
    {0},
};
/* clang-format on */
