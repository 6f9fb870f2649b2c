#include "tuner/report/site.h"

#include <stdio.h>
#include <string.h>

#include "planner/device/profile/profile.h"

static bool is_model(const device_info *offered, const device_key *stored)
{
    return strcmp(offered->facts.name, stored->model) == 0;
}

/* Looks for a device of the same model: the user's, one that is present, a built-in profile. */
static bool find_description(const device_key *stored, const device_info *named, device_info *result)
{
    char name[TARGET_TEXT + 16];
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
static ktune_status describe(const device_key *stored, const device_info *named, device_info *on,
                             bool *described)
{
    target *facts = &on->facts;
    bool found = find_description(stored, named, on), recorded = strcmp(stored->backend, "replay") == 0;
    if (!found) {
        TRY(device_open(REPORT_STAND_IN, on));
        facts->peak_gflops = facts->peak_gigabytes_per_second = 0;
    }
    *described = recorded || (found && target_is(facts, stored->backend));
    if (recorded)
        *facts = (target){.peak_gflops = facts->peak_gflops,
                          .peak_gigabytes_per_second = facts->peak_gigabytes_per_second};
    on->kind = recorded ? DEVICE_REPLAY : DEVICE_PROFILE;
    on->backend = NULL;
    for (size_t i = 0; backends[i]; i++)
        on->backend = strcmp(backends[i]->name, stored->backend) == 0 ? backends[i] : on->backend;
    snprintf(on->name, sizeof on->name, "%s", stored->model);
    target_set_text(facts->backend, stored->backend);
    target_set_text(facts->name, stored->model);
    target_set_text(facts->arch, stored->architecture);
    target_set_text(facts->driver, stored->driver);
    facts->compute_units = stored->compute_units;
    return KTUNE_OK;
}

static ktune_status bind_template(site *place, const report_request *request, const device_info *on)
{
    const char *settings[TEMPLATE_MAX_SETTINGS + 1] = {0}, **next = settings;
    for (const char *at = request->at->bound->key.settings; *at; at += *at == ',') {
        size_t length = pair_length(at);
        if (!(*next++ = arena_copy(&place->memory, at, length)))
            return KTUNE_NO_MEMORY;
        at += length;
    }
    template *source = NULL;
    TRY(template_load(request->template_name, NULL, &source));
    TRY(kernel_open(source, on, settings, &place->bound));
    return kernel_restrict_all(place->bound, request->conditions, &place->memory, &place->constraints);
}

/* What was measured on the device met the device's constraints then. */
static ktune_status drop_device_constraints(site *place)
{
    constraint *kept = ARENA_NEW(&place->memory, constraint, place->constraints.firm_count);
    uint32_t count = 0;
    if (!kept)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < place->constraints.firm_count; i++) {
        const constraint *rule = &place->constraints.items[i];
        if (!rule->from_device && !expr_find_variable(rule->condition, SLOT_DEVICE, TARGET_PROPERTY_COUNT))
            kept[count++] = *rule;
    }
    place->constraints = (rules){kept, count, count};
    return KTUNE_OK;
}

ktune_status site_open(site *place, const report_request *request, const device_key *stored,
                       const device_info *named, store *db)
{
    *place = (site){0};
    device_info on;
    TRY(describe(stored, named, &on, &place->described));
    TRY(bind_template(place, request, &on));
    audience of = {place->bound, place->bound->constraints, request->tag, request->cold_cache};
    TRY(catalog_load(&place->known, &of, db));
    return place->described ? KTUNE_OK : drop_device_constraints(place);
}

void site_close(site *place)
{
    catalog_free(&place->known);
    kernel_close(place->bound);
    arena_free(&place->memory);
}

bool site_is(const site *place, const device_key *stored)
{
    return device_key_equal(&place->bound->key.device, stored);
}

ktune_status site_instance(const site *place, const int64_t *sizes, instance *at)
{
    const template *source = place->bound->source;
    uint32_t keyed = 0;
    for (uint32_t i = 0; i < source->size_count; i++)
        keyed |= (uint32_t)source->sizes[i].key << i;
    TRY(instance_open(at, place->bound, place->constraints, sizes, keyed));
    for (size_t i = 0; i < TARGET_PROPERTY_COUNT && !place->described; i++)
        at->slots[SLOT_DEVICE + i] = value_fault(FAULT_UNSET);
    return KTUNE_OK;
}
