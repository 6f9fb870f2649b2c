#include "device/hip/comgr.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/name.h"
#include "base/symbols.h"
#include "device/amd.h"
#include "device/hip/declarations.h"

typedef amd_comgr_metadata_node_t node;

static struct comgr_api {
    COMGR_FUNCTIONS(HIP_MEMBER)
} comgr;

static ktune_status load_copy(const char *path)
{
#define ENTRY(result, member, name, optional, parameters)                                                    \
    {#name, offsetof(struct comgr_api, member), optional},
    static const symbol symbols[] = {COMGR_FUNCTIONS(ENTRY)};
#undef ENTRY
    return path ? symbols_load(path, symbols, COUNT_OF(symbols), &comgr, &(void *){NULL}) : KTUNE_NO_MEMORY;
}

ktune_status comgr_load(const char *hiprtc_path)
{
    static const char *const names[] = {"libamd_comgr.so.3", "libamd_comgr.so.2", "libamd_comgr.so"};
    arena memory = {0};
    bool is_beside = false;
    ktune_status status = load_copy(hiprtc_path); /* which may link it */
    for (size_t i = 0; i < COUNT_OF(names) && status && !is_beside; i++) {
        const char *path = file_beside(&memory, hiprtc_path, names[i]);
        if ((is_beside = path && file_exists(path)))
            status = load_copy(path);
    }
    arena_free(&memory);
    for (size_t i = 0; i < COUNT_OF(names) && status && !is_beside; i++)
        status = load_copy(names[i]);
    return status ? FAIL_AT(KTUNE_NO_DEVICE, "%s needs ROCm's comgr: ", hiprtc_path) : KTUNE_OK;
}

bool comgr_knows(const char *architecture)
{
    char name[PROPERTY_TEXT + 32];
    node found;
    snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", architecture);
    if (comgr.get_isa_metadata(name, &found))
        return false;
    comgr.destroy_metadata(found);
    return true;
}

/* Numbers come as strings too. An absent key gives an empty one. */
static const char *read_string(node map, const char *key, text *out)
{
    node found;
    size_t bytes = 0;
    text_truncate(out, 0);
    if (comgr.lookup(map, key, &found))
        return "";
    char *room = comgr.get_string(found, &bytes, NULL) ? NULL : text_extend(out, bytes);
    if (room && comgr.get_string(found, &bytes, room))
        text_truncate(out, 0);
    comgr.destroy_metadata(found);
    return text_string(out);
}

typedef struct reading {
    const device_properties *device;
    const char *name;
    hip_kernel *kernel;
    bool found;
    text string;
} reading;

static int64_t read_number(reading *state, node map, const char *key)
{
    return strtoll(read_string(map, key, &state->string), NULL, 10);
}

static void read_list(reading *state, node map, const char *key, void (*read_item)(reading *, node))
{
    node list, item;
    size_t count = 0;
    if (comgr.lookup(map, key, &list))
        return;
    comgr.get_list_size(list, &count);
    for (size_t i = 0; i < count && comgr.index_list(list, i, &item) == 0; i++) {
        read_item(state, item);
        comgr.destroy_metadata(item);
    }
    comgr.destroy_metadata(list);
}

/* The hidden ones are for the runtime to fill in. */
static void read_parameter(reading *state, node parameter)
{
    hip_kernel *kernel = state->kernel;
    if (name_starts_with(read_string(parameter, ".value_kind", &state->string), "hidden_"))
        return;
    if (kernel->parameter_count < COUNT_OF(kernel->widths))
        kernel->widths[kernel->parameter_count] = (size_t)read_number(state, parameter, ".size");
    kernel->parameter_count++;
}

static void read_kernel(reading *state, node entry)
{
    if (strcmp(read_string(entry, ".name", &state->string), state->name) != 0)
        return;
    kernel_usage *used = &state->kernel->used;
    state->found = true;
    /* The count includes the accumulation registers. A wave gets some even if it uses none. */
    used->registers = read_number(state, entry, ".vgpr_count");
    used->registers += !used->registers;
    used->shared_bytes = read_number(state, entry, ".group_segment_fixed_size");
    used->local_bytes = read_number(state, entry, ".private_segment_fixed_size");
    /* A register that is spilled to an accumulation register takes no memory. */
    used->spill_bytes = 4 * read_number(state, entry, ".vgpr_spill_count");
    used->spill_bytes = MINIMUM(used->spill_bytes, used->local_bytes);
    used->max_threads = read_number(state, entry, ".max_flat_workgroup_size");
    used->warps.size = read_number(state, entry, ".wavefront_size");
    used->warps.most = amd_waves_by_scalars(state->device, read_number(state, entry, ".sgpr_count"));
    read_list(state, entry, ".args", read_parameter);
}

ktune_status comgr_read_kernel(const device_properties *device, const text *code, const char *name,
                               hip_kernel *kernel)
{
    reading state = {device, name, kernel, false, {0}};
    amd_comgr_data_t data;
    node root;
    ktune_status status = KTUNE_OK;
    *kernel = (hip_kernel){0};
    if (comgr.create_data(COMGR_EXECUTABLE, &data))
        return FAIL_MEMORY();
    if (comgr.set_data(data, code->length, code->data) || comgr.get_data_metadata(data, &root)) {
        status = FAIL(KTUNE_COMPILE_FAILED, "hipRTC produced no code object with these options");
        goto done;
    }
    read_list(&state, root, "amdhsa.kernels", read_kernel);
    comgr.destroy_metadata(root);
    if (!(status = text_status(&state.string)) && !state.found)
        status = KTUNE_NOT_FOUND;
done:
    comgr.release_data(data);
    text_free(&state.string);
    return status;
}
