/* CSV as in RFC 4180, with a column for each parameter of any selected kernel. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/name.h"
#include "base/number.h"
#include "tuner/interop/export/formats.h"
#include "tuner/interop/export/implied.h"

static const char *const leading[] = {"kernel",  "settings", "backend", "device_name",
                                      "problem", "tag",      "timing"};
static const char *const trailing[] = {"date",    "host", "driver", "compiler",
                                       "version", "rule", "data",   "message"};
/* Between the parameters and those are the status and the first metrics; the others come last, so that no
 * column ever moves. These columns follow a metric. */
static const char *const after_time[] = {"low_ms", "high_ms", "samples"}, after_work[] = "winner";

typedef struct csv_writer {
    text *out;
    arena memory, scratch; /* for the whole file, and for one row */
    ARRAY(const char *) parameters;
    ARRAY(const char *) metric_names; /* the template's and the imported ones */
    const kernel_template *template;
    stored_values declared; /* where there is a template, for the study */
    implied_values implied;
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

/* Both last until the next row. The energy and the error have columns of their own, and are not among them.
 */
static ktune_status read_row(csv_writer *state, const measurement *fact, pair_list *config,
                             result_metrics *others)
{
    arena_reset(&state->scratch);
    *others = (result_metrics){0};
    const char *whole = NULL;
    TRY(implied_complete_config(&state->implied, state->study.key->kernel, fact->config, &state->scratch,
                                &whole));
    TRY(pairs_parse(&state->scratch, whole, config));
    if (fact->status != TRIAL_OK)
        return KTUNE_OK;
    TRY(result_metrics_list(state->template ? &state->declared : NULL, *config, &fact->metrics,
                            fact->other_metrics, &state->scratch, others));
    for (metric_id i = METRIC_COLUMN_COUNT; i < METRIC_COUNT; i++) {
        if (metrics_has(&fact->metrics, i) && isfinite(metrics_get(&fact->metrics, i))) {
            others->items++;
            others->count--;
        }
    }
    return KTUNE_OK;
}

static ktune_status note_columns(void *context, const measurement *fact)
{
    csv_writer *state = context;
    pair_list config;
    result_metrics others;
    TRY(read_row(state, fact, &config, &others));
    for (size_t i = 0; i < others.count; i++) {
        if (name_is_among(others.items[i].name, state->metric_names.items, state->metric_names.count))
            continue;
        const char *name = arena_string(&state->memory, others.items[i].name);
        TRY(name ? ARRAY_PUSH(&state->metric_names, name) : KTUNE_NO_MEMORY);
    }
    for (size_t i = 0; i < config.count; i++) {
        if (name_is_among(config.items[i].name, state->parameters.items, state->parameters.count))
            continue;
        const char *name = arena_string(&state->memory, config.items[i].name);
        TRY(name ? ARRAY_PUSH(&state->parameters, name) : KTUNE_NO_MEMORY);
    }
    return KTUNE_OK;
}

static bool is_reserved(const char *name)
{
    for (metric_id i = 0; i < METRIC_COLUMN_COUNT; i++)
        if (strcmp(name, metric_table[i].name) == 0)
            return true;
    return name_is_among(name, leading, COUNT_OF(leading)) ||
           name_is_among(name, trailing, COUNT_OF(trailing)) ||
           name_is_among(name, after_time, COUNT_OF(after_time)) || strcmp(name, after_work) == 0 ||
           strcmp(name, "status") == 0;
}

static void add_metric_names(text *out)
{
    for (metric_id i = 0; i < METRIC_COLUMN_COUNT; i++) {
        add_plain(out, metric_table[i].name);
        for (size_t k = 0; i == METRIC_TIME && k < COUNT_OF(after_time); k++)
            add_plain(out, after_time[k]);
        if (i == METRIC_WORK)
            add_plain(out, after_work);
    }
}

static void add_metrics(text *out, const metrics *values, bool is_winner)
{
    for (metric_id i = 0; i < METRIC_COLUMN_COUNT; i++) {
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

/* A parameter keeps its name, and a metric that has the name of another column yields. */
static void add_last_names(csv_writer *state)
{
    const char *fixed[METRIC_COUNT - METRIC_COLUMN_COUNT];
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        fixed[i] = metric_table[METRIC_COLUMN_COUNT + i].name;
        if (name_is_among(fixed[i], state->parameters.items, state->parameters.count))
            text_add(state->out, "measured.");
        add_plain(state->out, fixed[i]);
    }
    for (size_t i = 0; i < state->metric_names.count; i++) {
        const char *name = state->metric_names.items[i];
        if (is_reserved(name) || name_is_among(name, fixed, COUNT_OF(fixed)) ||
            name_is_among(name, state->parameters.items, state->parameters.count))
            text_add(state->out, "metric.");
        add_text(state->out, name);
    }
}

static void add_last_metrics(const csv_writer *state, const metrics *values, result_metrics others)
{
    for (metric_id i = METRIC_COLUMN_COUNT; i < METRIC_COUNT; i++) {
        double figure = metrics_get(values, i);
        if (metrics_has(values, i))
            text_add(state->out, isinf(figure) ? "inf" : number_shortest(figure).text);
        add_plain(state->out, "");
    }
    for (size_t i = 0; i < state->metric_names.count; i++) {
        const result_metric *found = result_metrics_find(others, state->metric_names.items[i]);
        add_plain(state->out, found ? number_shortest(found->figure).text : "");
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
    add_last_names(state);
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
    result_metrics others;
    TRY(read_row(state, fact, &config, &others));
    for (size_t i = 0; i < COUNT_OF(first); i++)
        add_text(out, first[i]);
    add_config(state, config);
    add_plain(out, trial_status_name(fact->status));
    add_metrics(out, &fact->metrics, correct && state->winner && strcmp(state->winner, fact->config) == 0);
    add_plain(out, clock_date_text(fact->made.date).text);
    for (size_t i = 0; i < COUNT_OF(last); i++)
        add_text(out, last[i]);
    add_last_metrics(state, &fact->metrics, others);
    end_row(out);
    return text_status(out);
}

static ktune_status visit_study(store *db, selected_study study, measurement_visitor visit, csv_writer *state)
{
    pair_list settings, sizes;
    state->study = study;
    TRY(pairs_parse(&state->memory, study.key->settings, &settings));
    TRY(pairs_parse(&state->memory, study.row->sizes, &sizes));
    if (state->template)
        stored_values_open(&state->declared, state->template, settings, sizes);
    ktune_status status = store_each_measurement(db, study.row->study, visit, state);
    stored_values_close(&state->declared);
    return status;
}

static ktune_status write_rows(store *db, const export_scope *chosen, csv_writer *state)
{
    for (size_t i = 0; i < chosen->studies.count; i++)
        TRY(visit_study(db, chosen->studies.items[i], note_columns, state));
    add_heading(state);
    for (size_t i = 0; i < chosen->studies.count; i++) {
        TRY(ranking_winner(db, chosen->studies.items[i].row->study, &state->memory, &state->winner));
        TRY(visit_study(db, chosen->studies.items[i], add_row, state));
    }
    return KTUNE_OK;
}

ktune_status export_csv(store *db, const export_scope *chosen, const kernel_template *template, text *out)
{
    csv_writer state = {.out = out, .template = template, .implied.given = template};
    ktune_status status = write_rows(db, chosen, &state);
    free((void *)state.parameters.items);
    free((void *)state.metric_names.items);
    implied_values_free(&state.implied);
    arena_free(&state.scratch);
    arena_free(&state.memory);
    return status;
}
