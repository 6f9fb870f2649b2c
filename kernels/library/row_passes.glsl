/* What softmax and rmsnorm share: a row is first summarised, and each element is then turned into a term and
 * scaled by a factor that follows from the summary. The file that includes this one declares the arguments, and:
 *
 *   summary, NO_SUMMARY, merge(a, b)     what is known of some elements; of none; of those of both
 *   NEUTRAL                              an element that changes no summary
 *   summary_of(item)                     the summary of one element
 *   summarize()                          the summary of the elements in `terms`, which it replaces by their terms
 *   team_summary(own)                    the merge of all members' summaries
 *   term_of(item, part)                  the term of an element, as that summary makes it
 *   rescaling(part, row)                 what makes that the term that the whole row's summary gives
 *   factor_of(row)                       what scales the latter
 *   save_summary(i, s), load_summary(i)  for those in the workspace
 *   WEIGHTED                             whether each column has a further factor
 *
 * A team takes STEP elements at a time. With METHOD `held` that is the whole row, which is read once.
 * With SUMMARIZES or FINISHES, the blocks along y each take one span of the row, and make only one pass.
 * A thread reads each of its elements before it writes that one, and no other, so y may be x. */
#include "grid.glsl"

const int STRIDE = ROW_THREADS * VECTOR, STEP = STRIDE * PER_THREAD;
const int RUN = 256; /* steps that are summed apart, so that rounding errors do not pile up in a long row */

/* A team's columns. Those of the body are whole vectors, which are aligned in x. The few before and after it are
 * its edges. */
struct piece {
    uint x_at, y_at; /* of the row */
    int start, body_start, body_end, end;
} own;

#define FOR_EDGES(column)                                                                                    \
    [[dont_unroll]] for (int edge = own.start + member, body = own.body_end - own.body_start, column;        \
                         column = edge < own.body_start ? edge : edge + body, VECTOR > 1 && column < own.end; \
                         edge += ROW_THREADS)

/* The thread's vectors of a step that lie in the body. If the step is `whole`, all do. */
#define FOR_VECTORS(j, column)                                                                               \
    [[unroll]] for (int j = 0, column = step_column(step); j < PER_THREAD; j++, column += STRIDE)            \
        if (whole || column < own.body_end)

int whole_steps()
{
    return (own.body_end - own.body_start) / STEP;
}

/* Of the thread's first vector in that step. */
int step_column(int step)
{
    return own.body_start + step * STEP + member * VECTOR;
}

void load_step(int step, bool whole)
{
    raw fetched[PER_THREAD];
    UNROLLED(j, PER_THREAD)
        fetched[j] = raw(0);
    FOR_VECTORS(j, column)
        fetched[j] = x_fetch(own.x_at + column);
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            terms[j][lane] = whole || step_column(step) + j * STRIDE < own.body_end ? widen(get_lane(fetched[j], lane))
                                                                                    : NEUTRAL;
}

void weigh_step(int step, bool whole)
{
#if WEIGHTED
    raw fetched[PER_THREAD];
    UNROLLED(j, PER_THREAD)
        fetched[j] = raw(0);
    if (own.body_start % VECTOR == 0) {
        FOR_VECTORS(j, column)
            fetched[j] = weight_fetch(column);
    } else {
        FOR_VECTORS(j, column)
            UNROLLED(lane, VECTOR)
                set_lane(fetched[j], lane, bits(weight[column + lane]));
    }
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            terms[j][lane] *= widen(get_lane(fetched[j], lane));
#endif
}

void store_step(computed factor, int step, bool whole)
{
    FOR_VECTORS(j, column) {
        items results;
        UNROLLED(lane, VECTOR)
            results[lane] = terms[j][lane] * factor;
        y_put_first(own.y_at + column, pack(results), VECTOR);
    }
}

summary merge_edges(summary so_far)
{
    FOR_EDGES(column)
        so_far = merge(so_far, summary_of(READ(x[own.x_at + column])));
    return so_far;
}

void finish_edges(summary row)
{
    FOR_EDGES(column) {
        computed result = term_of(READ(x[own.x_at + column]), row) * factor_of(row);
#if WEIGHTED
        result *= READ(weight[column]);
#endif
        WRITE(y[own.y_at + column], result);
    }
}

summary summarize_steps()
{
    int steps = whole_steps();
    summary so_far = NO_SUMMARY;
    [[dont_unroll]] for (int first = 0; first < steps; first += RUN) {
        summary run = NO_SUMMARY;
        [[dont_unroll]] for (int step = first; step < min(first + RUN, steps); step++) {
            load_step(step, true);
            run = merge(run, summarize());
        }
        so_far = merge(so_far, run);
    }
    if (step_column(steps) < own.body_end) {
        load_step(steps, false);
        so_far = merge(so_far, summarize());
    }
    return merge_edges(so_far);
}

void finish_step(summary row, computed factor, int step, bool whole)
{
    load_step(step, whole);
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            terms[j][lane] = term_of(terms[j][lane], row);
    weigh_step(step, whole);
    store_step(factor, step, whole);
}

/* Going backwards starts with what was read last, which the cache is likeliest to hold. */
void finish_steps(summary row)
{
    int steps = whole_steps();
    computed factor = factor_of(row);
    if (step_column(steps) < own.body_end)
        finish_step(row, factor, steps, false);
    [[dont_unroll]] for (int step = steps - 1; step >= 0; step--)
        finish_step(row, factor, step, true);
    finish_edges(row);
}

void normalize_rows()
{
    uint number = block_number * TEAMS + thread / ROW_THREADS, spans = gl_NumWorkGroups.y;
    own.x_at = number * x_pitch;
    own.y_at = number * y_pitch;
    own.start = int(FINISHES != 0 ? spans - 1 - gl_WorkGroupID.y : gl_WorkGroupID.y) * span;
    /* A team without a row has no columns, but must still come to the barriers. */
    own.end = number < rows ? min(own.start + span, columns) : own.start;
    own.body_start = min(own.start + int(-(own.x_at + own.start) % VECTOR), own.end);
    own.body_end = own.body_start + ((own.end - own.body_start) & -VECTOR);

#if METHOD_held
    load_step(0, false);
    summary part = summarize();
    weigh_step(0, false);
    summary row = team_summary(merge_edges(part));
    store_step(rescaling(part, row) * factor_of(row), 0, false);
    finish_edges(row);
#elif SUMMARIZES
    summary of_span = team_summary(summarize_steps());
    if (member == 0)
        save_summary(number * spans + gl_WorkGroupID.y, of_span);
#elif FINISHES
    summary so_far = NO_SUMMARY;
    for (uint i = member; i < spans; i += ROW_THREADS)
        so_far = merge(so_far, load_summary(number * spans + i));
    finish_steps(team_summary(so_far));
#else
    finish_steps(team_summary(summarize_steps()));
#endif
}
