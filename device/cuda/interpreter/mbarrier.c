/* A sample lacks the threads that would arrive, so there every wait succeeds and nothing else happens. */
#include "device/cuda/interpreter/mbarrier.h"

#include "device/cuda/interpreter/access.h"
#include "device/cuda/interpreter/instructions.h"
#include "device/cuda/interpreter/memory.h"
#include "device/cuda/interpreter/numbers.h"
#include "device/cuda/interpreter/report.h"

/* Its eight bytes hold, from the lowest bit on: the two counts of arrivals, the bytes with their sign, the
 * phase's parity, and a mark that neither zeros nor ones have. A wait's token is a copy of them. */
enum {
    COUNT_BITS = 20,
    MAX_COUNT = (1 << COUNT_BITS) - 1,
    PHASE_BIT = 61,
    MARK_BIT = 62,
    MBARRIER_BYTES = 8
};

typedef struct mbarrier {
    int64_t pending, expected, bytes;
    bool phase, is_valid;
} mbarrier;

static mbarrier decode(uint64_t bits)
{
    return (mbarrier){(int64_t)(bits & MAX_COUNT), (int64_t)(bits >> COUNT_BITS & MAX_COUNT),
                      (int64_t)extend_bits(bits >> 2 * COUNT_BITS, COUNT_BITS + 1, true),
                      bits >> PHASE_BIT & 1, bits >> MARK_BIT == 1};
}

static uint64_t encode(mbarrier state)
{
    return (uint64_t)state.pending | (uint64_t)state.expected << COUNT_BITS |
           ((uint64_t)state.bytes & low_bits(COUNT_BITS + 1)) << 2 * COUNT_BITS |
           (uint64_t)state.phase << PHASE_BIT | (uint64_t)state.is_valid << MARK_BIT;
}

static ktune_status refuse(const ptx_step *step, uint32_t lane, const char *deed)
{
    return ptx_fault(step->machine, FINDING_BARRIER, step->instruction, "%s %s",
                     ptx_name_lane(step, lane).text, deed);
}

ktune_status mbarrier_find(ptx_step *step, int operand, uint32_t lane, ptx_block *block,
                           ptx_shared_place *result)
{
    uint64_t address = access_address(step, operand, lane);
    ptx_span span = {.space = step->form->space ? SPACE_SHARED : SPACE_GENERIC,
                     .lane = lane,
                     .address = block ? SHARED_OFFSET(address) : address,
                     .bytes = MBARRIER_BYTES,
                     .block = block};
    TRY(span_resolve(step, &span, MBARRIER_BYTES));
    *result = (ptx_shared_place){span.block, (uint32_t)span.address};
    if (span.space == SPACE_SHARED || step->machine->is_sample)
        return KTUNE_OK;
    return ptx_fault(step->machine, FINDING_OUT_OF_BOUNDS, step->instruction,
                     "%s names an mbarrier that is not in shared memory", ptx_name_lane(step, lane).text);
}

/* To the checks, only making and invalidating one are writes. */
static ktune_status tell(ptx_step *step, uint32_t lane, ptx_shared_place place, ptx_access_kind kind,
                         ptx_agent agent)
{
    return span_tell(step, &(ptx_span){kind, SPACE_SHARED, agent, lane, place.address, MBARRIER_BYTES, place,
                                       place.block, place.block->shared + place.address});
}

static ktune_status load(const ptx_step *step, uint32_t lane, ptx_shared_place place, mbarrier *state)
{
    uint64_t bits = 0;
    memcpy(&bits, place.block->shared + place.address, sizeof bits);
    *state = decode(bits);
    return state->is_valid ? KTUNE_OK : refuse(step, lane, "uses an mbarrier that is not initialised");
}

static void put(const ptx_step *step, ptx_shared_place place, mbarrier state)
{
    memcpy(place.block->shared + place.address, &(uint64_t){encode(state)}, MBARRIER_BYTES);
    step->warp->block->cluster->idle_steps = 0;
}

static ktune_status update(const ptx_step *step, uint32_t lane, ptx_shared_place place, mbarrier state)
{
    if (state.pending < 0 || state.expected < 0)
        return refuse(step, lane, "arrives at an mbarrier whose phase expects no more arrivals");
    if (state.bytes > MAX_COUNT || state.bytes < -MAX_COUNT)
        return refuse(step, lane, "takes an mbarrier's count of bytes beyond 2^20 - 1");
    if (!state.pending && !state.bytes) {
        if (step->form->with & WITH_NO_COMPLETE)
            return refuse(step, lane, "completes an mbarrier's phase with .noComplete");
        state.phase = !state.phase;
        state.pending = state.expected;
        step_tell_at(step, EVENT_PHASE_END, place);
    }
    put(step, place, state);
    return KTUNE_OK;
}

ktune_status mbarrier_complete(ptx_step *step, uint32_t lane, ptx_shared_place place, uint64_t bytes)
{
    mbarrier state;
    if (step->machine->is_sample)
        return KTUNE_OK;
    TRY(tell(step, lane, place, ACCESS_READ, AGENT_MBARRIER));
    TRY(load(step, lane, place, &state));
    state.bytes -= (int64_t)bytes;
    step_tell_at(step, EVENT_ARRIVAL, place);
    return update(step, lane, place, state);
}

/* ---- Instructions ---- */

/* Goes through a step's lanes. Neighbours mostly name the same mbarrier, which is then looked up once. */
typedef struct cursor {
    ptx_shared_place place;
    uint64_t address;
    bool is_new;
    mbarrier state;
} cursor;

static uint32_t acting_lanes(const ptx_step *step)
{
    return step->machine->is_sample ? 0 : step->lanes;
}

static ktune_status visit(ptx_step *step, int operand, uint32_t lane, cursor *at)
{
    uint64_t address = access_address(step, operand, lane);
    if ((at->is_new = !at->place.block || address != at->address)) {
        at->address = address;
        TRY(mbarrier_find(step, operand, lane, NULL, &at->place));
        TRY(tell(step, lane, at->place, ACCESS_READ, AGENT_THREAD));
    }
    return load(step, lane, at->place, &at->state);
}

static int64_t count_in(const ptx_step *step, int operand, uint32_t lane)
{
    return operand < step->instruction->operand_count ? (uint32_t)step_row(step, operand)[lane] : 1;
}

static ktune_status initialise(ptx_step *step)
{
    bool is_valid = step->instruction->operand_count > 1;
    EACH_LANE (lane, acting_lanes(step)) {
        int64_t count = count_in(step, 1, lane);
        ptx_shared_place place;
        if (count < 1 || count > MAX_COUNT)
            return refuse(step, lane, "gives an mbarrier a count that is not from 1 to 2^20 - 1");
        TRY(mbarrier_find(step, 0, lane, NULL, &place));
        TRY(tell(step, lane, place, ACCESS_WRITE, AGENT_THREAD));
        put(step, place, (mbarrier){count, count, 0, false, is_valid});
    }
    return KTUNE_OK;
}

static ktune_status arrive_or_drop(ptx_step *step, bool drops)
{
    bool expects = step->form->with & WITH_EXPECTED_BYTES;
    cursor at = {0};
    EACH_LANE (lane, acting_lanes(step)) {
        int64_t given = count_in(step, 2, lane), count = expects ? 1 : given;
        TRY(visit(step, 1, lane, &at));
        step_row(step, 0)[lane] = encode(at.state);
        at.state.bytes += expects ? given : 0;
        at.state.expected -= drops ? count : 0;
        at.state.pending -= count;
        if (at.is_new)
            step_tell_at(step, EVENT_ARRIVAL, at.place);
        TRY(update(step, lane, at.place, at.state));
    }
    return KTUNE_OK;
}

static ktune_status arrive(ptx_step *step)
{
    return arrive_or_drop(step, false);
}

static ktune_status drop(ptx_step *step)
{
    return arrive_or_drop(step, true);
}

static ktune_status add_bytes(ptx_step *step, int sign)
{
    cursor at = {0};
    EACH_LANE (lane, acting_lanes(step)) {
        TRY(visit(step, 0, lane, &at));
        at.state.bytes += sign * count_in(step, 1, lane);
        if (at.is_new)
            step_tell_at(step, EVENT_ARRIVAL, at.place);
        TRY(update(step, lane, at.place, at.state));
    }
    return KTUNE_OK;
}

static ktune_status expect_bytes(ptx_step *step)
{
    return add_bytes(step, 1);
}

static ktune_status complete_bytes(ptx_step *step)
{
    return add_bytes(step, -1);
}

static ktune_status arrive_after_copies(ptx_step *step)
{
    cursor at = {0};
    TRY(memory_land_copies(step, NULL));
    EACH_LANE (lane, acting_lanes(step)) {
        TRY(visit(step, 0, lane, &at));
        at.state.pending -= (step->form->with & WITH_NO_INCREMENT) != 0;
        if (at.is_new)
            step_tell_at(step, EVENT_ARRIVAL, at.place);
        TRY(update(step, lane, at.place, at.state));
    }
    return KTUNE_OK;
}

static ktune_status test_phase(ptx_step *step)
{
    cursor at = {0};
    bool has_told = false;
    EACH_LANE (lane, step->lanes & ~acting_lanes(step))
        step_row(step, 0)[lane] = true;
    step->warp->stall.instruction = NULL;
    EACH_LANE (lane, acting_lanes(step)) {
        uint64_t given = step_row(step, 2)[lane];
        TRY(visit(step, 1, lane, &at));
        bool is_over = at.state.phase != (step->form->with & WITH_PARITY ? given & 1 : decode(given).phase);
        step_row(step, 0)[lane] = is_over;
        has_told &= !at.is_new;
        if (!is_over) {
            step_stall(step, 1U << lane);
            step->warp->stall.arrivals = (int32_t)at.state.pending;
            step->warp->stall.bytes = (int32_t)at.state.bytes;
        } else if (!has_told) {
            step_tell_at(step, EVENT_PHASE_SEEN, at.place);
            has_told = true;
        }
    }
    return KTUNE_OK;
}

static ktune_status pending_count(ptx_step *step)
{
    EACH_LANE (lane, step->lanes)
        step_row(step, 0)[lane] = (uint64_t)decode(step_row(step, 1)[lane]).pending;
    return KTUNE_OK;
}

#define OWN "shared shared::cta"
#define ANY OWN " shared::cluster release relaxed cta cluster"
#define WAITS OWN " parity acquire relaxed cta cluster"

/* clang-format off */
const ptx_opcode ptx_mbarrier_instructions[] = {
    {"mbarrier.init", "as", "b64", NULL, OWN, initialise, COST_CONTROL, FLOW_EFFECT},
    {"mbarrier.inval", "a", "b64", NULL, OWN, initialise, COST_CONTROL, FLOW_EFFECT},
    {"mbarrier.arrive", "da?s", "b64", NULL, ANY " expect_tx noComplete", arrive, COST_CONTROL, FLOW_EFFECT},
    {"mbarrier.arrive_drop", "da?s", "b64", NULL, ANY " expect_tx noComplete", drop, COST_CONTROL, FLOW_EFFECT},
    {"mbarrier.expect_tx", "as", "b64", NULL, ANY, expect_bytes, COST_CONTROL, FLOW_EFFECT},
    {"mbarrier.complete_tx", "as", "b64", NULL, ANY, complete_bytes, COST_CONTROL, FLOW_EFFECT},
    {"mbarrier.test_wait", "das", "b64", NULL, WAITS, test_phase, COST_CONTROL, FLOW_EFFECT},
    {"mbarrier.try_wait", "das?s", "b64", NULL, WAITS, test_phase, COST_CONTROL, FLOW_EFFECT},
    {"mbarrier.pending_count", "ds", "b64", NULL, NULL, pending_count, COST_LOGIC, FLOW_COMPUTE},
    {"cp.async.mbarrier.arrive", "a", "b64", NULL, OWN " noinc", arrive_after_copies, COST_CONTROL, FLOW_EFFECT},
    {0},
};
/* clang-format on */
