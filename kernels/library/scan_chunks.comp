/* Each block scans one chunk, step by step. It starts from carries[block - 1], the total of the chunks before
 * it. Launched as one block, the same shader makes those carries out of the chunks' own totals.
 * `chunk` is a multiple of STEP, and x may be y.
 * Threads work in teams, which are subgroups where they shuffle, and else single threads. In a step, a team
 * holds PER_THREAD rows, and each of its threads one vector of each row. The scan goes from lanes to rows to
 * teams. */
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int BLOCK = 32;
layout(constant_id = 2) const int PER_THREAD = 1;

#define WARP TEAM
#include "monoid_input.glsl"
#include "shuffle.glsl"

#if WRITES_TOTALS

layout(binding = 1) writeonly buffer Y { computed y[]; };

void store_first(uint at, items vector, int count)
{
    UNROLLED(lane, VECTOR)
        if (lane < count)
            y[at + lane] = vector[lane];
}

#else

DECLARE_BUFFER(1, writeonly, y)
DEFINE_PUT(y)
#define store_first(at, vector, count) y_put_first(at, pack(vector), count)

#endif

layout(binding = 2) readonly buffer Carries { computed carries[]; };
layout(push_constant) uniform Arguments {
    int64_t n;
    int chunk;
};

const int TEAMS = BLOCK / TEAM, STEP = BLOCK * VECTOR * PER_THREAD;
#define member (thread & TEAM - 1)
#define team int(uint(thread) / TEAM)

shared computed slots[TEAMS];

/* Joins scanned runs of lanes in pairs: the second of each takes in the last lane of the first. */
void scan_lanes(inout items vector)
{
    DOUBLING(run, VECTOR)
        UNROLLED(lane, VECTOR)
            if ((lane & run) != 0)
                vector[lane] = combine(vector[max((lane & -run) - 1, 0)], vector[lane]);
}

/* Returns the total of the members before this one, and leaves the total of all in `item`. */
computed scan_members(inout computed item)
{
#if TEAM == 1
    return IDENTITY;
#else
    computed so_far = item;
    DOUBLING(apart, TEAM) {
        computed earlier = shuffle_up(so_far, apart);
        so_far = member >= apart ? combine(earlier, so_far) : so_far;
    }
    item = shuffle_from(so_far, TEAM - 1);
    so_far = shuffle_up(so_far, 1);
    return member > 0 ? so_far : IDENTITY;
#endif
}

/* The same for the teams of a block. */
computed scan_teams(inout computed item)
{
    if (TEAMS == 1)
        return IDENTITY;
    if (member == 0)
        slots[team] = item;
    barrier();
#if TEAM > 1
    item = member < TEAMS ? slots[member] : IDENTITY;
    computed before = scan_members(item);
    before = shuffle_from(before, team);
#else
    DOUBLING(apart, TEAMS) {
        if (team >= apart)
            item = combine(slots[team - apart], item);
        barrier();
        slots[team] = item;
        barrier();
    }
    computed before = team > 0 ? slots[team - 1] : IDENTITY;
    item = slots[TEAMS - 1];
#endif
    barrier();
    return before;
}

int place_in_step(int row)
{
    return ((team * PER_THREAD + row) * TEAM + member) * VECTOR;
}

/* `count` elements are left, and `carry` is the total of all before them. Returns the next step's carry. */
computed scan_step(uint start, int count, computed carry)
{
    computed vectors[PER_THREAD][VECTOR], before[PER_THREAD], total = IDENTITY;
    if (count >= STEP)
        UNROLLED(row, PER_THREAD)
            vectors[row] = load(start + place_in_step(row));
    else
        UNROLLED(row, PER_THREAD)
            vectors[row] = load_first(start + place_in_step(row), count - place_in_step(row));

    UNROLLED(row, PER_THREAD) {
        scan_lanes(vectors[row]);
        computed of_row = vectors[row][VECTOR - 1], in_row = scan_members(of_row);
        before[row] = TEAM > 1 ? combine(total, in_row) : total;
        total = combine(total, of_row);
    }
    computed before_team = combine(carry, scan_teams(total));

    UNROLLED(row, PER_THREAD) {
        computed earlier = combine(before_team, before[row]);
        items result;
        UNROLLED(lane, VECTOR)
            result[lane] = lane < EXCLUSIVE ? earlier : combine(earlier, vectors[row][max(lane - EXCLUSIVE, 0)]);
        store_first(start + place_in_step(row), result, count - place_in_step(row));
    }
    return combine(carry, total);
}

void scan_chunks()
{
    uint start = gl_WorkGroupID.x * chunk;
    int count = int(min(uint(n) - start, uint(chunk)));
    computed carry = gl_WorkGroupID.x > 0 ? carries[gl_WorkGroupID.x - 1] : IDENTITY;
    [[dont_unroll]] for (int i = 0; i < count; i += STEP)
        carry = scan_step(start + i, count - i, carry);
}
