#include "tuner/sweep/final_round.h"

enum { MAX_DISTURBANCES = 4, LAST_MEMBER_TRIES = 3 };

static ktune_status time_members(evaluator *runs, random_state *random, round_outcome *outcome,
                                 finalist_failure *failure)
{
    const finalist_list *list = &outcome->finished;
    const uint32_t *configs[FINAL_MAX_MEMBERS];
    sampler source;
    for (size_t i = 0; i < list->count; i++) {
        const scored_config *member = &list->members[i];
        configs[i] = member->config;
        outcome->times[i] =
            (contender){.known_ms = member->metrics.time.time_ms, .work = member->metrics.work};
    }
    TRY(evaluator_load_finalists(runs, configs, list->count, failure, &source));
    return timing_final_round(&source, outcome->times, list->count, list->incumbent, random, outcome->order);
}

static void withdraw(finalist_list *list, size_t number)
{
    size_t last = --list->count;
    list->members[number] = list->members[last];
    if (list->incumbent == number)
        list->incumbent = SIZE_MAX;
    else if (list->incumbent == last)
        list->incumbent = number;
}

static void warn_of_withdrawal(const bound_kernel *kernel, const uint32_t *config, const char *reason,
                               const logger *log)
{
    text name = {0};
    kernel_print_config(kernel, config, &name);
    log_write(log, KTUNE_LOG_WARNING,
              "%s worked before, but fails in the final round and is left out of it: %s", text_string(&name),
              reason);
    text_free(&name);
}

/* With no other member left to show that the device is healthy, one that is right again shows it. */
static ktune_status is_ever_right(evaluator *runs, const scored_config *member, bool *is_right)
{
    *is_right = false;
    for (int i = 0; i < LAST_MEMBER_TRIES && !*is_right; i++) {
        finalist_failure failure = {.member = SIZE_MAX};
        ktune_status status =
            evaluator_load_finalists(runs, (const uint32_t *[]){member->config}, 1, &failure, &(sampler){0});
        *is_right = failure.member == SIZE_MAX;
        TRY(*is_right ? status : KTUNE_OK);
    }
    return KTUNE_OK;
}

static ktune_status blame_device(const char *symptom)
{
    return FAIL(KTUNE_DEVICE_FAILED,
                "the device or the machine is at fault: configurations that worked before fail in the final "
                "round: %s",
                symptom);
}

/* One failure may be a disturbance. A member that fails twice in a row, or is wrong, is left out. */
ktune_status final_round_run(evaluator *runs, const bound_kernel *kernel, const finalist_list *entered,
                             random_state *random, const logger *log, arena *memory, round_outcome *outcome)
{
    finalist_list *list = &outcome->finished;
    size_t failed_before = SIZE_MAX, seen_wrong = 0;
    *list = *entered;
    outcome->wrong_count = 0;
    for (int disturbances = 0; list->count;) {
        finalist_failure failure = {.member = SIZE_MAX};
        ktune_status status = time_members(runs, random, outcome, &failure);
        if (failure.member == SIZE_MAX ? !status : failure.member > 0)
            outcome->wrong_count = seen_wrong; /* since one has passed after them */
        if (failure.member == SIZE_MAX)
            return status == KTUNE_UNDECIDED ? KTUNE_DEVICE_FAILED : status;
        const scored_config *member = &list->members[failure.member];
        const char *reason = arena_string(memory, error_message());
        bool leaves = failure.wrong || failure.member == failed_before;
        if (!reason)
            return KTUNE_NO_MEMORY;
        if (!failure.wrong && (disturbances++ == MAX_DISTURBANCES || (leaves && list->count == 1)))
            return blame_device(reason);
        failed_before = leaves ? SIZE_MAX : failure.member;
        if (failure.wrong)
            outcome->wrong[seen_wrong++] = (struct wrong_finalist){*member, reason};
        if (leaves) {
            warn_of_withdrawal(kernel, member->config, reason, log);
            withdraw(list, failure.member);
        }
    }
    const struct wrong_finalist *last = &outcome->wrong[seen_wrong - 1];
    bool is_healthy = false;
    TRY(is_ever_right(runs, &last->member, &is_healthy));
    outcome->wrong_count = is_healthy ? seen_wrong : outcome->wrong_count;
    return is_healthy ? KTUNE_OK : blame_device(last->reason);
}
