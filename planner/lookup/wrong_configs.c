#include "planner/lookup/wrong_configs.h"

#include <stdlib.h>
#include <string.h>

typedef enum finding_kind {
    WRONG_IN_VERSION,
    SUSPECT_IN_VERSION,
    WRONG_WITH_DATA /* at one size, on this device and driver */
} finding_kind;

/* `name` and `scope` are a version and its backend, or data and its sizes. */
static hash finding_key(uint32_t number, finding_kind kind, const char *name, const char *scope)
{
    hash key = hash_of_string(name);
    hash_string(&key, scope);
    hash_integer(&key, (int64_t)number << 8 | kind);
    return key;
}

static bool has_finding(const wrong_configs *known, uint32_t number, finding_kind kind, const char *name,
                        const char *scope)
{
    hash key = finding_key(number, kind, name, scope);
    return keyset_has(&known->findings, &key);
}

static ktune_status add_finding(wrong_configs *known, uint32_t number, finding_kind kind, const char *name,
                                const char *scope)
{
    hash key = finding_key(number, kind, name, scope);
    return keyset_add(&known->findings, &key, NULL);
}

bool config_complete(const bound_kernel *kernel, uint64_t named, uint32_t *config)
{
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        if (named >> i & 1)
            continue;
        config[i] = kernel->implied[i];
        if (config[i] == ANY_VALUE)
            config[i] = kernel->parameters[i].count == 1 ? 0 : kernel->defaults[i];
        if (config[i] == ANY_VALUE)
            return false;
    }
    return true;
}

typedef struct loader {
    wrong_configs *known;
    const bound_kernel *kernel;
    const ranked_table *table;
    /* Each stored configuration is parsed once: the hashes of their texts, and their numbers in `known`. */
    keyset texts;
    ARRAY(uint32_t) numbers;
    /* Of the series that is being read. */
    const ranked_series *series;
    wrong_verdict everywhere;
    bool is_this_version, concerns_exact;
} loader;

/* Reads it as a stored winner is read, also if the template has gained or lost parameters since. */
static ktune_status parse_config(const bound_kernel *kernel, const char *pairs, uint32_t *config, bool *fits)
{
    uint64_t named = 0;
    *fits = true;
    for (const char *at = pairs; *at && *fits; at += *at == ',') {
        uint32_t parameter = 0, index = 0;
        size_t length = pair_length(at);
        TRY(kernel_read_pair(kernel, at, length, &parameter, &index));
        if (parameter != ANY_VALUE) {
            *fits = (config[parameter] = index) != ANY_VALUE;
            named |= 1ULL << parameter;
        }
        at += length;
    }
    *fits = *fits && config_complete(kernel, named, config);
    return KTUNE_OK;
}

/* KEYSET_ABSENT for a configuration that the template no longer has. */
static ktune_status number_config(loader *state, const wrong_result *result, uint32_t *number)
{
    wrong_configs *known = state->known;
    uint32_t seen = 0, config[KTUNE_MAX_PARAMETERS];
    bool fits = false;
    TRY(keyset_add_string(&state->texts, result->config, &seen));
    if (seen < state->numbers.count) {
        *number = state->numbers.items[seen];
        return KTUNE_OK;
    }
    *number = KEYSET_ABSENT;
    TRY(parse_config(state->kernel, result->config, config, &fits));
    if (fits)
        TRY(keyset_add(&known->configs, config, number));
    if (*number == known->results.count)
        TRY(ARRAY_PUSH(&known->results, (wrong_config){VERDICT_NONE, result->series, result->row}));
    return ARRAY_PUSH(&state->numbers, *number);
}

/* Each backend has its own version of one source, and only this backend's can be computed here. */
static bool is_latest_of_another_backend(const loader *state, const series_key *key)
{
    const char *latest = "";
    int64_t date = INT64_MIN;
    if (strcmp(key->device.backend, state->kernel->key.device.backend) == 0)
        return false;
    for (size_t i = 0; i < state->table->series.count; i++) {
        const ranked_series *other = &state->table->series.items[i];
        size_t count = strcmp(other->key.device.backend, key->device.backend) == 0 ? other->study_count : 0;
        for (size_t k = 0; k < count; k++) {
            latest = other->studies[k].date > date ? other->key.version : latest;
            date = MAXIMUM(date, other->studies[k].date);
        }
    }
    return strcmp(latest, key->version) == 0;
}

static void enter_series(loader *state, const wrong_result *first)
{
    const series_key *key = &first->series->key, *ours = &state->kernel->key;
    state->series = first->series;
    /* Two backends may take one source unchanged, and still make different code of it. */
    state->is_this_version =
        strcmp(key->version, ours->version) == 0 && device_key_same_backend(&key->device, &ours->device);
    if (state->is_this_version)
        state->everywhere = first->is_certain ? VERDICT_WRONG : VERDICT_SUSPECT;
    else
        state->everywhere = is_latest_of_another_backend(state, key) ? VERDICT_SUSPECT : VERDICT_NONE;
    /* A study's own ranking has none of its wrong configurations, so this takes a second series. */
    state->concerns_exact = state->everywhere == VERDICT_WRONG && state->table->series.count > 1 &&
                            series_share_device_model(key, ours) && strcmp(key->rule, ours->rule) == 0 &&
                            strcmp(key->device.driver, ours->device.driver) == 0;
}

static ktune_status add_result(void *context, const wrong_result *result)
{
    loader *state = context;
    wrong_configs *known = state->known;
    const series_key *key = &result->series->key;
    uint32_t number = 0;
    TRY(number_config(state, result, &number));
    if (number == KEYSET_ABSENT)
        return KTUNE_OK;
    if (result->series != state->series)
        enter_series(state, result);
    wrong_config *kept = &known->results.items[number];
    /* The order of studies differs from file to file, and that of their sizes does not. */
    if (state->everywhere > kept->everywhere ||
        (kept->series == result->series && strcmp(result->row->sizes, kept->row->sizes) < 0))
        *kept = (wrong_config){state->everywhere, result->series, result->row};
    if (state->everywhere == VERDICT_WRONG)
        TRY(keyset_add(&known->excluded, keyset_key(&known->configs, number), NULL));
    if (!state->is_this_version)
        return add_finding(known, number, result->is_certain ? WRONG_IN_VERSION : SUSPECT_IN_VERSION,
                           key->version, key->device.backend);
    if (!state->concerns_exact)
        return KTUNE_OK;
    return add_finding(known, number, WRONG_WITH_DATA, key->data, result->row->sizes);
}

ktune_status wrong_configs_load(wrong_configs *known, const bound_kernel *kernel, store *db,
                                const ranked_table *table)
{
    *known = (wrong_configs){.configs.width = kernel->parameter_count,
                             .excluded.width = kernel->parameter_count,
                             .findings.width = HASH_WORDS};
    loader state = {.known = known, .kernel = kernel, .table = table, .texts.width = HASH_WORDS};
    ktune_status status = wrong_results_each(db, table, &kernel->key, add_result, &state);
    keyset_free(&state.texts);
    free(state.numbers.items);
    return status;
}

void wrong_configs_free(wrong_configs *known)
{
    keyset_free(&known->configs);
    free(known->results.items);
    keyset_free(&known->excluded);
    keyset_free(&known->findings);
    *known = (wrong_configs){0};
}

wrong_verdict wrong_configs_judge_guess(const wrong_configs *known, const uint32_t *config,
                                        const ranked_series *from)
{
    uint32_t number = keyset_find(&known->configs, config);
    if (number == KEYSET_ABSENT)
        return VERDICT_NONE;
    wrong_verdict everywhere = known->results.items[number].everywhere;
    /* A fault of another version may have been fixed. It counts in full against that version's winners, and
     * not against those of a version in which the configuration has only passed. */
    if (from && has_finding(known, number, WRONG_IN_VERSION, from->key.version, from->key.device.backend))
        return VERDICT_WRONG;
    bool is_suspect =
        !from || has_finding(known, number, SUSPECT_IN_VERSION, from->key.version, from->key.device.backend);
    return is_suspect && everywhere == VERDICT_NONE ? VERDICT_SUSPECT : everywhere;
}

wrong_verdict wrong_configs_judge_exact(const wrong_configs *known, const uint32_t *config,
                                        const ranked_series *series, const ranked_study *row)
{
    uint32_t number = keyset_find(&known->configs, config);
    return number != KEYSET_ABSENT &&
                   has_finding(known, number, WRONG_WITH_DATA, series->key.data, row->sizes)
               ? VERDICT_WRONG
               : VERDICT_NONE;
}

void wrong_configs_describe(const wrong_configs *known, const bound_kernel *kernel, const uint32_t *config,
                            text *out)
{
    const wrong_config *found = &known->results.items[keyset_find(&known->configs, config)];
    const series_key *key = &found->series->key;
    if (kernel->parameter_count)
        kernel_print_config(kernel, config, out);
    else
        text_add(out, "the kernel");
    text_format(out, " %s on %s%s%s", found->everywhere == VERDICT_WRONG ? "was wrong" : "failed",
                key->device.model, *found->row->sizes ? " at " : "", found->row->sizes);
    if (*key->tag)
        text_format(out, ", with the tag '%s'", key->tag);
    if (strcmp(key->timing, "cold") == 0)
        text_add(out, ", with a cold cache");
    if (!device_key_same_backend(&key->device, &kernel->key.device))
        text_format(out, ", under %s", key->device.backend);
    else if (strcmp(key->version, kernel->key.version) != 0)
        text_add(out, ", in another version");
    else if (strcmp(key->rule, kernel->key.rule) != 0)
        text_add(out, ", under another verification rule");
}
