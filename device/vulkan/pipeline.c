#include "device/vulkan/pipeline.h"

#include <string.h>

_Static_assert(sizeof(ktune_module_constant) == sizeof(VkSpecializationMapEntry), "one stands for the other");

/* ---- What a driver need not check, and may crash on ---- */

static ktune_status check_features(const vulkan_hardware *hardware, const spirv_module *module)
{
    const VkPhysicalDeviceProperties *basic = &hardware->basic.properties;
    if (module->version > (basic->apiVersion >= VK_API_VERSION_1_3 ? 0x10600U : 0x10500U))
        return FAIL(KTUNE_COMPILE_FAILED, "error: the module is SPIR-V %u.%u, which is too new for %s",
                    module->version >> 16, module->version >> 8 & 0xff, basic->deviceName);
    SPIRV_EACH_GLOBAL (at, module) {
        const char *lacking =
            spirv_opcode(at) == SPV_CAPABILITY  ? hardware_lacks_capability(hardware, spirv_word(at, 1))
            : spirv_opcode(at) == SPV_EXTENSION ? hardware_lacks_extension(hardware, spirv_string(at, 1))
                                                : NULL;
        if (lacking)
            return FAIL(KTUNE_COMPILE_FAILED, "error: the shader needs %s, which ktune cannot enable on %s",
                        lacking, basic->deviceName);
    }
    return KTUNE_OK;
}

static ktune_status check_bindings(const VkPhysicalDeviceLimits *limits, const shader *subject)
{
    uint32_t uniform = 0;
    for (size_t i = 0; i < subject->binding_count; i++)
        uniform += subject->parameters[i].place.kind == KTUNE_PARAMETER_UNIFORM_BUFFER;
    uint32_t storage = (uint32_t)subject->binding_count - uniform;
    if (subject->set_count <= limits->maxBoundDescriptorSets &&
        storage <= limits->maxPerStageDescriptorStorageBuffers &&
        uniform <= limits->maxPerStageDescriptorUniformBuffers)
        return KTUNE_OK;
    return FAIL(KTUNE_OUT_OF_RESOURCES,
                "has %u sets, %u storage buffers and %u uniform buffers; the limits are %u, %u and %u",
                subject->set_count, storage, uniform, limits->maxBoundDescriptorSets,
                limits->maxPerStageDescriptorStorageBuffers, limits->maxPerStageDescriptorUniformBuffers);
}

static ktune_status ask_for_subgroups(const vulkan_hardware *hardware, const shader *subject,
                                      VkPipelineShaderStageRequiredSubgroupSizeCreateInfo *wanted,
                                      VkPipelineShaderStageCreateInfo *stage)
{
    const VkPhysicalDeviceSubgroupSizeControlProperties *sizes = &hardware->subgroup_sizes;
    uint32_t size = subject->description.subgroup_size;
    bool has_control = hardware_controls_subgroups(hardware);
    if (!size || (!has_control && size == hardware->subgroups.subgroupSize))
        return KTUNE_OK;
    if (!has_control || size < sizes->minSubgroupSize || size > sizes->maxSubgroupSize || size & (size - 1))
        return FAIL(KTUNE_OUT_OF_RESOURCES, "the device has no subgroups of %u threads", size);
    if (subject->block[0] * subject->block[1] * subject->block[2] >
        (uint64_t)size * sizes->maxComputeWorkgroupSubgroups)
        return FAIL(KTUNE_OUT_OF_RESOURCES, "a block may have at most %u subgroups of a chosen size",
                    sizes->maxComputeWorkgroupSubgroups);
    wanted->requiredSubgroupSize = size;
    stage->pNext = wanted;
    if (subject->block[0] % size == 0 && hardware_has(hardware, FEATURE_computeFullSubgroups))
        stage->flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    return KTUNE_OK;
}

/* ---- Statistics. Each driver has its own names. ---- */

static void take_statistic(const VkPipelineExecutableStatisticKHR *statistic, kernel_usage *used)
{
    static const struct {
        const char *name;
        size_t offset;
        int64_t unit;
    } known[] = {
        {"VGPRs", offsetof(kernel_usage, registers), 1}, /* RADV */
        {"Spilled VGPRs", offsetof(kernel_usage, spill_bytes), 4},
        {"numUsedVgprs", offsetof(kernel_usage, registers), 1}, /* AMD's own */
        {"scratchMemUsageInBytes", offsetof(kernel_usage, local_bytes), 1},
        {"Register Count", offsetof(kernel_usage, registers), 1}, /* NVIDIA's own */
        {"Stack Size", offsetof(kernel_usage, local_bytes), 1},
        {"Number of GPRs", offsetof(kernel_usage, registers), 1}, /* NVK */
        {"SLM Size", offsetof(kernel_usage, local_bytes), 1},
        {"Spill Count", offsetof(kernel_usage, spill_bytes), 4}, /* Intel's */
        {"Scratch Memory Size", offsetof(kernel_usage, local_bytes), 1},
    };
    if ((statistic->format != VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR &&
         statistic->format != VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR) ||
        statistic->value.u64 > INT32_MAX)
        return;
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        int64_t number = (int64_t)statistic->value.u64 * known[i].unit;
        if (strcmp(statistic->name, known[i].name) == 0)
            memcpy((char *)used + known[i].offset, &number, sizeof number);
    }
}

static void read_statistics(VkDevice device, VkPipeline pipeline, kernel_usage *used)
{
    VkResult (*get)(VkDevice, const VkPipelineExecutableInfoKHR *, uint32_t *,
                    VkPipelineExecutableStatisticKHR *);
    VkPipelineExecutableStatisticKHR all[48];
    uint32_t count = COUNT_OF(all);
    void *address = vulkan.GetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
    memcpy((void *)&get, (const void *)&address, sizeof get);
    for (uint32_t i = 0; i < count; i++)
        all[i] =
            (VkPipelineExecutableStatisticKHR){.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR};
    const VkPipelineExecutableInfoKHR first = {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                               .pipeline = pipeline};
    if (!get || get(device, &first, &count, all) < 0)
        return;
    for (uint32_t i = 0; i < count; i++)
        take_statistic(&all[i], used);
}

/* ---- Creating ---- */

static ktune_status create_layout(VkDevice device, const shader *subject, vulkan_pipeline *result)
{
    for (; result->set_count < subject->set_count; result->set_count++) {
        VkDescriptorSetLayoutBinding bindings[LAUNCH_MAX_ARGUMENTS];
        VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .pBindings = bindings};
        for (size_t i = 0; i < subject->binding_count; i++) {
            const ktune_module_parameter *place = &subject->parameters[i].place;
            if (place->set != result->set_count)
                continue;
            set.bindingCount += !place->element || !set.bindingCount;
            bindings[set.bindingCount - 1] =
                (VkDescriptorSetLayoutBinding){place->binding, pipeline_descriptor_type(place),
                                               place->element + 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
        }
        TRY(vulkan_check(
            vulkan.CreateDescriptorSetLayout(device, &set, NULL, &result->sets[result->set_count]),
            "lay out the bindings"));
    }
    const VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                       subject->description.push_constant_bytes};
    const VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = result->set_count,
        .pSetLayouts = result->sets, .pushConstantRangeCount = range.size > 0, .pPushConstantRanges = &range};
    return vulkan_check(vulkan.CreatePipelineLayout(device, &layout, NULL, &result->layout),
                        "lay out the pipeline");
}

static ktune_status compile_pipeline(VkDevice device, const ktune_module *module,
                                     VkComputePipelineCreateInfo request, VkPipeline *handle)
{
    const VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = module->code_bytes, .pCode = module->code};
    const VkSpecializationInfo constants = {(uint32_t)module->constant_count, (const void *)module->constants,
                                            module->constant_bytes, module->constant_data};
    request.stage.pSpecializationInfo = module->constant_count ? &constants : NULL;
    VkResult outcome = vulkan.CreateShaderModule(device, &code, NULL, &request.stage.module);
    if (outcome == VK_SUCCESS) {
        outcome = vulkan.CreateComputePipelines(device, NULL, 1, &request, NULL, handle);
        vulkan.DestroyShaderModule(device, request.stage.module, NULL);
    }
    /* Drivers have no one code for a shader that they cannot compile. */
    ktune_status status = vulkan_check(outcome, "compile the shader");
    return status == KTUNE_DEVICE_FAILED && outcome != VK_ERROR_OUT_OF_DEVICE_MEMORY ? KTUNE_COMPILE_FAILED
                                                                                     : status;
}

ktune_status pipeline_create(const vulkan_hardware *hardware, VkDevice device, const shader *subject,
                             bool is_own, vulkan_pipeline *result, kernel_usage *used)
{
    bool has_statistics = is_own && hardware->has_statistics;
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO};
    VkComputePipelineCreateInfo request = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = has_statistics ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : 0,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = subject->description.entry}};
    *result = (vulkan_pipeline){0};
    TRY(check_features(hardware, &subject->module));
    TRY(check_bindings(&hardware->basic.properties.limits, subject));
    TRY(ask_for_subgroups(hardware, subject, &subgroups, &request.stage));
    ktune_status status = create_layout(device, subject, result);
    request.layout = result->layout;
    if (status || (status = compile_pipeline(device, &subject->description, request, &result->handle)))
        pipeline_destroy(device, result);
    else if (has_statistics)
        read_statistics(device, result->handle, used);
    return status;
}

void pipeline_destroy(VkDevice device, vulkan_pipeline *pipeline)
{
    vulkan.DestroyPipeline(device, pipeline->handle, NULL);
    vulkan.DestroyPipelineLayout(device, pipeline->layout, NULL);
    for (uint32_t i = 0; i < pipeline->set_count; i++)
        vulkan.DestroyDescriptorSetLayout(device, pipeline->sets[i], NULL);
    *pipeline = (vulkan_pipeline){0};
}
