#include "planner/instance/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/keyset.h"
#include "device/binary_cache.h"
#include "device/interpreter.h"
#include "kernels/template/device_names.h"
#include "kernels/template/load.h"
#include "planner/instance/bounds.h"
#include "planner/instance/launch_rules.h"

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
    for (uint32_t i = 0; i < entry->count; i++) {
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
        if (status)
            goto done;
    }
done:
    keyset_free(&seen);
    return status;
}

/* Evaluates a choice's list, and finds its default in it. */
static ktune_status list_values(bound_kernel *kernel, const template_choice *choice, variable *entry,
                                uint32_t *fallback)
{
    expr_evaluator state = {.slots = kernel->slots};
    value list = value_keep(&kernel->memory, evaluate(&state, choice->values));
    ktune_status status = list.kind == VALUE_FAULT ? evaluator_fail(&state, list) : KTUNE_OK;
    evaluator_free(&state);
    if (status)
        return FAIL_AT(status, "%s: ", choice->place);
    if (list.kind != VALUE_LIST || !list.list->count)
        return refuse_value(choice->place, "is not a list with at least one value", list);
    if ((kernel->value_count += list.list->count) > EXPR_MAX_LIST)
        return FAIL(KTUNE_INVALID_INPUT, "%s: together, the lists exceed the limit of 1,048,576 values",
                    choice->place);
    *entry =
        (variable){.name = choice->name, .values = list.list->items, .count = (uint32_t)list.list->count};
    TRY(check_values(choice->place, entry));
    *fallback = choice->fallback ? variable_find(entry, choice->fallback->constant) : ANY_VALUE;
    /* A list that depends on the device may well lack the default there. */
    bool depends_on_device = expr_find_variable(choice->values, 0, SLOT_COUNT) != NULL;
    if (choice->fallback && *fallback == ANY_VALUE && !depends_on_device)
        return refuse_value(choice->place, "is the default, but not one of the values",
                            choice->fallback->constant);
    if (choice->implied && variable_find(entry, choice->implied->constant) == ANY_VALUE && !depends_on_device)
        return refuse_value(choice->place, "is implied, but not one of the values",
                            choice->implied->constant);
    return KTUNE_OK;
}

/* Such as "half" for "float16". */
static uint32_t find_same_type(const variable *choices, value typed)
{
    element_type wanted, listed;
    if (typed.kind != VALUE_STRING || element_parse(typed.string, &wanted))
        return ANY_VALUE;
    for (uint32_t i = 0; i < choices->count; i++)
        if (choices->values[i].kind == VALUE_STRING && !element_parse(choices->values[i].string, &listed) &&
            strcmp(element_name(listed).text, element_name(wanted).text) == 0)
            return i;
    return ANY_VALUE;
}

static ktune_status bind_setting(bound_kernel *kernel, uint32_t index, const char *typed)
{
    const template_choice *setting = &kernel->template->settings[index];
    value *slot = &kernel->slots[SLOT_SETTINGS + index];
    if (typed && (*slot = value_parse(&kernel->memory, typed)).kind == VALUE_FAULT)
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
    TRY(list_values(kernel, setting, &choices, &chosen));
    if (typed)
        chosen = variable_find(&choices, *slot);
    if (chosen == ANY_VALUE)
        chosen = typed ? find_same_type(&choices, *slot) : 0;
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

static ktune_status bind_settings(bound_kernel *kernel, const char *const *settings)
{
    const kernel_template *template = kernel->template;
    const char *names[TEMPLATE_MAX_SETTINGS + 1] = {0}, *typed[TEMPLATE_MAX_SETTINGS] = {0};
    for (uint32_t i = 0; i < template->setting_count; i++)
        names[i] = template->settings[i].name;
    for (; settings && *settings; settings++) {
        const char *equals = strchr(*settings, '=');
        if (!equals)
            return FAIL(KTUNE_INVALID_ARGUMENT, "a setting is written name=value, not '%s'", *settings);
        const char *name = arena_copy(&kernel->memory, *settings, (size_t)(equals - *settings));
        for (uint32_t i = 0; name && i < template->parameter_count; i++)
            if (strcmp(name, template->parameters[i].name) == 0)
                return FAIL(KTUNE_INVALID_ARGUMENT,
                            "%s is a tuned parameter and not a setting; restrict it with the condition "
                            "\"%s == %s\"",
                            name, name, equals + 1);
        int index = 0;
        TRY(name ? name_choose(name, names, "setting", KTUNE_INVALID_ARGUMENT, &index) : KTUNE_NO_MEMORY);
        if (typed[index])
            return FAIL(KTUNE_INVALID_ARGUMENT, "the setting %s is given twice", name);
        typed[index] = equals + 1;
    }
    for (uint32_t i = 0; i < template->setting_count; i++)
        TRY(bind_setting(kernel, i, typed[i]));
    return KTUNE_OK;
}

static ktune_status refuse_device_name(const bound_kernel *kernel, const expr *tree, const char *place)
{
    const expr *found = properties_have_limits(&kernel->device.properties)
                            ? NULL
                            : expr_find_variable(tree, SLOT_DEVICE, PROPERTY_COUNT);
    if (found)
        return FAIL(KTUNE_INVALID_INPUT,
                    "%s: %s has no value on the device '%s'; choose another, such as profile:h100", place,
                    found->constant.string, kernel->device.name);
    return KTUNE_OK;
}

static ktune_status bind_parameters(bound_kernel *kernel)
{
    const kernel_template *template = kernel->template;
    for (uint32_t i = 0; i < template->parameter_count; i++) {
        const template_choice *declared = &template->parameters[i];
        TRY(refuse_device_name(kernel, declared->values, declared->place));
        TRY(list_values(kernel, declared, &kernel->parameters[i], &kernel->defaults[i]));
        kernel->parameters[i].slot = SLOT_PARAMETERS + i;
        kernel->implied[i] = declared->implied
                                 ? variable_find(&kernel->parameters[i], declared->implied->constant)
                                 : ANY_VALUE;
    }
    kernel->parameter_count = template->parameter_count;
    return KTUNE_OK;
}

static ktune_status bind_type(bound_kernel *kernel, uint32_t index)
{
    const template_argument *argument = &kernel->template->arguments[index];
    const type_binder binder = {kernel->slots, kernel->parameters, kernel->parameter_count, kernel->language,
                                &kernel->memory};
    const argument_type *type = &kernel->types[index];
    TRY(argument_type_bind(&binder, argument->type, &kernel->types[index]));
    if (argument->texture || argument->tensor_map)
        TRY(argument_type_bind(&binder,
                               argument->texture ? argument->texture->texel : argument->tensor_map->element,
                               &kernel->viewed_types[index]));
    for (uint32_t i = 0; i < type->count; i++) {
        if (argument->value && type->choices[i].bytes > ELEMENT_MAX_BYTES)
            return FAIL(KTUNE_INVALID_INPUT, "has %u bytes, and at most %d can be passed by value",
                        type->choices[i].bytes, ELEMENT_MAX_BYTES);
    }
    for (uint32_t i = 0; argument->tensor_map && i < kernel->viewed_types[index].count; i++)
        TRY(launch_rules_check_type(argument->tensor_map, kernel->viewed_types[index].choices[i]));
    return KTUNE_OK;
}

static ktune_status bind_types(bound_kernel *kernel)
{
    const kernel_template *template = kernel->template;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        ktune_status status = bind_type(kernel, i);
        if (status)
            return FAIL_AT(status, "%s: ", template->arguments[i].place);
    }
    for (uint32_t p = 0; p < kernel->parameter_count; p++) {
        bool is_data = false;
        for (uint32_t i = 0; i < template->argument_count; i++)
            is_data =
                is_data || (argument_is_data(&template->arguments[i]) && kernel->types[i].parameter == p);
        kernel->precise_values[p] = is_data
                                        ? argument_types_most_precise(kernel->types, template->argument_count,
                                                                      p, &kernel->device.properties)
                                        : ANY_VALUE;
    }
    return KTUNE_OK;
}

static ktune_status gather_constraints(bound_kernel *kernel, constraint_list *list)
{
    const kernel_template *template = kernel->template;
    for (size_t i = 0; i < template->constraints.count; i++) {
        const named_expr *rule = &template->constraints.items[i];
        TRY(refuse_device_name(kernel, rule->tree, rule->place));
        TRY(ARRAY_PUSH(list,
                       (constraint){rule->name, rule->place, rule->tree,
                                    expr_find_variable(rule->tree, SLOT_DEVICE, PROPERTY_COUNT) != NULL}));
    }
    const limit_builder builder = {kernel->template, &kernel->device.properties, kernel->parameters,
                                   kernel->types,    kernel->viewed_types,       &kernel->memory};
    TRY(limits_add_hard(&builder, list));
    TRY(launch_rules_add(&builder, list));
    for (uint32_t i = 0; kernel->sources && i < template->stage_count; i++)
        TRY(bounds_add(&builder,
                       &(bounded_stage){&template->stages.items[i], &kernel->sources[i], kernel->language,
                                        kernel->slots, kernel->parameters},
                       list));
    kernel->constraints.hard_count = (uint32_t)list->count;
    TRY(limits_add_estimated(&builder, list));
    kernel->constraints.count = (uint32_t)list->count;
    kernel->constraints.items = arena_copy(&kernel->memory, list->items, list->count * sizeof *list->items);
    return kernel->constraints.items ? limits_name_needs(&builder) : KTUNE_NO_MEMORY;
}

static ktune_status find_unverified(bound_kernel *kernel)
{
    arena *memory = &kernel->memory;
    for (uint32_t i = 0; i < kernel->template->stage_count; i++) {
        const template_stage *stage = &kernel->template->stages.items[i];
        if (!stage->is_unverified)
            continue;
        const expr *idle = stage->when ? expr_unary(memory, OP_NOT, stage->when)
                                       : expr_constant(memory, value_boolean(false));
        if (!(kernel->is_verified =
                  kernel->is_verified ? expr_binary(memory, OP_AND, kernel->is_verified, idle) : idle))
            return KTUNE_NO_MEMORY;
    }
    return KTUNE_OK;
}

static ktune_status refuse_unpassable(const bound_kernel *kernel)
{
    const backend *driver = kernel->device.backend;
    for (uint32_t i = 0; i < kernel->template->argument_count; i++) {
        const template_argument *argument = &kernel->template->arguments[i];
        if (argument->texture && !driver->borrow_texture)
            return FAIL(KTUNE_INVALID_INPUT,
                        "%s: ktune passes no textures to %s kernels; pass the buffer itself", argument->place,
                        kernel->language->title);
        if (argument->type.has_pointers && !driver->has_addresses)
            return FAIL(
                KTUNE_INVALID_INPUT,
                "%s: %s buffers have no address that a pointer could hold; pass each buffer itself, and "
                "offsets into it",
                argument->place, kernel->language->title);
    }
    return KTUNE_OK;
}

static ktune_status expand_sources(bound_kernel *kernel)
{
    kernel_template *template = kernel->template;
    /* A profile's limits apply to a kernel in any language, even one that cannot be compiled for it. */
    bool compiles =
        kernel->device.backend && !template->unrunnable_reason &&
        (kernel->device.kind == DEVICE_PRESENT || template_may_compile_in(template, kernel->language));
    if (compiles && !(kernel->sources = ARENA_NEW(&kernel->memory, stage_source, template->stages.count)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; compiles && i < template->stages.count; i++)
        TRY(source_expand(template, &template->stages.items[i], kernel->language, kernel->slots,
                          &kernel->sources[i]));
    return compiles ? refuse_unpassable(kernel) : KTUNE_OK;
}

static ktune_status bind_kernel(bound_kernel *kernel, const char *const *settings)
{
    for (uint32_t i = 0; i < SLOT_COUNT; i++)
        kernel->slots[i] = value_fault(FAULT_UNSET);
    device_names_bind(&kernel->device.properties, &kernel->slots[SLOT_DEVICE]);
    TRY(bind_settings(kernel, settings));
    TRY(bind_parameters(kernel));
    TRY(bind_types(kernel));
    TRY(expand_sources(kernel));
    TRY(find_unverified(kernel));
    constraint_list list = {0};
    ktune_status status = gather_constraints(kernel, &list);
    free(list.items);
    TRY(status);
    return kernel_make_key(kernel);
}

ktune_status device_open_for(const char *name, const kernel_template *template, device_info *result)
{
    const char *languages[LANGUAGE_COUNT + 1] = {0};
    size_t count = 0;
    EACH_LANGUAGE (language)
        if (!template || template_has_sources(template, language))
            languages[count++] = language->name;
    ktune_status status = device_open_among(name, languages, result);
    if (status != KTUNE_NO_DEVICE || !template)
        return status;
    size_t own = count;
    EACH_LANGUAGE (language)
        if (!template_has_sources(template, language) && template_may_compile_in(template, language))
            languages[count++] = language->name;
    return count > own ? device_open_among(name, languages, result) : status;
}

ktune_status kernel_use_cache(bound_kernel *kernel, const char *folder)
{
    text path = {0};
    binary_cache_choose_folder(folder, &path);
    bool has_cache = path.length || path.failed;
    const char *kept = text_keep(&path, &kernel->memory);
    kernel->cache = has_cache ? kept : NULL;
    return kept ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status kernel_open(kernel_template *template, const device_info *device, const char *const *settings,
                         bound_kernel **result)
{
    bound_kernel *kernel = *result = calloc(1, sizeof *kernel);
    if (!kernel) {
        template_free(template);
        return FAIL_MEMORY();
    }
    kernel->template = template;
    kernel->device = *device;
    kernel->compiler = device->backend ? backend_compiler(device->backend) : NULL;
    kernel->language = device->backend ? language_named(device->backend->language) : NULL;
    ktune_status status = bind_kernel(kernel, settings);
    if (status || (status = kernel_use_cache(kernel, NULL))) {
        kernel_close(kernel);
        *result = NULL;
    }
    return status;
}

void kernel_close(bound_kernel *kernel)
{
    if (!kernel)
        return;
    template_free(kernel->template);
    arena_free(&kernel->memory);
    free(kernel);
}

bool kernel_can_be_interpreted(const bound_kernel *kernel)
{
    return kernel->device.backend && kernel->device.backend->interpreter && kernel->sources &&
           kernel->template->stage_count && !kernel->template->unrunnable_reason;
}

bound_kernel kernel_interpreted(const bound_kernel *kernel, bool with_lines)
{
    bound_kernel copy = *kernel;
    copy.device.backend = kernel->device.backend->interpreter->backend;
    copy.with_lines = with_lines;
    return copy;
}

bool kernel_tunes_precision(const bound_kernel *kernel)
{
    for (uint32_t p = 0; p < kernel->parameter_count; p++)
        if (kernel->precise_values[p] != ANY_VALUE)
            return true;
    return false;
}

bool kernel_make_precise(const bound_kernel *kernel, const uint32_t *config, uint32_t *precise)
{
    bool differs = false;
    for (uint32_t p = 0; p < kernel->parameter_count; p++) {
        uint32_t chosen = kernel->precise_values[p] == ANY_VALUE ? config[p] : kernel->precise_values[p];
        differs = differs || chosen != config[p];
        precise[p] = chosen;
    }
    return differs;
}

const kernel_compiler *kernel_compiler_of(const bound_kernel *kernel, const template_stage *stage)
{
    return stage->compiler && strcmp(stage->compiler->backend, kernel->compiler->backend) == 0
               ? stage->compiler
               : kernel->compiler;
}

/* Comparing a parameter with a string that is none of its values is probably a typo. */
static ktune_status refuse_unknown_strings(const bound_kernel *kernel, const expr *tree, const char *place)
{
    for (uint32_t i = 0; i < tree->count; i++) {
        TRY(refuse_unknown_strings(kernel, tree->operands[i], place));
        if (tree->op != OP_EQUAL && tree->op != OP_NOT_EQUAL)
            continue;
        const expr *name = tree->operands[i], *literal = tree->operands[1 - i];
        uint32_t index = name->slot - SLOT_PARAMETERS;
        if (name->op != OP_VARIABLE || index >= kernel->parameter_count || literal->op != OP_CONSTANT ||
            literal->constant.kind != VALUE_STRING)
            continue;
        const variable *parameter = &kernel->parameters[index];
        if (variable_find(parameter, literal->constant) != ANY_VALUE)
            continue;
        error_set("%s: %s is never '%s'", place, parameter->name, literal->constant.string);
        variable_suggest(parameter, literal->constant.string);
        return KTUNE_INVALID_INPUT;
    }
    return KTUNE_OK;
}

ktune_status constraint_set_add(constraint_set base, constraint added, arena *memory, constraint_set *result)
{
    constraint *items = ARENA_NEW(memory, constraint, base.count + 1);
    if (!items)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i <= base.count; i++)
        items[i] = i == base.hard_count ? added : base.items[i - (i > base.hard_count)];
    *result = (constraint_set){items, base.hard_count + 1, base.count + 1};
    return KTUNE_OK;
}

ktune_status kernel_restrict(const bound_kernel *kernel, constraint_set base, const char *name,
                             const char *condition, arena *memory, constraint_set *result)
{
    *result = base;
    if (!condition || !*condition)
        return KTUNE_OK;
    constraint added = {.name = name};
    TRY(template_parse_condition(kernel->template, memory, name, condition, &added.condition));
    TRY(refuse_device_name(kernel, added.condition, name));
    TRY(refuse_unknown_strings(kernel, added.condition, name));
    return constraint_set_add(base, added, memory, result);
}

ktune_status kernel_restrict_all(const bound_kernel *kernel, const char *name, const char *const *conditions,
                                 arena *memory, constraint_set *result)
{
    for (*result = kernel->constraints; *conditions; conditions++)
        TRY(kernel_restrict(kernel, *result, name, *conditions, memory, result));
    return KTUNE_OK;
}
