#include <string.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "device/profile/profile.h"

typedef struct listing {
    json_writer json, missing;
    text lines;
} listing;

static void add_device(listing *out, const char *id, const device_properties *properties)
{
    json_open_object(&out->json, NULL);
    json_write_string(&out->json, "id", id);
    profile_write(properties, &out->json);
    json_close_object(&out->json);
    text_format(&out->lines, "%-16s %s (%s, %lld units, %lld threads and %lld KiB shared per block)\n", id,
                properties->name, properties->arch, (long long)properties->compute_units,
                (long long)properties->max_threads, (long long)properties->shared_bytes / 1024);
}

static void add_missing(listing *out, const char *what)
{
    json_write_string(&out->missing, what, error_message());
    text_format(&out->lines, "%-16s not available: %s\n", what, error_message());
}

/* A default that is missing means that the backend has no compiler at all. */
static void list_compiler(listing *out, const kernel_compiler *compiler, bool is_default)
{
    char id[64];
    text version = {0};
    snprintf(id, sizeof id, "%s compiler", compiler->backend);
    if (compiler->version(NULL, &version))
        add_missing(out, is_default ? id : compiler->name);
    else if (version.length && !compiler->chooses)
        text_format(&out->lines, "%-16s %s\n", id, version.data);
    text_free(&version);
}

static void list_backend(listing *out, const backend *driver)
{
    int count = 0;
    char id[64];
    if (driver->count(&count))
        add_missing(out, driver->name);
    for (int index = 0; index < count; index++) {
        device_properties properties;
        snprintf(id, sizeof id, "%s:%d", driver->name, index);
        if (driver->describe(index, &properties))
            add_missing(out, id);
        else
            add_device(out, id, &properties);
    }
    for (size_t i = 0; compiler_table[i]; i++)
        if (strcmp(compiler_table[i]->backend, driver->name) == 0)
            list_compiler(out, compiler_table[i], compiler_table[i] == backend_compiler(driver));
}

ktune_status command_devices(options *given)
{
    listing out = {0};
    json_open_object(&out.json, NULL);
    json_open_list(&out.json, "devices");
    for (size_t i = 0; backends[i]; i++)
        list_backend(&out, backends[i]);
    json_close_list(&out.json);
    json_open_object(&out.json, "missing");
    text_add(&out.json.out, text_string(&out.missing.out));
    json_close_object(&out.json);

    text_add(&out.lines, "\n");
    json_open_list(&out.json, "profiles");
    for (size_t i = 0; profile_name(i); i++) {
        char id[64];
        device_properties properties;
        snprintf(id, sizeof id, "profile:%s", profile_name(i));
        if (profile_open(profile_name(i), &properties) == KTUNE_OK)
            add_device(&out, id, &properties);
    }
    json_close_list(&out.json);
    json_close_object(&out.json);
    ktune_status status = given->counts[FLAG_JSON] ? output_json(&out.json) : output_text(&out.lines, stdout);
    text_free(&out.json.out);
    text_free(&out.missing.out);
    text_free(&out.lines);
    return status;
}
