#include "cli/shards.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/name.h"
#include "base/number.h"

/* Leaves `result` as it is where the variable is not set. */
static ktune_status read_array_variable(const char *name, int64_t least, int64_t *result)
{
    const char *typed = getenv(name);
    if (typed && *typed && (!number_parse_integer(typed, result) || *result < least || *result > INT32_MAX))
        return FAIL(KTUNE_INVALID_ARGUMENT, "--shard slurm: %s is '%s', and not a whole number from %lld up",
                    name, typed, (long long)least);
    return KTUNE_OK;
}

static ktune_status read_job_array(int64_t *index, int64_t *count)
{
    int64_t task = -1, first = 0, last = -1, step = 1;
    TRY(read_array_variable("SLURM_ARRAY_TASK_ID", 0, &task));
    TRY(read_array_variable("SLURM_ARRAY_TASK_MIN", 0, &first));
    TRY(read_array_variable("SLURM_ARRAY_TASK_MAX", 0, &last));
    TRY(read_array_variable("SLURM_ARRAY_TASK_STEP", 1, &step));
    TRY(read_array_variable("SLURM_ARRAY_TASK_COUNT", 1, count));
    if (task < 0 || (!*count && last < 0))
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "--shard slurm works only in a job array (sbatch --array=0-7), and %s is not set",
                    task < 0 ? "SLURM_ARRAY_TASK_ID" : "SLURM_ARRAY_TASK_COUNT");
    *count = *count ? *count : (last - first) / step + 1;
    *index = (task - first) / step;
    if (task < first || (task - first) % step || *index >= *count ||
        (last >= 0 && (last - first) / step + 1 != *count))
        return FAIL(
            KTUNE_INVALID_ARGUMENT,
            "--shard slurm needs evenly spaced tasks, as from --array=0-7 or 2-16:2, but this is task "
            "%lld of %lld that start at %lld with step %lld; name the shard with --shard i/N",
            (long long)task, (long long)*count, (long long)first, (long long)step);
    return KTUNE_OK;
}

static bool read_fraction(const char *typed, int64_t *index, int64_t *count)
{
    char before[24];
    size_t length = strcspn(typed, "/");
    if (!typed[length] || length >= sizeof before)
        return false;
    snprintf(before, sizeof before, "%.*s", (int)length, typed);
    return number_parse_integer(before, index) && number_parse_integer(typed + length + 1, count);
}

static ktune_status parse_shard(const char *typed, ktune_tune_options *settings)
{
    int64_t index = 0, count = 0;
    if (strcmp(typed, "slurm") == 0)
        TRY(read_job_array(&index, &count));
    else if (!read_fraction(typed, &index, &count))
        return FAIL(KTUNE_INVALID_ARGUMENT, "--shard takes i/N, such as 0/4, or slurm, not '%s'", typed);
    if (count < 1 || count > KTUNE_MAX_SHARDS)
        return FAIL(KTUNE_INVALID_ARGUMENT, "--shard %s: there can be 1 to %d shards, not %lld", typed,
                    KTUNE_MAX_SHARDS, (long long)count);
    if (index < 0 || index >= count)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "--shard %s: shards count from 0, so these are 0/%lld to %lld/%lld", typed,
                    (long long)count, (long long)count - 1, (long long)count);
    settings->shard_index = (uint32_t)index;
    settings->shard_count = (uint32_t)count;
    return KTUNE_OK;
}

ktune_status shards_read(const options *given, ktune_tune_options *settings)
{
    settings->final_only = given->counts[FLAG_FINAL] > 0;
    if (!given->counts[FLAG_SHARD])
        return given->counts[FLAG_SHARD_BY] ? FAIL(KTUNE_INVALID_ARGUMENT, "--shard-by needs --shard")
                                            : KTUNE_OK;
    if (settings->final_only)
        return FAIL(KTUNE_INVALID_ARGUMENT, "--final is for the run after the shards, and takes no --shard");
    TRY(parse_shard(option_text(given, FLAG_SHARD), settings));
    if (given->counts[FLAG_SHARD_BY]) {
        int by_configs = 0;
        TRY(name_choose(option_text(given, FLAG_SHARD_BY), (const char *[]){"sizes", "configs", NULL},
                        "--shard-by", KTUNE_INVALID_ARGUMENT, &by_configs));
        settings->shard_by = by_configs ? KTUNE_SHARD_BY_CONFIGS : KTUNE_SHARD_BY_SIZES;
    } else if (given->counts[FLAG_MISSES]) {
        settings->shard_by = KTUNE_SHARD_BY_SIZES;
    }
    return KTUNE_OK;
}
