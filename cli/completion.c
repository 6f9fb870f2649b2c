/* The bash completion script. It is self-contained, and never runs ktune, which would load drivers. */
#include <regex.h>
#include <string.h>

#include "cli/help.h"
#include "device/backend.h"
#include "device/profile/profile.h"
#include "kernels/template/load.h"

/* Bash splits words at ':' and '=', so the script splits the line itself, and strips what precedes those
 * characters from the completions. */
static const char script[] =
    "_ktune_offer() {\n"
    "    local word\n"
    "    for word in \"${@:2}\"; do\n"
    "        [[ $word == \"$1\"* ]] && COMPREPLY+=(\"${word#\"${1%\"${1##*:}\"}\"}\")\n"
    "    done\n"
    "}\n"
    "\n"
    "_ktune_offer_files() {\n"
    "    compopt -o filenames 2>/dev/null\n"
    "    mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen -f -- \"$1\")\n"
    "}\n"
    "\n"
    "_ktune() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words current previous name operand='' choices=() flags=() "
    "names=()\n"
    "    # shellcheck disable=SC2162 # a backslash keeps a blank within its word\n"
    "    read -a words <<<\"$line\"\n"
    "    [[ $line == *[^\\\\][[:blank:]] ]] && words+=('')\n"
    "    [[ ${words[1]} == help && ${#words[@]} -gt 2 ]] && words=(\"${words[@]:1}\")\n"
    "    current=${words[-1]} previous=${words[-2]} COMPREPLY=()\n"
    "    if ((${#words[@]} == 2)); then\n"
    "        _ktune_group '' && _ktune_offer \"$current\" \"${names[@]}\" help --help --version\n"
    "        return 0\n"
    "    elif _ktune_group \"${words[1]}\"; then\n"
    "        ((${#words[@]} == 3)) && { _ktune_offer \"$current\" \"${names[@]}\"; return 0; }\n"
    "        name=\"${words[1]} ${words[2]}\"\n"
    "    else\n"
    "        name=${words[1]}\n"
    "    fi\n"
    "    _ktune_command \"$name\"\n"
    "    if [[ $current == --*=* ]]; then\n"
    "        previous=${current%%=*} current=${current#*=}\n"
    "    elif [[ $current == -* ]]; then\n"
    "        _ktune_offer \"$current\" \"${flags[@]}\"\n"
    "        return 0\n"
    "    fi\n"
    "    _ktune_flag \"$previous\"\n"
    "    _ktune_offer \"$current\" \"${choices[@]}\"\n"
    "    [[ ${COMPREPLY[*]} == *: ]] && compopt -o nospace 2>/dev/null\n"
    "    case $operand:$current in\n"
    "    D:replay:* | D:profile:*[./]*) _ktune_offer_files \"${current#*:}\" ;;\n"
    "    TEMPLATE:* | T:*)\n"
    "        _ktune_offer \"$current\" \"${_ktune_builtins[@]}\"\n"
    "        _ktune_offer_files \"$current\"\n"
    "        ;;\n"
    "    *=FILE:*=*) _ktune_offer_files \"${current#*=}\" ;;\n"
    "    FILE:* | FOLDER:* | REMOTE:* | SOURCE:*) _ktune_offer_files \"$current\" ;;\n"
    "    esac\n"
    "    return 0\n"
    "}\n"
    "\n"
    "complete -F _ktune ktune\n";

static void print_operand(const char *operand, FILE *out)
{
    operand = operand ? operand + (*operand == '[') : "";
    fprintf(out, "operand='%.*s'", (int)strcspn(operand, "]."), operand);
}

static bool has_new_first_word(command_table table, size_t index)
{
    const char *name = table.items[index].name;
    for (size_t i = 0; i < index; i++)
        if (strncmp(table.items[i].name, name, strcspn(name, " ") + 1) == 0)
            return false;
    return true;
}

static void print_groups(command_table table, FILE *out)
{
    fputs("_ktune_group() {\n    names=()\n    [[ -z $1 ]] && names=(", out);
    for (size_t i = 0; i < table.count; i++)
        if (has_new_first_word(table, i))
            fprintf(out, " %.*s", (int)strcspn(table.items[i].name, " "), table.items[i].name);
    fputs(" )\n", out);
    for (size_t i = 0; i < table.count; i++) {
        const char *name = table.items[i].name, *blank = strchr(name, ' ');
        if (blank)
            fprintf(out, "    [[ $1 == %.*s ]] && names+=(%s)\n", (int)(blank - name), name, blank + 1);
    }
    fputs("    ((${#names[@]}))\n}\n\n", out);
}

static void print_commands(command_table table, FILE *out)
{
    fputs("_ktune_command() {\n    case $1 in\n", out);
    for (size_t i = 0; i < table.count; i++) {
        fprintf(out, "    '%s') ", table.items[i].name);
        print_operand(table.items[i].operand, out);
        fputs(" flags=(", out);
        EACH_FLAG (k, flags_with_help(table.items[i].flags))
            fprintf(out, " %s", flag_describe(k)->name);
        fputs(" ) ;;\n", out);
    }
    fputs("    esac\n}\n\n", out);
}

/* The words of the first "a, b or c" in a flag's help, or its only word. */
static void print_choices(const char *help, FILE *out)
{
    regex_t pattern;
    regmatch_t list;
    if (regcomp(&pattern, "([a-z0-9]+, )*[a-z0-9]+ or [a-z0-9]+|^[a-z0-9]+$", REG_EXTENDED) != 0)
        return;
    if (regexec(&pattern, help, 1, &list, 0) == 0)
        for (const char *at = help + list.rm_so; at < help + list.rm_eo; at += strcspn(at, " ") + 1)
            if (!name_starts_with(at, "or "))
                fprintf(out, " %.*s", (int)MINIMUM(strcspn(at, ", "), (size_t)(help + list.rm_eo - at)), at);
    regfree(&pattern);
}

static void print_flags(FILE *out)
{
    fputs("_ktune_flag() {\n    case $1 in\n", out);
    for (flag i = 0; i < FLAG_COUNT; i++) {
        const struct flag_description *entry = flag_describe(i);
        if (!entry->operand)
            continue;
        fprintf(out, "    %s", entry->name);
        if (flag_short_name(i))
            fprintf(out, " | %s", flag_short_name(i));
        fputs(") ", out);
        print_operand(entry->operand, out);
        fputs(" choices=(", out);
        for (size_t k = 0; i == FLAG_DEVICE && backends[k]; k++)
            fprintf(out, " %s:0", backends[k]->name);
        if (i == FLAG_DEVICE)
            fputs(" replay: none", out);
        for (size_t k = 0; i == FLAG_DEVICE && profile_name(k); k++)
            fprintf(out, " profile:%s", profile_name(k));
        if (!strcmp(entry->operand, "NAME") || !strcmp(entry->operand, "NAMES") ||
            !strcmp(entry->operand, "WHAT"))
            print_choices(entry->help, out);
        fputs(" ) ;;\n", out);
    }
    fputs("    esac\n}\n\n", out);
}

void completion_print(command_table table, FILE *out)
{
    arena memory = {0};
    fputs("# shellcheck shell=bash\n# Completion for ktune " KTUNE_VERSION
          ", written by `ktune --completion`.\n\n_ktune_builtins=(",
          out);
    const char *name = NULL;
    for (size_t i = 0; (name = template_builtin(i, &memory)); i++)
        fprintf(out, " %s", name);
    arena_free(&memory);
    fputs(" )\n\n", out);
    print_groups(table, out);
    print_commands(table, out);
    print_flags(out);
    fputs(script, out);
}
