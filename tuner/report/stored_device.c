#include "tuner/report/stored_device.h"

#include <stdio.h>
#include <string.h>

#include "device/profile/profile.h"
#include "kernels/template/load.h"

static bool is_model(const device_info *offered, const device_key *stored)
{
    return strcmp(offered->properties.name, stored->model) == 0;
}

/* Looks for a device of the same model: the user's, one that is present, a built-in profile. */
static bool find_description(const device_key *stored, const device_info *named, device_info *result)
{
    char name[PROPERTY_TEXT + 16];
    if (named && named->kind != DEVICE_REPLAY && is_model(named, stored)) {
        *result = *named;
        return true;
    }
    for (int index = 0; strcmp(stored->backend, "replay") != 0; index++) {
        snprintf(name, sizeof name, "%s:%d", stored->backend, index);
        if (device_open(name, result) != KTUNE_OK)
            break;
        if (is_model(result, stored))
            return true;
    }
    for (size_t i = 0; profile_name(i); i++) {
        snprintf(name, sizeof name, "profile:%s", profile_name(i));
        if (device_open(name, result) == KTUNE_OK && is_model(result, stored))
            return true;
    }
    return false;
}

/* The result has the stored device's key, so that the catalog treats that device's results as exact. */
static ktune_status describe(const device_key *stored, const device_info *named, device_info *device,
                             bool *described)
{
    device_properties *properties = &device->properties;
    bool found = find_description(stored, named, device), recorded = strcmp(stored->backend, "replay") == 0;
    if (!found) {
        TRY(device_open(REPORT_FALLBACK_DEVICE, device));
        properties->peak_gflops = properties->peak_gigabytes_per_second = 0;
    }
    *described = recorded || (found && properties_backend_is(properties, stored->backend));
    if (recorded)
        *properties = (device_properties){.peak_gflops = properties->peak_gflops,
                                          .peak_gigabytes_per_second = properties->peak_gigabytes_per_second};
    device->kind = recorded ? DEVICE_REPLAY : DEVICE_PROFILE;
    device->backend = NULL;
    for (size_t i = 0; backends[i]; i++)
        device->backend = strcmp(backends[i]->name, stored->backend) == 0 ? backends[i] : device->backend;
    snprintf(device->name, sizeof device->name, "%s", stored->model);
    property_set_text(properties->backend, stored->backend);
    property_set_text(properties->name, stored->model);
    property_set_text(properties->arch, stored->architecture);
    property_set_text(properties->driver, stored->driver);
    properties->compute_units = stored->compute_units;
    return KTUNE_OK;
}

/* From the text that was read before, which may have come from standard input. */
static ktune_status load_again(const kernel_template *first, kernel_template **template)
{
    file_set files = {0};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < first->files.files.count && !status; i++) {
        const stored_file *file = &first->files.files.items[i];
        if (strcmp(file->path, first->path) == 0)
            status = file_set_add(&files, file->path, file->data, file->length);
    }
    if (!status)
        status = template_load(first->path, &files, template);
    file_set_free(&files);
    return status;
}

static ktune_status bind_template(stored_device *target, const report_request *request,
                                  const device_info *device)
{
    const char *settings[TEMPLATE_MAX_SETTINGS + 1] = {0}, **next = settings;
    for (const char *at = request->instance->kernel->key.settings; *at; at += *at == ',') {
        size_t length = pair_length(at);
        if (!(*next++ = arena_copy(&target->memory, at, length)))
            return KTUNE_NO_MEMORY;
        at += length;
    }
    kernel_template *template = NULL;
    TRY(load_again(request->instance->kernel->template, &template));
    TRY(kernel_open(template, device, settings, &target->kernel));
    TRY(goal_refine(target->kernel->template, &(tuning_goal){0}, request->objective, request->require,
                    &target->memory, &target->goal));
    return kernel_restrict_all(target->kernel, "where", request->conditions, &target->memory,
                               &target->constraints);
}

/* What was measured on the device met the device's constraints then. */
static ktune_status drop_device_constraints(stored_device *target)
{
    constraint *kept = ARENA_NEW(&target->memory, constraint, target->constraints.hard_count);
    uint32_t count = 0;
    if (!kept)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < target->constraints.hard_count; i++) {
        const constraint *rule = &target->constraints.items[i];
        if (!rule->from_device && !expr_find_variable(rule->condition, SLOT_DEVICE, PROPERTY_COUNT))
            kept[count++] = *rule;
    }
    target->constraints = (constraint_set){kept, count, count};
    return KTUNE_OK;
}

ktune_status stored_device_open(stored_device *target, const report_request *request,
                                const device_key *stored, const device_info *named)
{
    *target = (stored_device){0};
    device_info device;
    TRY(describe(stored, named, &device, &target->described));
    TRY(bind_template(target, request, &device));
    lookup_scope scope = {
        .kernel = target->kernel, target->kernel->constraints, request->tag, request->cold_cache};
    TRY(catalog_load(&target->known, &scope, request->db));
    return target->described ? KTUNE_OK : drop_device_constraints(target);
}

void stored_device_close(stored_device *target)
{
    catalog_free(&target->known);
    kernel_close(target->kernel);
    arena_free(&target->memory);
}

bool stored_device_is(const stored_device *target, const device_key *stored)
{
    return device_key_equal(&target->kernel->key.device, stored);
}

ktune_status stored_device_instance(const stored_device *target, const int64_t *sizes,
                                    kernel_instance *instance)
{
    uint32_t keyed = template_keyed_sizes(target->kernel->template);
    TRY(instance_open(instance, target->kernel, target->constraints, sizes, keyed));
    for (size_t i = 0; i < PROPERTY_COUNT && !target->described; i++)
        instance->slots[SLOT_DEVICE + i] = value_fault(FAULT_UNSET);
    return KTUNE_OK;
}
