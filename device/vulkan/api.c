#include "device/vulkan/api.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/symbols.h"

#define INSTALL_A_DRIVER                                                                                     \
    "install the GPU's Vulkan driver, or Mesa's (Debian: mesa-vulkan-drivers), which also runs on the CPU"

vulkan_api vulkan;

/* The instance lives as long as the process, since drivers keep threads and exit handlers. */
static VkInstance instance;
static VkPhysicalDevice physical_devices[VULKAN_MAX_DEVICES];
static uint32_t device_count;
static char failure[512];

static ktune_status open_instance(void)
{
#define ENTRY(result, name, parameters) {"vk" #name, offsetof(vulkan_api, name), false},
    static const symbol symbols[] = {VULKAN_FUNCTIONS(ENTRY)};
#undef ENTRY
    if (symbols_load("libvulkan.so.1", symbols, COUNT_OF(symbols), &vulkan, &(void *){NULL})) {
        error_append("; install the Vulkan loader (Debian: libvulkan1), and " INSTALL_A_DRIVER);
        return FAIL_AT(KTUNE_NO_DEVICE, "no Vulkan loader: ");
    }
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "ktune",
                                           .apiVersion = VK_API_VERSION_1_3};
    VkResult code = vulkan.CreateInstance(
        &(VkInstanceCreateInfo){VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application},
        NULL, &instance);
    if (code != VK_ERROR_INCOMPATIBLE_DRIVER)
        TRY(vulkan_check(code, "create an instance"));
    uint32_t count = VULKAN_MAX_DEVICES;
    if (code || vulkan.EnumeratePhysicalDevices(instance, &count, physical_devices) < 0 || !count)
        return FAIL(KTUNE_NO_DEVICE, "no Vulkan driver has a device; " INSTALL_A_DRIVER);
    device_count = count;
    return KTUNE_OK;
}

static void open_once(void)
{
    if (open_instance())
        snprintf(failure, sizeof failure, "%.500s", error_message());
}

ktune_status vulkan_count(int *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_once);
    *count = (int)device_count;
    return *failure ? FAIL(KTUNE_NO_DEVICE, "%s", failure) : KTUNE_OK;
}

ktune_status vulkan_physical_device(int index, VkPhysicalDevice *physical)
{
    int count = 0;
    TRY(vulkan_count(&count));
    if (index < 0 || index >= count)
        return FAIL(KTUNE_NO_DEVICE, "there is no vulkan:%d; the last is vulkan:%d", index, count - 1);
    *physical = physical_devices[index];
    return KTUNE_OK;
}

static VkPhysicalDeviceIDProperties identify(VkPhysicalDevice physical)
{
    VkPhysicalDeviceIDProperties identity = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    vulkan.GetPhysicalDeviceProperties2(
        physical,
        &(VkPhysicalDeviceProperties2){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &identity});
    return identity;
}

int vulkan_index_of(const void *native)
{
    VkPhysicalDevice physical = *(const VkPhysicalDevice *)native;
    int count = 0;
    if (vulkan_count(&count))
        return -1;
    for (int index = 0; index < count; index++)
        if (physical_devices[index] == physical)
            return index;
    VkPhysicalDeviceIDProperties theirs = identify(physical);
    for (int index = 0; index < count; index++) {
        VkPhysicalDeviceIDProperties ours = identify(physical_devices[index]);
        if (memcmp(ours.deviceUUID, theirs.deviceUUID, sizeof ours.deviceUUID) == 0 &&
            memcmp(ours.driverUUID, theirs.driverUUID, sizeof ours.driverUUID) == 0)
            return index;
    }
    return -1;
}

ktune_status vulkan_fail(VkResult code, const char *action)
{
    /* clang-format off */
#define CODE(name, status) {#name, name, status}
    /* clang-format on */
    static const struct {
        const char *name;
        VkResult code;
        ktune_status status;
    } known[] = {
        CODE(VK_ERROR_DEVICE_LOST, KTUNE_KERNEL_FAULT),
        CODE(VK_ERROR_OUT_OF_HOST_MEMORY, KTUNE_NO_MEMORY),
        CODE(VK_ERROR_OUT_OF_DEVICE_MEMORY, KTUNE_DEVICE_FAILED),
        CODE(VK_ERROR_INITIALIZATION_FAILED, KTUNE_DEVICE_FAILED),
        CODE(VK_ERROR_MEMORY_MAP_FAILED, KTUNE_DEVICE_FAILED),
        CODE(VK_ERROR_LAYER_NOT_PRESENT, KTUNE_DEVICE_FAILED),
        CODE(VK_ERROR_FEATURE_NOT_PRESENT, KTUNE_DEVICE_FAILED),
        CODE(VK_ERROR_TOO_MANY_OBJECTS, KTUNE_DEVICE_FAILED),
        CODE(VK_ERROR_UNKNOWN, KTUNE_DEVICE_FAILED),
    };
#undef CODE
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].code == code)
            return FAIL(known[i].status, "Vulkan could not %s: %s", action, known[i].name);
    return FAIL(KTUNE_DEVICE_FAILED, "Vulkan could not %s: error %d", action, code);
}
