#include "tuner/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "tuner/interop/export/scope.h"
#include "tuner/report/page.h"
#include "tuner/report/study.h"

/* Beyond the first study, these bound what the page has in full. Of the others it has the winners. */
enum { MAX_FULL_STUDIES = 128, MAX_FULL_MEASUREMENTS = 250000 };

/* What makes a study the one to open on, the weightiest last. */
enum {
    HAS_WINNER = 1 << 0,
    AT_DEFAULT_SIZES = 1 << 1,
    IS_CURRENT = 1 << 2,
    ON_SAME_DRIVER = 1 << 3,
    ON_WANTED_DEVICE = 1 << 4,
    AT_GIVEN_SIZES = 1 << 5
};

typedef struct entry {
    const site *place;
    const series_entry *series;
    const size_entry *from;
    const char *outdated; /* why a lookup would not take it for exact; or NULL */
    unsigned merit;
} entry;

typedef struct report {
    const report_request *request;
    store *db;
    ranked_table table;
    device_info named; /* the user's device, else the default one */
    bool has_named;
    const char *wanted; /* the model to open on; or NULL */
    site *sites;
    size_t site_count;
    ARRAY(entry) entries; /* by merit */
    json_writer data;
} report;

static bool is_asked_for(const report_request *request, const ranked_series *series)
{
    return series->study_count && strcmp(series->key.tag, request->tag) == 0 &&
           strcmp(series->key.timing, request->cold_cache ? "cold" : "warm") == 0;
}

static ktune_status choose_device(report *state)
{
    const report_request *request = state->request;
    const kernel_template *template = request->instance->kernel->template;
    for (size_t i = 0; request->device && i < state->table.series.count; i++)
        if (strcmp(state->table.series.items[i].key.device.model, request->device) == 0)
            state->wanted = request->device;
    if (state->wanted || (!request->device && !template->stage_count))
        return KTUNE_OK;
    ktune_status status = device_open_for(request->device, template, &state->named);
    state->has_named = status == KTUNE_OK;
    state->wanted = state->has_named ? state->named.properties.name : NULL;
    /* Without --device, a machine that has none will do. */
    if (!status || !request->device)
        return KTUNE_OK;
    /* What has no colon was meant as a stored name. */
    state->wanted = request->device;
    return strchr(request->device, ':') ? status : KTUNE_OK;
}

static ktune_status open_sites(report *state)
{
    if (!(state->sites = ARENA_NEW(&state->table.memory, site, state->table.series.count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < state->table.series.count; i++) {
        const ranked_series *series = &state->table.series.items[i];
        bool skipped = !is_asked_for(state->request, series);
        for (size_t k = 0; k < state->site_count; k++)
            skipped = skipped || site_is(&state->sites[k], &series->key.device);
        if (skipped)
            continue;
        site *place = &state->sites[state->site_count];
        ktune_status status = site_open(place, state->request, &series->key.device,
                                        state->has_named ? &state->named : NULL, state->db);
        if (!status) {
            state->site_count++;
            continue;
        }
        site_close(place);
        TRY(status == KTUNE_INVALID_INPUT ? KTUNE_OK : status);
        log_write(state->request->log, KTUNE_LOG_WARNING, "the results of %s are left out: %s",
                  series->key.device.model, error_message());
    }
    return KTUNE_OK;
}

static const char *why_outdated(const site *place, const series_entry *series, const size_entry *from)
{
    if (!series->same_version)
        return "another version of the kernel";
    if (!series->same_rule)
        return "another verification rule";
    for (const series_entry *trusted = place->known.series.items; trusted < series; trusted++) {
        const size_entry *rival = NULL;
        if (series_entry_nearest(&place->known, trusted, from->sizes, &rival, 1) &&
            rival->row->top_config_bytes && sizes_distance(place->kernel, rival->sizes, from->sizes) == 0)
            return "another compiler or other data files";
    }
    return NULL;
}

static unsigned merit_of(const report *state, const entry *study)
{
    const report_request *request = state->request;
    const device_key *device = &study->series->series->key.device;
    unsigned merit = AT_GIVEN_SIZES | AT_DEFAULT_SIZES;
    for (uint32_t i = 0; i < request->instance->kernel->template->size_count; i++)
        if (request->instance->kernel->template->sizes[i].key &&
            study->from->sizes[i] != request->instance->sizes[i])
            merit &= request->given >> i & 1 ? 0 : AT_GIVEN_SIZES;
    if (state->wanted && strcmp(device->model, state->wanted) == 0)
        merit |= ON_WANTED_DEVICE;
    if (merit & ON_WANTED_DEVICE && state->has_named &&
        properties_backend_is(&state->named.properties, device->backend) &&
        strcmp(device->driver, state->named.properties.driver) == 0)
        merit |= ON_SAME_DRIVER;
    return merit | (study->outdated ? 0 : IS_CURRENT) | (study->from->row->top_config_bytes ? HAS_WINNER : 0);
}

static int by_merit(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    int order = THREE_WAY(b->merit, a->merit);
    order = order ? order : THREE_WAY(b->from->row->date, a->from->row->date);
    return order ? order : THREE_WAY(a->from->row->study, b->from->row->study);
}

/* A size that the template has since forbidden cannot be looked up, and so is not reported. */
static ktune_status add_entry(report *state, const site *place, const series_entry *series,
                              const size_entry *from)
{
    kernel_instance instance;
    ktune_status status = site_instance(place, from->sizes, &instance);
    instance_close(&instance);
    if (status)
        return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
    entry fresh = {place, series, from, why_outdated(place, series, from), 0};
    fresh.merit = merit_of(state, &fresh);
    return ARRAY_PUSH(&state->entries, fresh);
}

static ktune_status list_entries(report *state)
{
    for (const site *place = state->sites; place < state->sites + state->site_count; place++) {
        for (size_t a = 0; a < place->known.series.count; a++) {
            const series_entry *series = &place->known.series.items[a];
            for (size_t i = 0; i < series->size_count && site_is(place, &series->series->key.device); i++)
                TRY(add_entry(state, place, series, &series->sizes[i]));
        }
    }
    array_sort(state->entries.items, state->entries.count, sizeof(entry), by_merit);
    return KTUNE_OK;
}

static void append_choice(const series_key *key, const char *sizes, bool is_first)
{
    text flags = {0};
    text_format(&flags, "--device '%s'", key->device.model);
    if (*sizes)
        scope_add_flag(&flags, "--problem", sizes);
    if (*key->settings)
        scope_add_flag(&flags, "--set", key->settings);
    if (*key->tag)
        scope_add_flag(&flags, "--tag", key->tag);
    text_add(&flags, strcmp(key->timing, "cold") == 0 ? " --cold-cache" : "");
    error_append("%s\n  %s", is_first ? "; it has results for:" : "", text_string(&flags));
    text_free(&flags);
}

/* Ends the error message with what the store does have of this kernel. */
static ktune_status refuse_with_choices(const report *state)
{
    enum { SHOWN = 6 };
    ranked_table all = {0};
    size_t count = 0;
    ktune_status status = state->db ? ranking_load(state->db, NULL, NULL, &all) : KTUNE_OK;
    for (size_t i = 0; i < all.series.count; i++) {
        const ranked_series *series = &all.series.items[i];
        const series_key *key = &series->key;
        for (size_t k = 0; k < series->study_count; k++)
            if (strcmp(key->kernel, state->request->instance->kernel->key.kernel) == 0 && count++ < SHOWN)
                append_choice(key, series->studies[k].sizes, count == 1);
    }
    if (count > SHOWN)
        error_append("\n  and %zu more, which `ktune db list` shows", count - SHOWN);
    if (!count && !status)
        error_append("; `ktune tune` and `ktune db import` add some");
    ranking_free(&all);
    return status ? status : KTUNE_NOT_FOUND;
}

static ktune_status gather(report *state)
{
    const report_request *request = state->request;
    const series_key *key = &request->instance->kernel->key;
    if (state->db)
        TRY(ranking_load(state->db, key->kernel, key->settings, &state->table));
    ktune_status status = choose_device(state);
    if (status)
        return state->table.series.count ? refuse_with_choices(state) : status;
    TRY(open_sites(state));
    TRY(list_entries(state));
    unsigned needed = AT_GIVEN_SIZES | (request->device ? ON_WANTED_DEVICE : 0);
    if (state->entries.count && (state->entries.items[0].merit & needed) == needed)
        return KTUNE_OK;
    error_set("%s has no results of %s%s%s%s%s%s%s%s%s", request->database, key->kernel,
              *key->settings ? " with " : "", key->settings, request->device ? " on " : "",
              request->device ? state->wanted : "", request->given ? " at these sizes" : "",
              *request->tag ? " under the tag " : "", request->tag,
              request->cold_cache ? " with a cold cache" : "");
    return refuse_with_choices(state);
}

static void write_identity(const entry *study, json_writer *json)
{
    const series_key *key = &study->series->series->key;
    const kernel_template *template = study->place->kernel->template;
    const ranked_study *row = study->from->row;
    const char *texts[][2] = {{"device", key->device.model},
                              {"backend", key->device.backend},
                              {"architecture", key->device.architecture},
                              {"driver", key->device.driver},
                              {"compiler", key->compiler},
                              {"version", key->version},
                              {"rule", key->rule},
                              {"data", key->data},
                              {"outdated", study->outdated}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        json_write_string(json, texts[i][0], texts[i][1]);
    json_write_integer(json, "units", key->device.compute_units);
    json_write_integer(json, "measurements", row->successes + row->failures);
    json_write_integer(json, "date", row->date);
    json_write_boolean(json, "partial", row->partial);
    json_open_list(json, "sizes");
    for (uint32_t i = 0; i < template->size_count; i++)
        if (template->sizes[i].key)
            json_write_integer(json, NULL, study->from->sizes[i]);
    json_close_list(json);
}

static ktune_status write_study(report *state, const entry *study, bool in_full, report_summary *summary)
{
    roster list;
    ktune_status status = roster_open(&list, study->place, study->from->sizes);
    if (!status)
        status = (in_full ? roster_read_all : roster_read_winner)(&list, state->db, study->from->row->study);
    if (!status) {
        json_open_object(&state->data, NULL);
        write_identity(study, &state->data);
        study_write_winner(&list, &state->data);
        status = in_full ? study_write_details(&list, &state->data) : KTUNE_OK;
        json_close_object(&state->data);
    }
    if (!summary->studies++) {
        property_set_text(summary->device_name, study->series->series->key.device.model);
        memcpy(summary->sizes, list.instance.sizes, sizeof summary->sizes);
    }
    summary->configurations += in_full ? list.order.count : 0;
    roster_close(&list);
    return status;
}

static void write_request(const report_request *request, json_writer *json)
{
    const bound_kernel *kernel = request->instance->kernel;
    const kernel_template *template = kernel->template;
    json_write_string(json, "kernel", template->name);
    json_write_string(json, "description", template->description);
    json_write_string(json, "settings", kernel->key.settings);
    json_write_string(json, "tag", request->tag);
    json_write_boolean(json, "coldCache", request->cold_cache);
    json_write_string(json, "ktune", KTUNE_VERSION);
    json_write_integer(json, "date", clock_date());
    json_open_list(json, "conditions");
    for (const char *const *condition = request->conditions; *condition; condition++)
        json_write_string(json, NULL, *condition);
    json_close_list(json);
    json_open_list(json, "parameters");
    for (uint32_t i = 0; i < template->parameter_count; i++)
        json_write_string(json, NULL, template->parameters[i].name);
    json_close_list(json);
    json_open_list(json, "sizes");
    for (uint32_t i = 0; i < template->size_count; i++)
        if (template->sizes[i].key)
            json_write_string(json, NULL, template->sizes[i].name);
    json_close_list(json);
}

/* The page opens on the first study. */
static ktune_status write_data(report *state, report_summary *summary)
{
    size_t full_studies = 0;
    int64_t room = MAX_FULL_MEASUREMENTS;
    TRY(gather(state));
    json_open_object(&state->data, NULL);
    write_request(state->request, &state->data);
    json_open_list(&state->data, "studies");
    for (size_t i = 0; i < state->entries.count; i++) {
        const entry *study = &state->entries.items[i];
        int64_t measurements = study->from->row->successes + study->from->row->failures;
        bool in_full = i == 0 || (full_studies < MAX_FULL_STUDIES && measurements <= room);
        full_studies += in_full;
        room -= in_full ? measurements : 0;
        TRY(write_study(state, study, in_full, summary));
    }
    json_close_list(&state->data);
    json_close_object(&state->data);
    return text_status(&state->data.out);
}

ktune_status report_write(const report_request *request, text *page, report_summary *summary)
{
    report state = {.request = request};
    *summary = (report_summary){0};
    ktune_status status = store_open(request->database, STORE_READ, &state.db);
    store_warn_if_networked(state.db, request->log);
    if (!status || status == KTUNE_NOT_FOUND)
        status = write_data(&state, summary);
    if (!status)
        status = page_write(text_string(&state.data.out), page);
    text_free(&state.data.out);
    free(state.entries.items);
    for (size_t i = 0; i < state.site_count; i++)
        site_close(&state.sites[i]);
    ranking_free(&state.table);
    store_close(state.db);
    return status;
}
