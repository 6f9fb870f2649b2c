/* What scan is verified against. */
#include "monoid_reference.glsl"

layout(binding = 1) writeonly buffer Y { stored y[]; };
layout(push_constant) uniform Arguments {
    int64_t n;
    int is_exclusive;
};

void scan_reference()
{
    computed before = total_of_shares(n, thread);
    tally so_far = NO_TALLY;
    FOR_SHARE(i, n) {
        computed without = tally_total(so_far);
        tally_add(so_far, READ(x[i]));
        WRITE(y[i], combine(before, is_exclusive != 0 ? without : tally_total(so_far)));
    }
}
