#include "cli/commands.h"
#include "cli/output.h"
#include "cli/questions.h"
#include "cli/subject.h"

static ktune_status run(subject *opened, options *given)
{
    solver_options solving = {0};
    TRY(option_engine(given, &solving.engine));
    TRY(option_seconds(given, FLAG_TIMEOUT, &solving.seconds));
    text answer = {0};
    verdict holds = VERDICT_UNKNOWN;
    ktune_status status = questions_check(&opened->instance, opened->problems.items[0].given, &solving,
                                          given->counts[FLAG_JSON] > 0, &answer, &holds);
    if (!status)
        status = output_text(&answer, stdout);
    text_free(&answer);
    TRY(status);
    /* The answer is printed already, so only the exit status is left to set. */
    return holds == VERDICT_YES ? KTUNE_OK : FAIL(KTUNE_UNDECIDED, "%s", "");
}

ktune_status command_check(options *given)
{
    return subject_run(given, run);
}
