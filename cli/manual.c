/* ktune(1), in troff. */
#include <string.h>

#include "cli/help.h"

static const char opening[] =
    ".TH KTUNE 1 \"\" \"ktune " KTUNE_VERSION "\" \"User Commands\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "ktune \\- find the fastest configuration of a CUDA, HIP, OpenCL or Vulkan kernel\n"
    ".SH SYNOPSIS\n"
    ".B ktune\n"
    ".I COMMAND\n"
    ".RI [ FLAGS ]\n"
    ".br\n"
    ".B ktune\n"
    ".BR \\-\\-help \" | \" \\-\\-version \" | \" \\-\\-manual \" | \" \\-\\-completion\n"
    ".SH DESCRIPTION\n"
    "A template describes a kernel's parameters, their constraints, its launch and its expected output.\n"
    "ktune counts the valid configurations, plans one from a cost model, measures them on a device,\n"
    "and stores the winners for programs to look up.\n"
    ".PP\n"
    "A TEMPLATE is the name of a built\\-in kernel, a template file or a T1 file.\n"
    "Results go to standard output, and progress and errors to standard error.\n"
    "\\fB\\-\\-manual\\fP prints this page, and \\fB\\-\\-completion\\fP the completion script for bash.\n";

static const char *const statuses[][2] = {
    {"0", "success"},
    {"1", "the answer is no, or the work failed"},
    {"2", "the command line or an input file is invalid"},
    {"130", "interrupted; the results so far are stored"},
};

static const char *const variables[][2] = {
    {"KTUNE_DB",
     "the database, unless --db names one; else it is ktune/ktune.db under XDG_DATA_HOME or ~/.local/share"},
    {"KTUNE_DEVICE", "the device, unless --device names one"},
    {"KTUNE_HIP",
     "the HIP runtime to load; by default it is looked for under ROCM_PATH and in the usual places"},
    {"KTUNE_HIPRTC", "the hipRTC library to load; by default it is looked for in the same places"},
    {"KTUNE_MISS_LOG", "the file where the library logs misses, and that tune --misses reads"},
    {"KTUNE_NVCC",
     "the nvcc to run; by default it is looked for on PATH, under CUDA_PATH and in the usual places"},
    {"KTUNE_NVRTC",
     "the NVRTC library to load; by default it is looked for under CUDA_PATH and in the usual places"},
    {"NO_COLOR", "turns colour off, unless it is empty"},
    {"TERM", "if it is dumb, there is no colour, and progress is printed as plain lines"},
    {"TMPDIR", "where nvcc gets a folder for its files"},
};

/* Escapes the characters that troff would typeset, so that commands copied from the page still run. */
static void print_text(const char *font, const char *string, const char *after, FILE *out)
{
    static const char special[] = "-\\'`\"^~";
    static const char *const escapes[] = {"\\-", "\\e", "\\(aq", "\\(ga", "\\(dq", "\\(ha", "\\(ti"};
    fprintf(out, "\\f%s", font);
    for (; *string; string++) {
        const char *found = strchr(special, *string);
        if (found)
            fputs(escapes[found - special], out);
        else
            fputc(*string, out);
    }
    fprintf(out, "\\fR%s", after);
}

static void print_entry(const char *name, const char *operand, const char *meaning, FILE *out)
{
    fputs(".TP\n", out);
    print_text("B", name, operand ? " " : "\n", out);
    if (operand)
        print_text("I", operand, "\n", out);
    print_text("R", meaning, "\n", out);
}

static void print_command(const struct command *entry, FILE *out)
{
    print_entry(entry->name, entry->operand, entry->summary, out);
    fputs(".IP\nFlags:\n", out);
    EACH_FLAG (i, entry->flags)
        print_text("B", flag_describe(i)->name, "\n", out);
    fputs(".IP\nExample: ktune\n", out);
    print_text("R", entry->example, "\n", out);
}

void manual_print(command_table table, FILE *out)
{
    fprintf(out, "%s.SH COMMANDS\n", opening);
    for (size_t i = 0; i < table.count; i++)
        print_command(&table.items[i], out);
    fputs(".SH FLAGS\nA value follows its flag after a space or =.\n", out);
    for (flag i = 0; i < FLAG_COUNT; i++) {
        const struct flag_description *entry = flag_describe(i);
        print_entry(entry->name, entry->operand, entry->help, out);
    }
    fputs(".SH EXIT STATUS\n", out);
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        print_entry(statuses[i][0], NULL, statuses[i][1], out);
    fputs(".SH ENVIRONMENT\n", out);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        print_entry(variables[i][0], NULL, variables[i][1], out);
    fputs(".SH SEE ALSO\nThe full manual is the folder docs of ktune's source.\n", out);
}
