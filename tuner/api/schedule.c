#include "tuner/api/schedule.h"

#include <string.h>

#include "base/background_thread.h"
#include "base/clock.h"

static const double PAUSE_SECONDS = 0.005;

/* Problems that differ only in a size that is no key are one study, and so have one hash. */
static hash hash_of_problem(const kernel_template *template, const problem_sizes *problem)
{
    hash state = hash_of_string(template->name);
    for (uint32_t i = 0; i < template->size_count; i++)
        hash_integer(&state, problem->given >> i & 1 && template->sizes[i].key ? problem->sizes[i] : 0);
    return state;
}

static ktune_status keep_own_sizes(device_run *run, shard part)
{
    const kernel_template *template = run->kernel->template;
    const problem_sizes *all = run->problems;
    size_t count = run->problem_count;
    hash *hashes = ARENA_NEW(&run->memory, hash, count);
    bool *kept = ARENA_NEW(&run->memory, bool, count);
    problem_sizes *own = ARENA_NEW(&run->memory, problem_sizes, count);
    if (!hashes || !kept || !own)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_of_problem(template, &all[i]);
    TRY(shard_divide(part, hashes, count, kept));
    run->problems = own;
    run->problem_count = 0;
    for (size_t i = 0; i < count; i++)
        if (kept[i])
            own[run->problem_count++] = all[i];
    log_write(&run->calls->log, KTUNE_LOG_INFO, "shard %u/%u takes %zu of %zu size%s of %s", part.index,
              part.count, run->problem_count, count, count == 1 ? "" : "s", template->name);
    return KTUNE_OK;
}

ktune_status schedule_take_shard(device_run *run)
{
    const ktune_tune_options *options = run->calls->options;
    shard part = {options->shard_index, options->shard_count};
    if (!part.count)
        return KTUNE_OK;
    if (options->shard_by ? options->shard_by == KTUNE_SHARD_BY_SIZES
                          : run->problem_count >= MAXIMUM(part.count, 2))
        return keep_own_sizes(run, part);
    run->settings.part = part;
    return KTUNE_OK;
}

/* A run's place among those that share its results, and its thread. */
typedef struct assignment {
    device_run *run;
    const char *database;
    size_t twins_before, twins_after;
    background_thread thread;
    bool has_thread;
    atomic_bool has_ended;
} assignment;

/* Two such runs at one size would measure the same configurations at the same moment. */
static bool are_twins(const device_run *left, const device_run *right)
{
    const series_key *a = &left->kernel->key, *b = &right->kernel->key;
    const char *const pairs[][2] = {{a->kernel, b->kernel},
                                    {a->settings, b->settings},
                                    {a->version, b->version},
                                    {a->rule, b->rule},
                                    {left->settings.tag, right->settings.tag},
                                    {left->contents.where, right->contents.where}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (strcmp(pairs[i][0], pairs[i][1]) != 0)
            return false;
    return !left->kernel->device.properties.is_cpu && device_key_equal(&a->device, &b->device) &&
           left->settings.measuring.cold_cache == right->settings.measuring.cold_cache;
}

static ktune_status count_twins(assignment *all, size_t count)
{
    for (size_t later = 0; later < count; later++) {
        for (size_t earlier = 0; earlier < later; earlier++) {
            const char *name = all[later].run->kernel->device.name;
            if (strcmp(all[earlier].run->kernel->device.name, name) == 0)
                return FAIL(KTUNE_INVALID_ARGUMENT, "the device %s is given twice", name);
            bool twins = are_twins(all[earlier].run, all[later].run);
            all[earlier].twins_after += twins;
            all[later].twins_before += twins;
        }
    }
    return KTUNE_OK;
}

/* With too few sizes to go round, twins divide the configurations of each. */
static ktune_status divide_among_twins(assignment *all, size_t number)
{
    device_run *run = all[number].run;
    size_t twins = all[number].twins_before + 1 + all[number].twins_after;
    if (run->problem_count >= twins || run->settings.is_shard || run->settings.final_only)
        return KTUNE_OK;
    run->settings.part = (shard){(uint32_t)all[number].twins_before, (uint32_t)twins};
    for (size_t i = 0; i < number; i++)
        if (are_twins(all[i].run, run))
            run->known_together = all[i].run->known_together;
    if (run->known_together)
        return KTUNE_OK;
    if (!(run->known_together = ARENA_NEW(&run->memory, _Atomic int64_t, run->problem_count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < run->problem_count; i++)
        atomic_init(&run->known_together[i], -1);
    return KTUNE_OK;
}

static void *sweep_own_share(void *context)
{
    assignment *own = context;
    device_run *run = own->run;
    size_t first = run->known_together ? 0 : own->twins_before;
    size_t stride = run->known_together ? 1 : own->twins_before + 1 + own->twins_after;
    if (first && first >= run->problem_count)
        log_write(&run->calls->log, KTUNE_LOG_INFO,
                  "%sidle: identical devices share their results, and take a size each", run->label);
    device_run_sweep(run, own->database, first, stride);
    atomic_store(&own->has_ended, true);
    return NULL;
}

/* GPUs work at once. A CPU device follows alone, since the others' compilers would disturb its timings. */
static void sweep_side_by_side(assignment *all, size_t count)
{
    for (size_t i = 0; i < count && count > 1; i++)
        all[i].has_thread = !all[i].run->kernel->device.properties.is_cpu &&
                            background_thread_start(&all[i].thread, sweep_own_share, &all[i]) == 0;
    /* The calling thread goes on reporting, since a program may notice Ctrl-C only there. */
    double since = clock_seconds(), last_report = since;
    for (size_t i = 0; i < count; i++) {
        for (; all[i].has_thread && !atomic_load(&all[i].has_ended); clock_sleep(PAUSE_SECONDS))
            device_run_report_waiting(all[i].run, since, &last_report);
        if (all[i].has_thread)
            background_thread_end(&all[i].thread);
    }
    for (size_t i = 0; i < count; i++)
        if (!all[i].has_thread)
            sweep_own_share(&all[i]);
}

/* Of twins that divided the configurations, the last holds the final rounds. */
static void decide_for_twins(assignment *all, size_t count)
{
    /* A winner would hide that a twin's part is unfinished. */
    for (size_t i = 0; i < count; i++)
        if (all[i].run->known_together && status_stops_all(all[i].run->status))
            return;
    for (size_t i = 0; i < count; i++) {
        device_run *run = all[i].run;
        if (!run->known_together || all[i].twins_after)
            continue;
        run->settings.part = (shard){0};
        run->settings.final_only = true;
        sweep_own_share(&all[i]);
    }
}

ktune_status schedule_sweep_all(device_run *runs, size_t count, const char *database)
{
    assignment *all = ARENA_NEW(&runs->memory, assignment, count);
    if (!all)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        all[i] = (assignment){.run = &runs[i], .database = database};
    TRY(count_twins(all, count));
    size_t gpus = 0;
    for (size_t i = 0; i < count; i++)
        gpus += !runs[i].kernel->device.properties.is_cpu;
    for (size_t i = 0; i < count; i++) {
        runs[i].settings.devices_at_once = runs[i].kernel->device.properties.is_cpu ? 1 : gpus;
        TRY(divide_among_twins(all, i));
    }
    sweep_side_by_side(all, count);
    decide_for_twins(all, count);
    return KTUNE_OK;
}
