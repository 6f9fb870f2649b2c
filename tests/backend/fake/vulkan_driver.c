/* A Vulkan driver that passes everything on to lavapipe, but calls its device a GPU that has no doubles. A
 * dispatch of 13 blocks along y loses the device, as a reset after a fault does. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include <vulkan/vk_icd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { FATAL_BLOCKS = 13 };

#define REPLACED(X)                                                                                          \
    X(GetDeviceProcAddr)                                                                                     \
    X(GetPhysicalDeviceProperties)                                                                           \
    X(GetPhysicalDeviceProperties2)                                                                          \
    X(GetPhysicalDeviceFeatures2) X(CmdDispatch) X(WaitForFences)

static struct {
#define MEMBER(name) PFN_vk##name name;
    REPLACED(MEMBER)
#undef MEMBER
} real;
static atomic_bool is_lost;

static PFN_vkVoidFunction exported_by_lavapipe(const char *name)
{
    PFN_vkVoidFunction function = NULL;
    void *library = dlopen("libvulkan_lvp.so", RTLD_NOW), *address = library ? dlsym(library, name) : NULL;
    memcpy((void *)&function, (const void *)&address, sizeof function);
    return function;
}

static void GetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties)
{
    real.GetPhysicalDeviceProperties(device, properties);
    properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

static void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties)
{
    real.GetPhysicalDeviceProperties2(device, properties);
    properties->properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

static void GetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features)
{
    real.GetPhysicalDeviceFeatures2(device, features);
    features->features.shaderFloat64 = VK_FALSE;
}

static void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    if (y == FATAL_BLOCKS)
        is_lost = true;
    real.CmdDispatch(commands, x, y, z);
}

static VkResult WaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                              uint64_t timeout)
{
    VkResult code = real.WaitForFences(device, count, fences, all, timeout);
    return is_lost ? VK_ERROR_DEVICE_LOST : code;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name);

static PFN_vkVoidFunction replace(const char *wanted, PFN_vkVoidFunction found)
{
#define SWAP(name)                                                                                           \
    if (found && strcmp(wanted, "vk" #name) == 0) {                                                          \
        real.name = (PFN_vk##name)found;                                                                     \
        return (PFN_vkVoidFunction)(name);                                                                   \
    }
    REPLACED(SWAP)
#undef SWAP
    return found;
}

static PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name)
{
    return replace(name, real.GetDeviceProcAddr(device, name));
}

EXPORTED VkResult vk_icdNegotiateLoaderICDInterfaceVersion(uint32_t *version)
{
    VkResult (*negotiate)(uint32_t *) = (VkResult(*)(uint32_t *))exported_by_lavapipe(__func__);
    return negotiate ? negotiate(version) : VK_ERROR_INCOMPATIBLE_DRIVER;
}

EXPORTED PFN_vkVoidFunction vk_icdGetInstanceProcAddr(VkInstance instance, const char *name)
{
    return replace(name, ((PFN_vkGetInstanceProcAddr)exported_by_lavapipe(__func__))(instance, name));
}
