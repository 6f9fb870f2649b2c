#include "tuner/report/site.h"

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

/* The result has the stored device's key, so that the catalog takes that device's results for its own. */
static ktune_status describe(const device_key *stored, const device_info *named, device_info *device,
                             bool *described)
{
    device_properties *properties = &device->properties;
    bool found = find_description(stored, named, device), recorded = strcmp(stored->backend, "replay") == 0;
    if (!found) {
        TRY(device_open(REPORT_STAND_IN, device));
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

static ktune_status bind_template(site *place, const report_request *request, const device_info *device)
{
    const char *settings[TEMPLATE_MAX_SETTINGS + 1] = {0}, **next = settings;
    for (const char *at = request->instance->kernel->key.settings; *at; at += *at == ',') {
        size_t length = pair_length(at);
        if (!(*next++ = arena_copy(&place->memory, at, length)))
            return KTUNE_NO_MEMORY;
        at += length;
    }
    kernel_template *template = NULL;
    TRY(template_load(request->template_name, NULL, &template));
    TRY(kernel_open(template, device, settings, &place->kernel));
    return kernel_restrict_all(place->kernel, "where", request->conditions, &place->memory,
                               &place->constraints);
}

/* What was measured on the device met the device's constraints then. */
static ktune_status drop_device_constraints(site *place)
{
    constraint *kept = ARENA_NEW(&place->memory, constraint, place->constraints.hard_count);
    uint32_t count = 0;
    if (!kept)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < place->constraints.hard_count; i++) {
        const constraint *rule = &place->constraints.items[i];
        if (!rule->from_device && !expr_find_variable(rule->condition, SLOT_DEVICE, PROPERTY_COUNT))
            kept[count++] = *rule;
    }
    place->constraints = (constraint_set){kept, count, count};
    return KTUNE_OK;
}

ktune_status site_open(site *place, const report_request *request, const device_key *stored,
                       const device_info *named, store *db)
{
    *place = (site){0};
    device_info device;
    TRY(describe(stored, named, &device, &place->described));
    TRY(bind_template(place, request, &device));
    lookup_scope scope = {place->kernel, place->kernel->constraints, request->tag, request->cold_cache};
    TRY(catalog_load(&place->known, &scope, db));
    return place->described ? KTUNE_OK : drop_device_constraints(place);
}

void site_close(site *place)
{
    catalog_free(&place->known);
    kernel_close(place->kernel);
    arena_free(&place->memory);
}

bool site_is(const site *place, const device_key *stored)
{
    return device_key_equal(&place->kernel->key.device, stored);
}

ktune_status site_instance(const site *place, const int64_t *sizes, kernel_instance *instance)
{
    const kernel_template *template = place->kernel->template;
    uint32_t keyed = 0;
    for (uint32_t i = 0; i < template->size_count; i++)
        keyed |= (uint32_t) template->sizes[i].key << i;
    TRY(instance_open(instance, place->kernel, place->constraints, sizes, keyed));
    for (size_t i = 0; i < PROPERTY_COUNT && !place->described; i++)
        instance->slots[SLOT_DEVICE + i] = value_fault(FAULT_UNSET);
    return KTUNE_OK;
}
