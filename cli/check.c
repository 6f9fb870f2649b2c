#include "base/name.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/questions.h"
#include "cli/run_findings.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "ktune_tune.h"

static void show_progress(size_t done, size_t all)
{
    char line[80];
    snprintf(line, sizeof line, "%zu of %zu configurations", done, all);
    terminal_status(line);
}

static ktune_status read_ignored(options *given, uint32_t *ignored)
{
    for (const char **typed = given->values[FLAG_IGNORE]; *typed; typed++) {
        const char **names = options_split(&given->memory, *typed);
        TRY(names ? KTUNE_OK : KTUNE_NO_MEMORY);
        for (int kind = 0; *names; names++) {
            TRY(name_choose(*names, finding_names, "kind of finding", KTUNE_INVALID_ARGUMENT, &kind));
            if (kind != FINDING_WRONG_OUTPUT && kind != FINDING_UNINITIALISED && kind != FINDING_RACE &&
                kind != FINDING_BARRIER)
                return FAIL(KTUNE_INVALID_ARGUMENT,
                            "--ignore cannot leave out '%s', since a launch ends there", *names);
            *ignored |= 1U << kind;
        }
    }
    return KTUNE_OK;
}

/* A parameter that is left out gets a value that is valid with the others. */
static ktune_status read_configs(kernel_instance *instance, options *given, space *valid, keyset *configs)
{
    for (const char **typed = given->values[FLAG_CONFIG]; *typed; typed++) {
        uint32_t wanted[KTUNE_MAX_PARAMETERS], config[KTUNE_MAX_PARAMETERS];
        TRY(questions_read_config(instance->kernel, *typed, &given->memory, wanted));
        TRY(space_nearest(valid, wanted, config));
        for (size_t i = 0; i < configs->width; i++)
            if (wanted[i] != ANY_VALUE && wanted[i] != config[i])
                return FAIL(KTUNE_INVALID_ARGUMENT,
                            "no valid configuration has %s; `ktune explain --config` tells why", *typed);
        TRY(keyset_add(configs, config, NULL));
    }
    return KTUNE_OK;
}

static ktune_status interpret(subject *opened, options *given, engine solver, run_check *checked)
{
    keyset configs = {.width = opened->kernel->parameter_count};
    run_check_options settings = {.constraints = opened->constraints,
                                  .given = opened->problems.items[0].given,
                                  .configs = &configs,
                                  .solver = solver,
                                  .log = &terminal_log,
                                  .on_progress = show_progress};
    int64_t sample = 0, jobs = 0, seed = 0;
    space *valid = NULL;
    TRY(option_integer(given, FLAG_SAMPLE, 1, 100000, &sample));
    TRY(option_integer(given, FLAG_JOBS, 1, KTUNE_MAX_JOBS, &jobs));
    TRY(option_integer(given, FLAG_SEED, 0, INT64_MAX, &seed));
    TRY(read_ignored(given, &settings.ignored));
    settings.sample = (size_t)sample;
    settings.jobs = (size_t)jobs;
    settings.seed = (uint64_t)seed;
    ktune_status status = given->counts[FLAG_CONFIG] ? space_open(&opened->instance.hard,
                                                                  &(solver_options){.engine = solver}, &valid)
                                                     : KTUNE_OK;
    if (status || (status = read_configs(&opened->instance, given, valid, &configs)))
        goto done;
    status = run_check_do(&opened->instance, &settings, checked);
    terminal_status("");
done:
    space_close(valid);
    keyset_free(&configs);
    return status;
}

static ktune_status check_and_print(subject *opened, options *given, run_check *checked, json_writer *answer)
{
    solver_options solving = {0};
    verdict holds = VERDICT_UNKNOWN;
    bool is_json = given->counts[FLAG_JSON] > 0, runs = given->counts[FLAG_RUN] > 0;
    TRY(option_engine(given, &solving.engine));
    TRY(option_seconds(given, FLAG_TIMEOUT, &solving.seconds));
    TRY(runs ? interpret(opened, given, solving.engine, checked) : KTUNE_OK);
    if (is_json)
        json_open_object(answer, NULL);
    TRY(questions_check(&opened->instance, opened->problems.items[0].given, &solving, is_json, answer,
                        &holds));
    if (runs && is_json)
        run_findings_write(&opened->instance, checked, answer);
    else if (runs)
        run_findings_print(&opened->instance, checked, &answer->out);
    if (is_json)
        json_close_object(answer);
    TRY(is_json ? output_json(answer) : output_text(&answer->out, stdout));
    /* The answer is printed already, so only the exit status is left to set. */
    return holds == VERDICT_YES && (!runs || run_check_passes(checked)) ? KTUNE_OK
                                                                        : FAIL(KTUNE_UNDECIDED, "%s", "");
}

static ktune_status run(subject *opened, options *given)
{
    run_check checked = {0};
    json_writer answer = {0};
    ktune_status status = check_and_print(opened, given, &checked, &answer);
    text_free(&answer.out);
    run_check_free(&checked);
    return status;
}

ktune_status command_check(options *given)
{
    static const flag_set of_running = {
        {FLAG(SAMPLE), FLAG(CONFIG), FLAG(IGNORE), FLAG(JOBS), FLAG(INPUT), FLAG(EXPECT)}};
    const char *device[] = {NULL, NULL};
    EACH_FLAG (which, of_running)
        if (given->counts[which] && !given->counts[FLAG_RUN])
            return FAIL(KTUNE_INVALID_ARGUMENT, "%s needs --run", flag_describe(which)->name);
    if (given->counts[FLAG_SAMPLE] && given->counts[FLAG_CONFIG])
        return FAIL(KTUNE_INVALID_ARGUMENT, "--config takes the place of a sample, and so excludes --sample");
    if (given->counts[FLAG_RUN] && !given->counts[FLAG_DEVICE]) {
        device[0] = device_to_interpret_for();
        given->values[FLAG_DEVICE] = device;
    }
    return subject_run(given, run);
}
