#include "tests/backend/fixture.h"

#include <string.h>

/* The sources are part of the program, so that it runs from a bundle. */
static const char cuda_source[] =
    "#define KERNEL extern \"C\" __global__ void\n"
    "#define GLOBAL\n"
    "#define SHARED __shared__\n"
    "#define DYNAMIC_PARAMETER\n"
    "#define DYNAMIC_DECLARATION extern __shared__ float staged[];\n"
    "#define ID(axis, index) ((int)(blockIdx.axis * blockDim.axis + threadIdx.axis))\n"
    "#define SIZE(axis, index) ((int)(gridDim.axis * blockDim.axis))\n"
    "#define SYNC __syncthreads()\n"
    "__constant__ float table[4];\n"
    "KERNEL read_table(float *y) { y[threadIdx.x] = table[threadIdx.x]; }\n"
    "KERNEL __launch_bounds__(64) bounded(float *y) { y[0] = 1; }\n";

static const char opencl_source[] =
    "#define KERNEL __kernel void\n"
    "#define GLOBAL __global\n"
    "#define SHARED __local\n"
    "#define DYNAMIC_PARAMETER , __local float *staged\n"
    "#define DYNAMIC_DECLARATION\n"
    "#define ID(axis, index) ((int)get_global_id(index))\n"
    "#define SIZE(axis, index) ((int)get_global_size(index))\n"
    "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n"
    "__attribute__((reqd_work_group_size(64, 1, 1))) KERNEL bounded(GLOBAL float *y) { y[0] = 1; }\n";

static const char common_source[] =
    "KERNEL scale(GLOBAL float *y, GLOBAL const float *x, float a, int n) {\n"
    "    if (ID(x, 0) < n) y[ID(x, 0)] = a * x[ID(x, 0)];\n"
    "}\n"
    "KERNEL coordinates(GLOBAL int *out) {\n"
    "    out[ID(x, 0) + SIZE(x, 0) * (ID(y, 1) + SIZE(y, 1) * ID(z, 2))] =\n"
    "        ID(x, 0) + 100 * ID(y, 1) + 10000 * ID(z, 2);\n"
    "}\n"
    "#define REVERSE(n) \\\n"
    "    for (int i = ID(x, 0); i < n; i += SIZE(x, 0)) staged[i] = y[i]; \\\n"
    "    SYNC; \\\n"
    "    for (int i = ID(x, 0); i < n; i += SIZE(x, 0)) y[i] = staged[n - 1 - i];\n"
    "KERNEL reverse_static(GLOBAL float *y) { SHARED float staged[256]; REVERSE(256) }\n"
    "KERNEL reverse_dynamic(GLOBAL float *y, int n DYNAMIC_PARAMETER) { DYNAMIC_DECLARATION REVERSE(n) }\n"
    /* llvmpipe ends a loop after 65,535 iterations, so each does 16 rounds. */
    "#define FOUR(x) ((((x * 0.5f + 1.0f) * 0.5f + 1.0f) * 0.5f + 1.0f) * 0.5f + 1.0f)\n"
    "KERNEL spin(GLOBAL float *y, int rounds) {\n"
    "    float x = y[0];\n"
    "    for (int i = 0; i < rounds; i += 16) x = FOUR(FOUR(FOUR(FOUR(x))));\n"
    "    y[0] = x;\n"
    "}\n";

/* The same kernels. A module has one, which the macro IS_name chooses. */
static const char glsl_source[] = "#define ID ivec3(gl_GlobalInvocationID)\n"
                                  "#define SIZE ivec3(gl_NumWorkGroups * gl_WorkGroupSize)\n"
                                  "#if IS_coordinates\n"
                                  "layout(local_size_x = 4, local_size_y = 2, local_size_z = 3) in;\n"
                                  "layout(binding = 0) buffer Out { int found[]; };\n"
                                  "void coordinates() { found[ID.x + SIZE.x * (ID.y + SIZE.y * ID.z)] = ID.x "
                                  "+ 100 * ID.y + 10000 * ID.z; }\n"
                                  "#else\n"
                                  "layout(binding = 0) buffer Y { float y[]; };\n"
                                  "#endif\n"
                                  "#if IS_spin\n"
                                  "#define FOUR(x) ((((x * 0.5 + 1) * 0.5 + 1) * 0.5 + 1) * 0.5 + 1)\n"
                                  "layout(push_constant) uniform Arguments { int rounds; };\n"
                                  "void spin() {\n"
                                  "    precise float x = y[0];\n"
                                  "    for (int i = 0; i < rounds; i += 16) x = FOUR(FOUR(FOUR(FOUR(x))));\n"
                                  "    y[0] = x;\n"
                                  "}\n"
                                  "#elif IS_scale\n"
                                  "layout(local_size_x = 64) in;\n"
                                  "layout(binding = 1) readonly buffer X { float x[]; };\n"
                                  "layout(push_constant) uniform Arguments { float a; int n; };\n"
                                  "void scale() { if (ID.x < n) y[ID.x] = a * x[ID.x]; }\n"
                                  "#elif !IS_coordinates\n"
                                  "layout(local_size_x = 64) in;\n"
                                  "void bounded() { y[0] = 1; }\n"
                                  "shared float staged[256];\n"
                                  "void reverse_static() {\n"
                                  "    for (int i = ID.x; i < 256; i += 64) staged[i] = y[i];\n"
                                  "    barrier();\n"
                                  "    for (int i = ID.x; i < 256; i += 64) y[i] = staged[255 - i];\n"
                                  "}\n"
                                  "#endif\n";

enum { MOST = 8 };

device_info tested;
const backend *api;
backend_session *session;
void *queue;

static struct {
    arena memory;
    backend_function *functions[MOST];
    device_buffer buffers[MOST];
    size_t function_count, buffer_count;
} made;

void check_status(ktune_status found, ktune_status expected, const char *file, int line)
{
    if (found == expected)
        return;
    print_error("status %d, not %d: %s\n", found, expected, error_message());
    _fail(file, line);
}

void check_message(const char *part, const char *file, int line)
{
    if (strstr(error_message(), part))
        return;
    print_error("'%s' is not in: %s\n", part, error_message());
    _fail(file, line);
}

ktune_status fixture_choose(const char *name)
{
    TRY(device_open(name, &tested));
    api = tested.backend;
    return tested.kind == DEVICE_PRESENT ? KTUNE_OK : FAIL(KTUNE_NO_DEVICE, "%s runs nothing", tested.name);
}

int fixture_open(void **state)
{
    (void)state;
    assert_ok(api->open(tested.index, &session));
    queue = api->queue(session);
    return 0;
}

int fixture_close(void **state)
{
    (void)state;
    api->finish(session);
    while (made.function_count)
        api->unload(session, made.functions[--made.function_count]);
    while (made.buffer_count)
        api->release(session, made.buffers[--made.buffer_count]);
    api->close(session);
    arena_free(&made.memory);
    made.memory = (arena){0};
    return 0;
}

compile_request fixture_request(const char *entry)
{
    const char *own = api == &backend_cuda || api == &backend_hip ? cuda_source : opencl_source;
    const char *source =
        api == &backend_vulkan
            ? arena_format(&made.memory, "#version 450\n#define IS_%s 1\n%s", entry, glsl_source)
            : arena_format(&made.memory, "%s%s", own, common_source);
    return (compile_request){.source = source, .entry = entry, .compiler = backend_compiler(api)};
}

backend_function *fixture_load(compile_request request, kernel_usage *used)
{
    kernel_usage ignored = {0};
    backend_function *function = NULL;
    assert_in_range(made.function_count, 0, MOST - 1);
    assert_ok(api->load(session, &tested.properties, &request, NULL, &function, used ? used : &ignored));
    return made.functions[made.function_count++] = function;
}

device_buffer fixture_ramp(size_t count)
{
    device_buffer buffer = {0};
    float *ramp = ARENA_NEW(&made.memory, float, count);
    for (size_t i = 0; i < count; i++)
        ramp[i] = (float)i;
    assert_in_range(made.buffer_count, 0, MOST - 1);
    assert_ok(api->allocate(session, count * sizeof *ramp, &buffer));
    made.buffers[made.buffer_count++] = buffer;
    assert_ok(api->write(session, buffer, 0, ramp, count * sizeof *ramp));
    return buffer;
}

const void *fixture_read(device_buffer buffer, size_t words)
{
    uint32_t *content = ARENA_NEW(&made.memory, uint32_t, words);
    assert_ok(api->read(session, buffer, 0, content, words * sizeof *content));
    return content;
}

ktune_status fixture_launch(backend_function *function, uint32_t blocks, uint32_t threads,
                            const launch_argument *arguments, size_t count)
{
    return api->launch(
        session, queue, function,
        &(launch_description){
            .grid = (uint32_t[]){blocks, 1, 1}, (uint32_t[]){threads, 1, 1}, arguments, count});
}

double fixture_time(backend_function *spin, device_buffer out, int rounds, int launches)
{
    double milliseconds = -1;
    assert_ok(api->timer_start(session));
    for (int i = 0; i < launches; i++)
        assert_ok(fixture_launch(spin, 1, 1, (launch_argument[]){BUFFER(out), SCALAR(int, rounds)}, 2));
    assert_ok(api->timer_stop(session, &milliseconds));
    return milliseconds;
}
