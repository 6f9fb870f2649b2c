#include "tuner/sweep/leader_audit.h"

#include "tuner/sweep/retime.h"

static const char WRONG_ELSEWHERE[] =
    "it failed on the same data in a sweep with another tag, cache mode or compiler";
static const char WRONG_TWIN[] = "it has the same code and launch as a configuration that was wrong";

static void warn_of_leader(const sweep *state, const uint32_t *config, const char *finding,
                           const char *message)
{
    text name = {0};
    system_print(&state->instance.hard, config, &name);
    log_write(sweep_log(state), KTUNE_LOG_WARNING, "%s %s, but %s: %s", text_string(&name),
              goal_is_time(sweep_goal(state)) ? "is the fastest" : "leads", finding, message);
    text_free(&name);
}

/* Leaves `reason` NULL unless stored results show that it is wrong. */
static ktune_status find_known_fault(sweep *state, const uint32_t *config, const char **reason)
{
    const keyset *wrong = &state->results.ever_wrong;
    bool is_wrong = false;
    hash own = {0}, other = {0};
    TRY(sweep_store_is_wrong_elsewhere(&state->stored, config, &is_wrong));
    *reason = is_wrong ? WRONG_ELSEWHERE : NULL;
    TRY(wrong->count ? verdicts_key_before_compiling(&state->instance, config, &own) : KTUNE_OK);
    for (uint32_t i = 0; i < wrong->count && !*reason; i++) {
        TRY(verdicts_key_before_compiling(&state->instance, keyset_key(wrong, i), &other));
        *reason = hash_equal(own, other) ? WRONG_TWIN : NULL;
    }
    return KTUNE_OK;
}

ktune_status audit_leader(sweep *state, const scored_config *leader, bool *passes)
{
    const sweep_options *options = sweep_options_of(state);
    bool is_audited = options->skips_audit;
    const char *known_fault = NULL;
    trial outcome;
    *passes = !keyset_has(&state->results.ever_wrong, leader->config);
    if (!*passes || keyset_has(&state->audited, leader->config))
        return KTUNE_OK;
    TRY(keyset_add(&state->audited, leader->config, NULL));
    TRY(find_known_fault(state, leader->config, &known_fault));
    if (known_fault) {
        *passes = false;
        warn_of_leader(state, leader->config, "is wrong", known_fault);
        return sweep_disqualify(state, leader->config, known_fault);
    }
    if (!is_audited)
        TRY(sweep_store_is_audited(&state->stored, leader->config, &is_audited));
    if (is_audited && !options->measuring.sanitizes)
        return KTUNE_OK;
    sweep_restart_evaluator(state, is_audited ? NULL : leader);
    TRY(evaluator_audit(state->shared->evaluator, leader->config, leader->metrics.time.time_ms, &outcome));
    *passes = !outcome.concluded || outcome.status == TRIAL_OK;
    if (outcome.status != TRIAL_OK)
        warn_of_leader(state, leader->config, *passes ? "could not be audited" : "is wrong", outcome.message);
    if (!*passes)
        return sweep_disqualify(state, leader->config, outcome.message);
    return outcome.concluded && !is_audited ? sweep_store_add_audit(&state->stored, leader->config)
                                            : KTUNE_OK;
}
