/* CSV as in RFC 4180, with a column for each parameter of any selected kernel. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "tuner/interop/export/formats.h"

static const char *const leading[] = {"kernel",  "settings", "backend", "device_name",
                                      "problem", "tag",      "timing"};
static const char *const trailing[] = {"date",    "host", "driver", "compiler",
                                       "version", "rule", "data",   "message"};
/* Between the parameters and those are the status and the metrics. These columns follow a metric. */
static const char *const after_time[] = {"low_ms", "high_ms", "samples"}, after_work[] = "winner";

typedef struct csv_writer {
    text *out;
    arena memory, scratch; /* for the whole file, and for one row */
    ARRAY(const char *) parameters;
    selected_study study;
    const char *winner; /* its configuration, or NULL */
} csv_writer;

static void add_plain(text *out, const char *cell)
{
    text_format(out, "%s,", cell);
}

/* A spreadsheet would run text that starts like a formula, unless an apostrophe precedes it. */
static void add_text(text *out, const char *cell)
{
    char first = cell[strspn(cell, " ")];
    const char *guard = first && strchr("=+-@\t\r\n", first) ? "'" : "";
    if (!*guard && !strpbrk(cell, ",;\"\t\r\n")) {
        add_plain(out, cell);
        return;
    }
    text_format(out, "\"%s", guard);
    for (const char *at = cell; *at; at++)
        text_append(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    add_plain(out, "\"");
}

/* The store has 0 for what is not known. */
static void add_real(text *out, double number)
{
    add_plain(out, number > 0 ? number_shortest(number).text : "");
}

static void add_count(text *out, int64_t count)
{
    if (count)
        text_format(out, "%lld", (long long)count);
    add_plain(out, "");
}

static void end_row(text *out)
{
    text_truncate(out, out->length - (out->length > 0));
    text_add(out, "\r\n");
}

static bool is_listed(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static ktune_status note_parameters(void *context, const measurement *fact)
{
    csv_writer *state = context;
    pair_list config;
    arena_reset(&state->scratch);
    TRY(pairs_parse(&state->scratch, fact->config, &config));
    for (size_t i = 0; i < config.count; i++) {
        if (is_listed(config.items[i].name, state->parameters.items, state->parameters.count))
            continue;
        const char *name = arena_string(&state->memory, config.items[i].name);
        TRY(name ? ARRAY_PUSH(&state->parameters, name) : KTUNE_NO_MEMORY);
    }
    return KTUNE_OK;
}

static bool is_reserved(const char *name)
{
    for (metric_id i = 0; i < METRIC_COUNT; i++)
        if (strcmp(name, metric_table[i].name) == 0)
            return true;
    return is_listed(name, leading, COUNT_OF(leading)) || is_listed(name, trailing, COUNT_OF(trailing)) ||
           is_listed(name, after_time, COUNT_OF(after_time)) || strcmp(name, after_work) == 0 ||
           strcmp(name, "status") == 0;
}

static void add_metric_names(text *out)
{
    for (metric_id i = 0; i < METRIC_COUNT; i++) {
        add_plain(out, metric_table[i].name);
        for (size_t k = 0; i == METRIC_TIME && k < COUNT_OF(after_time); k++)
            add_plain(out, after_time[k]);
        if (i == METRIC_WORK)
            add_plain(out, after_work);
    }
}

static void add_metrics(text *out, const metrics *values, bool is_winner)
{
    for (metric_id i = 0; i < METRIC_COUNT; i++) {
        if (metric_table[i].is_count)
            add_count(out, (int64_t)metrics_get(values, i));
        else
            add_real(out, metrics_get(values, i));
        if (i == METRIC_TIME) {
            add_real(out, values->time.low_ms);
            add_real(out, values->time.high_ms);
            add_count(out, values->time.samples);
        }
        if (i == METRIC_WORK)
            add_plain(out, is_winner ? "1" : "0");
    }
}

static void add_heading(csv_writer *state)
{
    for (size_t i = 0; i < COUNT_OF(leading); i++)
        add_plain(state->out, leading[i]);
    for (size_t i = 0; i < state->parameters.count; i++) {
        const char *name = state->parameters.items[i];
        if (is_reserved(name))
            text_add(state->out, "config.");
        add_text(state->out, name);
    }
    add_plain(state->out, "status");
    add_metric_names(state->out);
    for (size_t i = 0; i < COUNT_OF(trailing); i++)
        add_plain(state->out, trailing[i]);
    end_row(state->out);
}

static void add_config(const csv_writer *state, pair_list config)
{
    for (size_t i = 0; i < state->parameters.count; i++) {
        const value *item = pairs_find(config, state->parameters.items[i]);
        if (item && item->kind != VALUE_STRING)
            value_print(*item, state->out);
        add_text(state->out, item && item->kind == VALUE_STRING ? item->string : "");
    }
}

static ktune_status add_row(void *context, const measurement *fact)
{
    csv_writer *state = context;
    text *out = state->out;
    const series_key *key = state->study.key;
    const char *first[] = {key->kernel,       key->settings,           key->device.backend,
                           key->device.model, state->study.row->sizes, key->tag,
                           key->timing};
    const char *last[] = {fact->made.host, key->device.driver, key->compiler, key->version,
                          key->rule,       key->data,          fact->message};
    bool correct = fact->status == TRIAL_OK;
    pair_list config;
    arena_reset(&state->scratch);
    TRY(pairs_parse(&state->scratch, fact->config, &config));
    for (size_t i = 0; i < COUNT_OF(first); i++)
        add_text(out, first[i]);
    add_config(state, config);
    add_plain(out, trial_status_name(fact->status));
    add_metrics(out, &fact->metrics, correct && state->winner && strcmp(state->winner, fact->config) == 0);
    add_plain(out, clock_date_text(fact->made.date).text);
    for (size_t i = 0; i < COUNT_OF(last); i++)
        add_text(out, last[i]);
    end_row(out);
    return text_status(out);
}

static ktune_status write_rows(store *db, const export_scope *chosen, csv_writer *state)
{
    for (size_t i = 0; i < chosen->studies.count; i++)
        TRY(store_each_measurement(db, chosen->studies.items[i].row->study, note_parameters, state));
    add_heading(state);
    for (size_t i = 0; i < chosen->studies.count; i++) {
        state->study = chosen->studies.items[i];
        TRY(ranking_winner(db, state->study.row->study, &state->memory, &state->winner));
        TRY(store_each_measurement(db, state->study.row->study, add_row, state));
    }
    return KTUNE_OK;
}

ktune_status export_csv(store *db, const export_scope *chosen, text *out)
{
    csv_writer state = {.out = out};
    ktune_status status = write_rows(db, chosen, &state);
    free((void *)state.parameters.items);
    arena_free(&state.scratch);
    arena_free(&state.memory);
    return status;
}
