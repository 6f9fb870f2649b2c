#include "cli/output.h"

#include <string.h>

#include "base/number.h"
#include "cli/terminal.h"
#include "planner/instance/constraint_text.h"
#include "solver/value_json.h"
#include "tuner/interop/export/pairs.h"

ktune_status output_text(text *content, FILE *stream)
{
    ktune_status status = text_status(content);
    if (!status && !terminal_write(stream, text_string(content)) && stream == stdout)
        status = FAIL(KTUNE_IO_FAILED, "cannot write the result");
    text_free(content);
    return status;
}

ktune_status output_json(json_writer *writer)
{
    text_add(&writer->out, "\n");
    writer->needs_comma = false;
    return output_text(&writer->out, stdout);
}

void write_pairs(json_writer *json, const char *key, const char *pairs)
{
    arena memory = {0};
    pair_list parsed = {0};
    json->out.failed |= pairs_parse(&memory, pairs, &parsed) != KTUNE_OK;
    pairs_write_json(json, key, parsed);
    arena_free(&memory);
}

void write_config(json_writer *writer, const char *key, const bound_kernel *kernel, const uint32_t *config)
{
    json_open_object(writer, key);
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        value_write_json(writer, kernel->parameters[i].name, kernel->parameters[i].values[config[i]]);
    json_close_object(writer);
}

void write_subject(json_writer *writer, const kernel_instance *instance)
{
    const kernel_template *template = instance->kernel->template;
    json_write_string(writer, "kernel", template->name);
    json_write_string(writer, "device", instance->kernel->device.name);
    json_write_string(writer, "device_name", instance->kernel->device.properties.name);
    json_open_object(writer, "settings");
    for (uint32_t i = 0; i < template->setting_count; i++)
        value_write_json(writer, template->settings[i].name, instance->slots[SLOT_SETTINGS + i]);
    json_close_object(writer);
    json_open_object(writer, "problem");
    for (uint32_t i = 0; i < template->size_count; i++)
        json_write_integer(writer, template->sizes[i].name, instance->sizes[i]);
    json_close_object(writer);
}

static void write_axes(json_writer *writer, const char *key, const uint32_t axes[3])
{
    json_open_list(writer, key);
    for (int axis = 0; axis < 3; axis++)
        json_write_integer(writer, NULL, axes[axis]);
    json_close_list(writer);
}

void write_stage(json_writer *writer, const bound_kernel *kernel, const ktune_stage *shape)
{
    json_write_string(writer, "entry", kernel->template->stages.items[shape->index].entry);
    write_axes(writer, "grid", shape->grid);
    write_axes(writer, "block", shape->block);
    json_write_integer(writer, "dynamic_shared_bytes", shape->dynamic_shared_bytes);
    if (shape->cluster[0])
        write_axes(writer, "cluster", (uint32_t[]){shape->cluster[0], shape->cluster[1], shape->cluster[2]});
    if (shape->cooperative)
        json_write_boolean(writer, "cooperative", true);
}

void write_conflict(json_writer *writer, const char *key, const constraint_system *system,
                    const conflict *found)
{
    json_open_list(writer, key);
    for (uint32_t i = 0; i < found->count; i++)
        json_write_string(writer, NULL, system->constraints[found->members[i]].name);
    json_close_list(writer);
}

void write_exclusions(json_writer *writer, const constraint_system *system, const exclusion_list *list)
{
    json_open_list(writer, "excluded");
    for (size_t i = 0; i < list->found.count; i++) {
        const exclusion *found = &list->found.items[i];
        json_open_object(writer, NULL);
        json_write_string(writer, "parameter", system->variables[found->variable].name);
        json_open_list(writer, "values");
        for (uint32_t k = 0; k < found->value_count; k++)
            value_write_json(writer, NULL, system->variables[found->variable].values[found->values[k]]);
        json_close_list(writer);
        write_conflict(writer, "conflict", system, &found->reason);
        json_write_boolean(writer, "by_device", conflict_is_by_device(system, &found->reason));
        json_close_object(writer);
    }
    json_close_list(writer);
}

void describe_subject(const kernel_instance *instance, text *out)
{
    const bound_kernel *kernel = instance->kernel;
    text_add(out, kernel->template->name);
    if (*kernel->key.settings)
        text_format(out, " (%s)", kernel->key.settings);
    if (kernel->device.kind != DEVICE_NONE)
        text_format(out, " on %s", kernel->device.properties.name);
    const char *separator = " at ";
    for (uint32_t i = 0; i < kernel->template->size_count; i++) {
        if (kernel->template->sizes[i].key && instance->sizes[i] != kernel->template->sizes[i].implied) {
            text_format(out, "%s%s=%lld", separator, kernel->template->sizes[i].name,
                        (long long)instance->sizes[i]);
            separator = ", ";
        }
    }
}

void describe_stage(const bound_kernel *kernel, const ktune_stage *shape, text *out)
{
    text_format(out, "%s: %u x %u x %u blocks of %u x %u x %u threads",
                kernel->template->stages.items[shape->index].entry, shape->grid[0], shape->grid[1],
                shape->grid[2], shape->block[0], shape->block[1], shape->block[2]);
    if (shape->cluster[0])
        text_format(out, ", in clusters of %u x %u x %u", shape->cluster[0], shape->cluster[1],
                    shape->cluster[2]);
    text_add(out, shape->cooperative ? ", cooperative" : "");
    if (shape->dynamic_shared_bytes)
        text_format(out, ", %s bytes of dynamic shared memory",
                    number_grouped(shape->dynamic_shared_bytes).text);
}

void describe_conflict(const constraint_system *system, const conflict *found, text *out)
{
    for (uint32_t i = 0; i < found->count; i++) {
        const constraint *rule = &system->constraints[found->members[i]];
        text condition = {0};
        constraint_print_condition(system, rule, &condition);
        text_format(out, "  %s%s%s\n", rule->name, condition.length ? ": " : "", text_string(&condition));
        out->failed |= condition.failed;
        text_free(&condition);
    }
}
