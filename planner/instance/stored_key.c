/* A kernel's key, its sizes and its configurations in the form in which they are stored. */
#include <stdlib.h>
#include <string.h>

#include "kernels/source/version.h"
#include "planner/instance/kernel.h"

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

ktune_status kernel_make_key(bound_kernel *kernel)
{
    const kernel_template *template = kernel->template;
    uint8_t order[TEMPLATE_MAX_SETTINGS];
    text settings = {0};
    sort_by_name(template->settings, sizeof *template->settings, template->setting_count, order);
    sort_by_name(template->parameters, sizeof *template->parameters, template->parameter_count,
                 kernel->sorted_parameters);
    sort_by_name(template->sizes, sizeof *template->sizes, template->size_count, kernel->sorted_sizes);
    for (uint32_t i = 0; i < template->setting_count; i++) {
        const template_choice *setting = &template->settings[order[i]];
        value chosen = kernel->slots[SLOT_SETTINGS + order[i]];
        if (!setting->implied || variable_find(&(variable){.values = &chosen, .count = 1},
                                               setting->implied->constant) == ANY_VALUE)
            add_pair(&settings, !settings.length, setting->name, chosen);
    }
    kernel->key = (series_key){
        .kernel = template->name,
        .settings = text_keep(&settings, &kernel->memory),
        .version =
            arena_string(&kernel->memory, version_as_stored(version_of_code(template, kernel->sources)).text),
        .device = device_key_of(&kernel->device),
        .compiler = "",
        .tag = "",
        .timing = "warm",
        .rule =
            arena_string(&kernel->memory, version_as_stored(version_of_rule(template, kernel->sources)).text),
        .data = ""};
    return kernel->key.settings && kernel->key.version && kernel->key.rule ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status kernel_list_settings(const bound_kernel *kernel, arena *memory,
                                  const char *settings[TEMPLATE_MAX_SETTINGS + 1])
{
    const kernel_template *template = kernel->template;
    for (uint32_t i = 0; i < template->setting_count; i++) {
        text pair = {0};
        add_pair(&pair, true, template->settings[i].name, kernel->slots[SLOT_SETTINGS + i]);
        if (!(settings[i] = text_keep(&pair, memory)))
            return KTUNE_NO_MEMORY;
    }
    settings[template->setting_count] = NULL;
    return KTUNE_OK;
}

void kernel_print_config(const bound_kernel *kernel, const uint32_t *config, text *out)
{
    size_t start = out->length;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        uint32_t index = kernel->sorted_parameters[i];
        if (config[index] != kernel->implied[index])
            add_pair(out, out->length == start, kernel->parameters[index].name,
                     kernel->parameters[index].values[config[index]]);
    }
}

void kernel_print_sizes(const bound_kernel *kernel, const int64_t *sizes, text *out)
{
    size_t start = out->length;
    for (uint32_t i = 0; i < kernel->template->size_count; i++) {
        const template_size *size = &kernel->template->sizes[kernel->sorted_sizes[i]];
        if (size->key && sizes[kernel->sorted_sizes[i]] != size->implied)
            add_pair(out, out->length == start, size->name, value_integer(sizes[kernel->sorted_sizes[i]]));
    }
}

static const char *after_name(const char *pair, const char *name)
{
    size_t length = strlen(name);
    return strncmp(pair, name, length) == 0 && pair[length] == '=' ? pair + length + 1 : NULL;
}

ktune_status kernel_read_pair(const bound_kernel *kernel, const char *pair, size_t length,
                              uint32_t *parameter, uint32_t *index)
{
    *parameter = *index = ANY_VALUE;
    const char *typed = NULL;
    for (uint32_t i = 0; i < kernel->parameter_count && !typed; i++)
        if ((typed = after_name(pair, kernel->parameters[i].name)))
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
    const variable *entry = &kernel->parameters[*parameter];
    *index = variable_find(entry, item);
    /* 1 and 1.0 are different macros. */
    if (*index != ANY_VALUE && (entry->values[*index].kind == VALUE_REAL) != (item.kind == VALUE_REAL))
        *index = ANY_VALUE;
    arena_free(&memory);
    return item.kind == VALUE_FAULT ? KTUNE_NO_MEMORY : KTUNE_OK;
}

ktune_status kernel_read_config(const bound_kernel *kernel, const char *pairs, uint32_t *config, bool *fits)
{
    uint64_t named = 0;
    *fits = true;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        if (kernel->implied[i] != ANY_VALUE) {
            config[i] = kernel->implied[i];
            named |= 1ULL << i;
        }
    }
    for (const char *at = pairs; *at && *fits; at += *at == ',') {
        uint32_t parameter = 0, index = 0;
        size_t length = pair_length(at);
        TRY(kernel_read_pair(kernel, at, length, &parameter, &index));
        if ((*fits = index != ANY_VALUE)) {
            config[parameter] = index;
            named |= 1ULL << parameter;
        }
        at += length;
    }
    *fits = *fits && named == (1ULL << kernel->parameter_count) - 1;
    return KTUNE_OK;
}

bool kernel_read_sizes(const bound_kernel *kernel, const char *pairs, int64_t *sizes)
{
    for (uint32_t i = 0; i < kernel->template->size_count; i++) {
        uint32_t index = kernel->sorted_sizes[i];
        const template_size *size = &kernel->template->sizes[index];
        const char *typed = after_name(pairs, size->name);
        sizes[index] = size->key && !typed ? size->implied : 0;
        if (sizes[index] < 0)
            return false;
        if (!size->key || !typed)
            continue;
        pairs = typed;
        for (int digits = 0; name_is_digit(*pairs) && digits < 18; digits++)
            sizes[index] = sizes[index] * 10 + (*pairs++ - '0');
        pairs += *pairs == ',';
    }
    return !*pairs;
}
