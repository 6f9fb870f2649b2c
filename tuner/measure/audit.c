#include "tuner/measure/audit.h"

#include "base/clock.h"

/* Each pass changes several things at once, since most configurations pass. A failure is then taken apart. */
static const variation passes[] = {
    {.prefill = PATTERN_HIGH, .beyond = PATTERN_HIGH},
    {.prefill = PATTERN_LOW, .beyond = PATTERN_HIGH, .follows_launch = true},
    {.beyond = PATTERN_HIGH, .follows_launch = true},
    {.prefill = PATTERN_LOW, .beyond = PATTERN_LOW},
    {.inputs = INPUTS_OTHER},
    {.follows_launch = true, .inputs_changed = true},
};

/* The repeats end at whichever comes first. They begin only if the passes have not taken that long already.
 */
static const struct {
    int count;
    double seconds;
} repeats[] = {[AUDIT_LEADER] = {8, 0.01}, [AUDIT_WINNER] = {400, 0.1}};

/* A cycle of repeats is a launch on fresh buffers and four that follow it, the first of them on the other
 * inputs. The winner gets a whole cycle, however slow it is. */
enum { CYCLE = 5, CONFIRMATIONS = 3 };

static ktune_status run_pass(const auditor *self, attempt *one, variation how)
{
    how.is_audit = true;
    one->how = how;
    ktune_status status = self->table->verify(self->running, one);
    one->how = (variation){0};
    return status;
}

/* ---- Which of a pass's changes is the cause ---- */

/* How often a run in that way fails, of CONFIRMATIONS. */
static ktune_status count_failures(const auditor *self, const attempt *failed, variation how, int *failures)
{
    ktune_status status = KTUNE_OK;
    *failures = 0;
    for (int i = 0; i < CONFIRMATIONS && !status; i++) {
        attempt again = {
            .config = failed->config, .baseline = failed->baseline, .run_seconds = failed->run_seconds};
        status = self->table->load(self->running, &again);
        if (!status && !again.failed && how.follows_launch)
            status = run_pass(self, &again,
                              (variation){.inputs = how.inputs_changed ? INPUTS_OTHER : INPUTS_USUAL});
        if (!status && !again.failed)
            status = run_pass(self, &again, how);
        *failures += again.failed;
        attempt_free(&again);
    }
    return status;
}

static void describe_change(const auditor *self, variation how, text *out)
{
    const char *name = how.only ? self->template->arguments[how.only - 1].name : NULL;
    if (how.inputs_changed)
        text_add(out, "its result depends on the inputs of the launch before, through its scratch");
    else if (how.follows_launch)
        text_add(out, "it is right at its first launch, but not when it is launched again");
    else if (how.inputs != INPUTS_USUAL)
        text_add(out, "it is wrong on other random inputs");
    else if (how.prefill)
        text_format(out, "its result depends on what %s held before the launch",
                    name ? name : "its outputs and scratch");
    else
        text_format(out, "its result depends on the bytes beyond the ends of %s, so it reads outside that",
                    name ? name : "a buffer");
}

static ktune_status find_buffer(const auditor *self, const attempt *failed, variation *cause)
{
    for (uint32_t i = 0; i < self->template->argument_count && (cause->prefill || cause->beyond); i++) {
        variation narrower = *cause;
        int failures = 0;
        narrower.only = i + 1;
        if (argument_is_buffer(&self->template->arguments[i]))
            TRY(count_failures(self, failed, narrower, &failures));
        if (failures == CONFIRMATIONS) {
            *cause = narrower;
            break;
        }
    }
    return KTUNE_OK;
}

/* Leaves `out` empty unless one change makes it fail every time. */
static ktune_status find_cause(const auditor *self, const attempt *failed, variation pass, text *out)
{
    variation changes[] = {{.prefill = pass.prefill},
                           {.beyond = pass.beyond},
                           {.follows_launch = pass.follows_launch},
                           {.follows_launch = pass.inputs_changed, .inputs_changed = pass.inputs_changed},
                           {.inputs = pass.inputs}};
    for (variation *next = changes; next < changes + COUNT_OF(changes); next++) {
        int failures = 0, unchanged = 0;
        if (next->prefill || next->beyond || next->follows_launch || next->inputs)
            TRY(count_failures(self, failed, *next, &failures));
        if (failures < CONFIRMATIONS)
            continue;
        TRY(count_failures(self, failed, (variation){0}, &unchanged));
        if (unchanged)
            break;
        TRY(find_buffer(self, failed, next));
        describe_change(self, *next, out);
        break;
    }
    return KTUNE_OK;
}

/* A crash or a hang is not repeated, since each costs a process. */
static ktune_status explain(const auditor *self, attempt *one, variation pass, size_t runs_before)
{
    text cause = {0};
    ktune_status status = one->status == TRIAL_WRONG ? find_cause(self, one, pass, &cause) : KTUNE_OK;
    if (one->status == TRIAL_WRONG && !cause.length)
        text_format(&cause, "it is wrong only now and then, as with a data race (first in run %zu)",
                    runs_before + 2);
    if (one->status != TRIAL_WRONG)
        text_format(&cause, "it fails %s",
                    pass.follows_launch ? "when it is launched again"
                    : pass.inputs != INPUTS_USUAL
                        ? "on other random inputs"
                        : "with other bytes in its outputs, its scratch and beyond its buffers");
    text message = {0};
    text_format(&message, "audit: %s: %s", text_string(&cause), text_string(&one->message));
    attempt_fail(one, one->status, text_string(&message));
    one->failed_audit = true;
    text_free(&message);
    text_free(&cause);
    return status;
}

static ktune_status audit_pass(const auditor *self, attempt *one, variation pass, size_t *runs)
{
    TRY(run_pass(self, one, pass));
    return one->failed && !one->inconclusive ? explain(self, one, pass, *runs) : (++*runs, KTUNE_OK);
}

ktune_status audit_configuration(const auditor *self, attempt *one, audit_depth depth)
{
    size_t runs = 0;
    double start = clock_seconds();
    for (size_t i = 0; i < COUNT_OF(passes) && !one->failed; i++)
        if (self->has_other_inputs || (passes[i].inputs == INPUTS_USUAL && !passes[i].inputs_changed))
            TRY(audit_pass(self, one, passes[i], &runs));
    if (depth == AUDIT_WINNER)
        start = clock_seconds();
    for (int i = 0; i < repeats[depth].count && !one->failed; i++) {
        if (clock_seconds() - start > repeats[depth].seconds && (depth == AUDIT_LEADER || i >= CYCLE))
            break;
        variation pass = {.prefill = (pattern)(PATTERN_COUNT - 1 - i % PATTERN_COUNT),
                          .inputs = self->has_other_inputs && i % CYCLE == 1 ? INPUTS_OTHER : INPUTS_USUAL,
                          .follows_launch = i % CYCLE > 0,
                          .inputs_changed = self->has_other_inputs && (i % CYCLE == 1 || i % CYCLE == 2)};
        TRY(audit_pass(self, one, pass, &runs));
    }
    return KTUNE_OK;
}
