#include <string.h>

#include "cli/commands.h"
#include "cli/filters.h"
#include "cli/help.h"
#include "cli/shared_home.h"
#include "cli/sharing.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "db/snapshot/snapshot.h"

#define SUBJECT_FLAGS FLAG(DEVICE), FLAG(PROBLEM), FLAG(SET), FLAG(TAG), FLAG(JSON)
#define SHARED_FLAGS SUBJECT_FLAGS, FLAG(WHERE), FLAG(DB), FLAG(SEED)
#define TUNING_FLAGS                                                                                         \
    FLAG(STRATEGY), FLAG(MAX_EVALS), FLAG(TIME), FLAG(TIMEOUT), FLAG(COMPILE_TIMEOUT), FLAG(JOBS),           \
        FLAG(RETRY), FLAG(COLD_CACHE), FLAG(NO_AUDIT), FLAG(SANITIZE), FLAG(MISSES), FLAG(SHARD),            \
        FLAG(SHARD_BY), FLAG(FINAL), FLAG(VERBOSE), FLAG(ANALYSIS_TIME), FLAG(NO_ANALYSIS), FLAG(PROFILE)

/* clang-format off */
static const struct command commands[] = {
    {"devices", NULL, command_devices, FACTS_UNUSED, {{FLAG(JSON)}},
     "list the devices and profiles, and why a backend is missing", "devices --json > node.json"},
    {"kernels", NULL, command_kernels, FACTS_UNUSED,
     {{FLAG(JSON)}}, "list the built-in templates", "kernels"},
    {"init", "SOURCE", command_init, FACTS_UNUSED,
     {{FLAG(ENTRY), FLAG(INCLUDE), FLAG(SOURCE), FLAG(OPTION), FLAG(LAUNCHED_BY), FLAG(PROBLEM), FLAG(SET),
       FLAG(PARAMETER), FLAG(WHERE), FLAG(BLOCK), FLAG(GRID), FLAG(SHARED_BYTES), FLAG(ELEMENTS), FLAG(ACCESS),
       FLAG(FILL), FLAG(SCALAR), FLAG(INPUT), FLAG(EXPECT), FLAG(REFERENCE), FLAG(OUTPUT), FLAG(OVERWRITE), FLAG(JSON)}},
     "write a template beside a kernel's source, a shader or a T1 file", "init blur.cu --entry blur_rows"},
    {"space", "TEMPLATE", command_space, FACTS_UNUSED,
     {{SHARED_FLAGS, FLAG(ENGINE), FLAG(LIST), FLAG(SAMPLE)}},
     "count, list or sample the valid configurations", "space gemm --device profile:h100 --sample 5"},
    {"explain", "TEMPLATE", command_explain, FACTS_UNUSED,
     {{SHARED_FLAGS, FLAG(ENGINE), FLAG(TIMEOUT), FLAG(VALUE), FLAG(CONFIG)}},
     "tell what rules out the space, a value or a configuration", "explain dot --device profile:h100 --value VECTOR=8"},
    {"check", "TEMPLATE", command_check, FACTS_UNUSED,
     {{SHARED_FLAGS, FLAG(ENGINE), FLAG(TIMEOUT), FLAG(RUN), FLAG(SAMPLE), FLAG(CONFIG), FLAG(IGNORE), FLAG(JOBS),
       FLAG(INPUT), FLAG(EXPECT)}},
     "prove the claims for every size, and run CUDA without a GPU", "check gemm --device profile:h100 --run"},
    {"plan", "TEMPLATE", command_plan, FACTS_UNUSED,
     {{SHARED_FLAGS, FLAG(ENGINE), FLAG(COMPILE), FLAG(TIME), FLAG(MAX_EVALS), FLAG(JOBS), FLAG(COMPILE_TIMEOUT),
       FLAG(STORE), FLAG(INPUT)}},
     "show the cost model's choice, and where its time goes", "plan gemm --device profile:h100 --compile --time 30s"},
    {"calibrate", NULL, command_calibrate, FACTS_ADDED, {{FLAG(DEVICE), FLAG(DB), FLAG(REMOTE), FLAG(JSON)}},
     "measure the device's rates, for the cost model", "calibrate --device cuda:0"},
    {"compile", "TEMPLATE", command_compile, FACTS_UNUSED,
     {{SHARED_FLAGS, FLAG(ENGINE), FLAG(STRATEGY), FLAG(MAX_EVALS), FLAG(TIME), FLAG(COMPILE_TIMEOUT), FLAG(JOBS),
       FLAG(COLD_CACHE)}},
     "fill the cache of binaries, on a node that needs no GPU", "compile gemm --device profile:h100 --max-evals 200"},
    {"tune", "[TEMPLATE]", command_tune, FACTS_ADDED,
     {{SHARED_FLAGS, FLAG(ENGINE), FLAG(REMOTE), FLAG(OBJECTIVE), FLAG(REQUIRE), TUNING_FLAGS, FLAG(INPUT),
       FLAG(EXPECT)}},
     "measure configurations, and store the winner", "tune dot --problem n=2**10..2**24:x4 --time 30s"},
    {"best", "TEMPLATE", command_best, FACTS_UNUSED,
     {{SHARED_FLAGS, FLAG(OBJECTIVE), FLAG(REQUIRE), FLAG(COLD_CACHE), FLAG(WHY)}},
     "show what the library would answer", "best gemm --problem m=700,n=700,k=700 --why"},
    {"report", "TEMPLATE", command_report, FACTS_NEEDED,
     {{SUBJECT_FLAGS, FLAG(WHERE), FLAG(OBJECTIVE), FLAG(REQUIRE), FLAG(DB), FLAG(COLD_CACHE), FLAG(OUTPUT)}},
     "write one HTML page that shows why the winner won", "report gemm -o report.html"},
    {"db list", NULL, command_db_list, FACTS_NEEDED, {{FLAG(DB), FLAG(JSON), FILTER_FLAGS, FLAG(FACTS)}},
     "list the stored winners, and the hosts that measured them", "db list --kernel gemm --since 7d"},
    {"db check", NULL, command_db_check, FACTS_NEEDED, {{FLAG(DB), FLAG(JSON), FLAG(REPAIR)}},
     "look for damage in a database or a snapshot", "db check --repair"},
    {"db prune", NULL, command_db_prune, FACTS_NEEDED,
     {{FLAG(DB), FLAG(JSON), FILTER_FLAGS, FLAG(ALL), FLAG(DRY_RUN)}},
     "delete results, here and after a sync everywhere", "db prune --host gpu07 --since 2031-03-01 --dry-run"},
    {"db sync", "[REMOTE]", command_db_sync, FACTS_ADDED,
     {{FLAG(DB), FLAG(REMOTE), FLAG(PULL_ONLY), FLAG(PUSH_ONLY), FLAG(JSON)}},
     "exchange new results with a database file, a directory or PostgreSQL", "db sync /shared/ktune/"},
    {"db import", "FILE", command_db_import, FACTS_ADDED,
     {{SUBJECT_FLAGS, FLAG(DB), FLAG(SEED), FLAG(REMOTE), FLAG(TEMPLATE), FLAG(COLD_CACHE), FLAG(RETRY)}},
     "store a T4 file or a Kernel Tuner cache as measurements", "db import A100.json.gz --template conv.json"},
    {"db export", NULL, command_db_export, FACTS_NEEDED,
     {{FLAG(DB), FLAG(FORMAT), FLAG(OUTPUT), FLAG(DEPTH), FLAG(JSON), SELECTION_FLAGS, FLAG(OBJECTIVE),
       FLAG(REQUIRE)}},
     "write a C header of winners, a snapshot, T4, a Kernel Tuner cache or CSV", "db export --format header -o winners.h"},
    {"queue add", "[TEMPLATE]", command_queue_add, FACTS_UNUSED,
     {{SUBJECT_FLAGS, FLAG(WHERE), FLAG(SEED), FLAG(ENGINE), FLAG(STRATEGY), FLAG(MAX_EVALS), FLAG(TIME),
       FLAG(TIMEOUT), FLAG(COMPILE_TIMEOUT), FLAG(RETRY), FLAG(COLD_CACHE), FLAG(MISSES), FLAG(REMOTE),
       FLAG(NO_AUDIT), FLAG(SANITIZE), FLAG(ON), FLAG(ATTEMPTS), FLAG(INPUT), FLAG(EXPECT),
       FLAG(ANALYSIS_TIME), FLAG(NO_ANALYSIS), FLAG(OBJECTIVE), FLAG(REQUIRE)}},
     "queue a sweep for each size, for queue nodes elsewhere", "queue add dot --problem n=2**10..2**24:x4 --on h100"},
    {"queue list", "[IDS]", command_queue_list, FACTS_UNUSED, {{FLAG(REMOTE), FLAG(STATE), FLAG(JSON)}},
     "show the jobs", "queue list --state running,parked"},
    {"queue cancel", "[IDS]", command_queue_cancel, FACTS_UNUSED, {{FLAG(REMOTE), FLAG(STATE), FLAG(JSON)}},
     "cancel jobs, and stop those that run", "queue cancel 3,10-20"},
    {"queue retry", "[IDS]", command_queue_retry, FACTS_UNUSED, {{FLAG(REMOTE), FLAG(STATE), FLAG(JSON)}},
     "queue again jobs that are parked, cancelled or done", "queue retry --state parked"},
    {"work", NULL, command_work, FACTS_ADDED,
     {{FLAG(DEVICE), FLAG(DB), FLAG(REMOTE), FLAG(JSON), FLAG(JOBS), FLAG(WAIT), FLAG(TIME_LIMIT), FLAG(LEASE),
       FLAG(VERBOSE)}},
     "do the queued jobs that suit a device", "work --device cuda:0 --time-limit 55m"},
};
/* clang-format on */

static const command_table table = {commands, COUNT_OF(commands)};

static bool is_group(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (command_is_in_group(&commands[i], word))
            return true;
    return false;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

/* `words` takes how many of the arguments name it. */
static ktune_status find_command(int count, char *const *arguments, const struct command **found, int *words)
{
    const char *names[COUNT_OF(commands) + 1] = {0};
    char typed[128];
    int index = 0;
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        names[i] = commands[i].name;
    *words = count > 1 && is_group(arguments[0]) ? 2 : 1;
    snprintf(typed, sizeof typed, "%.60s%s%.60s", arguments[0], *words == 2 ? " " : "",
             *words == 2 ? arguments[1] : "");
    if (!name_choose(typed, names, "command", KTUNE_INVALID_ARGUMENT, &index)) {
        *found = &commands[index];
        return KTUNE_OK;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strchr(names[i], ' ') && strcmp(strchr(names[i], ' ') + 1, typed) == 0)
            return FAIL(KTUNE_INVALID_ARGUMENT, "unknown command '%s'; did you mean '%s'?", typed, names[i]);
    /* The slip may be in the first of two words. */
    snprintf(typed, sizeof typed, "%.60s %.60s", arguments[0], count > 1 ? arguments[1] : "");
    suggestion nearest = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(commands) && count > 1 && *words == 1; i++)
        if (strchr(names[i], ' ') && strcmp(strchr(names[i], ' ') + 1, arguments[1]) == 0)
            suggestion_offer(&nearest, names[i]);
    return nearest.best
               ? FAIL(KTUNE_INVALID_ARGUMENT, "unknown command '%s'; did you mean '%s'?", typed, nearest.best)
               : KTUNE_INVALID_ARGUMENT;
}

/* The flags that stand in place of a command. */
static ktune_status describe_program(const char *typed)
{
    enum { VERSION, MANUAL, COMPLETION };
    static const char *const names[] = {"--version", "--manual", "--completion", "--help", NULL};
    int index = VERSION;
    if (strcmp(typed, "-V") != 0)
        TRY(name_choose(typed, names, "flag before the command", KTUNE_INVALID_ARGUMENT, &index));
    if (index == MANUAL)
        manual_print(table, stdout);
    else if (index == COMPLETION)
        completion_print(table, stdout);
    else
        puts("ktune " KTUNE_VERSION);
    return KTUNE_OK;
}

static ktune_status run(int count, char *const *arguments, options *given)
{
    const struct command *chosen = NULL;
    int words = 0;
    bool help = count > 0 && asks_for_help(arguments[0]);
    const char *first = count > help ? arguments[help] : NULL;
    if (!first || (is_group(first) && (count == help + 1 || asks_for_help(arguments[help + 1])))) {
        bool asked = help || count > 1;
        help_print_overview(table, first, asked ? stdout : stderr);
        return asked ? KTUNE_OK : FAIL(KTUNE_INVALID_ARGUMENT, "%s", "");
    }
    TRY(sharing_check_arguments(count, arguments));
    if (!help && (*first == '-' || strcmp(first, "version") == 0))
        return describe_program(first);
    TRY(find_command(count - help, arguments + help, &chosen, &words));
    TRY(options_parse(given, chosen->flags, count - help - words, arguments + help + words));
    if (help || given->counts[FLAG_HELP]) {
        help_print_command(chosen, stdout);
        return KTUNE_OK;
    }
    if (given->operand && !chosen->operand)
        return FAIL(KTUNE_INVALID_ARGUMENT, "unexpected argument '%s'", given->operand);
    if (!given->operand && chosen->operand && *chosen->operand != '[')
        return FAIL(KTUNE_INVALID_ARGUMENT, "`ktune %s` needs a %s, as in: ktune %s", chosen->name,
                    chosen->operand, chosen->example);
    if (given->counts[FLAG_OUTPUT])
        TRY(snapshot_check_replaceable(option_text(given, FLAG_OUTPUT)));
    return shared_home_run(chosen, given);
}

int main(int count, char **arguments)
{

    signals_ignore_size_limit();
    options given = {0};
    ktune_status status = run(count - 1, arguments + 1, &given);
    arena_free(&given.memory);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !status)
        status = FAIL(KTUNE_IO_FAILED, "cannot write the result");
    if (status && *error_message())
        terminal_message(STYLE_ERROR, error_message());
    if (status == KTUNE_INVALID_ARGUMENT || status == KTUNE_INVALID_INPUT || status == KTUNE_NOT_FOUND)
        return 2;
    return status == KTUNE_INTERRUPTED ? 130 : status != KTUNE_OK;
}
