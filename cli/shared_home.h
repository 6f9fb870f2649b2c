/* Running a command whose default database lies in a home folder that several nodes share. */
#ifndef CLI_SHARED_HOME_H
#define CLI_SHARED_HOME_H

#include "cli/commands.h"

/* There, a command that needs more than a lookup gets this node's own file as its --db: that is brought up to
 * date first, and published during and after the command. Anywhere else the command only runs. */
ktune_status shared_home_run(const struct command *chosen, options *given);

#endif
