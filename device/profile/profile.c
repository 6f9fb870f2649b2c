#include "device/profile/profile.h"

#include <ctype.h>
#include <string.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/name.h"
#include "base/number.h"
#include "device/amd.h"
#include "device/nvidia.h"

/* Peaks are the vendors' figures at nominal boost, in fp32 without tensor cores. */
static const struct profile {
    const char *name, *backend, *model;
    const char *amd_architecture; /* NULL for NVIDIA */
    int capability, units, clock_mhz, cache_kibibytes, memory_gibibytes, gigabytes_per_second, gflops;
} profiles[] = {
    {"mi300x", "hip", "AMD Instinct MI300X", "gfx942", 0, 304, 2100, 262144, 192, 5300, 81700},
    {"w7800", "hip", "AMD Radeon PRO W7800", "gfx1100", 0, 35, 2525, 65536, 32, 576, 45200},
    {"t4", "cuda", "Tesla T4", NULL, 75, 40, 1590, 4096, 16, 320, 8100},
    {"rtx2080ti", "cuda", "NVIDIA GeForce RTX 2080 Ti", NULL, 75, 68, 1545, 5632, 11, 616, 13450},
    {"a100", "cuda", "NVIDIA A100-SXM4-40GB", NULL, 80, 108, 1410, 40960, 40, 1555, 19500},
    {"a4000", "cuda", "NVIDIA RTX A4000", NULL, 86, 48, 1560, 4096, 16, 448, 19200},
    {"a6000", "cuda", "NVIDIA RTX A6000", NULL, 86, 84, 1800, 6144, 48, 768, 38700},
    {"rtx3090", "cuda", "NVIDIA GeForce RTX 3090", NULL, 86, 82, 1695, 6144, 24, 936, 35600},
    {"rtx4090", "cuda", "NVIDIA GeForce RTX 4090", NULL, 89, 128, 2520, 73728, 24, 1008, 82600},
    {"l40s", "cuda", "NVIDIA L40S", NULL, 89, 142, 2520, 98304, 48, 864, 91600},
    {"h100", "cuda", "NVIDIA H100 80GB HBM3", NULL, 90, 132, 1980, 51200, 80, 3350, 66900},
    {"h200", "cuda", "NVIDIA H200", NULL, 90, 132, 1980, 61440, 140, 4800, 66900},
    {"b200", "cuda", "NVIDIA B200", NULL, 100, 148, 1965, 129536, 180, 8000, 74500},
    {"mi250x", "opencl", "AMD Instinct MI250X", "gfx90a", 0, 110, 1700, 8192, 64, 1638, 23900},
    {"w6600", "opencl", "AMD Radeon PRO W6600", "gfx1032", 0, 14, 2900, 32768, 8, 224, 10400},
};

const char *profile_name(size_t index)
{
    return index < COUNT_OF(profiles) ? profiles[index].name : NULL;
}

const char *profile_suggested_by(const char *device_name)
{
    char plain[PROPERTY_TEXT] = "";
    for (size_t length = 0; *device_name && length + 1 < sizeof plain; device_name++)
        if (isalnum((unsigned char)*device_name))
            plain[length++] = (char)tolower((unsigned char)*device_name);
    for (size_t i = 0; i < COUNT_OF(profiles); i++) {
        const char *found = strstr(plain, profiles[i].name);
        /* An A1000 is no A100. */
        if (found && found[strlen(profiles[i].name)] != '0')
            return profiles[i].name;
    }
    return NULL;
}

/* As AMD's OpenCL driver reports it. That allows a kernel more than 256 threads only if its source fixes
 * their number. */
static void describe_amd(const char *architecture, device_properties *result)
{
    *result = (device_properties){.vendor = "AMD",
                                  .has_double = true,
                                  .vector_width = 1,
                                  .max_threads = 256,
                                  .max_block = {1024, 1024, 1024},
                                  .max_grid = {INT32_MAX, INT32_MAX, INT32_MAX},
                                  .shared_bytes = 65536,
                                  .static_shared_bytes = 65536,
                                  .constant_bytes = 65536,
                                  .buffer_alignment = 256};
    amd_describe_architecture(architecture, result);
}

static void add_data_sheet(const struct profile *entry, device_properties *result)
{
    result->cache_bytes = (int64_t)entry->cache_kibibytes << 10;
    result->peak_gigabytes_per_second = entry->gigabytes_per_second;
    result->peak_gflops = entry->gflops;
}

void profile_complete(device_properties *device)
{
    for (const struct profile *entry = profiles; entry < profiles + COUNT_OF(profiles); entry++)
        if (entry->amd_architecture && strcmp(entry->amd_architecture, device->arch) == 0 &&
            entry->units == device->compute_units)
            add_data_sheet(entry, device);
}

static void describe(const struct profile *entry, device_properties *result)
{
    bool is_hip = strcmp(entry->backend, "hip") == 0;
    *result = (device_properties){0};
    if (is_hip)
        amd_describe_in_full(entry->amd_architecture, result);
    else if (entry->amd_architecture)
        describe_amd(entry->amd_architecture, result);
    else
        nvidia_describe_architecture(entry->capability, result);
    property_set_text(result->backend, entry->backend);
    property_set_text(result->name, entry->model);
    result->compute_units = entry->units;
    result->clock_mhz = entry->clock_mhz;
    result->memory_bytes = result->max_buffer_bytes = (int64_t)entry->memory_gibibytes << 30;
    result->peak_tensor_gflops = nvidia_peak_tensor_gflops(result);
    if (is_hip)
        amd_estimate_peaks(result);
    add_data_sheet(entry, result);
}

void profile_write(const device_properties *properties, json_writer *writer)
{
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        const property_entry *entry = &property_table[i];
        if (entry->kind == PROPERTY_STRING)
            json_write_string(writer, entry->name, property_string(properties, i));
        else if (entry->kind == PROPERTY_FLAG)
            json_write_boolean(writer, entry->name, property_number(properties, i));
        else
            json_write_integer(writer, entry->name, property_number(properties, i));
    }
}

static ktune_status read_property(const json_document *document, const cJSON *node, size_t property,
                                  device_properties *result)
{
    static const char *const expected[] = {[PROPERTY_STRING] = "a string",
                                           [PROPERTY_FLAG] = "true or false",
                                           [PROPERTY_NUMBER] = "a whole number in the range of real devices"};
    /* Bounded, so that products of a few properties cannot overflow. */
    const char *name = property_table[property].name;
    int64_t most = name_ends_with(name, "_bytes") || strcmp(name, "max_grid_threads") == 0 ? (int64_t)1 << 50
                                                                                           : INT32_MAX;
    property_kind kind = property_table[property].kind;
    int64_t number = 0;
    if (kind == PROPERTY_STRING && cJSON_IsString(node))
        property_set_string(result, property, node->valuestring);
    else if (kind == PROPERTY_FLAG && cJSON_IsBool(node))
        property_set_number(result, property, cJSON_IsTrue(node) != 0);
    else if (kind == PROPERTY_NUMBER && json_integer(document, node, &number) && number >= 0 &&
             number <= most)
        property_set_number(result, property, number);
    else
        return JSON_FAIL(document, node, "expected %s", expected[kind]);
    return KTUNE_OK;
}

/* The first release wrote profiles without these. */
static void complete_from_capability(device_properties *result)
{
    device_properties usual = *result;
    nvidia_describe_architecture(result->compute_capability, &usual);
    result->has_cooperative_launch = usual.has_cooperative_launch;
    result->has_tensor_maps = usual.has_tensor_maps;
    result->max_cluster_blocks = usual.max_cluster_blocks;
    result->peak_tensor_gflops = nvidia_peak_tensor_gflops(result);
}

static ktune_status read_properties(const json_document *document, const cJSON *object,
                                    device_properties *result)
{
    for (size_t i = 0; i < PROPERTY_COUNT; i++)
        if (json_member(object, property_table[i].name))
            TRY(read_property(document, json_member(object, property_table[i].name), i, result));
    return KTUNE_OK;
}

static ktune_status profile_read(const json_document *document, const cJSON *object,
                                 device_properties *result)
{
    const char *keys[PROPERTY_COUNT + 2] = {"id"};
    for (size_t i = 0; i < PROPERTY_COUNT; i++)
        keys[i + 1] = property_table[i].name;
    TRY(json_check_keys(document, object, keys));
    *result = (device_properties){.vector_width = 1, .max_registers = 255, .buffer_alignment = 256};
    TRY(read_properties(document, object, result));
    complete_from_capability(result);
    TRY(read_properties(document, object, result));
    if (!*result->backend || !result->max_threads || !result->warp_size || !result->compute_units ||
        !result->vector_width)
        return JSON_FAIL(
            document, object,
            "a profile needs backend, and max_threads, warp_size, compute_units and vector_width above 0");
    return KTUNE_OK;
}

static ktune_status read_file(const char *path, int64_t index, text *content, json_document *document,
                              device_properties *result)
{
    TRY(file_read(path, JSON_MAX_BYTES, content));
    if (encoding_normalise(content))
        return FAIL_AT(KTUNE_INVALID_INPUT, "%s: ", path);
    TRY(json_parse(document, path, text_string(content)));
    const cJSON *devices = json_member(document->root, "devices");
    if (!devices)
        return profile_read(document, document->root, result);
    JSON_EACH (item, devices)
        if (index-- == 0)
            return profile_read(document, item, result);
    return JSON_FAIL(document, devices, "there is no such device: the list has %zu, counted from 0",
                     json_count(devices));
}

ktune_status profile_open(const char *name, device_properties *result)
{
    const char *names[COUNT_OF(profiles) + 1] = {0}, *mark = strrchr(name, '#');
    for (size_t i = 0; i < COUNT_OF(profiles); i++)
        names[i] = profiles[i].name;
    int known = 0;
    ktune_status status = name_choose(name, names, "profile", KTUNE_NOT_FOUND, &known);
    if (status == KTUNE_OK) {
        describe(&profiles[known], result);
        return KTUNE_OK;
    }
    if (!strpbrk(name, "./#") && !file_exists(name))
        return status;

    int64_t index = 0;
    bool numbered = mark && !file_exists(name) && number_parse_integer(mark + 1, &index);
    text path = {0}, content = {0};
    json_document document = {0};
    text_append(&path, name, numbered ? (size_t)(mark - name) : strlen(name));
    status = path.failed ? FAIL_MEMORY() : read_file(path.data, index, &content, &document, result);
    json_free(&document);
    text_free(&content);
    text_free(&path);
    return status;
}
