/* The commands, one file each. A failure's message is printed by main, which also chooses the exit status:
 * 2 for KTUNE_INVALID_ARGUMENT, KTUNE_INVALID_INPUT and KTUNE_NOT_FOUND, 130 for an interrupt, and else 1.
 * A command that has already printed its "no" fails with an empty message. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options.h"

/* What a command does with the database's facts. For winners alone, a snapshot serves. */
typedef enum fact_use { FACTS_UNUSED, FACTS_NEEDED, FACTS_ADDED } fact_use;

/* A row of the table in main.c. */
struct command {
    const char *name;
    const char *operand; /* NULL for none; in brackets if it may be left out */
    ktune_status (*run)(options *given);
    fact_use facts;
    flag_set flags;
    const char *summary, *example;
};

ktune_status command_best(options *given);
ktune_status command_calibrate(options *given);
ktune_status command_check(options *given);
ktune_status command_compile(options *given);
ktune_status command_db_check(options *given);
ktune_status command_db_export(options *given);
ktune_status command_db_import(options *given);
ktune_status command_db_list(options *given);
ktune_status command_db_prune(options *given);
ktune_status command_db_sync(options *given);
ktune_status command_devices(options *given);
ktune_status command_explain(options *given);
ktune_status command_init(options *given);
ktune_status command_kernels(options *given);
ktune_status command_plan(options *given);
ktune_status command_queue_add(options *given);
ktune_status command_queue_cancel(options *given);
ktune_status command_queue_list(options *given);
ktune_status command_queue_retry(options *given);
ktune_status command_report(options *given);
ktune_status command_space(options *given);
ktune_status command_tune(options *given);
ktune_status command_work(options *given);

#endif
