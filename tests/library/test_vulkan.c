/* An application with a Vulkan device of its own. The validation layers watch it, and find what ktune leaks.
 */
#include <stdio.h>
#include <string.h>

#include <vulkan/vulkan.h>

#include "tests/library/fixture.h"

enum { COUNT = 1001, PART_BYTES = 8192, PARTS = 3 };
enum { X, Y, WORKSPACE };

/* y = a * x + 1, by way of a workspace that is cleared first, and that the second stage takes as an address.
 */
static const ktune_file files[] = {
    {"t.json",
     "{\"ktune\": 1, \"name\": \"t\", \"problem\": {\"n\": 1001}, \"parameters\": {\"BLOCK\": [16], "
     "\"SHARE\": [3]},"
     " \"arguments\": {\"y\": {\"type\": \"float\", \"count\": \"n\", \"access\": \"out\"},"
     "  \"x\": {\"type\": \"float\", \"count\": \"n\", \"access\": \"in\"},"
     "  \"a\": {\"type\": \"float\", \"value\": 2, \"runtime\": true},"
     "  \"between\": {\"type\": \"float\", \"count\": \"n\", \"access\": \"scratch\"},"
     "  \"n\": {\"type\": \"uint32\", \"value\": \"n\"}},"
     " \"stages\": [{\"source\": \"add.comp\", \"entry\": \"main\", \"arguments\": [\"between\", \"x\", "
     "\"n\", \"a\"],"
     "   \"clear\": [\"between\"], \"block\": \"BLOCK\", \"grid\": \"ceil_div(n, BLOCK * SHARE)\"},"
     "  {\"source\": \"finish.comp\", \"entry\": \"main\", \"arguments\": [\"y\", \"between\", \"n\"],"
     "   \"block\": 64, \"grid\": \"ceil_div(n, 64)\"}]}"},
    {"add.comp", "#version 450\n"
                 "layout(local_size_x_id = 7) in;\n"
                 "layout(constant_id = 2) const uint SHARE = 1;\n"
                 "layout(binding = 1) buffer Sums { float sums[]; };\n"
                 "layout(binding = 4) readonly buffer X { float x[]; };\n"
                 "layout(push_constant) uniform Arguments { uint n; layout(offset = 16) float a; };\n"
                 "void main() {\n"
                 "    uint first = gl_GlobalInvocationID.x * SHARE;\n"
                 "    for (uint i = first; i < min(first + SHARE, n); i++) sums[i] += a * x[i];\n"
                 "}\n"},
    {"finish.comp",
     "#version 450\n"
     "#extension GL_EXT_buffer_reference : require\n"
     "layout(local_size_x = 64) in;\n"
     "layout(buffer_reference) readonly buffer Floats { float items[]; };\n"
     "layout(binding = 0) buffer Y { float y[]; };\n"
     "layout(push_constant) uniform Arguments { Floats sums; uint n; };\n"
     "void main() { uint i = gl_GlobalInvocationID.x; if (i < n) y[i] = sums.items[i] + 1; }\n"},
};

/* The three parts share one VkBuffer. */
static struct {
    VkInstance instance;
    ktune_vulkan_queue queue;
    VkDeviceMemory memory;
    ktune_vulkan_buffer parts[PARTS];
    float *mapped[PARTS];
    ktune_plan plan;
} app;

#define ASSERT_SUCCESS(call) assert_int_equal(call, VK_SUCCESS)

static void create_device(void)
{
    VkApplicationInfo about = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo instance = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &about};
    VkPhysicalDevice physical = NULL;
    VkDevice device = NULL;
    VkQueue queue = NULL;
    ASSERT_SUCCESS(vkCreateInstance(&instance, NULL, &app.instance));
    assert_true(vkEnumeratePhysicalDevices(app.instance, &(uint32_t){1}, &physical) >= 0);
    VkPhysicalDeviceVulkan12Features features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                 .bufferDeviceAddress = VK_TRUE};
    VkDeviceQueueCreateInfo one = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1,
                                   .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo request = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &one};
    ASSERT_SUCCESS(vkCreateDevice(physical, &request, NULL, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    app.queue = (ktune_vulkan_queue){physical, device, queue, .has_addresses = 1};
}

static void create_buffer(void)
{
    VkDevice device = app.queue.device;
    VkBufferCreateInfo request = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = PARTS * PART_BYTES,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VkBuffer buffer = NULL;
    VkMemoryRequirements needs;
    void *mapped = NULL;
    ASSERT_SUCCESS(vkCreateBuffer(device, &request, NULL, &buffer));
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkMemoryAllocateFlagsInfo flags = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    /* Lavapipe has one type of memory, which the host can map. */
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, 0};
    ASSERT_SUCCESS(vkAllocateMemory(device, &memory, NULL, &app.memory));
    ASSERT_SUCCESS(vkBindBufferMemory(device, buffer, app.memory, 0));
    ASSERT_SUCCESS(vkMapMemory(device, app.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    for (size_t part = 0; part < PARTS; part++) {
        app.parts[part] = (ktune_vulkan_buffer){buffer, part * PART_BYTES, .bytes = PART_BYTES};
        app.mapped[part] = (float *)mapped + part * PART_BYTES / sizeof(float);
        for (size_t i = 0; i < PART_BYTES / sizeof(float); i++)
            app.mapped[part][i] = part == X ? (float)i : -1;
    }
}

static int start(void **state)
{
    ktune_device *device = NULL;
    ktune_kernel *kernel = NULL;
    enter_folder(state);
    create_device();
    create_buffer();
    ktune_options options = logging_options();
    ASSERT_OK(ktune_open(&options, &library));
    ASSERT_OK(ktune_device_from_vulkan(library, app.queue.physical_device, &device));
    ASSERT_OK(ktune_kernel_open_memory(device, files, COUNT_OF(files), NULL, &kernel));
    ASSERT_OK(ktune_best(kernel, NULL, 0, &app.plan));
    return 0;
}

static int stop(void **state)
{
    int status = leave_folder(state);
    vkDestroyBuffer(app.queue.device, app.parts->buffer, NULL);
    vkFreeMemory(app.queue.device, app.memory, NULL);
    vkDestroyDevice(app.queue.device, NULL);
    vkDestroyInstance(app.instance, NULL);
    return status;
}

/* The element after the last is as it was. */
static void assert_line(const float *found, float slope, float start)
{
    for (int i = 0; i < COUNT; i++)
        assert_true(found[i] == slope * (float)i + start);
    assert_true(found[COUNT] == -1);
}

static ktune_status launch(float factor)
{
    void *y = &app.parts[Y], *x = &app.parts[X];
    return ktune_launch(&app.plan, &app.queue, (void *[]){(void *)&y, (void *)&x, &factor},
                        &app.parts[WORKSPACE]);
}

static void a_plan_is_launched_on_the_applications_queue(void **state)
{
    (void)state;
    assert_status(KTUNE_NOT_READY, launch(1));
    ASSERT_OK(ktune_prepare(&app.plan, &app.queue));
    for (int factor = 200; factor >= 3; factor--) /* more than ktune keeps in flight */
        ASSERT_OK(launch((float)factor));
    ASSERT_SUCCESS(vkQueueWaitIdle(app.queue.queue));
    assert_line(app.mapped[Y], 3, 1);
}

static void a_queue_takes_the_applications_buffers_and_arrays_on_the_host(void **state)
{
    (void)state;
    ktune_queue *queue = NULL;
    float factor = 5, y[COUNT + 1] = {[COUNT] = -1}, last = 0;
    ktune_array arguments[] = {{y, .on_host = 1}, {.data = &app.parts[X]}, {&factor, .on_host = 1}};
    ASSERT_OK(ktune_queue_open(app.plan.kernel, &app.queue, &queue));
    ASSERT_OK(ktune_queue_prepare(queue, &app.plan));
    ASSERT_OK(ktune_queue_launch(queue, &app.plan, arguments, 3));
    assert_line(y, 5, 1);
    arguments[0] = (ktune_array){&app.parts[Y], .offset = 256};
    ASSERT_OK(ktune_queue_launch(queue, &app.plan, arguments, 3));
    ASSERT_OK(
        ktune_queue_read(queue, &(ktune_array){&app.parts[Y], .offset = 256 + 4 * (COUNT - 1)}, &last, 4));
    assert_true(last == 5 * (COUNT - 1) + 1);
    ktune_queue_close(queue);
}

static void wrong_queues_and_buffers_are_refused(void **state)
{
    (void)state;
    ktune_vulkan_queue other = app.queue;
    other.family = 9;
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_prepare(&app.plan, NULL));
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_prepare(&app.plan, &other));
    ASSERT_OK(ktune_prepare(&app.plan, &app.queue));
    app.parts[X].offset = 1;
    assert_status(KTUNE_INVALID_ARGUMENT, launch(1));
    assert_non_null(strstr(ktune_error_message(), "binding 4 (x)"));
    app.parts[X].offset = 0;
    app.parts[WORKSPACE].bytes = 100;
    assert_status(KTUNE_INVALID_ARGUMENT, launch(1));
    app.parts[WORKSPACE].bytes = PART_BYTES;
    app.queue.has_addresses = 0;
    ASSERT_OK(ktune_prepare(&app.plan, &app.queue));
    assert_status(KTUNE_INVALID_ARGUMENT, launch(1));
    assert_non_null(strstr(ktune_error_message(), "bufferDeviceAddress"));
}

typedef struct own_pipeline {
    VkDescriptorSetLayout set;
    VkPipelineLayout layout;
    VkPipeline handle;
} own_pipeline;

static own_pipeline create_pipeline(const ktune_module *module)
{
    VkDevice device = app.queue.device;
    own_pipeline made = {0};
    VkDescriptorSetLayoutBinding bindings[2];
    for (int i = 0; i < 2; i++)
        bindings[i] =
            (VkDescriptorSetLayoutBinding){module->parameters[i].binding, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                           1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = 2, .pBindings = bindings};
    ASSERT_SUCCESS(vkCreateDescriptorSetLayout(device, &set, NULL, &made.set));
    VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0, module->push_constant_bytes};
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, NULL, 0, 1, &made.set, 1, &range};
    ASSERT_SUCCESS(vkCreatePipelineLayout(device, &layout, NULL, &made.layout));
    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, NULL, 0, module->code_bytes,
                                     module->code};
    VkSpecializationInfo constants = {(uint32_t)module->constant_count, (const void *)module->constants,
                                      module->constant_bytes, module->constant_data};
    VkComputePipelineCreateInfo request = {
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = made.layout,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = module->entry, .pSpecializationInfo = &constants}};
    ASSERT_SUCCESS(vkCreateShaderModule(device, &code, NULL, &request.stage.module));
    ASSERT_SUCCESS(vkCreateComputePipelines(device, NULL, 1, &request, NULL, &made.handle));
    vkDestroyShaderModule(device, request.stage.module, NULL);
    return made;
}

static void record_arguments(VkCommandBuffer commands, VkPipelineLayout layout, VkDescriptorSet set,
                             const ktune_module *module, const ktune_source *source)
{
    for (size_t i = 0; i < module->parameter_count; i++) {
        const ktune_module_parameter *place = &module->parameters[i];
        const ktune_argument *argument = &source->arguments[i];
        const ktune_vulkan_buffer *part =
            &app.parts[argument->kind == KTUNE_ARGUMENT_WORKSPACE ? WORKSPACE : X];
        VkDescriptorBufferInfo range = {part->buffer, part->offset + argument->offset, argument->bytes};
        VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = set,
                                      .dstBinding = place->binding,
                                      .descriptorCount = 1,
                                      .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                      .pBufferInfo = &range};
        if (place->kind == KTUNE_PARAMETER_PUSH_CONSTANT)
            vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, place->offset, place->bytes,
                               argument->value ? argument->value : &(float){4});
        else
            vkUpdateDescriptorSets(app.queue.device, 1, &write, 0, NULL);
    }
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
}

static void an_application_makes_its_own_pipeline_of_a_module(void **state)
{
    (void)state;
    VkDevice device = app.queue.device;
    ktune_module *module = NULL;
    ktune_source *source = NULL;
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_plan_module(&app.plan, 2, &module));
    ASSERT_OK(ktune_plan_module(&app.plan, 0, &module));
    ASSERT_OK(ktune_plan_source(&app.plan, 0, &source));
    assert_int_equal(module->parameter_count, source->argument_count);
    assert_string_equal(module->parameters[3].name, "a");
    assert_memory_equal(source->text, "#version 450\n", strlen("#version 450\n"));
    own_pipeline pipeline = create_pipeline(module);

    VkDescriptorPool descriptors = NULL;
    VkDescriptorSet set = NULL;
    VkCommandPool pool = NULL;
    VkCommandBuffer commands = NULL;
    VkDescriptorPoolSize two = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2};
    ASSERT_SUCCESS(vkCreateDescriptorPool(
        device,
        &(VkDescriptorPoolCreateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, NULL, 0, 1, 1, &two},
        NULL, &descriptors));
    ASSERT_SUCCESS(vkAllocateDescriptorSets(
        device,
        &(VkDescriptorSetAllocateInfo){VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, descriptors, 1,
                                       &pipeline.set},
        &set));
    ASSERT_SUCCESS(vkCreateCommandPool(
        device, &(VkCommandPoolCreateInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO}, NULL,
        &pool));
    ASSERT_SUCCESS(vkAllocateCommandBuffers(
        device,
        &(VkCommandBufferAllocateInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, NULL, pool, 0, 1},
        &commands));
    ASSERT_SUCCESS(vkBeginCommandBuffer(
        commands, &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle);
    record_arguments(commands, pipeline.layout, set, module, source);
    vkCmdDispatch(commands, app.plan.stages->grid[0], app.plan.stages->grid[1], app.plan.stages->grid[2]);
    ASSERT_SUCCESS(vkEndCommandBuffer(commands));
    VkSubmitInfo submission = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                               .pCommandBuffers = &commands};
    ASSERT_SUCCESS(vkQueueSubmit(app.queue.queue, 1, &submission, NULL));
    ASSERT_SUCCESS(vkQueueWaitIdle(app.queue.queue));
    assert_line(app.mapped[WORKSPACE], 4, -1);

    vkDestroyCommandPool(device, pool, NULL);
    vkDestroyDescriptorPool(device, descriptors, NULL);
    vkDestroyPipeline(device, pipeline.handle, NULL);
    vkDestroyPipelineLayout(device, pipeline.layout, NULL);
    vkDestroyDescriptorSetLayout(device, pipeline.set, NULL);
    ktune_source_free(source);
    ktune_module_free(module);
}

static uint32_t subgroups_asked_for(const char *target)
{
    char description[512];
    snprintf(description, sizeof description,
             "{\"ktune\": 1, \"name\": \"t\", \"parameters\": {\"A\": [1]}, \"stages\": [{\"source\": "
             "\"k.comp\", \"entry\": \"main\","
             " \"block\": 64, \"grid\": 1, \"options\": [\"--target-env=%s\"]}]}",
             target);
    const ktune_file own[] = {
        {"t.json", description},
        {"k.comp", "#extension GL_KHR_shader_subgroup_basic : require\n"
                   "layout(local_size_x = 64) in;\nvoid main() { uint size = gl_SubgroupSize; }\n"}};
    ktune_device *device = NULL;
    ktune_kernel *kernel = NULL;
    ktune_module *module = NULL;
    ASSERT_OK(ktune_device_open(library, "profile:gpu.json", &device));
    ASSERT_OK(ktune_kernel_open_memory(device, own, COUNT_OF(own), NULL, &kernel));
    ASSERT_OK(ktune_best(kernel, NULL, 0, &app.plan));
    ASSERT_OK(ktune_plan_module(&app.plan, 0, &module));
    uint32_t size = module->subgroup_size;
    ktune_module_free(module);
    return size;
}

static void the_subgroup_size_is_fixed_where_it_could_vary(void **state)
{
    (void)state;
    static const char profile[] = "{\"backend\": \"vulkan\", \"max_threads\": 1024, \"compute_units\": 8,"
                                  " \"warp_size\": 64, \"min_warp_size\": 32, \"max_warp_size\": 64}";
    ktune_options options = logging_options();
    write_file("gpu.json", profile, strlen(profile));
    ASSERT_OK(ktune_open(&options, &library));
    assert_int_equal(subgroups_asked_for("vulkan1.2"), 0);
    assert_int_equal(subgroups_asked_for("vulkan1.3"), 64);
}

static void another_backend_has_no_module(void **state)
{
    (void)state;
    ktune_module *module = NULL;
    ktune_plan plan = best(open_tile(NULL), 64, 64);
    assert_status(KTUNE_INVALID_ARGUMENT, ktune_plan_module(&plan, 0, &module));
    assert_non_null(strstr(ktune_error_message(), "ktune_plan_source"));
}

int main(void)
{
#define ON_VULKAN(name) cmocka_unit_test_setup_teardown(name, start, stop)
    const struct CMUnitTest tests[] = {
        ON_VULKAN(a_plan_is_launched_on_the_applications_queue),
        ON_VULKAN(a_queue_takes_the_applications_buffers_and_arrays_on_the_host),
        ON_VULKAN(wrong_queues_and_buffers_are_refused),
        ON_VULKAN(an_application_makes_its_own_pipeline_of_a_module),
        TEST(the_subgroup_size_is_fixed_where_it_could_vary),
        TEST(another_backend_has_no_module),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
