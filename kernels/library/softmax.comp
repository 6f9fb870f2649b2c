/* softmax, in the terms of row_passes.glsl. A term is exp(x - peak), which cannot overflow. */
#define REDUCTIONS 2
#include "row_math.glsl"
#include "row_team.glsl"
#include "vector.glsl"

DECLARE_BUFFER(0, readonly, x)
DEFINE_FETCH(x)
DECLARE_BUFFER(1, writeonly, y)
DEFINE_PUT(y)
layout(binding = 2) restrict buffer Partials { computed partials[]; };
layout(push_constant) uniform Arguments { int rows, columns, x_pitch, y_pitch, span; };

/* A peak is never infinitely low, so that masked elements have terms of 0 even where they are alone. If the
 * whole row is masked, the factor is infinite, and the results are NaN. */
#if type_double
#define LEAST_PEAK -1.7976931348623157e+308lf
#else
#define LEAST_PEAK -3.402823466e+38
#endif
#define NEUTRAL MINUS_INFINITY
#define WEIGHTED 0

struct summary {
    computed peak, sum; /* the largest element, and the sum of the terms */
};

#define NO_SUMMARY summary(LEAST_PEAK, 0)
#define term_of(item, part) decay(item, part.peak)
#define rescaling(part, row) decay(part.peak, row.peak)
#define factor_of(row) reciprocal(row.sum)

summary merge(summary a, summary b)
{
    return a.peak < b.peak ? summary(b.peak, a.sum * rescaling(a, b) + b.sum)
                           : summary(a.peak, b.sum * rescaling(b, a) + a.sum);
}

summary summary_of(computed item)
{
    computed peak = max(item, LEAST_PEAK);
    return summary(peak, decay(item, peak));
}

summary summarize()
{
    summary part = NO_SUMMARY;
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            part.peak = max(part.peak, terms[j][lane]);
    UNROLLED(j, PER_THREAD)
        UNROLLED(lane, VECTOR)
            part.sum += terms[j][lane] = term_of(terms[j][lane], part);
    return part;
}

summary team_summary(summary part)
{
    summary row = summary(team_reduce(part.peak, true, 0), 0);
    row.sum = team_reduce(part.sum * rescaling(part, row), false, 1);
    return row;
}

void save_summary(uint i, summary part)
{
    partials[2 * i] = part.peak;
    partials[2 * i + 1] = part.sum;
}

summary load_summary(uint i)
{
    return summary(partials[2 * i], partials[2 * i + 1]);
}

#include "row_passes.glsl"

void softmax()
{
    normalize_rows();
}
