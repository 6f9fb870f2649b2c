#include "cli/help.h"

#include <string.h>

#include "cli/terminal.h"

enum { NARROWEST = 60, WIDEST = 110 };

bool command_is_in_group(const struct command *entry, const char *group)
{
    return name_starts_with(entry->name, group) && entry->name[strlen(group)] == ' ';
}

/* Continues from column `indent`, and ends the line. */
static void print_wrapped(const char *words, size_t indent, FILE *out)
{
    size_t width = MINIMUM(MAXIMUM(terminal_width(out), NARROWEST), WIDEST), column = indent;
    for (size_t length; (length = strcspn(words, " ")); words += length + strspn(words + length, " ")) {
        if (column > indent && column + 1 + length >= width) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)fprintf(out, "%s%.*s", column > indent ? " " : "", (int)length, words);
    }
    fputc('\n', out);
}

static void print_heading(const char *heading, FILE *out)
{
    fprintf(out, "%s%s%s", terminal_paint(out, STYLE_HEADING), heading, terminal_paint(out, STYLE_PLAIN));
}

void help_print_overview(command_table table, const char *group, FILE *out)
{
    size_t width = 0;
    for (size_t i = 0; i < table.count; i++)
        width = MAXIMUM(width, strlen(table.items[i].name));
    print_heading("usage:", out);
    fputs(" ktune COMMAND [FLAGS]\n\n", out);
    for (size_t i = 0; i < table.count; i++) {
        if (group && !command_is_in_group(&table.items[i], group))
            continue;
        fprintf(out, "  %-*s  ", (int)width, table.items[i].name);
        print_wrapped(table.items[i].summary, width + 4, out);
    }
    fputc('\n', out);
    print_wrapped("A TEMPLATE is the name of a built-in kernel, a template file or a T1 file. `ktune COMMAND "
                  "--help` shows a "
                  "command's flags and an example, and `ktune --version` shows the version.",
                  0, out);
}

void help_print_command(const struct command *chosen, FILE *out)
{
    print_heading("usage:", out);
    fprintf(out, " ktune %s %s%s[FLAGS]\n\n", chosen->name, chosen->operand ? chosen->operand : "",
            chosen->operand ? " " : "");
    print_wrapped(chosen->summary, 0, out);
    fputc('\n', out);
    size_t width = 0;
    EACH_FLAG (i, flags_with_help(chosen->flags)) {
        const struct flag_description *entry = flag_describe(i);
        width = MAXIMUM(width, strlen(entry->name) + (entry->operand ? strlen(entry->operand) + 1 : 0));
    }
    EACH_FLAG (i, flags_with_help(chosen->flags)) {
        const struct flag_description *entry = flag_describe(i);
        int used = fprintf(out, "  %s %s", entry->name, entry->operand ? entry->operand : "");
        fprintf(out, "%*s", (int)width + 4 - used, "");
        print_wrapped(entry->help, width + 4, out);
    }
    fputc('\n', out);
    print_heading("example:", out);
    fprintf(out, " ktune %s\n", chosen->example);
}
