#include "cli/shared_home.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/output.h"
#include "db/sync/courier.h"

/* The other commands read the published snapshot, as applications do. */
static const struct user_of_facts {
    const char *name;
    bool adds;
} users_of_facts[] = {
    {"tune", true},      {"calibrate", true}, {"work", true},      {"db import", true},  {"db sync", true},
    {"db prune", false}, {"db list", false},  {"db check", false}, {"db export", false}, {"report", false},
};

static const struct user_of_facts *find_user(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(users_of_facts); i++)
        if (strcmp(name, users_of_facts[i].name) == 0)
            return &users_of_facts[i];
    return NULL;
}

ktune_status shared_home_run(const char *name, ktune_status (*command)(options *given), options *given)
{
    const struct user_of_facts *user = find_user(name);
    home found = {0};
    if (user && !store_named_path(option_text(given, FLAG_DB)) &&
        home_find(&given->memory, &found) == KTUNE_NO_MEMORY)
        return KTUNE_NO_MEMORY;
    if (!user || !found.remote)
        return command(given);
    if (access(found.remote, F_OK) != 0) {
        if (!user->adds && !file_exists(found.database))
            return command(given);
        log_write(
            &terminal_log, KTUNE_LOG_INFO,
            "the home folder is on a network file system, so each node works on a local file, and they share "
            "their results through %s",
            found.remote);
    }
    const char *local = NULL;
    courier *carrier = NULL;
    TRY(home_local_database(&found, &given->memory, &local));
    TRY(courier_start_publishing(local, &found, &terminal_log, &carrier));
    given->values[FLAG_DB][0] = local;
    given->counts[FLAG_DB] = 1;
    ktune_status status = command(given);
    courier_finish(carrier);
    return status;
}
