#include "tuner/search/shard.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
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

ktune_status shard_parse(const char *typed, shard *result)
{
    int64_t index = 0, count = 0;
    if (strcmp(typed, "slurm") == 0)
        TRY(read_job_array(&index, &count));
    else if (!read_fraction(typed, &index, &count))
        return FAIL(KTUNE_INVALID_ARGUMENT, "--shard takes i/N, such as 0/4, or slurm, not '%s'", typed);
    if (count < 1 || count > SHARD_MAX_COUNT)
        return FAIL(KTUNE_INVALID_ARGUMENT, "--shard %s: there can be 1 to %d shards, not %lld", typed,
                    SHARD_MAX_COUNT, (long long)count);
    if (index < 0 || index >= count)
        return FAIL(KTUNE_INVALID_ARGUMENT,
                    "--shard %s: shards count from 0, so these are 0/%lld to %lld/%lld", typed,
                    (long long)count, (long long)count - 1, (long long)count);
    *result = (shard){(uint32_t)index, (uint32_t)count};
    return KTUNE_OK;
}

/* The low bits of FNV follow the low bits of the text, and would put like values together. */
static uint64_t scramble(hash thing)
{
    return hash_mix(thing.high ^ hash_mix(thing.low));
}

bool shard_has_config(shard part, const bound_kernel *kernel, const uint32_t *config)
{
    if (part.count < 2)
        return true;
    hash name = hash_start();
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        uint32_t index = kernel->sorted_parameters[i];
        hash_string(&name, kernel->parameters[index].name);
        value chosen = kernel->parameters[index].values[config[index]];
        if (chosen.kind == VALUE_STRING)
            hash_string(&name, chosen.string);
        else if (chosen.kind == VALUE_REAL)
            hash_real(&name, chosen.real);
        else
            hash_integer(&name, chosen.integer);
    }
    return scramble(name) % part.count == part.index;
}

typedef struct card {
    uint64_t key;
    size_t number;
} card;

static int compare_cards(const void *left, const void *right)
{
    return THREE_WAY(((const card *)left)->key, ((const card *)right)->key);
}

ktune_status shard_deal(shard part, const hash *things, size_t count, bool *kept)
{
    card *deck = calloc(count + 1, sizeof *deck);
    if (!deck)
        return FAIL_MEMORY();
    for (size_t i = 0; i < count; i++)
        deck[i] = (card){scramble(things[i]), i};
    array_sort(deck, count, sizeof *deck, compare_cards);
    /* The first hash chooses who starts, or shard 0 would get every list of one. */
    uint64_t turn = deck[0].key % part.count;
    for (size_t i = 0; i < count; i++) {
        turn += i > 0 && deck[i].key != deck[i - 1].key;
        kept[deck[i].number] = turn % part.count == part.index;
    }
    free(deck);
    return KTUNE_OK;
}
