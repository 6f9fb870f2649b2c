#include "device/vulkan/hardware.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/name.h"

#define STATISTICS "VK_KHR_pipeline_executable_properties"
#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

enum { OF_Features2, OF_Vulkan11Features, OF_Vulkan12Features, OF_Vulkan13Features };
enum { COOPERATIVE_MATRIX_ROBUST_ACCESS = 1 }; /* the index of its flag */

/* The first four are the core's. The rest are the extensions that compute shaders use; the last have no
 * struct. */
static const struct {
    uint32_t type;
    const char *extension, *spirv_extension;
} feature_structs[] = {
    {TYPE(FEATURES_2), NULL, NULL},
    {TYPE(VULKAN_1_1_FEATURES), NULL, NULL},
    {TYPE(VULKAN_1_2_FEATURES), NULL, NULL},
    {TYPE(VULKAN_1_3_FEATURES), NULL, NULL},
    {TYPE(PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR), STATISTICS, NULL},
    {TYPE(COOPERATIVE_MATRIX_FEATURES_KHR), "VK_KHR_cooperative_matrix", "SPV_KHR_cooperative_matrix"},
    {TYPE(COOPERATIVE_MATRIX_FEATURES_NV), "VK_NV_cooperative_matrix", "SPV_NV_cooperative_matrix"},
    {TYPE(COOPERATIVE_MATRIX_2_FEATURES_NV), "VK_NV_cooperative_matrix2", "SPV_NV_cooperative_matrix2"},
    {TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT), "VK_EXT_shader_atomic_float", "SPV_EXT_shader_atomic_float_add"},
    {TYPE(SHADER_ATOMIC_FLOAT_2_FEATURES_EXT), "VK_EXT_shader_atomic_float2",
     "SPV_EXT_shader_atomic_float_min_max"},
    {TYPE(SHADER_BFLOAT16_FEATURES_KHR), "VK_KHR_shader_bfloat16", "SPV_KHR_bfloat16"},
    {TYPE(SHADER_FLOAT8_FEATURES_EXT), "VK_EXT_shader_float8", "SPV_EXT_float8"},
    {TYPE(SHADER_CLOCK_FEATURES_KHR), "VK_KHR_shader_clock", "SPV_KHR_shader_clock"},
    {TYPE(SHADER_EXPECT_ASSUME_FEATURES), "VK_KHR_shader_expect_assume", "SPV_KHR_expect_assume"},
    {TYPE(SHADER_FLOAT_CONTROLS_2_FEATURES), "VK_KHR_shader_float_controls2", "SPV_KHR_float_controls2"},
    {TYPE(SHADER_SUBGROUP_ROTATE_FEATURES), "VK_KHR_shader_subgroup_rotate", "SPV_KHR_subgroup_rotate"},
    {TYPE(SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR), "VK_KHR_shader_maximal_reconvergence",
     "SPV_KHR_maximal_reconvergence"},
    {TYPE(SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR), "VK_KHR_shader_subgroup_uniform_control_flow",
     "SPV_KHR_subgroup_uniform_control_flow"},
    {TYPE(WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR), "VK_KHR_workgroup_memory_explicit_layout",
     "SPV_KHR_workgroup_memory_explicit_layout"},
    {0, "VK_EXT_shader_subgroup_ballot", "SPV_KHR_shader_ballot"},
    {0, "VK_EXT_shader_subgroup_vote", "SPV_KHR_subgroup_vote"},
    {0, "VK_AMD_shader_ballot", "SPV_AMD_shader_ballot"},
    {0, "VK_AMD_shader_trinary_minmax", "SPV_AMD_shader_trinary_minmax"},
    {0, "VK_AMD_gcn_shader", "SPV_AMD_gcn_shader"},
    {0, "VK_NV_shader_subgroup_partitioned", "SPV_NV_shader_subgroup_partitioned"},
    {0, "VK_KHR_shader_non_semantic_info", "SPV_KHR_non_semantic_info"},
};

_Static_assert(COUNT_OF(feature_structs) <= MAX_FEATURE_STRUCTS, "a vulkan_hardware has room for each");

static const struct {
    const char *name;
    uint8_t owner, index;
} features[] = {
#define ROW(owner, member, index) {#member, OF_##owner, index},
    VULKAN_FEATURES(ROW)
#undef ROW
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static vulkan_hardware *described[VULKAN_MAX_DEVICES];
static ktune_vulkan_queue opened[VULKAN_MAX_DEVICES];

typedef struct extension_list {
    VkExtensionProperties *items;
    uint32_t count;
} extension_list;

static bool is_listed(extension_list list, const char *name)
{
    for (uint32_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i].extensionName, name) == 0)
            return true;
    return false;
}

/* Puts a struct of properties, which starts with VK_CHAINED, into the chain. */
#define ASK_FOR(hardware, member, type)                                                                      \
    ((hardware)->member.sType = TYPE(type), (hardware)->member.pNext = (hardware)->basic.pNext,              \
     (hardware)->basic.pNext = &(hardware)->member)

static void read_properties(vulkan_hardware *hardware, extension_list extensions)
{
    hardware->basic.sType = TYPE(PROPERTIES_2);
    ASK_FOR(hardware, driver, DRIVER_PROPERTIES);
    ASK_FOR(hardware, subgroups, SUBGROUP_PROPERTIES);
    ASK_FOR(hardware, allocations, MAINTENANCE_3_PROPERTIES);
    if (hardware->basic.properties.apiVersion >= VK_API_VERSION_1_3)
        ASK_FOR(hardware, subgroup_sizes, SUBGROUP_SIZE_CONTROL_PROPERTIES);
    if (is_listed(extensions, "VK_NV_shader_sm_builtins"))
        ASK_FOR(hardware, nvidia, SHADER_SM_BUILTINS_PROPERTIES_NV);
    if (is_listed(extensions, "VK_AMD_shader_core_properties2"))
        ASK_FOR(hardware, amd, SHADER_CORE_PROPERTIES_2_AMD);
    vulkan.GetPhysicalDeviceProperties2(hardware->physical, &hardware->basic);
    vulkan.GetPhysicalDeviceMemoryProperties(hardware->physical, &hardware->memory);
}

static void read_features(vulkan_hardware *hardware, extension_list extensions)
{
    static const vulkan_feature costly[] = {FEATURE_robustBufferAccess, FEATURE_robustImageAccess,
                                            FEATURE_protectedMemory,
                                            FEATURE_bufferDeviceAddressCaptureReplay};
    const void *next = NULL;
    for (size_t i = COUNT_OF(feature_structs); i-- > 0;) {
        if (feature_structs[i].extension
                ? !is_listed(extensions, feature_structs[i].extension)
                : i == OF_Vulkan13Features && hardware->basic.properties.apiVersion < VK_API_VERSION_1_3)
            continue;
        hardware->has_extension[i] = feature_structs[i].extension;
        if (!feature_structs[i].type)
            continue;
        hardware->features[i] = (feature_flags){.sType = feature_structs[i].type, .pNext = next};
        next = &hardware->features[i];
    }
    vulkan.GetPhysicalDeviceFeatures2(hardware->physical, hardware->features);
    for (size_t i = 0; i < COUNT_OF(costly); i++)
        hardware->features[features[costly[i]].owner].flags[features[costly[i]].index] = 0;
    for (size_t i = 0; i < COUNT_OF(feature_structs); i++)
        if (feature_structs[i].type == TYPE(COOPERATIVE_MATRIX_FEATURES_KHR) ||
            feature_structs[i].type == TYPE(COOPERATIVE_MATRIX_FEATURES_NV))
            hardware->features[i].flags[COOPERATIVE_MATRIX_ROBUST_ACCESS] = 0;
    hardware->has_statistics = is_listed(extensions, STATISTICS);
}

/* The first that computes, and if there is a choice one that has timestamps. */
static ktune_status choose_family(vulkan_hardware *hardware)
{
    uint32_t count = COUNT_OF(hardware->families);
    vulkan.GetPhysicalDeviceQueueFamilyProperties(hardware->physical, &count, hardware->families);
    for (uint32_t least_bits = 2; least_bits-- > 0;) {
        for (hardware->family = 0; hardware->family < count; hardware->family++) {
            const VkQueueFamilyProperties *family = &hardware->families[hardware->family];
            if (family->queueFlags & VK_QUEUE_COMPUTE_BIT && family->timestampValidBits >= least_bits)
                return KTUNE_OK;
        }
    }
    return FAIL(KTUNE_NO_DEVICE, "%s has no compute queue", hardware->basic.properties.deviceName);
}

static ktune_status describe(vulkan_hardware *hardware)
{
    const VkPhysicalDeviceProperties *basic = &hardware->basic.properties;
    vulkan.GetPhysicalDeviceProperties(hardware->physical, &hardware->basic.properties);
    if (basic->apiVersion < VK_API_VERSION_1_2)
        return FAIL(KTUNE_NO_DEVICE, "%s has Vulkan 1.%u, and ktune needs 1.2; install a newer driver",
                    basic->deviceName, basic->apiVersion >> 12 & 0x3ff);
    TRY(choose_family(hardware));
    extension_list extensions = {0};
    TRY(vulkan_check(
        vulkan.EnumerateDeviceExtensionProperties(hardware->physical, NULL, &extensions.count, NULL),
        "list the device's extensions"));
    if (!(extensions.items = calloc(extensions.count + 1, sizeof *extensions.items)))
        return FAIL_MEMORY();
    vulkan.EnumerateDeviceExtensionProperties(hardware->physical, NULL, &extensions.count, extensions.items);
    read_properties(hardware, extensions);
    read_features(hardware, extensions);
    free(extensions.items);
    return KTUNE_OK;
}

ktune_status hardware_describe(int index, const vulkan_hardware **hardware)
{
    VkPhysicalDevice physical = NULL;
    TRY(vulkan_physical_device(index, &physical));
    ktune_status status = KTUNE_OK;
    vulkan_hardware *fresh = NULL;
    pthread_mutex_lock(&lock);
    if (described[index])
        goto done;
    if (!(fresh = malloc(sizeof *fresh))) {
        status = FAIL_MEMORY();
        goto done;
    }
    *fresh = (vulkan_hardware){.index = index, .physical = physical};
    if ((status = describe(fresh)))
        free(fresh);
    else
        described[index] = fresh;
done:
    *hardware = described[index];
    pthread_mutex_unlock(&lock);
    return status;
}

static ktune_status create_device(const vulkan_hardware *hardware, ktune_vulkan_queue *result)
{
    const char *extensions[COUNT_OF(feature_structs)];
    const VkDeviceQueueCreateInfo one_queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                               .queueFamilyIndex = hardware->family, .queueCount = 1,
                                               .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo request = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, hardware->features,
                                  .queueCreateInfoCount = 1, .pQueueCreateInfos = &one_queue,
                                  .ppEnabledExtensionNames = extensions};
    for (size_t i = 0; i < COUNT_OF(feature_structs); i++)
        if (hardware->has_extension[i])
            extensions[request.enabledExtensionCount++] = feature_structs[i].extension;
    ktune_vulkan_queue made = {.physical_device = hardware->physical,
                               .family = hardware->family,
                               .has_addresses = hardware_has(hardware, FEATURE_bufferDeviceAddress)};
    /* No kernel has run yet, so even a lost device is the machine's fault. */
    if (vulkan_check(vulkan.CreateDevice(hardware->physical, &request, NULL, &made.device),
                     "open the device"))
        return KTUNE_DEVICE_FAILED;
    vulkan.GetDeviceQueue(made.device, made.family, 0, &made.queue);
    *result = made;
    return KTUNE_OK;
}

ktune_status hardware_open(const vulkan_hardware *hardware, ktune_vulkan_queue *queue)
{
    ktune_vulkan_queue *own = &opened[hardware->index];
    pthread_mutex_lock(&lock);
    ktune_status status = own->device ? KTUNE_OK : create_device(hardware, own);
    *queue = *own;
    pthread_mutex_unlock(&lock);
    return status;
}

bool hardware_has(const vulkan_hardware *hardware, vulkan_feature feature)
{
    return hardware->features[features[feature].owner].flags[features[feature].index];
}

bool hardware_controls_subgroups(const vulkan_hardware *hardware)
{
    return hardware_has(hardware, FEATURE_subgroupSizeControl) &&
           hardware->subgroup_sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT;
}

const char *hardware_lacks_capability(const vulkan_hardware *hardware, uint32_t capability)
{
    static const struct {
        uint32_t capability;
        vulkan_feature feature;
    } needs[] = {
        {9, FEATURE_shaderFloat16},
        {10, FEATURE_shaderFloat64},
        {11, FEATURE_shaderInt64},
        {12, FEATURE_shaderBufferInt64Atomics},
        {22, FEATURE_shaderInt16},
        {39, FEATURE_shaderInt8},
        {4433, FEATURE_storageBuffer16BitAccess},
        {4434, FEATURE_uniformAndStorageBuffer16BitAccess},
        {4435, FEATURE_storagePushConstant16},
        {4441, FEATURE_variablePointersStorageBuffer},
        {4442, FEATURE_variablePointers},
        {4448, FEATURE_storageBuffer8BitAccess},
        {4449, FEATURE_uniformAndStorageBuffer8BitAccess},
        {4450, FEATURE_storagePushConstant8},
        {5345, FEATURE_vulkanMemoryModel},
        {5347, FEATURE_bufferDeviceAddress},
        {6019, FEATURE_shaderIntegerDotProduct},
    };
    /* Their capabilities are in the order of their bits. */
    enum { FIRST_OF_SUBGROUPS = 61 };
    static const char *const of_subgroups[] = {"subgroup operations",
                                               "subgroup votes",
                                               "subgroup arithmetic",
                                               "subgroup ballots",
                                               "subgroup shuffles",
                                               "relative subgroup shuffles",
                                               "clustered subgroup operations",
                                               "subgroup quads"};
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (needs[i].capability == capability && !hardware_has(hardware, needs[i].feature))
            return features[needs[i].feature].name;
    /* Some GPUs have this extension for exchanges alone. Its flags for adding are 1 and 3 in a buffer, and 5
     * and 7 in shared memory. */
    enum { ADDS_FLOATS = 6033, ADDS_DOUBLES = 6034 };
    for (size_t i = 0;
         i < COUNT_OF(feature_structs) && (capability == ADDS_FLOATS || capability == ADDS_DOUBLES); i++) {
        const uint32_t *adds = &hardware->features[i].flags[capability == ADDS_FLOATS ? 1 : 3];
        if (feature_structs[i].type == TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT) && !adds[0] && !adds[4])
            return "atomic addition of such reals";
    }
    uint32_t bit = capability - FIRST_OF_SUBGROUPS;
    return bit < COUNT_OF(of_subgroups) && !(hardware->subgroups.supportedOperations >> bit & 1)
               ? of_subgroups[bit]
               : NULL;
}

const char *hardware_lacks_extension(const vulkan_hardware *hardware, const char *extension)
{
    /* Those of the core, and those that come with one of the table's. */
    static const char *const others[] = {"SPV_KHR_8bit_storage",
                                         "SPV_KHR_16bit_storage",
                                         "SPV_KHR_variable_pointers",
                                         "SPV_KHR_storage_buffer_storage_class",
                                         "SPV_KHR_float_controls",
                                         "SPV_KHR_vulkan_memory_model",
                                         "SPV_KHR_physical_storage_buffer",
                                         "SPV_EXT_physical_storage_buffer",
                                         "SPV_KHR_integer_dot_product",
                                         "SPV_KHR_no_integer_wrap_decoration",
                                         "SPV_KHR_device_group",
                                         "SPV_EXT_descriptor_indexing",
                                         "SPV_EXT_shader_atomic_float16_add",
                                         "SPV_NV_tensor_addressing"};
    for (size_t i = 0; i < COUNT_OF(feature_structs); i++)
        if (feature_structs[i].spirv_extension && strcmp(feature_structs[i].spirv_extension, extension) == 0)
            return hardware->has_extension[i] ? NULL : feature_structs[i].extension;
    return name_is_among(extension, others, COUNT_OF(others)) ? NULL : extension;
}
