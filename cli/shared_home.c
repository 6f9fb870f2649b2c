#include "cli/shared_home.h"

#include <unistd.h>

#include "base/file.h"
#include "cli/output.h"
#include "db/sync/background_sync.h"

ktune_status shared_home_run(const struct command *chosen, options *given)
{
    home found = {0};
    fact_use facts = given->counts[FLAG_STORE] ? FACTS_ADDED : chosen->facts;
    if (facts != FACTS_UNUSED && !store_named_path(option_text(given, FLAG_DB)) &&
        home_find(&given->memory, &found) == KTUNE_NO_MEMORY)
        return KTUNE_NO_MEMORY;
    if (!found.remote)
        return chosen->run(given);
    if (access(found.remote, F_OK) != 0) {
        if (facts != FACTS_ADDED && !file_exists(found.database))
            return chosen->run(given);
        log_write(
            &terminal_log, KTUNE_LOG_INFO,
            "the home folder is on a network file system, so each node works on a local file, and they share "
            "their results through %s",
            found.remote);
    }
    const char *local = NULL;
    background_sync *sync = NULL;
    TRY(home_local_database(&found, &given->memory, &local));
    TRY(background_sync_start_publishing(local, &found, &event_log, &sync));
    given->values[FLAG_DB][0] = local;
    given->counts[FLAG_DB] = 1;
    ktune_status status = chosen->run(given);
    background_sync_finish(sync);
    return status;
}
