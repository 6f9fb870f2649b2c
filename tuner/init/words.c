#include "tuner/init/words.h"

#include <stdio.h>
#include <string.h>

bool name_suggests(const char *name, const char *words)
{
    char lower[128];
    snprintf(lower, sizeof lower, "^%s$", name);
    for (char *at = lower; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    for (const char *at = words; *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        if (memmem(lower, strlen(lower), at, length))
            return true;
        at += length;
    }
    return false;
}

bool name_suggests_block(const char *name)
{
    return name_suggests(
               name, "block ^wg _wg local threads group ^tpb ^bs$ ^bx$ ^by$ ^bz$ ^tbx$ ^tby$ ^ls$ ^lws") &&
           !name_suggests(name, "blocks groups per_thread per_row ^use_ _mem cache");
}

bool name_suggests_size(const char *name)
{
    return !name_suggests(name,
                          "block tile vec thread group local warp filter kernel window mask radius iter "
                          "step unroll bin max_grid") &&
           name_suggests(name,
                         "^n$ ^m$ ^k$ ^w$ ^h$ ^nx$ ^ny$ ^nz$ ^ni$ ^nj$ ^nk$ ^n_ _n$ ^num ^nnz ^ne0 ^ne1 size "
                         "count len width height depth rows cols columns dim batch elem points ^ld pitch");
}

bool name_suggests_tuning(const char *name)
{
    return name_suggests(name, "tile unroll vec per_ wpt ept items coars chunk ^ts$ ^vw factor");
}

int name_small_default(const char *name)
{
    if (name_suggests(name, "offset start first begin ^pad past ^p0$ ^p1$ ^lp ^rp shift"))
        return 0;
    if (name_suggests(name, "radius filter kernel window taps ^kw$ ^kh$"))
        return 3;
    return name_suggests(name, "iter border halo step stride dilat repeat ^inc ^t$ ^s0$ ^s1$ ^d0$ ^d1$") &&
                   strcmp(name, "T") != 0
               ? 1
               : -1;
}
