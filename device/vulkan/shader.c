#include "device/vulkan/shader.h"

#include <string.h>

#include "base/array.h"
#include "base/name.h"
#include "base/number.h"
#include "device/vulkan/evaluate.h"
#include "device/vulkan/specialize.h"

enum { GL_COMPUTE = 5, LOCAL_SIZE = 17, LOCAL_SIZE_ID = 38, WORKGROUP_SIZE = 25, ADDRESSES = 5347 };
enum { LISTS_ALL_VARIABLES = 0x10400 }; /* from this version on, an entry point does */

/* ---- The entry point ---- */

/* Without a name, the only one. */
static ktune_status find_entry(shader *self, const char *name)
{
    const spirv_module *module = &self->module;
    size_t listed = 0;
    if (name)
        error_set("error: the module has no compute entry point '%s'", name);
    else
        error_set("error: the module does not have exactly one compute entry point");
    SPIRV_EACH_GLOBAL (at, module) {
        if (spirv_opcode(at) != SPV_ENTRY_POINT || spirv_word(at, 1) != GL_COMPUTE)
            continue;
        self->entry = at;
        self->description.entry = spirv_string(at, 3);
        if (name && strcmp(self->description.entry, name) == 0)
            return KTUNE_OK;
        error_append("%s%s", listed++ ? ", " : "; it has ", self->description.entry);
    }
    return !name && listed == 1 ? KTUNE_OK : KTUNE_COMPILE_FAILED;
}

/* The built-in constant goes before the execution mode. */
static void find_local_size(shader *self)
{
    const spirv_module *module = &self->module;
    SPIRV_EACH_GLOBAL (at, module) {
        uint32_t opcode = spirv_opcode(at), built_in = 0;
        bool is_ours = (opcode == SPV_EXECUTION_MODE || opcode == SPV_EXECUTION_MODE_ID) &&
                       spirv_word(at, 1) == spirv_word(self->entry, 2);
        bool is_built_in =
            (opcode == SPV_CONSTANT_COMPOSITE || opcode == SPV_SPEC_CONSTANT_COMPOSITE) &&
            spirv_decoration(spirv_operand(module, at, 2), SPV_WHOLE, SPV_BUILT_IN, &built_in) &&
            built_in == WORKGROUP_SIZE;
        for (uint32_t axis = 0; axis < 3; axis++) {
            if (is_ours && spirv_word(at, 2) == LOCAL_SIZE)
                self->block[axis] = spirv_word(at, 3 + axis);
            else if (is_built_in || (is_ours && spirv_word(at, 2) == LOCAL_SIZE_ID))
                self->block_ids[axis] = spirv_operand(module, at, 3 + axis);
        }
    }
}

bool shader_has_variable(const shader *self, uint32_t variable)
{
    uint32_t first = 4 + (uint32_t)strlen(self->description.entry) / 4;
    for (uint32_t position = first; position < spirv_length(self->entry); position++)
        if (spirv_word(self->entry, position) == variable)
            return true;
    return self->module.version < LISTS_ALL_VARIABLES;
}

static bool has_capability(const spirv_module *module, uint32_t capability)
{
    SPIRV_EACH_GLOBAL (at, module)
        if (spirv_opcode(at) == SPV_CAPABILITY && spirv_word(at, 1) == capability)
            return true;
    return false;
}

/* ---- Parameters ---- */

static ktune_status add_parameter(shader *self, size_t position, shader_parameter added)
{
    if (self->parameter_count == COUNT_OF(self->parameters))
        return FAIL(KTUNE_INVALID_INPUT, "the shader has more than %zu bindings and push constants",
                    COUNT_OF(self->parameters));
    memmove(&self->parameters[position + 1], &self->parameters[position],
            (self->parameter_count++ - position) * sizeof added);
    self->parameters[position] = added;
    return KTUNE_OK;
}

static bool is_decorated_throughout(const spirv_id *variable, const spirv_id *block, uint32_t decoration)
{
    bool all = true;
    for (uint32_t member = 0; member + 2 < spirv_length(block->definition); member++)
        all = all && spirv_decoration(block, member, decoration, NULL);
    return all || spirv_decoration(variable, SPV_WHOLE, decoration, NULL);
}

static int compare_places(const ktune_module_parameter *a, const ktune_module_parameter *b)
{
    return a->set != b->set           ? THREE_WAY(a->set, b->set)
           : a->binding != b->binding ? THREE_WAY(a->binding, b->binding)
                                      : THREE_WAY(a->element, b->element);
}

static ktune_status add_binding(shader *self, shader_parameter added)
{
    size_t position = 0;
    while (position < self->binding_count &&
           compare_places(&self->parameters[position].place, &added.place) < 0)
        position++;
    shader_parameter *same = &self->parameters[position];
    if (position == self->binding_count || compare_places(&same->place, &added.place) != 0) {
        TRY(add_parameter(self, position, added));
        self->binding_count++;
        self->set_count = MAXIMUM(self->set_count, added.place.set + 1);
        return KTUNE_OK;
    }
    if (same->place.kind != added.place.kind)
        return FAIL(KTUNE_INVALID_INPUT, "binding %u of set %u is both a uniform and a storage buffer",
                    added.place.binding, added.place.set);
    same->is_aliased = true;
    same->is_read |= added.is_read;
    same->is_written |= added.is_written;
    same->length_is_read |= added.length_is_read;
    return KTUNE_OK;
}

/* A block without a name of its own is known by its only member. */
static const char *name_of_block(const spirv_id *variable, const spirv_id *block)
{
    const char *own = spirv_name(variable, SPV_WHOLE);
    return *own                                   ? own
           : spirv_length(block->definition) == 3 ? spirv_name(block, 0)
                                                  : spirv_name(block, SPV_WHOLE);
}

/* An array of blocks takes a buffer for each element. */
static ktune_status read_binding(shader *self, const spirv_id *variable, const spirv_id *type,
                                 uint32_t storage)
{
    uint64_t count = 1;
    if (spirv_opcode(type->definition) == SPV_TYPE_ARRAY) {
        count = spirv_operand(&self->module, type->definition, 3)->value;
        type = spirv_operand(&self->module, type->definition, 2);
    }
    bool is_uniform = storage == SPV_UNIFORM && !spirv_decoration(type, SPV_WHOLE, SPV_BUFFER_BLOCK, NULL);
    shader_parameter added = {
        .place = {.name = name_of_block(variable, type),
                  .kind = is_uniform ? KTUNE_PARAMETER_UNIFORM_BUFFER : KTUNE_PARAMETER_STORAGE_BUFFER},
        .type = type,
        .takes_buffer = true,
        .is_read = !is_decorated_throughout(variable, type, SPV_NON_READABLE),
        .is_written = !is_uniform && !is_decorated_throughout(variable, type, SPV_NON_WRITABLE),
        .length_is_read = variable->length_is_read || self->module.reads_any_length};
    spirv_decoration(variable, SPV_WHOLE, SPV_DESCRIPTOR_SET, &added.place.set);
    spirv_decoration(variable, SPV_WHOLE, SPV_BINDING, &added.place.binding);
    if (storage == SPV_UNIFORM_CONSTANT || spirv_opcode(type->definition) != SPV_TYPE_STRUCT)
        return !variable->is_used
                   ? KTUNE_OK
                   : FAIL(KTUNE_INVALID_INPUT, "binding %u of set %u (%s) is %s; ktune passes only buffers",
                          added.place.binding, added.place.set, added.place.name,
                          storage == SPV_UNIFORM_CONSTANT ? "an image or a sampler"
                                                          : "an array of buffers without a length");
    if (added.place.set >= SHADER_MAX_SETS)
        return FAIL(KTUNE_INVALID_INPUT, "%s is in set %u, and the last is %d", added.place.name,
                    added.place.set, SHADER_MAX_SETS - 1);
    for (; added.place.element < count; added.place.element++)
        TRY(add_binding(self, added));
    return KTUNE_OK;
}

static ktune_status read_push_constants(shader *self, const spirv_id *block)
{
    const spirv_module *module = &self->module;
    bool has_addresses = has_capability(module, ADDRESSES);
    if (spirv_opcode(block->definition) != SPV_TYPE_STRUCT || self->parameter_count > self->binding_count)
        return FAIL(KTUNE_INVALID_INPUT, "the push constants are not one block");
    for (uint32_t member = 0; member + 2 < spirv_length(block->definition); member++) {
        const spirv_id *type = spirv_operand(module, block->definition, 2 + member);
        uint64_t bytes = spirv_member_bytes(module, block, member), unit = MAXIMUM(type->alignment, 1);
        uint32_t offset = 0, opcode = spirv_opcode(type->definition);
        spirv_decoration(block, member, SPV_OFFSET, &offset);
        if (offset + bytes > SHADER_MAX_PUSH_BYTES)
            return FAIL(KTUNE_OUT_OF_RESOURCES, "the push constants have more than %d bytes",
                        SHADER_MAX_PUSH_BYTES);
        /* A shader may turn a uint64_t or a uvec2 into an address. */
        spirv_instruction scalar = opcode == SPV_TYPE_VECTOR
                                       ? spirv_operand(module, type->definition, 2)->definition
                                       : type->definition;
        bool may_be_address = has_addresses && bytes == sizeof(uint64_t) &&
                              spirv_opcode(scalar) == SPV_TYPE_INT && !spirv_word(scalar, 3);
        TRY(add_parameter(
            self, self->parameter_count,
            (shader_parameter){.place = {spirv_name(block, member), KTUNE_PARAMETER_PUSH_CONSTANT,
                                         .offset = offset, .bytes = (uint32_t)bytes},
                               .type = type,
                               .padded_bytes = (uint32_t)((bytes + unit - 1) / unit * unit),
                               .takes_buffer = opcode == SPV_TYPE_POINTER || may_be_address,
                               .takes_value = opcode != SPV_TYPE_POINTER}));
        self->description.push_constant_bytes =
            MAXIMUM(self->description.push_constant_bytes, (offset + (uint32_t)bytes + 3) / 4 * 4);
    }
    return KTUNE_OK;
}

/* Blocks in shared memory all start at its first byte. */
static void add_shared(shader *self, const spirv_id *type)
{
    int64_t unit = MAXIMUM(type->alignment, 1), bytes = (int64_t)type->bytes;
    self->shared_bytes = spirv_decoration(type, SPV_WHOLE, SPV_BLOCK, NULL)
                             ? MAXIMUM(self->shared_bytes, bytes)
                             : (self->shared_bytes + unit - 1) / unit * unit + bytes;
}

static ktune_status read_variables(shader *self)
{
    const spirv_module *module = &self->module;
    SPIRV_EACH_GLOBAL (at, module) {
        if (spirv_opcode(at) != SPV_VARIABLE || !shader_has_variable(self, spirv_word(at, 2)))
            continue;
        const spirv_id *variable = spirv_operand(module, at, 2);
        const spirv_id *type = spirv_operand(module, spirv_operand(module, at, 1)->definition, 3);
        uint32_t storage = spirv_word(at, 3);
        if (storage == SPV_WORKGROUP && variable->is_used)
            add_shared(self, type);
        else if (storage == SPV_PUSH_CONSTANT)
            TRY(read_push_constants(self, type));
        else if (storage == SPV_STORAGE_BUFFER || storage == SPV_UNIFORM || storage == SPV_UNIFORM_CONSTANT)
            TRY(read_binding(self, variable, type, storage));
    }
    return KTUNE_OK;
}

ktune_status shader_read(const text *binary, const compile_request *request, arena *memory, shader *result)
{
    *result = (shader){
        .description = {.code_bytes = binary->length, .subgroup_size = (uint32_t)request->warp_size}};
    TRY(spirv_read(binary->data, binary->length, memory, &result->module));
    result->description.code = result->module.words;
    /* GLSL has one entry point, which calls the request's. */
    TRY(find_entry(result, request->module ? request->entry : "main"));
    find_local_size(result);
    TRY(spirv_specialize(&result->module, result->block_ids, request, memory, &result->description));
    TRY(spirv_evaluate(&result->module));
    for (int axis = 0; axis < 3; axis++)
        if (result->block_ids[axis])
            result->block[axis] = (uint32_t)result->block_ids[axis]->value;
    return read_variables(result);
}

void shader_fix_subgroups(shader *self, const device_properties *device)
{
    enum {
        FIRST_OF_SUBGROUPS = 61,
        LAST_OF_SUBGROUPS = 68,
        COOPERATIVE_MATRICES = 6022,
        SIZE_MAY_VARY = 0x10600
    };
    bool needs_it = device->min_warp_size && has_capability(&self->module, COOPERATIVE_MATRICES);
    for (uint32_t capability = FIRST_OF_SUBGROUPS; capability <= LAST_OF_SUBGROUPS; capability++)
        needs_it |= self->module.version >= SIZE_MAY_VARY && device->min_warp_size < device->max_warp_size &&
                    has_capability(&self->module, capability);
    if (needs_it && !self->description.subgroup_size)
        self->description.subgroup_size = (uint32_t)device->warp_size;
}

/* ---- Limits ---- */

ktune_status shader_check_block(const uint32_t local_size[3], const uint32_t block[3])
{
    if (memcmp(local_size, block, 3 * sizeof *block) == 0)
        return KTUNE_OK;
    return FAIL(KTUNE_OUT_OF_RESOURCES,
                "the shader's local size is %u x %u x %u, and the block is %u x %u x %u", local_size[0],
                local_size[1], local_size[2], block[0], block[1], block[2]);
}

static ktune_status check_limit(int64_t need, int64_t limit, const char *what)
{
    return limit && need > limit
               ? FAIL(KTUNE_OUT_OF_RESOURCES, "needs %s %s; the limit is %s",
                      number_grouped((double)need).text, what, number_grouped((double)limit).text)
               : KTUNE_OK;
}

ktune_status shader_check_limits(const shader *self, const device_properties *device, const uint32_t *block)
{
    TRY(block ? shader_check_block(self->block, block) : KTUNE_OK);
    int64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        TRY(check_limit(self->block[axis], device->max_block[axis], "threads along one axis"));
        threads = MINIMUM(threads * self->block[axis], INT32_MAX);
    }
    if (!threads)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "the shader's local size is 0");
    TRY(check_limit(threads, device->max_threads, "threads per block"));
    TRY(check_limit(self->shared_bytes, device->shared_bytes, "bytes of shared memory"));
    return check_limit(self->description.push_constant_bytes, device->max_argument_bytes,
                       "bytes of push constants");
}
