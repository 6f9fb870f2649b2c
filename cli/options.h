/* The command line: one table of flags, of which each command accepts some. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "solver/space.h"

typedef enum flag {
    FLAG_DEVICE,
    FLAG_PROBLEM,
    FLAG_SET,
    FLAG_WHERE,
    FLAG_OBJECTIVE,
    FLAG_REQUIRE,
    FLAG_TAG,
    FLAG_DB,
    FLAG_SEED,
    FLAG_JSON,
    FLAG_ENGINE,
    FLAG_LIST,
    FLAG_SAMPLE,
    FLAG_CONFIG,
    FLAG_VALUE,
    FLAG_COMPILE,
    FLAG_STORE,
    FLAG_RUN,
    FLAG_IGNORE,
    FLAG_WHY,
    FLAG_STRATEGY,
    FLAG_MAX_EVALS,
    FLAG_TIME,
    FLAG_TIMEOUT,
    FLAG_COMPILE_TIMEOUT,
    FLAG_JOBS,
    FLAG_RETRY,
    FLAG_COLD_CACHE,
    FLAG_NO_AUDIT,
    FLAG_SANITIZE,
    FLAG_ANALYSIS_TIME,
    FLAG_NO_ANALYSIS,
    FLAG_PROFILE,
    FLAG_MISSES,
    FLAG_HOST,
    FLAG_SINCE,
    FLAG_UNTIL,
    FLAG_ID,
    FLAG_KERNEL,
    FLAG_DEVICE_NAME,
    FLAG_STALE,
    FLAG_STATUS,
    FLAG_FACTS,
    FLAG_ALL,
    FLAG_DRY_RUN,
    FLAG_REPAIR,
    FLAG_DEPTH,
    FLAG_SHARD,
    FLAG_SHARD_BY,
    FLAG_FINAL,
    FLAG_REMOTE,
    FLAG_PULL_ONLY,
    FLAG_PUSH_ONLY,
    FLAG_ON,
    FLAG_ATTEMPTS,
    FLAG_STATE,
    FLAG_WAIT,
    FLAG_TIME_LIMIT,
    FLAG_LEASE,
    FLAG_TEMPLATE,
    FLAG_FORMAT,
    FLAG_OUTPUT,
    FLAG_INPUT,
    FLAG_EXPECT,
    FLAG_ENTRY,
    FLAG_INCLUDE,
    FLAG_SOURCE,
    FLAG_OPTION,
    FLAG_LAUNCHED_BY,
    FLAG_PARAMETER,
    FLAG_BLOCK,
    FLAG_GRID,
    FLAG_SHARED_BYTES,
    FLAG_ELEMENTS,
    FLAG_ACCESS,
    FLAG_FILL,
    FLAG_SCALAR,
    FLAG_REFERENCE,
    FLAG_OVERWRITE,
    FLAG_VERBOSE,
    FLAG_HELP,
    FLAG_COUNT
} flag;

/* Written as {{FLAG(DB), FLAG(JSON)}}. */
typedef struct flag_set {
    bool has[FLAG_COUNT];
} flag_set;

#define FLAG(name) [FLAG_##name] = true
#define EACH_FLAG(which, set)                                                                                \
    for (flag(which) = 0; (which) < FLAG_COUNT; (which)++)                                                   \
        if ((set).has[which])

#define SELECTION_FLAGS                                                                                      \
    FLAG(TEMPLATE), FLAG(KERNEL), FLAG(DEVICE), FLAG(DEVICE_NAME), FLAG(PROBLEM), FLAG(SET), FLAG(TAG),      \
        FLAG(COLD_CACHE)

/* Every command takes --help. */
static inline flag_set flags_with_help(flag_set flags)
{
    flags.has[FLAG_HELP] = true;
    return flags;
}

struct flag_description {
    const char *name;
    const char *operand; /* NULL for a switch; in brackets if it may be left out */
    bool repeats;
    const char *help; /* for an operand NAME, NAMES or WHAT, completion offers the words of its "a, b or c" */
};

const struct flag_description *flag_describe(flag which);
const char *flag_short_name(flag which); /* such as "-o"; NULL for most flags */

typedef struct options {
    arena memory;        /* lives until the command ends */
    const char *operand; /* such as the template; may be NULL */
    /* By flag: its values in order, and then NULL. A flag without a value has "". */
    const char **values[FLAG_COUNT];
    size_t counts[FLAG_COUNT];
} options;

/* Free `memory` whatever the outcome. */
ktune_status options_parse(options *given, flag_set accepted, int count, char *const *arguments);

/* The first value, or NULL if the flag is absent. */
static inline const char *option_text(const options *given, flag which)
{
    return given->values[which][0];
}

/* The flag's conditions as one, or NULL if there is none. */
ktune_status option_conjunction(options *given, flag which, const char **result);

/* These leave the result unchanged if the flag is absent. */
ktune_status option_integer(const options *given, flag which, int64_t low, int64_t high, int64_t *result);
ktune_status option_seconds(const options *given, flag which, double *result); /* 90s, 500ms, 2m, 1h */
ktune_status option_engine(const options *given, engine *result);

/* Splits "a,b,c" into a NULL-terminated list. Commas inside brackets and quotes do not split. */
const char **options_split(arena *memory, const char *list);

#endif
