/* A hipRTC on top of the test-only NVRTC, and a comgr whose metadata describes the imitated kernels. A code
 * object is a line with the entry's name and the target, and then that NVRTC's output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/name.h"
#include "tests/backend/fake/hip.h"

#define PROTOTYPE(member, name, optional, parameters) nvrtcResult name parameters;
NVRTC_FUNCTIONS(PROTOTYPE)
#undef PROTOTYPE

enum { NAME_CAPACITY = 128, ABSENT = 1 };

struct hiprtc_program {
    nvrtcProgram inner;
    char heading[2 * NAME_CAPACITY];
};

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *source, const char *name,
                                 int header_count, const char **headers, const char **header_names)
{
    if (!(*program = calloc(1, sizeof **program)))
        return HIPRTC_NO_MEMORY;
    return nvrtcCreateProgram(&(*program)->inner, source, name, header_count, headers, header_names);
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program)
{
    nvrtcDestroyProgram(&(*program)->inner);
    free(*program);
    return 0;
}

hiprtcResult hiprtcAddNameExpression(hiprtcProgram program, const char *expression)
{
    if (!*program->heading)
        snprintf(program->heading, NAME_CAPACITY, "%s", expression);
    return nvrtcAddNameExpression(program->inner, expression);
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **options)
{
    static const char flag[] = "--offload-arch=";
    for (int i = 0; i < count; i++)
        if (name_starts_with(options[i], flag))
            snprintf(program->heading + strlen(program->heading), NAME_CAPACITY, " amdhsa--%s\n",
                     options[i] + strlen(flag));
    return nvrtcCompileProgram(program->inner, count, options);
}

hiprtcResult hiprtcGetLoweredName(hiprtcProgram program, const char *expression, const char **lowered)
{
    return nvrtcGetLoweredName(program->inner, expression, lowered);
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t *bytes)
{
    return nvrtcGetProgramLogSize(program->inner, bytes);
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char *out)
{
    return nvrtcGetProgramLog(program->inner, out);
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *bytes)
{
    hiprtcResult result = nvrtcGetPTXSize(program->inner, bytes);
    *bytes += strlen(program->heading);
    return result;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char *out)
{
    return nvrtcGetPTX(program->inner, stpcpy(out, program->heading));
}

/* ---- comgr ---- */

/* A code object, or any node of its metadata. Each is allocated, so that a leak shows. */
typedef struct item {
    char entry[NAME_CAPACITY], string[NAME_CAPACITY];
    size_t list_size, index;
} item;

static item *item_of(uint64_t handle)
{
    return (item *)(uintptr_t)handle;
}

static amd_comgr_status_t make(item content, uint64_t *handle)
{
    item *made = malloc(sizeof *made);
    if (made)
        *made = content;
    *handle = (uintptr_t)made;
    return !made;
}

amd_comgr_status_t amd_comgr_get_isa_metadata(const char *name, amd_comgr_metadata_node_t *node)
{
    return strstr(name, "--gfx") ? make((item){.index = 0}, &node->handle) : ABSENT;
}

amd_comgr_status_t amd_comgr_create_data(amd_comgr_data_kind_t kind, amd_comgr_data_t *data)
{
    return kind == COMGR_EXECUTABLE ? make((item){.index = 0}, &data->handle) : ABSENT;
}

amd_comgr_status_t amd_comgr_release_data(amd_comgr_data_t data)
{
    free(item_of(data.handle));
    return 0;
}

amd_comgr_status_t amd_comgr_set_data(amd_comgr_data_t data, size_t bytes, const char *code)
{
    snprintf(item_of(data.handle)->entry, NAME_CAPACITY, "%.*s", (int)strcspn(code, " "), code);
    return !bytes;
}

amd_comgr_status_t amd_comgr_get_data_metadata(amd_comgr_data_t data, amd_comgr_metadata_node_t *node)
{
    return make(*item_of(data.handle), &node->handle);
}

amd_comgr_status_t amd_comgr_destroy_metadata(amd_comgr_metadata_node_t node)
{
    free(item_of(node.handle));
    return 0;
}

amd_comgr_status_t amd_comgr_metadata_lookup(amd_comgr_metadata_node_t map, const char *key,
                                             amd_comgr_metadata_node_t *node)
{
    item found = *item_of(map.handle);
    const fake_kernel *kernel = fake_find_kernel(found.entry);
    size_t parameters = kernel->widths ? strlen(kernel->widths) : 0;
    const struct {
        const char *key;
        size_t number;
    } numbers[] = {{".vgpr_count", kernel->registers ? (size_t)kernel->registers : 16},
                   {".group_segment_fixed_size", (size_t)kernel->shared_bytes},
                   {".private_segment_fixed_size", (size_t)kernel->stack_bytes},
                   {".max_flat_workgroup_size", (size_t)kernel->max_threads},
                   {".size", found.index < parameters ? width_of(kernel, found.index) : 4}};
    *found.string = '\0';
    found.list_size = strcmp(key, ".args") == 0 ? parameters + 1 : strcmp(key, "amdhsa.kernels") == 0;
    if (strcmp(key, ".name") == 0)
        memcpy(found.string, found.entry, NAME_CAPACITY);
    if (strcmp(key, ".value_kind") == 0)
        snprintf(found.string, NAME_CAPACITY, "%s",
                 found.index < parameters ? "by_value" : "hidden_block_count_x");
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (strcmp(key, numbers[i].key) == 0)
            snprintf(found.string, NAME_CAPACITY, "%zu", numbers[i].number);
    return *found.string || found.list_size ? make(found, &node->handle) : ABSENT;
}

amd_comgr_status_t amd_comgr_get_metadata_string(amd_comgr_metadata_node_t node, size_t *bytes, char *out)
{
    if (out)
        memcpy(out, item_of(node.handle)->string, *bytes);
    *bytes = strlen(item_of(node.handle)->string) + 1;
    return 0;
}

amd_comgr_status_t amd_comgr_get_metadata_list_size(amd_comgr_metadata_node_t list, size_t *size)
{
    *size = item_of(list.handle)->list_size;
    return 0;
}

amd_comgr_status_t amd_comgr_index_list_metadata(amd_comgr_metadata_node_t list, size_t index,
                                                 amd_comgr_metadata_node_t *node)
{
    item found = *item_of(list.handle);
    found.index = index;
    return make(found, &node->handle);
}
