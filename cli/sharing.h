/* --remote and KTUNE_REMOTE, for the commands that add facts. */
#ifndef CLI_SHARING_H
#define CLI_SHARING_H

#include "cli/options.h"

/* Pulls, runs the command while its facts are pushed, and returns its outcome. Without a remote, it only
 * runs. */
ktune_status sharing_run(options *given, ktune_status (*command)(options *given));

/* Refuses a PostgreSQL URL anywhere but where a remote belongs, since other errors quote their arguments. */
ktune_status sharing_check_arguments(int count, char *const *arguments);

#endif
