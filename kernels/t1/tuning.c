/* Search and Budget. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "kernels/t1/translator.h"

enum { MAX_ENTRIES = 256 };

typedef enum limit { LIMIT_COUNT, LIMIT_SECONDS, LIMIT_FRACTION, LIMIT_KINDS } limit;

/* Each limit as a Budget, as an attribute of Kernel Tuner's searches, and in a template. */
static const char *const budget_names[] = {"ConfigurationCount", "TuningDuration", "ConfigurationFraction",
                                           NULL};
static const char *const attribute_names[] = {"max_fevals", "time_limit", "fraction", NULL};
static const char *const template_names[] = {"max_evals", "seconds", "fraction"};

static const struct search {
    const char *name, *strategy;
    double fraction; /* of the space, which that tuner tries when it has no budget */
} searches[] = {
    {"Deterministic", "exhaustive", 0},
    {"brute_force", "exhaustive", 0},
    {"Random", "random", 1},
    {"random_sample", "random", 0.1},
};

typedef struct budget {
    double amounts[LIMIT_KINDS]; /* 0 for no limit */
    const cJSON *from[LIMIT_KINDS];
} budget;

/* The first limit that is reached ends a search. */
static ktune_status tighten(translator *state, const cJSON *entry, const char *key, int kind, budget *limits)
{
    const cJSON *node = NULL;
    TRY(t1_require(state, entry, key, &node));
    double amount = cJSON_IsString(node) ? number_parse(node->valuestring, NULL) : node->valuedouble;
    if (!(amount > 0))
        return JSON_FAIL(state->t1, node, "expected a number above 0");
    amount = MINIMUM(kind == LIMIT_COUNT ? ceil(amount) : amount, kind == LIMIT_FRACTION ? 1 : INT32_MAX);
    if (!limits->from[kind] || amount < limits->amounts[kind]) {
        limits->amounts[kind] = amount;
        limits->from[kind] = node;
    }
    return KTUNE_OK;
}

/* Whether a list of names and values is written as one object, {"name": value}. */
static bool is_mapping(const cJSON *list, const char *name_key, const char *value_key)
{
    return cJSON_IsObject(list) && !json_member(list, name_key) && !json_member(list, value_key);
}

static ktune_status read_mapping(translator *state, const cJSON *mapping, const char *const *names,
                                 budget *limits)
{
    for (int kind = 0; kind < LIMIT_KINDS; kind++)
        if (t1_member(mapping, names[kind]))
            TRY(tighten(state, mapping, names[kind], kind, limits));
    t1_note_others(state, mapping, names);
    return KTUNE_OK;
}

static ktune_status read_budget(translator *state, budget *limits)
{
    const cJSON *entries = NULL, *type = NULL;
    TRY(t1_list(state, state->t1->root, "Budget", MAX_ENTRIES, &entries));
    if (is_mapping(entries, "Type", "BudgetValue"))
        return read_mapping(state, entries, budget_names, limits);
    T1_EACH (entry, entries) {
        int kind = 0;
        TRY(t1_require(state, entry, "Type", &type));
        TRY(t1_word(state, entry, "Type", budget_names, &kind));
        TRY(tighten(state, entry, "BudgetValue", kind, limits));
        t1_note_others(state, entry, (const char *[]){"Type", "BudgetValue", NULL});
    }
    return KTUNE_OK;
}

static ktune_status read_attributes(translator *state, const cJSON *search, budget *limits)
{
    const cJSON *attributes = NULL, *name = NULL;
    TRY(t1_list(state, search, "Attributes", MAX_ENTRIES, &attributes));
    if (is_mapping(attributes, "Name", "Value"))
        return read_mapping(state, attributes, attribute_names, limits);
    T1_EACH (attribute, attributes) {
        int kind = 0;
        TRY(t1_require_string(state, attribute, "Name", &name));
        if (!name_find(name->valuestring, attribute_names, &kind))
            t1_note(state, attribute,
                    t1_format(state, "ignored: ktune's searches have no '%s'", name->valuestring));
        else
            TRY(tighten(state, attribute, "Value", kind, limits));
    }
    return KTUNE_OK;
}

/* `strategy` stays NULL where ktune's default serves. */
static ktune_status read_search(translator *state, const cJSON *node, budget *limits, const char **strategy)
{
    const cJSON *name = node;
    TRY(read_attributes(state, node, limits));
    t1_note_others(state, node, (const char *[]){"Name", "Attributes", NULL});
    if (cJSON_IsObject(node) && !t1_member(node, "Name"))
        return KTUNE_OK;
    if (!cJSON_IsString(node))
        TRY(t1_require_string(state, node, "Name", &name));
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        if (strcasecmp(name->valuestring, searches[i].name) != 0)
            continue;
        *strategy = searches[i].strategy;
        if (!limits->from[LIMIT_COUNT] && !limits->from[LIMIT_SECONDS] && !limits->from[LIMIT_FRACTION])
            limits->amounts[LIMIT_FRACTION] = searches[i].fraction;
        return KTUNE_OK;
    }
    t1_note(state, name, t1_format(state, "ktune has no '%s', and uses its own search", name->valuestring));
    return KTUNE_OK;
}

ktune_status t1_write_tuning(translator *state)
{
    const cJSON *search = t1_member(state->t1->root, "Search");
    const char *strategy = NULL;
    budget limits = {0};
    TRY(read_budget(state, &limits));
    if (search)
        TRY(read_search(state, search, &limits, &strategy));
    if (!strategy && !limits.from[LIMIT_COUNT] && !limits.from[LIMIT_SECONDS] && !limits.from[LIMIT_FRACTION])
        return KTUNE_OK;
    t1_line(state, search);
    json_open_object(&state->json, "tuning");
    if (strategy)
        json_write_string(&state->json, "strategy", strategy);
    for (int kind = 0; kind < LIMIT_KINDS; kind++) {
        t1_set_origin(state, limits.from[kind]);
        if (limits.amounts[kind] > 0)
            (kind == LIMIT_COUNT ? json_write_count : json_write_real)(&state->json, template_names[kind],
                                                                       limits.amounts[kind]);
    }
    json_close_object(&state->json);
    return KTUNE_OK;
}
