/* Vectors that are values, as a shader has them: with swizzles, and with operators that work on each lane. */
#include "tuner/init/walk.h"

enum { MAX_LANES = 8 };

static operand lane_of(walk *state, operand vector, size_t lane)
{
    return vector.lanes ? walk_read(walk_item(state, &vector, lane)) : vector;
}

operand walk_vector(walk *state, const operand *lanes, size_t count)
{
    operand vector = walk_list(state, lanes, MINIMUM(count, MAX_LANES));
    for (slot *lane = vector.members->next; lane; lane = lane->next)
        lane->content.slot = NULL;
    vector.lanes = (uint32_t)MINIMUM(count, MAX_LANES);
    return vector;
}

operand walk_construct_vector(walk *state, walk_type type, const operand *arguments, size_t count)
{
    operand lanes[MAX_LANES] = {0};
    walk_type scalar = {.name = "", .is_integer = type.has_whole_lanes, .is_real = !type.has_whole_lanes};
    size_t filled = 0, wanted = MINIMUM(type.lanes, MAX_LANES);
    for (size_t i = 0; i < count; i++) {
        operand item = walk_load(state, arguments[i]);
        /* What is not understood may be a vector, so no lane after it is known. */
        if (!item.lanes && item.kind != IS_NUMBER && count != wanted)
            filled = wanted;
        for (size_t lane = 0;
             filled < wanted && (lane < MAXIMUM(item.lanes, 1) || (count == 1 && !item.lanes)); lane++)
            lanes[filled++] = walk_convert(state, lane_of(state, item, lane), scalar);
    }
    operand made = walk_vector(state, lanes, wanted);
    made.type = type;
    return made;
}

operand walk_copy_vector(walk *state, operand vector)
{
    operand lanes[MAX_LANES];
    for (size_t lane = 0; lane < vector.lanes; lane++)
        lanes[lane] = lane_of(state, vector, lane);
    vector.members = walk_vector(state, lanes, vector.lanes).members;
    return vector;
}

bool walk_swizzle(walk *state, operand vector, const char *name, operand *result)
{
    static const char letters[] = "xyzwrgbastpq";
    operand lanes[4];
    size_t count = strlen(name);
    if (!vector.lanes || count > COUNT_OF(lanes) || strspn(name, letters) < count || !count)
        return false;
    for (size_t i = 0; i < count; i++)
        lanes[i] = lane_of(state, vector, (size_t)(strchr(letters, name[i]) - letters) % 4);
    *result = count == 1 ? lanes[0] : walk_vector(state, lanes, count);
    return true;
}

operand walk_operate_on_lanes(walk *state, operation op, operand a, operand b)
{
    operand lanes[MAX_LANES];
    size_t count = MAXIMUM(a.lanes, b.lanes);
    for (size_t lane = 0; lane < count; lane++) {
        operand left = lane_of(state, a, lane), right = lane_of(state, b, lane);
        lanes[lane] = left.lanes || right.lanes || left.kind != IS_NUMBER || right.kind != IS_NUMBER
                          ? (operand){0}
                          : walk_operate(state, op, left, right);
    }
    return walk_vector(state, lanes, count);
}

operand walk_reduce(walk *state, operation op, operand vector)
{
    const quantity *all = walk_condition(state, lane_of(state, vector, 0));
    for (size_t lane = 1; lane < vector.lanes; lane++)
        all = quantity_apply(state->store, op, all, walk_condition(state, lane_of(state, vector, lane)));
    return walk_integer(all);
}
