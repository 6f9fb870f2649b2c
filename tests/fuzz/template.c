/* Templates and T1 files: read, bound to a device, and worked out for their first configuration. */
#include "planner/instance.h"
#include "tests/fuzz/fuzz.h"

static void work_out(const kernel *bound)
{
    static const uint32_t first[KTUNE_MAX_PARAMETERS];
    instance at;
    ktune_plan plan;
    text macros = {0};
    if (!instance_open(&at, bound, bound->constraints, NULL, 0) && instance_accepts(&at, first) &&
        !instance_plan(&at, &plan) && bound->sources && bound->source->stage_count)
        (void)instance_macros(&at, 0, &macros);
    text_free(&macros);
    instance_close(&at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char source[] = "__kernel void k(__global float *y) { y[0] = A + BLOCK; }";
    char *content = fuzz_string(data, size);
    file_set files = {.sealed = true};
    template *loaded = NULL;
    kernel *bound = NULL;
    device_info on;
    REQUIRE(!device_open("profile:h100", &on) && !file_set_add(&files, "t.json", content, strlen(content)));
    REQUIRE(!file_set_add(&files, "saxpy.cl", source, strlen(source)) &&
            !file_set_add(&files, "saxpy.cu", source, strlen(source)));
    if (!template_load("t.json", &files, &loaded) && !kernel_open(loaded, &on, NULL, &bound))
        work_out(bound);
    kernel_close(bound);
    free(content);
    return 0;
}
