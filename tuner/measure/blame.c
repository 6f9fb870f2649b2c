#include "tuner/measure/blame.h"

enum { MAX_CHECKS = 3 };

static ktune_status run_checks(const health_check *how, trial_status suspected, attempt *control,
                               attempt *trivial)
{
    if (how->control && suspected != TRIAL_COMPILE) {
        TRY(how->table->load(how->running, control));
        if (!control->failed)
            TRY(how->table->verify(how->running, control));
    }
    /* A full disk stops compilers and linkers, but not what is compiled already. */
    bool compiles = !how->control || suspected == TRIAL_COMPILE || suspected == TRIAL_CRASH;
    return compiles && !control->failed ? how->table->probe(how->running, trivial) : KTUNE_OK;
}

/* Runs what is known to work, and leaves in `complaint` why it did not. */
static ktune_status check_health(const health_check *how, trial_status suspected, text *complaint)
{
    attempt control = {.config = how->control, .baseline = how->baseline, .is_health_check = true};
    attempt trivial = {.is_health_check = true};
    ktune_status status = run_checks(how, suspected, &control, &trivial);
    text_truncate(complaint, 0);
    if (control.failed)
        text_format(complaint, "a configuration that worked before now fails (%s)",
                    text_string(&control.message));
    else if (trivial.failed)
        text_format(complaint, "even a trivial kernel fails (%s)", text_string(&trivial.message));
    attempt_free(&control);
    attempt_free(&trivial);
    return status;
}

ktune_status blame_assign(const health_check *how, const attempt *failed, bool *is_own)
{
    *is_own = !failed->inconclusive && !(failed->status == TRIAL_CRASH && failed->used_runner && how->on_cpu);
    if (!*is_own || failed->status == TRIAL_RESOURCES || failed->compiler_works)
        return KTUNE_OK;
    text complaint = {0};
    ktune_status status = check_health(how, failed->status, &complaint);
    for (int again = 1; !status && complaint.length && again < MAX_CHECKS; again++) {
        *is_own = false;
        how->table->restart(how->running);
        status = check_health(how, failed->status, &complaint);
    }
    if (!status && complaint.length)
        status = FAIL(KTUNE_DEVICE_FAILED, "the device or the machine is at fault: %s", complaint.data);
    text_free(&complaint);
    return status;
}
