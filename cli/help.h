/* The help, the man page and the bash completion, all generated from the tables of commands and flags. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/commands.h"

typedef struct command_table {
    const struct command *items;
    size_t count;
} command_table;

/* Whether the command's name has two words, of which this is the first, as with "db". */
bool command_is_in_group(const struct command *entry, const char *group);

/* `group` is NULL for all commands. */
void help_print_overview(command_table table, const char *group, FILE *out);
void help_print_command(const struct command *chosen, FILE *out);
void manual_print(command_table table, FILE *out);
void completion_print(command_table table, FILE *out);

#endif
