#include "tuner/sweep/prior.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "device/profile/profile.h"
#include "kernels/template/load.h"
#include "planner/analysis/preflight.h"

enum {
    LIVE_SECONDS = 10, /* for which a device may stand idle */
    REPLAY_SECONDS = 120,
    SHARE_OF_BUDGET = 5, /* one in that many seconds */
    ENOUGH_RESULTS = 40, /* to know more than an analysis would */
    SMALL_SPACE = 200    /* which is measured about as quickly as it is analysed */
};

static const char FALLBACK_PROFILE[] = "rtx3090";

bool prior_is_wanted(const sweep *state)
{
    const sweep_options *options = sweep_options_of(state);
    const bound_kernel *kernel = state->shared->kernel;
    bool has_code = sweep_is_replay(state)
                        ? kernel->template->stage_count && !kernel->template->unrunnable_reason
                        : kernel_can_be_interpreted(kernel);
    if (!has_code || options->skips_analysis || options->final_only || !options->method->learns)
        return false;
    if (options->analysis_seconds > 0)
        return true;
    int64_t most = options->max_evaluations;
    return !state->shared->last_winner.found && state->stored_count < ENOUGH_RESULTS &&
           (!most || state->stored_count < most) &&
           state->survey.size.valid > (most ? (double)most : SMALL_SPACE);
}

static double seconds_for(const sweep *state)
{
    const sweep_options *options = sweep_options_of(state);
    double most = sweep_is_replay(state) ? REPLAY_SECONDS : LIVE_SECONDS;
    if (options->analysis_seconds > 0)
        return options->analysis_seconds;
    return options->seconds > 0 ? MINIMUM(most, options->seconds / SHARE_OF_BUDGET) : most;
}

/* With one seed for all sweeps, so that they and `ktune plan --compile` find each other's binaries in the
 * cache. */
static ktune_status analyse(sweep *state, kernel_instance *instance, const rates *speeds)
{
    const executor_options *measuring = &sweep_options_of(state)->measuring;
    const analysis *found = &state->analysed;
    analysis_options options = {.seconds = seconds_for(state),
                                .compiling = {.jobs = measuring->jobs,
                                              .compile_timeout_seconds = measuring->compile_timeout_seconds,
                                              .timeout_seconds = measuring->timeout_seconds,
                                              .worker = measuring->worker,
                                              .log = measuring->log,
                                              .logs_output = measuring->logs_output,
                                              .cancel = measuring->cancel}};
    log_write(sweep_log(state), KTUNE_LOG_INFO, "analysing compiled configurations for %s, for up to %.3g s",
              instance->kernel->device.properties.name, options.seconds);
    TRY(analysis_run(instance, state->so_far.valid, speeds, &options, &state->analysed));
    if (!found->ranked.order.count)
        return FAIL(KTUNE_UNDECIDED, "%s",
                    found->uncounted ? text_string(&found->obstacle) : "no configuration compiles and fits");
    log_write(sweep_log(state), KTUNE_LOG_INFO, "the search starts from an analysis of %zu configurations",
              found->ranked.order.count);
    return KTUNE_OK;
}

static ktune_status open_profile(const sweep *state, device_info *profile)
{
    const char *recorded = state->shared->kernel->device.properties.name,
               *name = sweep_options_of(state)->profile;
    char whole[DEVICE_NAME_CAPACITY];
    if (!name && !(name = profile_suggested_by(recorded)))
        name = FALLBACK_PROFILE;
    snprintf(whole, sizeof whole, "%s%s",
             strncmp(name, "profile:", strlen("profile:")) == 0 ? "" : "profile:", name);
    return device_open(whole, profile);
}

/* A recording describes no device, and so its kernel has no sources. */
static ktune_status reopen_on(const bound_kernel *original, const device_info *profile, bound_kernel **copy)
{
    const file_set *read = &original->template->files;
    const char *settings[TEMPLATE_MAX_SETTINGS + 1];
    kernel_template *template = NULL;
    file_set files = {0};
    arena memory = {0};
    ktune_status status = kernel_list_settings(original, &memory, settings);
    for (size_t i = 0; i < read->files.count && !status; i++)
        status = ARRAY_PUSH(&files.files, read->files.items[i]);
    if (status || (status = template_load(original->template->path, &files, &template)) ||
        (status = kernel_open(template, profile, settings, copy)))
        goto done;
    status = kernel_use_cache(*copy, original->cache ? original->cache : "");
done:
    file_set_free(&files);
    arena_free(&memory);
    return status;
}

static ktune_status analyse_on(sweep *state, const device_info *profile)
{
    bound_kernel *kernel = NULL;
    kernel_instance instance = {0};
    text compilers = {0};
    rates speeds;
    ktune_status status = reopen_on(state->shared->kernel, profile, &kernel);
    if (status || !kernel_can_be_interpreted(kernel))
        goto done;
    if ((status = instance_open(&instance, kernel, kernel->constraints, state->instance.sizes, UINT32_MAX)) ||
        (status = rates_load(NULL, profile, &speeds)) ||
        (status = preflight_here(&instance, sweep_log(state), &compilers, &(size_t){0})))
        goto done;
    status = analyse(state, &instance, &speeds);
done:
    text_free(&compilers);
    instance_close(&instance);
    kernel_close(kernel);
    return status;
}

ktune_status prior_analyse(sweep *state)
{
    const sweep_options *options = sweep_options_of(state);
    double start = clock_seconds();
    device_info profile;
    if (options->profile && !sweep_is_replay(state))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "a profile to analyse for is only for a recording; %s describes itself",
                    state->shared->kernel->device.name);
    TRY(sweep_is_replay(state) ? open_profile(state, &profile) : KTUNE_OK);
    if (!prior_is_wanted(state))
        return KTUNE_OK;
    ktune_status status = sweep_is_replay(state)
                              ? analyse_on(state, &profile)
                              : analyse(state, &state->search_instance, &state->cost_model.speeds);
    if (status == KTUNE_INTERRUPTED || status == KTUNE_NO_MEMORY)
        return status;
    if (status)
        log_write(sweep_log(state),
                  options->analysis_seconds > 0 || options->profile ? KTUNE_LOG_WARNING : KTUNE_LOG_INFO,
                  "the search does without an analysis: %s", error_message());
    state->so_far.analysed = status ? NULL : &state->analysed.ranked;
    state->search_seconds += clock_seconds() - start;
    state->limits.seconds += state->limits.is_default ? clock_seconds() - start : 0;
    return KTUNE_OK;
}
