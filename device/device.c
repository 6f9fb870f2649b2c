#include "device/device.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/name.h"
#include "base/number.h"
#include "device/profile/profile.h"

static ktune_status open_present(const backend *owner, int index, device_info *result)
{
    *result = (device_info){.kind = DEVICE_PRESENT, .backend = owner, .index = index};
    snprintf(result->name, sizeof result->name, "%s:%d", owner->name, index);
    return owner->describe(index, &result->properties);
}

static ktune_status open_default(language_set languages, device_info *result)
{
    text reasons = {0};
    const backend *fallback = NULL;
    for (size_t i = 0; backends[i]; i++) {
        int count = 0;
        if (!(languages >> backends[i]->dialect & 1))
            continue;
        if (backends[i]->count(&count))
            text_join(&reasons, "; ", error_message());
        for (int index = 0; index < count; index++) {
            if (open_present(backends[i], index, result) == KTUNE_OK && !result->properties.is_cpu) {
                text_free(&reasons);
                return KTUNE_OK;
            }
        }
        fallback = fallback || !count ? fallback : backends[i];
    }
    ktune_status status =
        fallback ? open_present(fallback, 0, result)
                 : FAIL(KTUNE_NO_DEVICE, "there is no device%s: %s",
                        languages != ALL_LANGUAGES
                            ? " for this template's sources (`ktune plan --device profile:h100` needs none)"
                            : "",
                        text_string(&reasons));
    text_free(&reasons);
    return status;
}

ktune_status device_open(const char *name, device_info *result)
{
    return device_open_among(name, ALL_LANGUAGES, result);
}

ktune_status device_open_among(const char *name, language_set languages, device_info *result)
{
    static const char *const prefixes[] = {"profile", "replay", "none", "cuda", "opencl", NULL};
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
            return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' is no device; did you mean 'profile:%s'?", name,
                        profile_name(i));
    if (name_choose(prefix, prefixes, "kind of device", KTUNE_INVALID_ARGUMENT, &choice))
        return FAIL_AT(KTUNE_INVALID_ARGUMENT,
                       "a device is cuda:N, opencl:N, profile:NAME, replay:FILE or none: ");
    if (backend_named(prefix)) {
        int64_t index = 0;
        if (*rest && (!number_parse_integer(rest, &index) || index < 0 || index > INT_MAX))
            return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' is no device: %s: takes a number", name, prefix);
        return open_present(backend_named(prefix), (int)index, result);
    }
    *result = (device_info){.kind = (device_kind)(DEVICE_PROFILE + choice), .index = -1};
    snprintf(result->name, sizeof result->name, "%s", name);
    property_set_text(result->properties.backend, prefix);
    if ((result->kind == DEVICE_NONE) != !*rest)
        return FAIL(KTUNE_INVALID_ARGUMENT, "'%s' is no device: write profile:NAME, replay:FILE or none",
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

ktune_status device_open_native(const backend *owner, const void *native, device_info *result)
{
    *result = (device_info){.kind = DEVICE_PRESENT, .backend = owner, .index = -1};
    snprintf(result->name, sizeof result->name, "%s", owner->name);
    return owner->describe_native(native, &result->properties);
}

device_key device_key_of(const device_info *chosen)
{
    const device_properties *properties = &chosen->properties;
    return (device_key){properties->backend, properties->name, properties->arch, properties->driver,
                        properties->compute_units};
}

const char *device_recording(const device_info *chosen)
{
    return strchr(chosen->name, ':') + 1;
}
