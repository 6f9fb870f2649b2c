#include "device/vulkan/launch.h"

#include <stdlib.h>
#include <string.h>

#include "device/vulkan/compiler.h"
#include "device/vulkan/memory.h"
#include "device/vulkan/pipeline.h"

struct backend_function {
    arena memory;
    shader code;
    vulkan_pipeline pipeline;
};

/* A launch's arguments, as Vulkan takes them. */
typedef struct bound_arguments {
    VkDescriptorBufferInfo buffers[LAUNCH_MAX_ARGUMENTS];
    char push[SHADER_MAX_PUSH_BYTES];
} bound_arguments;

/* ---- Arguments ---- */

ktune_status vulkan_check_arguments(backend_function *function, const launch_argument *arguments,
                                    size_t count, size_t *culprit)
{
    const shader *code = &function->code;
    *culprit = count;
    if (count != code->parameter_count)
        return FAIL(KTUNE_INVALID_INPUT,
                    "the shader takes %zu arguments, of which %zu are bindings, and the stage passes %zu",
                    code->parameter_count, code->binding_count, count);
    for (*culprit = 0; *culprit < count; ++*culprit) {
        const shader_parameter *taken = &code->parameters[*culprit];
        const launch_argument *given = &arguments[*culprit];
        bool is_buffer = given->kind == ARGUMENT_BUFFER;
        if (is_buffer ? !taken->takes_buffer : !taken->takes_value)
            return FAIL(KTUNE_INVALID_INPUT, "the shader takes %s, and the stage passes %s",
                        is_buffer ? "a scalar" : "a buffer", is_buffer ? "a buffer" : "a scalar");
        if (!is_buffer && given->bytes != taken->place.bytes && given->bytes != taken->padded_bytes)
            return FAIL(KTUNE_INVALID_INPUT, "the push constant has %u bytes, and not %zu",
                        taken->place.bytes, given->bytes);
    }
    return KTUNE_OK;
}

/* The range goes on into a guard band, since a driver may drop a write past it that verification should see.
 * That would mislead a shader that asks for an array's length. */
static ktune_status bind_buffer(const backend_session *session, const shader_parameter *taken,
                                vulkan_buffer buffer, VkDescriptorBufferInfo *bound)
{
    const VkPhysicalDeviceLimits *limits = &session->hardware->basic.properties.limits;
    bool is_uniform = taken->place.kind == KTUNE_PARAMETER_UNIFORM_BUFFER;
    uint64_t most = is_uniform ? limits->maxUniformBufferRange : limits->maxStorageBufferRange;
    uint64_t unit =
        is_uniform ? limits->minUniformBufferOffsetAlignment : limits->minStorageBufferOffsetAlignment;
    if (!buffer.buffer || !buffer.bytes || buffer.offset % MAXIMUM(unit, 1))
        return FAIL(
            KTUNE_INVALID_ARGUMENT,
            "binding %u (%s) needs a VkBuffer, more than 0 bytes, and an offset that is a multiple of %llu",
            taken->place.binding, taken->place.name, (unsigned long long)unit);
    if (buffer.bytes > most && (!is_uniform || taken->type->bytes > most))
        return FAIL(KTUNE_OUT_OF_RESOURCES, "binding %u (%s) has %llu bytes; the limit is %llu",
                    taken->place.binding, taken->place.name, (unsigned long long)buffer.bytes,
                    (unsigned long long)most);
    *bound =
        (VkDescriptorBufferInfo){buffer.buffer, buffer.offset,
                                 MINIMUM(buffer.bytes + (taken->length_is_read ? 0 : buffer.beyond), most)};
    return KTUNE_OK;
}

static ktune_status push_address(const backend_session *session, const vulkan_buffer *buffer, char *to)
{
    if (!session->on.has_addresses)
        return FAIL(KTUNE_INVALID_ARGUMENT, "the shader takes a buffer's address, so the device needs "
                                            "bufferDeviceAddress, and the queue `has_addresses`");
    const VkBufferDeviceAddressInfo which = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL,
                                             buffer->buffer};
    uint64_t address = vulkan.GetBufferDeviceAddress(session->on.device, &which) + buffer->offset;
    memcpy(to, &address, sizeof address);
    return KTUNE_OK;
}

/* Without arguments, every buffer is null and every scalar 0. */
static ktune_status bind_arguments(const backend_session *session, const shader *code,
                                   const launch_argument *arguments, bound_arguments *bound)
{
    memset(bound->push, 0, code->description.push_constant_bytes);
    for (size_t i = 0; i < code->parameter_count; i++) {
        const shader_parameter *taken = &code->parameters[i];
        device_buffer given = {0};
        if (arguments && arguments[i].kind == ARGUMENT_BUFFER)
            memcpy(&given, arguments[i].data, sizeof given);
        const vulkan_buffer *buffer = given.object;
        if (i < code->binding_count)
            TRY(bind_buffer(session, taken, buffer ? *buffer : memory_placeholder(session),
                            &bound->buffers[i]));
        else if (buffer)
            TRY(push_address(session, buffer, bound->push + taken->place.offset));
        else if (arguments && arguments[i].kind == ARGUMENT_SCALAR)
            memcpy(bound->push + taken->place.offset, arguments[i].data, taken->place.bytes);
    }
    return KTUNE_OK;
}

/* ---- Launching ---- */

static ktune_status record_bindings(backend_session *session, VkCommandBuffer commands,
                                    const backend_function *function, const bound_arguments *bound)
{
    const vulkan_pipeline *pipeline = &function->pipeline;
    uint32_t count = (uint32_t)function->code.binding_count;
    VkDescriptorSet sets[SHADER_MAX_SETS];
    VkWriteDescriptorSet writes[LAUNCH_MAX_ARGUMENTS];
    TRY(commands_allocate_sets(session, pipeline->sets, pipeline->set_count, count, sets));
    for (uint32_t i = 0; i < count; i++) {
        const ktune_module_parameter *place = &function->code.parameters[i].place;
        writes[i] = (VkWriteDescriptorSet){VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                           .dstSet = sets[place->set],
                                           .dstBinding = place->binding,
                                           .dstArrayElement = place->element,
                                           .descriptorCount = 1,
                                           .descriptorType = pipeline_descriptor_type(place),
                                           .pBufferInfo = &bound->buffers[i]};
    }
    vulkan.UpdateDescriptorSets(session->on.device, count, writes, 0, NULL);
    vulkan.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout, 0,
                                 pipeline->set_count, sets, 0, NULL);
    return KTUNE_OK;
}

static ktune_status dispatch(backend_session *session, void *queue, const backend_function *function,
                             const launch_argument *arguments, const uint32_t grid[3])
{
    uint32_t push_bytes = function->code.description.push_constant_bytes;
    VkCommandBuffer commands = NULL;
    bound_arguments bound;
    TRY(bind_arguments(session, &function->code, arguments, &bound));
    pthread_mutex_lock(&session->lock);
    ktune_status status = commands_begin(session, &commands);
    if (status ||
        (function->code.binding_count && (status = record_bindings(session, commands, function, &bound))))
        goto done;
    vulkan.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, function->pipeline.handle);
    if (push_bytes)
        vulkan.CmdPushConstants(commands, function->pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                push_bytes, bound.push);
    vulkan.CmdDispatch(commands, grid[0], grid[1], grid[2]);
    status = commands_end(session, queue);
done:
    pthread_mutex_unlock(&session->lock);
    return status;
}

ktune_status vulkan_launch(backend_session *session, void *queue, backend_function *function,
                           const launch_description *request)
{
    const uint32_t *most = session->hardware->basic.properties.limits.maxComputeWorkGroupCount;
    TRY(vulkan_check_arguments(function, request->arguments, request->argument_count, &(size_t){0}));
    TRY(shader_check_block(function->code.block, request->block));
    for (int axis = 0; axis < 3; axis++)
        if (request->grid[axis] > most[axis])
            return FAIL(KTUNE_OUT_OF_RESOURCES, "the grid has %u blocks along %c; the limit is %u",
                        request->grid[axis], "xyz"[axis], most[axis]);
    return dispatch(session, queue, function, request->arguments, request->grid);
}

/* ---- Loading ---- */

static ktune_status load_into(backend_session *session, const device_properties *device,
                              const compile_request *request, const text *binary, backend_function *function,
                              kernel_usage *used)
{
    const shader *code = &function->code;
    TRY(shader_read(binary, request, &function->memory, &function->code));
    shader_fix_subgroups(&function->code, device);
    *used = (kernel_usage){.shared_bytes = code->shared_bytes};
    TRY(shader_check_limits(code, device, request->block));
    used->max_threads = (int64_t)code->block[0] * code->block[1] * code->block[2];
    TRY(pipeline_create(session->hardware, session->on.device, code, session->is_own_device,
                        &function->pipeline, used));
    if (!device->is_cpu || session->queue != &session->on)
        return KTUNE_OK;
    /* Lavapipe makes machine code at the first dispatch, even at an empty one, which keeps that out of the
     * times. */
    TRY(dispatch(session, session->queue, function, NULL, (uint32_t[]){0, 0, 0}));
    return vulkan_finish(session);
}

ktune_status vulkan_load(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **result,
                         kernel_usage *used)
{
    TRY(vulkan_check_request(request));
    backend_function *function = calloc(1, sizeof *function);
    if (!function)
        return FAIL_MEMORY();
    text compiled = {0};
    ktune_status status =
        binary ? KTUNE_OK : compiler_glslc.compile(session, device, request, &compiled, used);
    if (status || (status = load_into(session, device, request, binary ? binary : &compiled, function, used)))
        vulkan_unload(session, function);
    else
        *result = function;
    text_free(&compiled);
    return status;
}

void vulkan_unload(backend_session *session, backend_function *function)
{
    pthread_mutex_lock(&session->lock);
    if (function->pipeline.handle)
        (void)commands_drain(session);
    pthread_mutex_unlock(&session->lock);
    pipeline_destroy(session->on.device, &function->pipeline);
    arena_free(&function->memory);
    free(function);
}
