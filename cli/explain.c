#include "cli/commands.h"
#include "cli/output.h"
#include "cli/questions.h"
#include "cli/subject.h"

static ktune_status run(subject *opened, options *given)
{
    solver_options solving = {0};
    TRY(option_engine(given, &solving.engine));
    TRY(option_seconds(given, FLAG_TIMEOUT, &solving.seconds));
    text joined = {0}, answer = {0};
    for (size_t i = 0; i < given->counts[FLAG_CONFIG]; i++)
        text_join(&joined, ",", given->values[FLAG_CONFIG][i]);
    for (size_t i = 0; i < given->counts[FLAG_VALUE]; i++)
        text_join(&joined, ",", given->values[FLAG_VALUE][i]);
    const char *pairs = text_keep(&joined, &given->memory);
    if (!pairs)
        return KTUNE_NO_MEMORY;
    verdict satisfiable = VERDICT_UNKNOWN;
    ktune_status status = questions_explain(&opened->instance, pairs, &solving, given->counts[FLAG_JSON] > 0,
                                            &answer, &satisfiable);
    if (!status)
        status = output_text(&answer, stdout);
    text_free(&answer);
    TRY(status);
    /* The answer is printed already, so only the exit status is left to set. */
    return satisfiable == VERDICT_YES ? KTUNE_OK : FAIL(KTUNE_NO_CONFIGURATION, "%s", "");
}

ktune_status command_explain(options *given)
{
    return subject_run(given, run);
}
