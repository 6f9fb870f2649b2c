#include "tuner/api/options.h"

#include "base/name.h"

static ktune_status check_numbers(const ktune_tune_options *given)
{
    const struct {
        const char *name;
        double value, most;
    } numbers[] = {{"max_evaluations", (double)given->max_evaluations, INT32_MAX},
                   {"max_seconds", given->max_seconds, 1e300},
                   {"fraction", given->fraction, 1},
                   {"log_level", given->log_level, KTUNE_LOG_DEBUG},
                   {"jobs", given->jobs, KTUNE_MAX_JOBS},
                   {"timeout_seconds", given->timeout_seconds, 1e300},
                   {"compile_timeout_seconds", given->compile_timeout_seconds, 1e300},
                   {"timeout_factor", given->timeout_factor, 1e300},
                   {"loser_seconds", given->loser_seconds, 1e300},
                   {"analysis_seconds", given->analysis_seconds, 1e300},
                   {"samples", given->samples, KTUNE_MAX_SAMPLES},
                   {"rtol", given->rtol ? *given->rtol : 0, 1e300},
                   {"atol", given->atol ? *given->atol : 0, 1e300},
                   {"shard_count", given->shard_count, KTUNE_MAX_SHARDS},
                   {"shard_index", given->shard_index, given->shard_count ? given->shard_count - 1 : 0},
                   {"shard_by", given->shard_by, given->shard_count ? KTUNE_SHARD_BY_CONFIGS : 0}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!(numbers[i].value >= 0 && numbers[i].value <= numbers[i].most))
            return FAIL(KTUNE_INVALID_ARGUMENT, "the option %s is %.15g, but must be from 0 to %.15g",
                        numbers[i].name, numbers[i].value, numbers[i].most);
    return KTUNE_OK;
}

static ktune_status check_combination(const ktune_tune_options *given)
{
    const struct {
        bool is_wrong;
        const char *message;
    } rules[] = {
        {given->final_only && given->shard_count,
         "final_only is for the run after the shards, and is no shard"},
        {given->input_count && !given->inputs, "input_count is set, but inputs is NULL"},
        {given->inputs && !given->input_count, "inputs is set, but input_count is 0"},
        {given->expected && !given->expected_count, "expected is set, but expected_count is 0"},
        {given->expected_count && !given->expected, "expected_count is set, but expected is NULL"},
        {given->sanitize && given->in_process,
         "a sanitizer needs a worker process, so sanitize excludes in_process"},
        {given->skip_analysis && (given->analysis_seconds > 0 || given->profile),
         "with the analysis skipped, there is no use for its time or its profile"},
        {given->analysis_seconds > 0 && given->in_process,
         "the analysis needs worker processes, so analysis_seconds excludes in_process"},
        {!given->candidates != !given->candidate_count, "candidates and candidate_count go together"},
        {given->verify && (given->rtol || given->atol),
         "verify replaces the comparison, so it takes no tolerances"},
        {given->verify_name && !given->verify, "verify_name is set, but verify is NULL"},
        {given->verify && given->expected_count,
         "verify replaces the comparison, so it takes no expected values"},
        {given->verify && !given->verify_name && (given->shard_count || given->final_only),
         "shards find each other's results only if verify has a verify_name"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].is_wrong)
            return FAIL(KTUNE_INVALID_ARGUMENT, "%s", rules[i].message);
    return KTUNE_OK;
}

/* Nothing tells whether a function without a name is the one that judged the stored results. */
static ktune_status name_verifier(const ktune_tune_options *given, arena *memory, const char **name)
{
    stamp unique;
    *name = given->verify_name;
    if (!given->verify || *name)
        return KTUNE_OK;
    TRY(stamp_now(&unique));
    *name = arena_string(memory, hash_hex(unique.id).text);
    return *name ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status options_translate(const ktune_tune_options *given, arena *memory, sweep_options *result)
{
    int solver = ENGINE_AUTO;
    TRY(check_numbers(given));
    TRY(check_combination(given));
    if (given->engine)
        TRY(name_choose(given->engine, engine_names, "engine", KTUNE_INVALID_ARGUMENT, &solver));
    *result = (sweep_options){.max_evaluations = given->max_evaluations,
                              .seconds = given->max_seconds,
                              .fraction = given->fraction,
                              .retry = given->retry,
                              .skips_audit = given->skip_audit,
                              .skips_analysis = given->skip_analysis || given->in_process || given->guide,
                              .analysis_seconds = given->analysis_seconds,
                              .profile = given->profile,
                              .candidates = given->candidates,
                              .candidate_count = given->candidate_count,
                              .seed = given->seed,
                              .solver = (engine)solver,
                              .tag = given->tag,
                              .measuring = {.jobs = given->jobs,
                                            .timeout_seconds = given->timeout_seconds,
                                            .compile_timeout_seconds = given->compile_timeout_seconds,
                                            .timeout_factor = given->timeout_factor,
                                            .samples = (size_t)given->samples,
                                            .loser_seconds = given->loser_seconds,
                                            .cold_cache = given->cold_cache,
                                            .sanitizes = given->sanitize,
                                            .logs_output = given->log_level == KTUNE_LOG_DEBUG,
                                            .worker = given->worker,
                                            .has_queue = given->queue || given->arguments,
                                            .queue = given->queue},
                              .is_shard = given->shard_count > 0,
                              .final_only = given->final_only};
    if (given->strategy)
        TRY(strategy_find(given->strategy, &result->method));
    return name_verifier(given, memory, &result->verifier_name);
}

const char *ktune_strategy_name(size_t index)
{
    return strategy_name(index);
}
