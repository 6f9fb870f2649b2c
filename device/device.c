#include "device/device.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/name.h"
#include "base/number.h"
#include "device/interpreter.h"
#include "device/profile/profile.h"

static ktune_status open_present(const backend *owner, int index, device_info *result)
{
    *result = (device_info){.kind = DEVICE_PRESENT, .backend = owner, .index = index, .process = getpid()};
    snprintf(result->name, sizeof result->name, "%s:%d", owner->name, index);
    return owner->describe(index, &result->properties);
}

static bool takes_any(const backend *owner, const char *const *languages)
{
    for (size_t i = 0; languages && languages[i]; i++)
        if (strcmp(owner->language, languages[i]) == 0)
            return true;
    return !languages;
}

/* Of the devices that nobody named, a lower one is preferred. */
typedef enum preference { PREFER_GPU, PREFER_CPU, PREFER_EMULATOR, PREFER_BROKEN, PREFER_NONE } preference;

static preference preference_of(const device_properties *device)
{
    if (!device->is_cpu)
        return PREFER_GPU;
    return device->emulates_gpu ? PREFER_EMULATOR : PREFER_CPU;
}

static ktune_status open_default(const char *const *languages, device_info *result)
{
    text reasons = {0};
    const backend *fallback = NULL;
    int fallback_index = 0;
    preference best = PREFER_NONE;
    bool left_out = false;
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; backends[i]; i++) {
        int count = 0;
        if (!takes_any(backends[i], languages)) {
            left_out = true;
            continue;
        }
        if (fallback && backends[i]->is_last_resort)
            continue;
        if (backends[i]->count(&count))
            text_join(&reasons, "; ", error_message());
        for (int index = 0; index < count; index++) {
            preference next =
                open_present(backends[i], index, result) ? PREFER_BROKEN : preference_of(&result->properties);
            if (next == PREFER_GPU)
                goto done;
            if (next < best) {
                best = next;
                fallback = backends[i];
                fallback_index = index;
            }
        }
    }
    if (fallback)
        status = open_present(fallback, fallback_index, result);
    else
        status = FAIL(
            KTUNE_NO_DEVICE, "there is no device%s: %s",
            left_out
                ? " for this template's sources (planning for a profile, such as profile:h100, needs none)"
                : "",
            text_string(&reasons));
done:
    text_free(&reasons);
    return status;
}

static ktune_status refuse_prefix(const char *prefix, const char *const *other_kinds)
{
    suggestion nearest = {.typed = prefix};
    error_set("a device is ");
    for (size_t i = 0; backends[i]; i++) {
        error_append("%s:N, ", backends[i]->name);
        suggestion_offer(&nearest, backends[i]->name);
    }
    for (size_t i = 0; other_kinds[i]; i++)
        suggestion_offer(&nearest, other_kinds[i]);
    error_append("profile:NAME, replay:FILE or none: unknown kind of device '%s'", prefix);
    suggestion_append(&nearest);
    return KTUNE_INVALID_ARGUMENT;
}

ktune_status device_open(const char *name, device_info *result)
{
    return device_open_among(name, NULL, result);
}

ktune_status device_open_among(const char *name, const char *const *languages, device_info *result)
{
    static const char *const other_kinds[] = {"profile", "replay", "none", NULL}; /* as in device_kind */
    if (!name || !*name)
        name = getenv("KTUNE_DEVICE");
    if (!name || !*name)
        return open_default(languages, result);

    char prefix[32];
    int choice = 0;
    size_t length = strcspn(name, ":");
    const char *rest = name + length + (name[length] == ':');
    snprintf(prefix, sizeof prefix, "%.*s", (int)length, name);
    for (size_t i = 0; profile_name(i); i++)
        if (strcasecmp(name, profile_name(i)) == 0)
            return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' is not a device; did you mean 'profile:%s'?", name,
                        profile_name(i));
    if (backend_named(prefix)) {
        int64_t index = 0;
        if (*rest && (!number_parse_integer(rest, &index) || index < 0 || index > INT_MAX))
            return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' is not a device: %s: takes a number", name, prefix);
        return open_present(backend_named(prefix), (int)index, result);
    }
    while (other_kinds[choice] && strcmp(other_kinds[choice], prefix) != 0)
        choice++;
    if (!other_kinds[choice])
        return refuse_prefix(prefix, other_kinds);
    *result = (device_info){.kind = (device_kind)(DEVICE_PROFILE + choice), .index = -1};
    snprintf(result->name, sizeof result->name, "%s", name);
    property_set_text(result->properties.backend, prefix);
    if ((result->kind == DEVICE_NONE) != !*rest)
        return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' is not a device: write profile:NAME, replay:FILE or none",
                    name);
    if (result->kind == DEVICE_NONE) {
        property_set_text(result->properties.name, "none");
        return KTUNE_OK;
    }
    if (result->kind == DEVICE_REPLAY)
        return recording_describe(rest, &result->properties, &result->recorded);
    TRY(profile_open(rest, &result->properties));
    result->backend = backend_named(result->properties.backend);
    return result->backend
               ? KTUNE_OK
               : FAIL(KTUNE_INVALID_INPUT, "%s: unknown backend '%s'", rest, result->properties.backend);
}

const char *device_to_interpret_for(void)
{
    const char *name = getenv("KTUNE_DEVICE");
    for (size_t i = 0; backends[i] && !(name && *name); i++) {
        const interpreter *own = backends[i]->interpreter;
        int count = 0;
        if (own)
            name = backends[i]->count(&count) == KTUNE_OK && count ? own->first_device : own->usual_profile;
    }
    return name;
}

ktune_status device_open_native(const backend *owner, const void *native, device_info *result)
{
    *result = (device_info){.kind = DEVICE_PRESENT, .backend = owner, .index = -1, .process = getpid()};
    TRY(owner->describe_native(native, &result->properties));
    result->index = owner->index_of(native);
    snprintf(result->name, sizeof result->name, result->index < 0 ? "%s" : "%s:%d", owner->name,
             result->index);
    return KTUNE_OK;
}

device_key device_key_of(const device_info *chosen)
{
    const device_properties *properties = &chosen->properties;
    /* Results that were imported for this profile are stored under its compute units, and not their pairs. */
    int64_t units = properties->compute_units * (strcmp(chosen->name, "profile:w6600") == 0 ? 2 : 1);
    return (device_key){properties->backend, properties->name, properties->arch, properties->driver, units};
}

bool device_may_be_same(const device_info *left, const device_info *right)
{
    if (left->kind != DEVICE_PRESENT || right->kind != DEVICE_PRESENT ||
        left->properties.is_cpu != right->properties.is_cpu)
        return false;
    device_key a = device_key_of(left), b = device_key_of(right);
    if (left->backend == right->backend && strcmp(a.driver, b.driver) == 0)
        return left->index == right->index;
    return left->properties.is_cpu || !device_key_has_architecture(&a) || !device_key_has_architecture(&b) ||
           strcmp(a.architecture, b.architecture) == 0;
}

const char *device_recording(const device_info *chosen)
{
    return strchr(chosen->name, ':') + 1;
}
