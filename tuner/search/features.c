#include "tuner/search/features.h"

#include <math.h>
#include <stdlib.h>

enum { EXAMPLES = 512, MAX_CATEGORIES = 8, MAX_OFFERED = 400 };

static const double REDUNDANT = 0.995; /* a correlation with a feature already kept */

typedef ARRAY(feature) feature_list;

static float launch_feature(feature_kind kind, const forecast *expected)
{
    if (!expected->stage_count)
        return 0;
    const struct stage_forecast *longest = expected->stages;
    for (uint32_t i = 1; i < expected->stage_count; i++)
        if (expected->stages[i].cost.time_ms > longest->cost.time_ms)
            longest = &expected->stages[i];
    if (kind == FEATURE_OCCUPANCY)
        return (float)longest->cost.resident.fraction;
    return (float)log2(kind == FEATURE_THREADS ? (double)longest->load.threads : longest->load.blocks);
}

static float feature_value(const feature *entry, kernel_instance *instance, const forecast *expected)
{
    if (!entry->tree)
        return launch_feature(entry->kind, expected);
    value item = evaluate(&instance->values, entry->tree);
    if (entry->kind == FEATURE_IS)
        return value_equal(item, entry->wanted);
    double number = value_is_number(item) && isfinite(value_as_real(item)) ? value_as_real(item) : 0;
    if (entry->kind == FEATURE_POWER_OF_TWO)
        return value_is_integer(item) && item.integer >= 0 && !(item.integer & (item.integer - 1));
    return (float)log_magnitude(number);
}

static ktune_status offer_parameter(feature_set *set, const variable *parameter, feature_list *offered)
{
    const expr *tree = expr_variable(&set->memory, parameter->name, parameter->slot);
    uint32_t categories = 0;
    TRY(tree ? ARRAY_PUSH(offered, (feature){.kind = FEATURE_MAGNITUDE, .tree = tree}) : KTUNE_NO_MEMORY);
    TRY(ARRAY_PUSH(offered, (feature){.kind = FEATURE_POWER_OF_TWO, .tree = tree}));
    for (uint32_t i = 0; i < parameter->count && categories < MAX_CATEGORIES; i++) {
        categories += parameter->values[i].kind == VALUE_STRING;
        if (parameter->values[i].kind == VALUE_STRING)
            TRY(ARRAY_PUSH(offered,
                           (feature){.kind = FEATURE_IS, .tree = tree, .wanted = parameter->values[i]}));
    }
    return KTUNE_OK;
}

/* The quantities that a condition compares, and the divisors that it tests. */
static ktune_status offer_parts(const expr *tree, feature_list *offered)
{
    bool compares = operation_is_comparison(tree->op),
         joins = tree->op == OP_AND || tree->op == OP_OR || tree->op == OP_NOT;
    for (uint32_t i = 0; i < tree->count && (compares || joins) && offered->count < MAX_OFFERED; i++) {
        const expr *part = tree->operands[i];
        if (compares && part->op == OP_MODULO && part->operands[1]->op == OP_CONSTANT)
            TRY(ARRAY_PUSH(offered, (feature){.kind = FEATURE_IS, .tree = part, .wanted = value_integer(0)}));
        else if (compares && part->count && part->op != OP_MODULO)
            TRY(ARRAY_PUSH(offered, (feature){.kind = FEATURE_MAGNITUDE, .tree = part}));
        else if (joins)
            TRY(offer_parts(part, offered));
    }
    return KTUNE_OK;
}

/* In the order of preference. */
static ktune_status offer_all(feature_set *set, feature_list *offered)
{
    const kernel_instance *instance = set->so_far->instance;
    const kernel_template *template = instance->kernel->template;
    for (uint32_t i = 0; i < instance->kernel->parameter_count; i++)
        TRY(offer_parameter(set, &instance->kernel->parameters[i], offered));
    for (feature_kind kind = FEATURE_THREADS; kind <= FEATURE_OCCUPANCY; kind++)
        TRY(ARRAY_PUSH(offered, (feature){.kind = kind}));
    for (size_t i = 0; i < template->derived.count && offered->count < MAX_OFFERED; i++)
        TRY(ARRAY_PUSH(offered,
                       (feature){.kind = FEATURE_MAGNITUDE, .tree = template->derived.items[i].tree}));
    for (size_t i = 0; i < template->constraints.count; i++)
        TRY(offer_parts(template->constraints.items[i].tree, offered));
    return KTUNE_OK;
}

/* Scales a column to a mean of 0 and a length of 1, so that a dot product is a correlation. */
static bool standardise(float *column, size_t count, feature *entry)
{
    float low = INFINITY, high = -INFINITY;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        low = fminf(low, column[i]);
        high = fmaxf(high, column[i]);
        sum += column[i];
    }
    for (size_t i = 0; i < count; i++) {
        column[i] -= (float)(sum / (double)count);
        squares += (double)column[i] * column[i];
    }
    for (size_t i = 0; i < count && high > low; i++)
        column[i] /= (float)sqrt(squares);
    entry->low = low;
    entry->spread = high - low;
    return high > low;
}

static ktune_status keep_useful(feature_set *set, const keyset *examples, const feature_list *offered)
{
    kernel_instance *instance = set->so_far->instance;
    size_t count = MINIMUM(examples->count, EXAMPLES);
    float *table = ARENA_NEW(&set->memory, float, offered->count *count);
    const float *kept[MAX_FEATURES];
    if (!table)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        forecast expected;
        TRY(model_predict(set->so_far->cost_model, instance, keyset_key(examples, i), &expected));
        for (size_t k = 0; k < offered->count; k++)
            table[k * count + i] = feature_value(&offered->items[k], instance, &expected);
    }
    for (size_t k = 0; k < offered->count && set->count < MAX_FEATURES; k++) {
        float *column = table + k * count;
        bool useful = standardise(column, count, &offered->items[k]);
        for (size_t other = 0; other < set->count && useful; other++) {
            double correlation = 0;
            for (size_t i = 0; i < count; i++)
                correlation += (double)column[i] * kept[other][i];
            useful = fabs(correlation) < REDUNDANT;
        }
        if (useful) {
            kept[set->count] = column;
            set->items[set->count++] = offered->items[k];
        }
    }
    return KTUNE_OK;
}

ktune_status features_choose(feature_set *set, const search *so_far, const keyset *examples)
{
    *set = (feature_set){.so_far = so_far};
    feature_list offered = {0};
    ktune_status status = offer_all(set, &offered);
    if (!status)
        status = keep_useful(set, examples, &offered);
    free(offered.items);
    return status;
}

ktune_status features_of(const feature_set *set, const uint32_t *config, float *point, double *predicted)
{
    forecast expected;
    TRY(model_predict(set->so_far->cost_model, set->so_far->instance, config, &expected));
    *predicted = expected.score;
    for (size_t i = 0; i < set->count; i++)
        point[i] = (feature_value(&set->items[i], set->so_far->instance, &expected) - set->items[i].low) /
                   set->items[i].spread;
    return KTUNE_OK;
}
