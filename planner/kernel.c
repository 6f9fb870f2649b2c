#include "planner/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/keyset.h"
#include "kernels/version.h"
#include "planner/limits.h"

static ktune_status refuse_value(const char *place, const char *cause, value item)
{
    text shown = {0};
    value_print(item, &shown);
    error_set("%s: %s %s", place, text_string(&shown), cause);
    text_free(&shown);
    return KTUNE_INVALID_INPUT;
}

static ktune_status check_values(const char *place, const variable *entry)
{
    keyset seen = {.width = 4};
    ktune_status status = KTUNE_OK;
    for (uint32_t i = 0; i < entry->count && !status; i++) {
        value item = entry->values[i];
        hash key = hash_start();
        int64_t whole = 0;
        if (item.kind == VALUE_STRING)
            hash_string(&key, item.string);
        else
            key =
                value_as_whole(item, &whole) ? (hash){0, (uint64_t)whole} : (hash){1, (uint64_t)item.integer};
        if (item.kind == VALUE_LIST || (item.kind == VALUE_REAL && !isfinite(item.real)) ||
            (item.kind == VALUE_STRING && strpbrk(item.string, "\r\n")))
            status = refuse_value(place, "is not a finite number, a boolean or a string of one line", item);
        else if (keyset_has(&seen, &key))
            status = refuse_value(place, "is given twice", item);
        else
            status = keyset_add(&seen, &key, NULL);
    }
    keyset_free(&seen);
    return status;
}

/* Evaluates a choice's list, and finds its default in it. */
static ktune_status list_values(kernel *bound, const template_choice *choice, variable *entry,
                                uint32_t *fallback)
{
    evaluator state = {.slots = bound->slots};
    value list = value_keep(&bound->memory, evaluate(&state, choice->values));
    ktune_status status = list.kind == VALUE_FAULT ? evaluator_fail(&state, list) : KTUNE_OK;
    evaluator_free(&state);
    if (status)
        return FAIL_AT(status, "%s: ", choice->place);
    if (list.kind != VALUE_LIST || !list.list->count)
        return refuse_value(choice->place, "is not a list with at least one value", list);
    if ((bound->value_count += list.list->count) > EXPR_MAX_LIST)
        return FAIL(KTUNE_INVALID_INPUT, "%s: together, the lists exceed the limit of 1,048,576 values",
                    choice->place);
    *entry =
        (variable){.name = choice->name, .values = list.list->items, .count = (uint32_t)list.list->count};
    TRY(check_values(choice->place, entry));
    *fallback = choice->fallback ? variable_find(entry, choice->fallback->constant) : ANY_VALUE;
    /* A list that depends on the device may well lack the default there. */
    bool excused = expr_find_variable(choice->values, 0, SLOT_COUNT) != NULL;
    if (choice->fallback && *fallback == ANY_VALUE && !excused)
        return refuse_value(choice->place, "is the default, but not one of the values",
                            choice->fallback->constant);
    return KTUNE_OK;
}

static ktune_status bind_setting(kernel *bound, uint32_t index, const char *typed)
{
    const template_choice *setting = &bound->source->settings[index];
    value *slot = &bound->slots[SLOT_SETTINGS + index];
    if (typed && (*slot = value_parse(&bound->memory, typed)).kind == VALUE_FAULT)
        return KTUNE_NO_MEMORY;
    if (slot->kind == VALUE_STRING &&
        (strpbrk(slot->string, "\r\n") || strlen(slot->string) > VALUE_MAX_STRING))
        return FAIL(KTUNE_INVALID_ARGUMENT, "the setting %s must fit on one line of %d bytes", setting->name,
                    VALUE_MAX_STRING);
    if (!setting->values) {
        *slot = typed ? *slot : setting->fallback->constant;
        return KTUNE_OK;
    }
    variable choices;
    uint32_t chosen = 0;
    TRY(list_values(bound, setting, &choices, &chosen));
    chosen = typed ? variable_find(&choices, *slot) : chosen == ANY_VALUE ? 0 : chosen;
    if (chosen == ANY_VALUE) {
        text known = {0};
        value_print(value_of_list(&(value_list){.count = choices.count, .items = choices.values}), &known);
        error_set("the setting %s cannot be '%s'; its values are %s", setting->name, typed,
                  text_string(&known));
        text_free(&known);
        variable_suggest(&choices, typed);
        return KTUNE_INVALID_ARGUMENT;
    }
    *slot = choices.values[chosen];
    return KTUNE_OK;
}

static ktune_status bind_settings(kernel *bound, const char *const *settings)
{
    const template *source = bound->source;
    const char *names[TEMPLATE_MAX_SETTINGS + 1] = {0}, *typed[TEMPLATE_MAX_SETTINGS] = {0};
    for (uint32_t i = 0; i < source->setting_count; i++)
        names[i] = source->settings[i].name;
    for (; settings && *settings; settings++) {
        const char *equals = strchr(*settings, '=');
        if (!equals)
            return FAIL(KTUNE_INVALID_ARGUMENT, "a setting is written name=value, not '%s'", *settings);
        const char *name = arena_copy(&bound->memory, *settings, (size_t)(equals - *settings));
        for (uint32_t i = 0; name && i < source->parameter_count; i++)
            if (strcmp(name, source->parameters[i].name) == 0)
                return FAIL(KTUNE_INVALID_ARGUMENT,
                            "%s is a tuned parameter and not a setting; fix it with a condition, as in "
                            "--where \"%s == %s\"",
                            name, name, equals + 1);
        int index = 0;
        TRY(name ? name_choose(name, names, "setting", KTUNE_INVALID_ARGUMENT, &index) : KTUNE_NO_MEMORY);
        if (typed[index])
            return FAIL(KTUNE_INVALID_ARGUMENT, "the setting %s is given twice", name);
        typed[index] = equals + 1;
    }
    for (uint32_t i = 0; i < source->setting_count; i++)
        TRY(bind_setting(bound, i, typed[i]));
    return KTUNE_OK;
}

static ktune_status refuse_device_name(const kernel *bound, const expr *tree, const char *place)
{
    const expr *found = target_has_limits(&bound->on.facts)
                            ? NULL
                            : expr_find_variable(tree, SLOT_DEVICE, TARGET_PROPERTY_COUNT);
    if (found)
        return FAIL(KTUNE_INVALID_INPUT,
                    "%s: %s has no value on the device '%s'; choose another, such as profile:h100", place,
                    found->constant.string, bound->on.name);
    return KTUNE_OK;
}

static ktune_status bind_variables(kernel *bound)
{
    const template *source = bound->source;
    for (uint32_t i = 0; i < source->parameter_count; i++) {
        TRY(refuse_device_name(bound, source->parameters[i].values, source->parameters[i].place));
        TRY(list_values(bound, &source->parameters[i], &bound->parameters[i], &bound->defaults[i]));
        bound->parameters[i].slot = SLOT_PARAMETERS + i;
    }
    bound->parameter_count = source->parameter_count;
    language dialect = bound->on.backend ? bound->on.backend->dialect : LANGUAGE_CUDA;
    for (uint32_t i = 0; i < source->argument_count; i++) {
        const template_argument *argument = &source->arguments[i];
        ktune_status status =
            template_lay_out(argument->type, bound->slots, dialect, &bound->memory, &bound->types[i]);
        if (!status && argument->value && bound->types[i].bytes > ELEMENT_MAX_BYTES)
            status = FAIL(KTUNE_INVALID_INPUT, "has %u bytes, and at most %d can be passed by value",
                          bound->types[i].bytes, ELEMENT_MAX_BYTES);
        if (status)
            return FAIL_AT(status, "%s: ", argument->place);
    }
    return KTUNE_OK;
}

static ktune_status gather_constraints(kernel *bound, constraint_list *list)
{
    const template *source = bound->source;
    for (size_t i = 0; i < source->constraints.count; i++) {
        const named_expr *rule = &source->constraints.items[i];
        TRY(refuse_device_name(bound, rule->tree, rule->place));
        TRY(ARRAY_PUSH(
            list, (constraint){rule->name, rule->place, rule->tree,
                               expr_find_variable(rule->tree, SLOT_DEVICE, TARGET_PROPERTY_COUNT) != NULL}));
    }
    TRY(limits_add_firm(bound, list));
    bound->constraints.firm_count = (uint32_t)list->count;
    TRY(limits_add_estimated(bound, list));
    bound->constraints.count = (uint32_t)list->count;
    bound->constraints.items = arena_copy(&bound->memory, list->items, list->count * sizeof *list->items);
    return bound->constraints.items ? limits_name_workspace(bound) : KTUNE_NO_MEMORY;
}

/* Sorts the indices of `count` structs that lie `stride` apart and begin with a name. */
static void sort_by_name(const void *first, size_t stride, uint32_t count, uint8_t *order)
{
    const char *names[KTUNE_MAX_PARAMETERS];
    for (uint32_t i = 0; i < count; i++) {
        memcpy((void *)&names[i], (const char *)first + i * stride, sizeof names[i]);
        uint32_t at = i;
        for (; at > 0 && strcmp(names[order[at - 1]], names[i]) > 0; at--)
            order[at] = order[at - 1];
        order[at] = (uint8_t)i;
    }
}

static void add_pair(text *out, bool first, const char *name, value item)
{
    text_format(out, "%s%s=", first ? "" : ",", name);
    value_print(item, out);
}

static ktune_status make_key(kernel *bound)
{
    template *source = bound->source;
    /* A profile's limits apply to a kernel in either language, even though only one could be compiled for it.
     */
    bool compiles = bound->on.backend && !source->obstacle &&
                    (bound->on.kind == DEVICE_PRESENT || template_speaks(source, bound->on.backend->dialect));
    if (compiles && !(bound->sources = ARENA_NEW(&bound->memory, stage_source, source->stages.count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; compiles && i < source->stages.count; i++)
        TRY(source_expand(source, &source->stages.items[i], bound->on.backend->dialect, &bound->sources[i]));

    uint8_t order[TEMPLATE_MAX_SETTINGS];
    text settings = {0};
    sort_by_name(source->settings, sizeof *source->settings, source->setting_count, order);
    sort_by_name(source->parameters, sizeof *source->parameters, source->parameter_count,
                 bound->sorted_parameters);
    sort_by_name(source->sizes, sizeof *source->sizes, source->size_count, bound->sorted_sizes);
    for (uint32_t i = 0; i < source->setting_count; i++)
        add_pair(&settings, i == 0, source->settings[order[i]].name, bound->slots[SLOT_SETTINGS + order[i]]);
    bound->key = (series_key){
        .kernel = source->name,
        .settings = text_keep(&settings, &bound->memory),
        .version = arena_string(&bound->memory, hash_hex(version_of_code(source, bound->sources)).text),
        .device = device_key_of(&bound->on),
        .compiler = "",
        .tag = "",
        .timing = "warm",
        .rule = arena_string(&bound->memory, hash_hex(version_of_rule(source, bound->sources)).text),
        .data = ""};
    return bound->key.settings && bound->key.version && bound->key.rule ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status bind_kernel(kernel *bound, const char *const *settings)
{
    for (uint32_t i = 0; i < SLOT_COUNT; i++)
        bound->slots[i] = i < TARGET_PROPERTY_COUNT && target_has_limits(&bound->on.facts)
                              ? target_get(&bound->on.facts, i)
                              : value_fault(FAULT_UNSET);
    TRY(bind_settings(bound, settings));
    TRY(bind_variables(bound));
    constraint_list list = {0};
    ktune_status status = gather_constraints(bound, &list);
    free(list.items);
    return status ? status : make_key(bound);
}

ktune_status kernel_open(template *source, const device_info *on, const char *const *settings,
                         kernel **result)
{
    kernel *bound = *result = calloc(1, sizeof *bound);
    if (!bound) {
        template_free(source);
        return FAIL_MEMORY();
    }
    bound->source = source;
    bound->on = *on;
    ktune_status status = bind_kernel(bound, settings);
    if (status) {
        kernel_close(bound);
        *result = NULL;
    }
    return status;
}

void kernel_close(kernel *bound)
{
    if (!bound)
        return;
    template_free(bound->source);
    arena_free(&bound->memory);
    free(bound);
}

/* A user's condition that compares a parameter with a string that it never is has a slip in it. */
static ktune_status refuse_unknown_strings(const kernel *bound, const expr *tree, const char *place)
{
    for (uint32_t i = 0; i < tree->count; i++) {
        TRY(refuse_unknown_strings(bound, tree->operands[i], place));
        if (tree->op != OP_EQUAL && tree->op != OP_NOT_EQUAL)
            continue;
        const expr *name = tree->operands[i], *literal = tree->operands[1 - i];
        uint32_t index = name->slot - SLOT_PARAMETERS;
        if (name->op != OP_VARIABLE || index >= bound->parameter_count || literal->op != OP_CONSTANT ||
            literal->constant.kind != VALUE_STRING)
            continue;
        const variable *parameter = &bound->parameters[index];
        if (variable_find(parameter, literal->constant) != ANY_VALUE)
            continue;
        error_set("%s: %s is never '%s'", place, parameter->name, literal->constant.string);
        variable_suggest(parameter, literal->constant.string);
        return KTUNE_INVALID_INPUT;
    }
    return KTUNE_OK;
}

ktune_status kernel_restrict(const kernel *bound, rules base, const char *name, const char *condition,
                             arena *memory, rules *result)
{
    *result = base;
    if (!condition || !*condition)
        return KTUNE_OK;
    constraint *items = ARENA_NEW(memory, constraint, base.count + 1), added = {.name = name};
    TRY(items ? template_parse_condition(bound->source, memory, name, condition, &added.condition)
              : KTUNE_NO_MEMORY);
    TRY(refuse_device_name(bound, added.condition, name));
    TRY(refuse_unknown_strings(bound, added.condition, name));
    for (uint32_t i = 0; i <= base.count; i++)
        items[i] = i == base.firm_count ? added : base.items[i - (i > base.firm_count)];
    *result = (rules){items, base.firm_count + 1, base.count + 1};
    return KTUNE_OK;
}

ktune_status kernel_restrict_all(const kernel *bound, const char *const *conditions, arena *memory,
                                 rules *result)
{
    for (*result = bound->constraints; *conditions; conditions++)
        TRY(kernel_restrict(bound, *result, "--where", *conditions, memory, result));
    return KTUNE_OK;
}

void kernel_print_config(const kernel *bound, const uint32_t *config, text *out)
{
    for (uint32_t i = 0; i < bound->parameter_count; i++) {
        uint32_t index = bound->sorted_parameters[i];
        add_pair(out, i == 0, bound->parameters[index].name, bound->parameters[index].values[config[index]]);
    }
}

void kernel_print_sizes(const kernel *bound, const int64_t *sizes, text *out)
{
    bool first = true;
    for (uint32_t i = 0; i < bound->source->size_count; i++) {
        const template_size *size = &bound->source->sizes[bound->sorted_sizes[i]];
        if (size->key)
            add_pair(out, first, size->name, value_integer(sizes[bound->sorted_sizes[i]]));
        first = first && !size->key;
    }
}

static const char *after_name(const char *pair, const char *name)
{
    size_t length = strlen(name);
    return strncmp(pair, name, length) == 0 && pair[length] == '=' ? pair + length + 1 : NULL;
}

ktune_status kernel_read_pair(const kernel *bound, const char *pair, size_t length, uint32_t *parameter,
                              uint32_t *index)
{
    *parameter = *index = ANY_VALUE;
    const char *typed = NULL;
    for (uint32_t i = 0; i < bound->parameter_count && !typed; i++)
        if ((typed = after_name(pair, bound->parameters[i].name)))
            *parameter = i;
    if (!typed)
        return KTUNE_OK;
    char *end = NULL;
    value item = value_integer(strtoll(typed, &end, 10));
    arena memory = {0};
    if (end == typed || end != pair + length) {
        typed = arena_copy(&memory, typed, length - (size_t)(typed - pair));
        item = typed ? value_parse(&memory, typed) : value_fault(FAULT_MEMORY);
    }
    const variable *entry = &bound->parameters[*parameter];
    *index = variable_find(entry, item);
    /* 1 and 1.0 are different macros. */
    if (*index != ANY_VALUE && (entry->values[*index].kind == VALUE_REAL) != (item.kind == VALUE_REAL))
        *index = ANY_VALUE;
    arena_free(&memory);
    return item.kind == VALUE_FAULT ? KTUNE_NO_MEMORY : KTUNE_OK;
}

ktune_status kernel_read_config(const kernel *bound, const char *pairs, uint32_t *config, bool *fits)
{
    uint64_t named = 0;
    *fits = true;
    for (const char *at = pairs; *at && *fits; at += *at == ',') {
        uint32_t parameter = 0, index = 0;
        size_t length = pair_length(at);
        TRY(kernel_read_pair(bound, at, length, &parameter, &index));
        if ((*fits = index != ANY_VALUE)) {
            config[parameter] = index;
            named |= 1ULL << parameter;
        }
        at += length;
    }
    *fits = *fits && named == (1ULL << bound->parameter_count) - 1;
    return KTUNE_OK;
}

bool kernel_read_sizes(const kernel *bound, const char *pairs, int64_t *sizes)
{
    for (uint32_t i = 0; i < bound->source->size_count; i++) {
        uint32_t index = bound->sorted_sizes[i];
        sizes[index] = 0;
        if (!bound->source->sizes[index].key)
            continue;
        if (!(pairs = after_name(pairs, bound->source->sizes[index].name)))
            return false;
        for (int digits = 0; name_is_digit(*pairs) && digits < 18; digits++)
            sizes[index] = sizes[index] * 10 + (*pairs++ - '0');
        pairs += *pairs == ',';
    }
    return !*pairs;
}
