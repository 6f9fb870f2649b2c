#include "tuner/sweep/final_round.h"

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

static void warn_of_withdrawal(const bound_kernel *kernel, const uint32_t *config, const logger *log)
{
    text name = {0};
    kernel_print_config(kernel, config, &name);
    log_write(log, KTUNE_LOG_WARNING,
              "%s worked before, but fails in the final round and is left out of it: %s", text_string(&name),
              error_message());
    text_free(&name);
}

/* One failure may be a disturbance. A member that fails twice in a row, or is wrong, is left out. */
ktune_status final_round_run(evaluator *runs, const bound_kernel *kernel, const finalist_list *entered,
                             random_state *random, const logger *log, arena *memory, round_outcome *outcome)
{
    finalist_list *list = &outcome->finished;
    size_t failed_before = SIZE_MAX;
    *list = *entered;
    outcome->wrong_count = 0;
    for (int restarts = 0;; restarts++) {
        finalist_failure failure = {.member = SIZE_MAX};
        ktune_status status = time_members(runs, random, outcome, &failure);
        if (failure.member == SIZE_MAX)
            return status == KTUNE_UNDECIDED ? KTUNE_DEVICE_FAILED : status;
        bool leaves = failure.wrong || failure.member == failed_before;
        if (restarts == FINAL_MAX_RESTARTS || (leaves && list->count == 1))
            return FAIL_AT(KTUNE_DEVICE_FAILED, "the device or the machine is at fault: configurations that "
                                                "worked before fail in the final round: ");
        failed_before = leaves ? SIZE_MAX : failure.member;
        if (failure.wrong) {
            const char *reason = arena_string(memory, error_message());
            if (!reason)
                return KTUNE_NO_MEMORY;
            outcome->wrong[outcome->wrong_count++] =
                (struct wrong_finalist){list->members[failure.member], reason};
        }
        if (leaves) {
            warn_of_withdrawal(kernel, list->members[failure.member].config, log);
            withdraw(list, failure.member);
        }
    }
}
