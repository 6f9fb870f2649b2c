/* Templates and T1 files: read, bound to a device, and evaluated for their first configuration. */
#include "kernels/template/load.h"
#include "planner/instance/instance.h"
#include "planner/instance/request.h"
#include "tests/fuzz/fuzz.h"

static void compute_plan(const bound_kernel *kernel)
{
    static const uint32_t first[KTUNE_MAX_PARAMETERS];
    kernel_instance instance;
    ktune_plan plan;
    text macros = {0};
    if (!instance_open(&instance, kernel, kernel->constraints, NULL, 0) &&
        instance_accepts(&instance, first) && !instance_plan(&instance, &plan) && kernel->sources &&
        kernel->template->stage_count)
        (void)request_macros(&instance, 0, &macros);
    text_free(&macros);
    instance_close(&instance);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char source[] = "__kernel void k(__global float *y) { y[0] = A + BLOCK; }";
    char *content = fuzz_string(data, size);
    file_set files = {.sealed = true};
    kernel_template *template = NULL;
    bound_kernel *kernel = NULL;
    device_info device;
    REQUIRE(!device_open("profile:h100", &device) &&
            !file_set_add(&files, "t.json", content, strlen(content)));
    REQUIRE(!file_set_add(&files, "saxpy.cl", source, strlen(source)) &&
            !file_set_add(&files, "saxpy.cu", source, strlen(source)));
    if (!template_load("t.json", &files, &template) && !kernel_open(template, &device, NULL, &kernel))
        compute_plan(kernel);
    kernel_close(kernel);
    free(content);
    return 0;
}
