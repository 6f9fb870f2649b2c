#include "cli/sweep_flags.h"

#include <stdlib.h>
#include <string.h>

#include "base/name.h"
#include "cli/output.h"

static ktune_status check_strategy(const char *name)
{
    const char *names[16] = {0};
    for (size_t i = 0; i + 1 < COUNT_OF(names); i++)
        names[i] = ktune_strategy_name(i);
    return name ? name_choose(name, names, "strategy", KTUNE_INVALID_ARGUMENT, &(int){0}) : KTUNE_OK;
}

ktune_status sweep_flags_read(options *given, ktune_tune_options *settings)
{
    int64_t seed = 0, jobs = 0;
    *settings = (ktune_tune_options){.struct_size = sizeof *settings,
                                     .strategy = option_text(given, FLAG_STRATEGY),
                                     .engine = option_text(given, FLAG_ENGINE),
                                     .conditions = given->values[FLAG_WHERE],
                                     .objective = option_text(given, FLAG_OBJECTIVE),
                                     .retry = given->counts[FLAG_RETRY] > 0,
                                     .skip_audit = given->counts[FLAG_NO_AUDIT] > 0,
                                     .skip_analysis = given->counts[FLAG_NO_ANALYSIS] > 0,
                                     .profile = option_text(given, FLAG_PROFILE),
                                     .sanitize = given->counts[FLAG_SANITIZE] > 0,
                                     .tag = option_text(given, FLAG_TAG),
                                     .cold_cache = given->counts[FLAG_COLD_CACHE] > 0};
    TRY(option_conjunction(given, FLAG_REQUIRE, &settings->require));
    TRY(check_strategy(settings->strategy));
    TRY(option_integer(given, FLAG_MAX_EVALS, 1, INT32_MAX, &settings->max_evaluations));
    TRY(option_integer(given, FLAG_SEED, 0, INT64_MAX, &seed));
    TRY(option_integer(given, FLAG_JOBS, 1, KTUNE_MAX_JOBS, &jobs));
    TRY(option_engine(given, &(engine){ENGINE_AUTO}));
    settings->seed = (uint64_t)seed;
    settings->jobs = (int)jobs;
    TRY(option_seconds(given, FLAG_TIME, &settings->max_seconds));
    TRY(option_seconds(given, FLAG_ANALYSIS_TIME, &settings->analysis_seconds));
    TRY(option_seconds(given, FLAG_TIMEOUT, &settings->timeout_seconds));
    return option_seconds(given, FLAG_COMPILE_TIMEOUT, &settings->compile_timeout_seconds);
}

ktune_status sweep_flags_read_misses(options *given, miss_list *misses)
{
    const char *path =
        *option_text(given, FLAG_MISSES) ? option_text(given, FLAG_MISSES) : getenv("KTUNE_MISS_LOG");
    if (!path || !*path)
        return FAIL(KTUNE_INVALID_ARGUMENT, "--misses needs a file, or KTUNE_MISS_LOG");
    if (given->operand || given->counts[FLAG_PROBLEM] || given->counts[FLAG_SET] ||
        given->counts[FLAG_WHERE] || given->counts[FLAG_TAG] || given->counts[FLAG_COLD_CACHE] ||
        given->counts[FLAG_OBJECTIVE] || given->counts[FLAG_REQUIRE] || given->counts[FLAG_DEVICE] > 1)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "the miss log says what to tune, so --misses takes no template, --problem, --set, "
                    "--where, --objective, --require, --tag or --cold-cache, and one device");
    TRY(miss_log_read(path, &terminal_log, &given->memory, misses));
    if (!misses->count)
        log_write(&terminal_log, KTUNE_LOG_INFO, "%s has no misses", path);
    return KTUNE_OK;
}

void sweep_flags_of_miss(const options *given, const miss *wanted, miss_flags *result)
{
    *result = (miss_flags){*given, {wanted->sizes}, {wanted->settings}, {wanted->where}};
    result->given.memory = (arena){0};
    result->given.values[FLAG_PROBLEM] = result->problems;
    result->given.values[FLAG_SET] = result->settings;
    result->given.values[FLAG_WHERE] = result->conditions;
}
