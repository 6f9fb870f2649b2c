#include "tuner/interop/export/header.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "tuner/interop/export/implied.h"
#include "tuner/interop/export/pairs.h"

static const char opening[] =
    "/* Tuned configurations, written by `ktune db export --format header`. It needs no library.\n"
    " *\n"
    " *     ktune_winner_key key = {\"gemm\", device_name, NULL, NULL, NULL, 0};\n"
    " *     ktune_winner_size sizes[] = {{\"m\", m}, {\"n\", n}, {\"k\", k}};\n"
    " *     const ktune_winner *best = ktune_winner_find(&key, sizes, 3, &exact);\n"
    " *     tile = ktune_winner_get(best, \"TILE_M\")->integer;\n"
    " *\n"
    " * The template's constraints are not here: check a winner that is not exact before you launch it. */\n"
    "#ifndef KTUNE_WINNERS_H\n"
    "#define KTUNE_WINNERS_H\n"
    "\n"
    "#include <stddef.h>\n"
    "#include <string.h>\n"
    "\n"
    "typedef struct ktune_winner_key {\n"
    "    const char *kernel, *device;\n"
    "    const char *settings, *tag; /* as in the table below; NULL asks for none */\n"
    "    const char *backend;        /* NULL asks for any */\n"
    "    int cold_cache;\n"
    "} ktune_winner_key;\n"
    "\n"
    "typedef struct ktune_winner_size {\n"
    "    const char *name;\n"
    "    long long value;\n"
    "} ktune_winner_size;\n"
    "\n"
    "typedef struct ktune_winner_value {\n"
    "    const char *name;\n"
    "    long long integer;  /* of a whole number or a boolean */\n"
    "    double real;        /* of any number */\n"
    "    const char *string; /* NULL unless it is one */\n"
    "} ktune_winner_value;\n"
    "\n"
    "typedef struct ktune_winner {\n"
    "    ktune_winner_key key;\n"
    "    const ktune_winner_size *sizes;   /* both end with a NULL name */\n"
    "    const ktune_winner_value *values;\n"
    "    double time_ms;\n"
    "    int only_exact; /* it gave wrong results elsewhere, so it is no answer for other sizes */\n"
    "    int needed_sizes; /* those that come first. A caller may leave out the others */\n"
    "} ktune_winner;\n"
    "\n";

static const char closing[] =
    "    {{NULL, NULL, NULL, NULL, NULL, 0}, NULL, NULL, 0, 0, 0}};\n"
    "\n"
    "/* The squared logarithm of a ratio of sizes, without libm. */\n"
    "static inline double ktune_winner_apart(long long a, long long b)\n"
    "{\n"
    "    double x = a > 0 ? (double)a : 0.5, y = b > 0 ? (double)b : 0.5;\n"
    "    double ratio = x > y ? x / y : y / x, logarithm = 0;\n"
    "    for (; ratio >= 2; ratio /= 2)\n"
    "        logarithm += 0.6931471805599453;\n"
    "    double z = (ratio - 1) / (ratio + 1), term = 2 * z;\n"
    "    for (int i = 1; i < 24; i += 2, term *= z * z)\n"
    "        logarithm += term / i;\n"
    "    return logarithm * logarithm + (a != b ? 1e-40 : 0);\n"
    "}\n"
    "\n"
    "static inline int ktune_winner_matches(const ktune_winner_key *stored, const ktune_winner_key *wanted)\n"
    "{\n"
    "    return !strcmp(stored->kernel, wanted->kernel) && !strcmp(stored->device, wanted->device) &&\n"
    "           !strcmp(stored->settings, wanted->settings ? wanted->settings : \"\") &&\n"
    "           !strcmp(stored->tag, wanted->tag ? wanted->tag : \"\") &&\n"
    "           (!wanted->backend || !strcmp(stored->backend, wanted->backend)) &&\n"
    "           !stored->cold_cache == !wanted->cold_cache;\n"
    "}\n"
    "\n"
    "/* The winner at these sizes, else the best that is not known to be wrong at the nearest sizes by\n"
    " * ratios; NULL if the key has none, or one of its sizes is not given. `exact` may be NULL. It reads\n"
    " * the whole table, so keep the answer. */\n"
    "static inline const ktune_winner *ktune_winner_find(const ktune_winner_key *key,\n"
    "                                                    const ktune_winner_size *sizes, size_t size_count,\n"
    "                                                    int *exact)\n"
    "{\n"
    "    const ktune_winner *best = NULL;\n"
    "    double least = 0;\n"
    "    for (const ktune_winner *next = ktune_winners; next->sizes; next++) {\n"
    "        if (!ktune_winner_matches(&next->key, key))\n"
    "            continue;\n"
    "        double distance = 0;\n"
    "        const ktune_winner_size *size = next->sizes;\n"
    "        for (; size->name; size++) {\n"
    "            size_t i = 0;\n"
    "            while (i < size_count && strcmp(sizes[i].name, size->name) != 0)\n"
    "                i++;\n"
    "            if (i < size_count)\n"
    "                distance += ktune_winner_apart(sizes[i].value, size->value);\n"
    "            else if (size - next->sizes < next->needed_sizes)\n"
    "                break;\n"
    "        }\n"
    "        if (!size->name && !(next->only_exact && distance > 0) && (!best || distance < least)) {\n"
    "            best = next;\n"
    "            least = distance;\n"
    "        }\n"
    "    }\n"
    "    if (exact)\n"
    "        *exact = best && least <= 0;\n"
    "    return best;\n"
    "}\n"
    "\n"
    "/* NULL if there is no such parameter, or no winner. */\n"
    "static inline const ktune_winner_value *ktune_winner_get(const ktune_winner *winner, const char *name)\n"
    "{\n"
    "    for (const ktune_winner_value *next = winner ? winner->values : NULL; next && next->name; next++)\n"
    "        if (!strcmp(next->name, name))\n"
    "            return next;\n"
    "    return NULL;\n"
    "}\n"
    "\n"
    "#endif\n";

/* Octal escapes end after three digits, unlike hexadecimal ones. A question mark could start a trigraph. */
static void write_literal(const char *string, const char *after, text *out)
{
    text_add(out, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at < ' ' || *at > '~' || strchr("\"\\?", *at))
            text_format(out, "\\%03o", *at);
        else
            text_append(out, at, 1);
    }
    text_format(out, "\"%s", after);
}

static void write_value(value item, bool is_size, text *out)
{
    int64_t whole = 0;
    double real = value_is_number(item) ? value_as_real(item) : 0;
    if (!value_as_whole(item, &whole))
        whole = 0;
    /* The least integer has no literal. */
    if (whole == INT64_MIN)
        text_format(out, "%lldLL - 1", (long long)whole + 1);
    else
        text_format(out, "%lld", (long long)whole);
    if (is_size)
        return;
    text_format(out, ", %s, ", number_shortest(isfinite(real) ? real : 0).text);
    if (item.kind == VALUE_STRING)
        write_literal(item.string, "", out);
    else
        text_add(out, "NULL");
}

static void write_pairs(const char *pairs, bool are_sizes, text *out)
{
    arena memory = {0};
    text_add(out, "[] = {");
    for (const char *at = pairs; *at && !out->failed; at += *at == ',') {
        size_t length = pair_length(at);
        char *name = arena_copy(&memory, at, length), *equals = name ? strchr(name, '=') : NULL;
        value item = equals ? value_parse(&memory, equals + 1) : value_integer(0);
        out->failed |= !name || item.kind == VALUE_FAULT;
        if (equals) {
            *equals = '\0';
            text_add(out, "{");
            write_literal(name, ", ", out);
            write_value(item, are_sizes, out);
            text_add(out, "}, ");
        }
        at += length;
    }
    text_add(out, are_sizes ? "{NULL, 0}};\n" : "{NULL, 0, 0, NULL}};\n");
    arena_free(&memory);
}

static ktune_status write_winner(const header_entry *chosen, size_t number, implied_values *implied,
                                 arena *memory, text *arrays, text *rows)
{
    const series_key *key = &chosen->series->key;
    const char *sizes = NULL, *config = NULL;
    pair_list needed;
    TRY(pairs_parse(memory, chosen->row->sizes, &needed));
    TRY(implied_complete_sizes(implied, key->kernel, chosen->row->sizes, memory, &sizes));
    TRY(implied_complete_config(implied, key->kernel, chosen->config, memory, &config));
    text_format(arrays, "static const ktune_winner_size ktune_winner_sizes_%zu", number);
    write_pairs(sizes, true, arrays);
    text_format(arrays, "static const ktune_winner_value ktune_winner_values_%zu", number);
    write_pairs(config, false, arrays);

    const char *fields[] = {key->kernel, key->device.model, key->settings, key->tag, key->device.backend};
    text_add(rows, "    {{");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        write_literal(fields[i], ", ", rows);
    text_format(rows, "%d}, ktune_winner_sizes_%zu, ktune_winner_values_%zu, %s, %d, %zu},\n",
                strcmp(key->timing, "cold") == 0, number, number,
                number_shortest(fmin(chosen->time_ms, 1e300)).text, chosen->only_exact, needed.count);
    return KTUNE_OK;
}

/* Without the characters that could end the comment, begin another, or form a trigraph. */
static void write_goal(const tuning_goal *goal, text *out)
{
    text described = {0};
    goal_describe(goal, &described);
    text_add(out, "/* Each winner is the configuration ");
    for (const char *at = text_string(&described); *at; at++) {
        text_append(out, *at == '?' || *at == '\\' || *at < ' ' ? " " : at, 1);
        if ((*at == '*' && at[1] == '/') || (*at == '/' && at[1] == '*'))
            text_add(out, " ");
    }
    text_add(out, ". */\n");
    out->failed |= described.failed;
    text_free(&described);
}

ktune_status export_header(store *db, const header_request *request, const logger *log, text *out)
{
    header_entries chosen;
    text rows = {0};
    ktune_status status = header_entries_choose(db, request, log, &chosen);
    text_add(out, opening);
    if (!goal_is_time(&request->goal))
        write_goal(&request->goal, out);
    implied_values implied = {.given = request->kernel ? request->template : NULL};
    arena memory = {0};
    for (size_t i = 0; i < chosen.entries.count && !status; i++) {
        arena_reset(&memory);
        status = write_winner(&chosen.entries.items[i], i, &implied, &memory, out, &rows);
    }
    arena_free(&memory);
    implied_values_free(&implied);
    text_format(out, "\nstatic const ktune_winner ktune_winners[] = {\n%s%s", text_string(&rows), closing);
    out->failed |= rows.failed;
    text_free(&rows);
    header_entries_free(&chosen);
    TRY(status);
    return text_status(out);
}
