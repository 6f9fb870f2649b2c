/* rmsnorm, in the terms of row_passes.glsl. A term is the element itself, and a summary a sum of squares. */
#define REDUCTIONS 1
#include "row_math.glsl"
#include "row_team.glsl"
#include "vector.glsl"

DECLARE_BUFFER(0, readonly, x)
DEFINE_FETCH(x)
INPUT_BUFFER(1, weight)
DECLARE_BUFFER(2, writeonly, y)
DEFINE_PUT(y)
layout(binding = 3) restrict buffer Partials { computed partials[]; };
layout(push_constant) uniform Arguments {
    computed epsilon;
    int rows, columns, x_pitch, y_pitch, span;
};

#define NEUTRAL 0
#define WEIGHTED 1

#define summary computed
#define NO_SUMMARY 0
#define merge(a, b) ((a) + (b))
#define term_of(item, part) (item)
#define rescaling(part, row) 1
#define factor_of(row) inverse_root(row * reciprocal(computed(columns)) + epsilon)
#define team_summary(part) team_reduce(part, false, 0)
#define save_summary(i, part) partials[i] = part
#define load_summary(i) partials[i]

summary summary_of(computed item)
{
    return item * item;
}

summary summarize()
{
    summary sum = 0;
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            sum = fma(terms[j][lane], terms[j][lane], sum);
    return sum;
}

#include "row_passes.glsl"

void rmsnorm()
{
    normalize_rows();
}
