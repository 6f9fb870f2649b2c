#include "db/store/round_members.h"

#include <string.h>

#include "base/number.h"

void round_members_write(const final_round *fact, text *out)
{
    for (size_t i = 0; i < fact->member_count; i++) {
        const finalist *member = &fact->members[i];
        const double figures[] = {member->metrics.time.time_ms, member->metrics.time.low_ms,
                                  member->metrics.time.high_ms, member->metrics.work};
        int64_t samples = member->samples ? member->metrics.time.samples : 0;
        for (size_t k = 0; k < COUNT_OF(figures); k++)
            text_format(out, "%s ", number_shortest(figures[k]).text);
        text_format(out, "%lld ", (long long)samples);
        for (int64_t k = 0; k < samples; k++)
            text_format(out, "%s ", number_rounded(member->samples[k], 6).text);
        text_format(out, "%s\n", member->config);
    }
}

ktune_status round_members_read(char *lines, arena *memory, final_round *result)
{
    size_t count = 0;
    for (const char *at = lines; (at = strchr(at, '\n')); at++)
        count++;
    finalist *members = ARENA_NEW(memory, finalist, count);
    if (!members)
        return KTUNE_NO_MEMORY;
    result->members = members;
    for (char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        *end = '\0';
        const char *at = lines;
        double figures[5];
        for (size_t k = 0; k < COUNT_OF(figures); k++)
            figures[k] = number_parse(at, &at);
        int64_t samples = 0;
        for (; (double)samples < figures[4] && *at; samples++)
            at += 1 + strcspn(at + 1, " ");
        members[result->member_count++] =
            (finalist){at + (*at == ' '),
                       {.time = {figures[0], figures[1], figures[2], samples}, .work = figures[3]},
                       NULL};
    }
    return KTUNE_OK;
}
