/* Binding 0, a stage's input `x`. It is the caller's, or with READS_TOTALS the workspace, whose totals are
 * never narrow. They are few, and are read one by one. */
#pragma once
#include "monoid.glsl"
#include "vector.glsl"

#if READS_TOTALS

layout(binding = 0) readonly buffer Totals { computed x[]; };

items load_first(uint at, int count)
{
    items result;
    UNROLLED(lane, VECTOR)
        result[lane] = lane < count ? x[at + lane] : IDENTITY;
    return result;
}

#define load(at) load_first(at, VECTOR)
#define load_one(at) x[at]

#else

/* Not `restrict`, since a scan may write to the same buffer. */
DECLARE_BUFFER(0, readonly, x)
DEFINE_FETCH(x)

#define load(at) unpack(x_fetch(at))
#define load_first(at, count) unpack(x_fetch_first(at, count))
#define load_one(at) READ(x[at])

#endif
