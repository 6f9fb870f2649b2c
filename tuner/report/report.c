#include "tuner/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "tuner/report/page.h"
#include "tuner/report/study.h"

/* Beyond the first study, these bound what the page has in full. Of the others it has the winners. */
enum { MAX_FULL_STUDIES = 128, MAX_FULL_MEASUREMENTS = 250000 };

/* The page first shows the study with the highest sum of these. */
enum {
    HAS_WINNER = 1 << 0,
    AT_DEFAULT_SIZES = 1 << 1,
    IS_CURRENT = 1 << 2,
    ON_SAME_DRIVER = 1 << 3,
    ON_WANTED_DEVICE = 1 << 4,
    AT_GIVEN_SIZES = 1 << 5
};

typedef struct entry {
    const stored_device *target;
    const series_entry *series;
    const size_entry *from;
    const char *outdated; /* why a lookup would not report it as exact; or NULL */
    unsigned priority;
} entry;

typedef struct report {
    const report_request *request;
    ranked_table table;
    device_info named; /* the user's device, else the default one */
    bool has_named;
    const char *wanted; /* the model to show first; or NULL */
    stored_device *devices;
    size_t device_count;
    ARRAY(entry) entries; /* by priority */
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
    /* If the user named no device, it is no error that the machine has none. */
    if (!status || !request->device)
        return KTUNE_OK;
    /* A name without a colon was meant as a stored name. */
    state->wanted = request->device;
    return strchr(request->device, ':') ? status : KTUNE_OK;
}

static ktune_status open_devices(report *state)
{
    if (!(state->devices = ARENA_NEW(&state->table.memory, stored_device, state->table.series.count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < state->table.series.count; i++) {
        const ranked_series *series = &state->table.series.items[i];
        bool skipped = !is_asked_for(state->request, series);
        for (size_t k = 0; k < state->device_count; k++)
            skipped = skipped || stored_device_is(&state->devices[k], &series->key.device);
        if (skipped)
            continue;
        stored_device *target = &state->devices[state->device_count];
        ktune_status status = stored_device_open(target, state->request, &series->key.device,
                                                 state->has_named ? &state->named : NULL);
        if (!status) {
            state->device_count++;
            continue;
        }
        stored_device_close(target);
        if (status != KTUNE_INVALID_INPUT)
            return status;
        log_write(state->request->log, KTUNE_LOG_WARNING, "the results of %s are left out: %s",
                  series->key.device.model, error_message());
    }
    return KTUNE_OK;
}

static const char *why_outdated(const stored_device *target, const series_entry *series,
                                const size_entry *from)
{
    if (!series->same_version)
        return "another version of the kernel";
    if (!series->same_rule)
        return "another verification rule";
    for (const series_entry *preferred = target->known.series.items; preferred < series; preferred++) {
        const size_entry *other = NULL;
        if (series_entry_nearest(&target->known, preferred, from->sizes, &other, 1) &&
            other->row->top_config_bytes && sizes_distance(target->kernel, other->sizes, from->sizes) == 0)
            return "another compiler or other data files";
    }
    return NULL;
}

static unsigned priority_of(const report *state, const entry *study)
{
    const report_request *request = state->request;
    const device_key *device = &study->series->series->key.device;
    unsigned priority = AT_GIVEN_SIZES | AT_DEFAULT_SIZES;
    for (uint32_t i = 0; i < request->instance->kernel->template->size_count; i++)
        if (request->instance->kernel->template->sizes[i].key &&
            study->from->sizes[i] != request->instance->sizes[i])
            priority &= request->given >> i & 1 ? 0 : AT_GIVEN_SIZES;
    if (state->wanted && strcmp(device->model, state->wanted) == 0)
        priority |= ON_WANTED_DEVICE;
    if (priority & ON_WANTED_DEVICE && state->has_named &&
        properties_backend_is(&state->named.properties, device->backend) &&
        strcmp(device->driver, state->named.properties.driver) == 0)
        priority |= ON_SAME_DRIVER;
    return priority | (study->outdated ? 0 : IS_CURRENT) |
           (study->from->row->top_config_bytes ? HAS_WINNER : 0);
}

static int by_priority(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    int order = THREE_WAY(b->priority, a->priority);
    order = order ? order : THREE_WAY(b->from->row->date, a->from->row->date);
    return order ? order : THREE_WAY(a->from->row->study, b->from->row->study);
}

/* A size that the template has since forbidden cannot be looked up, and so is not reported. */
static ktune_status add_entry(report *state, const stored_device *target, const series_entry *series,
                              const size_entry *from)
{
    kernel_instance instance;
    ktune_status status = stored_device_instance(target, from->sizes, &instance);
    instance_close(&instance);
    if (status)
        return status == KTUNE_NO_MEMORY ? status : KTUNE_OK;
    entry fresh = {target, series, from, why_outdated(target, series, from), 0};
    fresh.priority = priority_of(state, &fresh);
    return ARRAY_PUSH(&state->entries, fresh);
}

static ktune_status list_entries(report *state)
{
    for (const stored_device *target = state->devices; target < state->devices + state->device_count;
         target++) {
        for (size_t a = 0; a < target->known.series.count; a++) {
            const series_entry *series = &target->known.series.items[a];
            for (size_t i = 0;
                 i < series->size_count && stored_device_is(target, &series->series->key.device); i++)
                TRY(add_entry(state, target, series, &series->sizes[i]));
        }
    }
    array_sort(state->entries.items, state->entries.count, sizeof(entry), by_priority);
    return KTUNE_OK;
}

static ktune_status gather(report *state, bool *no_match)
{
    const report_request *request = state->request;
    const series_key *key = &request->instance->kernel->key;
    if (request->db)
        TRY(ranking_load(request->db, key->kernel, key->settings, &state->table));
    ktune_status status = choose_device(state);
    if (status) {
        *no_match = state->table.series.count > 0;
        return *no_match ? KTUNE_NOT_FOUND : status;
    }
    TRY(open_devices(state));
    TRY(list_entries(state));
    unsigned needed = AT_GIVEN_SIZES | (request->device ? ON_WANTED_DEVICE : 0);
    if (state->entries.count && (state->entries.items[0].priority & needed) == needed)
        return KTUNE_OK;
    error_set("%s has no results of %s%s%s%s%s%s%s%s%s", request->database, key->kernel,
              *key->settings ? " with " : "", key->settings, request->device ? " on " : "",
              request->device ? state->wanted : "", request->given ? " at these sizes" : "",
              *request->tag ? " under the tag " : "", request->tag,
              request->cold_cache ? " with a cold cache" : "");
    *no_match = true;
    return KTUNE_NOT_FOUND;
}

static void write_identity(const entry *study, json_writer *json)
{
    const series_key *key = &study->series->series->key;
    const kernel_template *template = study->target->kernel->template;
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
    config_table table;
    ktune_status status = config_table_open(&table, study->target, study->from->sizes);
    if (status)
        goto done;
    if ((status = (in_full ? config_table_read_all : config_table_read_winner)(&table, state->request->db,
                                                                               study->from->row->study)))
        goto done;
    json_open_object(&state->data, NULL);
    write_identity(study, &state->data);
    study_write_winner(&table, &state->data);
    if (in_full && (status = study_write_details(&table, &state->data)))
        goto done;
    json_close_object(&state->data);
    if (!summary->studies++) {
        property_set_text(summary->device_name, study->series->series->key.device.model);
        memcpy(summary->sizes, table.instance.sizes, sizeof summary->sizes);
    }
    summary->configurations += in_full ? table.order.count : 0;
done:
    config_table_close(&table);
    return status;
}

static void write_request(const report_request *request, json_writer *json)
{
    const bound_kernel *kernel = request->instance->kernel;
    const kernel_template *template = kernel->template;
    json_write_string(json, "kernel", template->name);
    json_write_string(json, "description", template->description);
    json_write_string(json, "settings", kernel->key.settings);
    json_write_string(json, "objective", request->objective ? request->objective : "");
    json_write_string(json, "require", request->require ? request->require : "");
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

/* The page starts with the first study. */
static ktune_status write_data(report *state, report_summary *summary)
{
    size_t full_studies = 0;
    int64_t room = MAX_FULL_MEASUREMENTS;
    TRY(gather(state, &summary->no_match));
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
    ktune_status status = write_data(&state, summary);
    if (!status)
        status = page_write(text_string(&state.data.out), page);
    text_free(&state.data.out);
    free(state.entries.items);
    for (size_t i = 0; i < state.device_count; i++)
        stored_device_close(&state.devices[i]);
    ranking_free(&state.table);
    return status;
}
