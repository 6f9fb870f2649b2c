#include "cli/sharing.h"

#include <string.h>

#include "base/name.h"
#include "cli/output.h"
#include "db/sync/background_sync.h"

ktune_status sharing_run(options *given, ktune_status (*command)(options *given))
{
    background_sync *sync = NULL;
    TRY(background_sync_start(option_text(given, FLAG_DB), option_text(given, FLAG_REMOTE), &event_log,
                              &sync));
    ktune_status status = command(given);
    background_sync_finish(sync);
    return status;
}

ktune_status sharing_check_arguments(int count, char *const *arguments)
{
    bool is_sync = count > 1 && strcmp(arguments[0], "db") == 0 && strcmp(arguments[1], "sync") == 0;
    for (int i = 0; i < count; i++) {
        const char *word = arguments[i], *before = i ? arguments[i - 1] : "";
        bool is_remote = strcmp(before, "--remote") == 0 || name_starts_with(word, "--remote=") ||
                         (is_sync && *word != '-');
        if (!is_remote && (strstr(word, "postgresql://") || strstr(word, "postgres://")))
            return FAIL(KTUNE_INVALID_ARGUMENT,
                        "a PostgreSQL URL belongs after --remote, or after `ktune db sync`");
    }
    return KTUNE_OK;
}
