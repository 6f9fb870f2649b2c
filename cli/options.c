#include "cli/options.h"

#include <string.h>

#include "base/number.h"

static const struct flag_description flags[FLAG_COUNT] = {
    [FLAG_DEVICE] = {"--device", "D", true,
                     "the device: cuda:N, hip:N, opencl:N, vulkan:N, profile:NAME, replay:FILE or none"},
    [FLAG_PROBLEM] = {"--problem", "SIZES", true,
                      "the problem size, as m=512,n=256; a range is n=2**10..2**24:x4 or :+100; @FILE "
                      "has one per line"},
    [FLAG_SET] = {"--set", "NAME=VALUE", true, "the value of a setting of the template"},
    [FLAG_WHERE] = {"--where", "CONDITION", true, "use only configurations that meet this condition"},
    [FLAG_OBJECTIVE] = {"--objective", "NAME", false,
                        "what to minimise: time (the default), energy, error, or a metric"},
    [FLAG_REQUIRE] = {"--require", "CONDITION", true, "a bound on what is measured, such as 'error < 1e-3'"},
    [FLAG_TAG] = {"--tag", "NAME", false,
                  "a label for a kind of input; results with different tags are kept separate"},
    [FLAG_DB] = {"--db", "FILE", false, "the database (default: KTUNE_DB, else in the XDG data folder)"},
    [FLAG_SEED] = {"--seed", "N", false, "the random seed (default: 0)"},
    [FLAG_JSON] = {"--json", NULL, false, "print the result as JSON"},
    [FLAG_ENGINE] = {"--engine", "NAME", false, "the solver's engine: auto, native or z3"},
    [FLAG_LIST] = {"--list", NULL, false, "print every valid configuration"},
    [FLAG_SAMPLE] = {"--sample", "N", false, "take N distinct random configurations"},
    [FLAG_CONFIG] = {"--config", "A=1,B=2", true, "a configuration, as a value for each parameter"},
    [FLAG_VALUE] = {"--value", "A=1", true,
                    "a value of one parameter; repeat it to ask about several together"},
    [FLAG_COMPILE] = {"--compile", NULL, false,
                      "compile candidates, and plan from their code and their actual resource use"},
    [FLAG_STORE] = {"--store", NULL, false, "store the compiled plan, for lookups that have no measurement"},
    [FLAG_RUN] = {"--run", NULL, false,
                  "also run configurations in the interpreter, and report their faults"},
    [FLAG_IGNORE] = {"--ignore", "NAMES", true,
                     "the findings to leave out: wrong_output, uninitialised, race or barrier"},
    [FLAG_WHY] = {"--why", NULL, false,
                  "show which stored result is used, and how it differs from an exact match"},
    [FLAG_STRATEGY] = {"--strategy", "NAME", false, "the search strategy: auto, exhaustive or random"},
    [FLAG_MAX_EVALS] = {"--max-evals", "N", false,
                        "stop when N configurations have a result, including stored ones"},
    [FLAG_TIME] = {"--time", "DURATION", false, "the time budget for each problem size, such as 90s or 10m"},
    [FLAG_TIMEOUT] = {"--timeout", "DURATION", false,
                      "the time limit for one run of a kernel, or one solver query (default: 10s; a sweep's "
                      "then follows its best time)"},
    [FLAG_COMPILE_TIMEOUT] = {"--compile-timeout", "DURATION", false,
                              "the time limit for one compilation (default: 60s)"},
    [FLAG_JOBS] = {"--jobs", "N", false,
                   "the number of worker processes that compile in parallel (default: the cores)"},
    [FLAG_NO_AUDIT] = {"--no-audit", NULL, false,
                       "skip the audit, for a kernel whose results vary from run to run by design"},
    [FLAG_SANITIZE] = {"--sanitize", NULL, false, "a winner must also pass compute-sanitizer or Oclgrind"},
    [FLAG_ANALYSIS_TIME] = {"--analysis-time", "DURATION", false,
                            "how long to analyse compiled configurations before the first is measured"},
    [FLAG_NO_ANALYSIS] = {"--no-analysis", NULL, false, "search without an analysis of the compiled code"},
    [FLAG_PROFILE] =
        {"--profile", "PROFILE", false,
         "the profile to analyse a replay's kernel for (default: by the recording's device name)"},
    [FLAG_RETRY] = {"--retry", NULL, false, "retry failed configurations; import pruned results again"},
    [FLAG_COLD_CACHE] = {"--cold-cache", NULL, false,
                         "timings with the cache flushed before each run; they are kept separate from "
                         "warm ones"},
    [FLAG_MISSES] = {"--misses", "[FILE]", false,
                     "tune the lookups in a miss log (default: KTUNE_MISS_LOG), the most frequent first"},
    [FLAG_HOST] = {"--host", "NAMES", true,
                   "only facts recorded by these hosts; a name may be a pattern, such as 'gpu0*'"},
    [FLAG_SINCE] = {"--since", "WHEN", false,
                    "only facts since this UTC date (2031-03-07, 2031-03-07T14:30) or age (36h)"},
    [FLAG_UNTIL] = {"--until", "WHEN", false,
                    "only facts up to this date or age; 90d selects those older than 90 days"},
    [FLAG_ID] = {"--id", "IDS", true, "only the facts with these ids"},
    [FLAG_KERNEL] = {"--kernel", "NAME", false, "only this kernel; NAME@VERSION is one version of it"},
    [FLAG_DEVICE_NAME] = {"--device-name", "NAME", false,
                          "only this device model; it may be a pattern, such as '*H100*'"},
    [FLAG_STALE] = {"--stale", NULL, false,
                    "only results superseded by a later version, verification rule or driver"},
    [FLAG_STATUS] = {"--status", "NAMES", true,
                     "only measurements with these statuses: ok, compile, resources, crash, timeout "
                     "or wrong"},
    [FLAG_FACTS] = {"--facts", NULL, false, "print each fact, with its id and host"},
    [FLAG_ALL] = {"--all", NULL, false, "allow a prune that leaves no measurement"},
    [FLAG_DRY_RUN] = {"--dry-run", NULL, false, "show what would happen, and change nothing"},
    [FLAG_REPAIR] = {"--repair", NULL, false, "rebuild the derived tables from the facts"},
    [FLAG_DEPTH] = {"--depth", "N", false,
                    "how many configurations a snapshot keeps for each problem size, or all "
                    "(default: 256)"},
    [FLAG_SHARD] = {"--shard", "i/N", false,
                    "run shard i of N, numbered from 0; or slurm, for this task of a job array"},
    [FLAG_SHARD_BY] = {"--shard-by", "WHAT", false,
                       "what shards divide: sizes or configs (default: sizes, if there is one for each "
                       "shard)"},
    [FLAG_FINAL] = {"--final", NULL, false, "run only the final round, among the stored results"},
    [FLAG_REMOTE] = {"--remote", "REMOTE", false,
                     "share results through a file, a directory or postgresql://... (default: "
                     "KTUNE_REMOTE)"},
    [FLAG_PULL_ONLY] = {"--pull-only", NULL, false, "write nothing to the remote"},
    [FLAG_PUSH_ONLY] = {"--push-only", NULL, false, "read no results from the remote"},
    [FLAG_ON] = {"--on", "WORDS", true,
                 "run only on a device that matches these words, such as h100, 'a100 80gb', sm_90 "
                 "or cuda"},
    [FLAG_ATTEMPTS] = {"--attempts", "N", false,
                       "stop retrying a job after N failures, and mark it parked (default: 3)"},
    [FLAG_STATE] = {"--state", "NAMES", false,
                    "only jobs that are queued, running, done, parked or cancelled"},
    [FLAG_WAIT] = {"--wait", "[DURATION]", false,
                   "when there is no job, wait this long for one; without a duration, wait indefinitely"},
    [FLAG_TIME_LIMIT] = {"--time-limit", "DURATION", false,
                         "after this time, return the current job to the queue and exit"},
    [FLAG_LEASE] = {"--lease", "DURATION", false,
                    "if this process dies, how long until its job returns to the queue (default: 60s)"},
    [FLAG_TEMPLATE] = {"--template", "T", false, "the template that the results belong to"},
    [FLAG_FORMAT] = {"--format", "NAME", false, "the output format: header, snapshot, t4, cache or csv"},
    [FLAG_OUTPUT] = {"--output", "FILE", false, "the file to write (also -o)"},
    [FLAG_INPUT] = {"--input", "NAME=FILE", true, "fill that buffer from a .npy or raw file"},
    [FLAG_EXPECT] = {"--expect", "NAME=FILE", true, "verify that output against a .npy or raw file"},
    [FLAG_ENTRY] = {"--entry", "NAME", false,
                    "the kernel function, if the source has several; it may have template arguments, as "
                    "'gemm<float, BM, 8>'"},
    [FLAG_INCLUDE] = {"--include", "FOLDER", true,
                      "another folder to search for the source's headers (also -I)"},
    [FLAG_SOURCE] = {"--source", "FILE", true,
                     "another file of the kernel, which is compiled before the source"},
    [FLAG_OPTION] = {"--option", "OPTION", true, "an option for the compiler, as --option=-DFAST"},
    [FLAG_LAUNCHED_BY] = {"--launched-by", "FILE", true,
                          "host code that launches the kernel; it is read, and not compiled"},
    [FLAG_PARAMETER] = {"--parameter", "NAME=VALUES", true,
                        "a macro, template argument or specialization constant to tune, as TILE=16,32,48 or "
                        "TILE=16..128:x2"},
    [FLAG_BLOCK] = {"--block", "X,Y,Z", false, "the threads per block, as an expression for each axis"},
    [FLAG_GRID] = {"--grid", "X,Y,Z", false,
                   "the number of blocks, as an expression for each axis: 'ceil_div(n, TILE)'"},
    [FLAG_SHARED_BYTES] = {"--shared-bytes", "BYTES", false, "the dynamic shared memory, as an expression"},
    [FLAG_ELEMENTS] = {"--count", "NAME=COUNT", true, "the number of a buffer's elements, as 'a=m*k,b=k*n'"},
    [FLAG_ACCESS] = {"--access", "NAME=ACCESS", true,
                     "how the kernel uses a buffer: in, out, inout or scratch"},
    [FLAG_FILL] = {"--fill", "NAME=VALUE", true,
                   "a buffer's element i during tuning, as 'index=i*7%n' or 'x=abs(random)'"},
    [FLAG_SCALAR] = {"--scalar", "NAME=VALUE", true, "the value of a scalar argument, as alpha=1.5,lda=k"},
    [FLAG_REFERENCE] = {"--reference", "NAME", false,
                        "a kernel of the source whose outputs are the right ones"},
    [FLAG_OVERWRITE] = {"--overwrite", NULL, false, "replace the file if it exists"},
    [FLAG_VERBOSE] = {"--verbose", NULL, false,
                      "also show each trial, whole compiler logs, and the values that the device rules out"},
    [FLAG_HELP] = {"--help", NULL, true, "print this help (also -h)"},
};

const struct flag_description *flag_describe(flag which)
{
    return &flags[which];
}

const char *flag_short_name(flag which)
{
    static const char *const names[FLAG_COUNT] = {
        [FLAG_HELP] = "-h", [FLAG_OUTPUT] = "-o", [FLAG_INCLUDE] = "-I"};
    return names[which];
}

static const char *long_name(const char *name)
{
    for (flag i = 0; i < FLAG_COUNT; i++)
        if (flag_short_name(i) && strcmp(name, flag_short_name(i)) == 0)
            return flags[i].name;
    return name;
}

/* A required value may start with a dash, as a negative number or a condition does. */
static bool is_value(const char *argument, const char *operand)
{
    return *operand == '[' ? argument[0] != '-' || !argument[1]
                           : !name_starts_with(long_name(argument), "--");
}

static ktune_status find_flag(const char *name, flag_set accepted, flag *found)
{
    suggestion nearest = {.typed = long_name(name)};
    for (*found = 0; *found < FLAG_COUNT; ++*found) {
        if (strcmp(nearest.typed, flags[*found].name) == 0)
            return accepted.has[*found] ? KTUNE_OK
                                        : FAIL(KTUNE_INVALID_ARGUMENT, "this command does not take %s", name);
        if (accepted.has[*found])
            suggestion_offer(&nearest, flags[*found].name);
    }
    error_set("unknown flag '%s'", name);
    if (!suggestion_append(&nearest))
        error_append("; --help lists this command's flags");
    return KTUNE_INVALID_ARGUMENT;
}

/* `next` is the argument after it, or NULL; `used` tells whether that was its value. */
static ktune_status parse_flag(options *given, flag_set accepted, const char *argument, const char *next,
                               bool *used)
{
    /* As for a compiler, the folder may follow -I directly. */
    if (name_starts_with(argument, "-I") && argument[2] && argument[2] != '=' &&
        !(argument = arena_format(&given->memory, "-I=%s", argument + 2)))
        return KTUNE_NO_MEMORY;
    const char *equals = strchr(argument, '='),
               *name = arena_copy(&given->memory, argument, strcspn(argument, "="));
    flag which = FLAG_HELP;
    TRY(name ? find_flag(name, accepted, &which) : KTUNE_NO_MEMORY);
    const char *operand = flags[which].operand;
    *used = operand && !equals && next && is_value(next, operand);
    if (equals && !operand)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s takes no value", name);
    if (operand && *operand != '[' && !equals && !*used)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s needs a value: %s %s", name, name, operand);
    if (given->counts[which] && !flags[which].repeats)
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s is given twice", name);
    const char *separate_value = *used ? next : "";
    given->values[which][given->counts[which]++] = equals ? equals + 1 : separate_value;
    return KTUNE_OK;
}

ktune_status options_parse(options *given, flag_set accepted, int count, char *const *arguments)
{
    *given = (options){0};
    for (int i = 0; i < FLAG_COUNT; i++)
        if (!(given->values[i] = ARENA_NEW(&given->memory, const char *, (size_t)count + 2)))
            return KTUNE_NO_MEMORY;
    bool flags_ended = false;
    for (int i = 0; i < count; i++) {
        bool used = false;
        if (!flags_ended && strcmp(arguments[i], "--") == 0)
            flags_ended = true;
        else if (!flags_ended && arguments[i][0] == '-' && arguments[i][1])
            TRY(parse_flag(given, flags_with_help(accepted), arguments[i],
                           i + 1 < count ? arguments[i + 1] : NULL, &used));
        else if (given->operand && (strstr(given->operand, "://") || strstr(arguments[i], "://")))
            /* A URL is not quoted, since it may contain a password. */
            return FAIL(KTUNE_INVALID_ARGUMENT, "unexpected argument beside a URL");
        else if (given->operand)
            return FAIL(KTUNE_INVALID_ARGUMENT, "unexpected argument '%s' after '%s'%s", arguments[i],
                        given->operand,
                        accepted.has[FLAG_PROBLEM] && strchr(arguments[i], '=')
                            ? "; sizes follow --problem, and settings --set"
                            : "");
        else
            given->operand = arguments[i];
        i += used;
    }
    return KTUNE_OK;
}

ktune_status option_conjunction(options *given, flag which, const char **result)
{
    *result = option_text(given, which);
    for (size_t i = 1; i < given->counts[which]; i++)
        if (!(*result = arena_format(&given->memory, "(%s) and (%s)", *result, given->values[which][i])))
            return KTUNE_NO_MEMORY;
    return KTUNE_OK;
}

ktune_status option_integer(const options *given, flag which, int64_t low, int64_t high, int64_t *result)
{
    const char *typed = option_text(given, which);
    if (typed && (!number_parse_integer(typed, result) || *result < low || *result > high))
        return FAIL(KTUNE_INVALID_ARGUMENT, "%s takes a whole number from %lld to %lld, not '%s'",
                    flags[which].name, (long long)low, (long long)high, typed);
    return KTUNE_OK;
}

ktune_status option_seconds(const options *given, flag which, double *result)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    const char *typed = option_text(given, which), *unit = NULL;
    if (!typed)
        return KTUNE_OK;
    double number = number_parse(typed, &unit);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *result = number * units[i].seconds;
        if (strcmp(unit, units[i].name) == 0 && *result > 0 && *result < 1e9)
            return KTUNE_OK;
    }
    return FAIL(KTUNE_INVALID_ARGUMENT,
                "%s takes a duration above zero, such as 500ms, 90s, 10m or 2h, not '%s'", flags[which].name,
                typed);
}

ktune_status option_engine(const options *given, engine *result)
{
    int index = ENGINE_AUTO;
    if (option_text(given, FLAG_ENGINE))
        TRY(name_choose(option_text(given, FLAG_ENGINE), engine_names, "engine", KTUNE_INVALID_ARGUMENT,
                        &index));
    *result = (engine)index;
    return KTUNE_OK;
}

const char **options_split(arena *memory, const char *list)
{
    char *copy = arena_string(memory, list), quote = 0;
    const char **items = ARENA_NEW(memory, const char *, strlen(list) + 2);
    if (!copy || !items)
        return NULL;
    size_t count = 0;
    int depth = 0;
    for (char *start = copy, *at = copy;; at++) {
        char c = *at;
        if (c == '\0' || (c == ',' && !quote && depth <= 0)) {
            char *end = at;
            while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
                end--;
            *end = '\0';
            start += strspn(start, " \t");
            if (*start)
                items[count++] = start;
            start = at + 1;
        }
        if (c == '\0')
            return items;
        if (c == quote)
            quote = 0;
        else if (!quote && (c == '\'' || c == '"'))
            quote = c;
        depth += quote ? 0 : (c == '(' || c == '[') - (c == ')' || c == ']');
    }
}
