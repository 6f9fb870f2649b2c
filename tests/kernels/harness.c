#include "tests/kernels/harness.h"
#include "planner/instance/request.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/template/load.h"
#include "planner/model/model.h"

void harness_fail(const char *what)
{
    fail_msg("%s: %s", what, error_message());
    abort();
}

device_info harness_opencl_device(const char *name)
{
    device_info device = {0};
    int count = 0;
    if (backend_opencl.count(&count))
        print_message("%s\n", error_message());
    for (int i = 0; i < count; i++) {
        char spelled[32];
        snprintf(spelled, sizeof spelled, "opencl:%d", i);
        MUST(device_open(spelled, &device));
        if (name ? strstr(device.properties.name, name) != NULL : device.properties.is_cpu != 0)
            return device;
    }
    fail_msg("these tests need %s as an OpenCL device, which `./dev test` installs",
             name ? name : "a CPU driver such as PoCL");
    abort();
}

device_info harness_as_cpu(device_info device, int vector_width)
{
    device.properties.is_cpu = true;
    device.properties.vector_width = vector_width;
    device.properties.warp_size = 8;
    device.properties.max_registers = (int64_t)vector_width * (vector_width == 8 ? 16 : 32);
    return device;
}

device_info harness_as_gpu(device_info device)
{
    device.properties.is_cpu = device.properties.has_forward_progress = false;
    device.properties.vector_width = 1;
    device.properties.warp_size = 32;
    device.properties.max_registers = 255;
    return device;
}

harness harness_open(const device_info *device, const char *name, const char *const *settings)
{
    harness self = {0};
    kernel_template *template = NULL;
    MUST(template_load(name, NULL, &template));
    MUST(kernel_open(template, device, settings, &self.kernel));
    assert_true(template->stages.count <= COUNT_OF(self.functions));
    return self;
}

static void unload(harness *self)
{
    for (size_t i = 0; i < COUNT_OF(self->functions); i++) {
        if (self->functions[i])
            self->kernel->device.backend->unload(self->session, self->functions[i]);
        self->functions[i] = NULL;
    }
}

void harness_close(harness *self)
{
    unload(self);
    if (self->session)
        self->kernel->device.backend->close(self->session);
    kernel_close(self->kernel);
}

static void open_instance(kernel_instance *instance, const bound_kernel *kernel, constraint_set constraints,
                          const int64_t *sizes)
{
    int64_t values[KTUNE_MAX_SIZES] = {0};
    uint32_t given = 0;
    for (uint32_t i = 0; sizes && i < kernel->template->size_count; i++) {
        values[i] = MAXIMUM(sizes[i], 0);
        given |= (uint32_t)(sizes[i] != 0) << i;
    }
    MUST(instance_open(instance, kernel, constraints, values, given));
}

bool harness_try_draw(harness *self, const int64_t *sizes, const char *where, uint64_t seed)
{
    arena memory = {0};
    constraint_set narrowed;
    kernel_instance instance;
    space *valid = NULL;
    keyset drawn = {.width = self->kernel->parameter_count};
    random_state random = random_seeded(seed);
    MUST(kernel_restrict(self->kernel, self->kernel->constraints, "where", where, &memory, &narrowed));
    open_instance(&instance, self->kernel, narrowed, sizes);
    MUST(space_open(&instance.planned, &(solver_options){0}, &valid));
    MUST(space_sample(valid, &random, 1, &drawn));
    bool found = drawn.count == 1;
    if (found) {
        unload(self);
        memcpy(self->config, keyset_key(&drawn, 0), drawn.width * sizeof *self->config);
    }
    keyset_free(&drawn);
    space_close(valid);
    instance_close(&instance);
    arena_free(&memory);
    return found;
}

void harness_draw(harness *self, const int64_t *sizes, const char *where, uint64_t seed)
{
    if (!harness_try_draw(self, sizes, where, seed))
        fail_msg("no configuration of %s meets %s", self->kernel->template->name, where);
}

void harness_plan(harness *self, const int64_t *sizes)
{
    const bound_kernel *kernel = self->kernel;
    model cost_model = {.speeds = rates_assumed(&kernel->device.properties),
                        .compiled.width = kernel->parameter_count};
    kernel_instance instance;
    cheapest ranked;
    open_instance(&instance, kernel, kernel->constraints, sizes);
    MUST(model_plan(&cost_model, &instance, ENGINE_AUTO, &ranked));
    unload(self);
    memcpy(self->config, cheapest_at(&ranked, 0), kernel->parameter_count * sizeof *self->config);
    cheapest_free(&ranked);
    instance_close(&instance);
    model_free(&cost_model);
}

void harness_instance(const harness *self, const int64_t *sizes, kernel_instance *instance)
{
    open_instance(instance, self->kernel, self->kernel->constraints, sizes);
    assert_true(instance_accepts(instance, self->config));
}

bool harness_accepts(const harness *self, const int64_t *sizes)
{
    kernel_instance instance;
    open_instance(&instance, self->kernel, self->kernel->constraints, sizes);
    bool accepted = instance_accepts(&instance, self->config);
    instance_close(&instance);
    return accepted;
}

value harness_evaluate(const harness *self, const int64_t *sizes, const char *expression)
{
    bound_kernel *kernel = self->kernel;
    const expr *tree = NULL;
    kernel_instance instance;
    harness_instance(self, sizes, &instance);
    MUST(template_parse_condition(kernel->template, &kernel->memory, "expression", expression, &tree));
    value outcome = value_keep(&kernel->memory, evaluate(&instance.values, tree));
    assert_int_not_equal(outcome.kind, VALUE_FAULT);
    instance_close(&instance);
    return outcome;
}

static void *convert(element_type type, const double *numbers, size_t bytes)
{
    void *items = malloc(bytes);
    assert_non_null(items);
    for (size_t i = 0; i < bytes / type.scalar_bytes; i++)
        element_store(type, items, i, value_real(numbers[i]));
    return items;
}

static void run_stage(harness *self, kernel_instance *instance, uint32_t index,
                      const bound_argument *arguments)
{
    const device_info *device = &self->kernel->device;
    stage_call call = {
        .kernel = self->kernel, .session = self->session, .queue = device->backend->queue(self->session)};
    bool active = false;
    MUST(instance_stage(instance, index, &active, &call.shape));
    if (!active)
        return;
    hash variant = hash_start();
    MUST(request_variant(instance, index, &variant));
    if (self->functions[index] && !hash_equal(variant, self->variants[index]))
        unload(self);
    self->variants[index] = variant;
    if (!self->functions[index]) {
        arena memory = {0};
        compile_request request;
        kernel_usage used = {0};
        MUST(request_make(instance, index, &memory, &request));
        MUST(device->backend->load(self->session, &device->properties, &request, NULL,
                                   &self->functions[index], &used));
        MUST(launch_check_resources(&device->properties, &call.shape, &used));
        arena_free(&memory);
    }
    call.function = self->functions[index];
    if (device->backend->check_arguments)
        MUST(launch_check_arguments(&call, arguments));
    MUST(launch_stage(&call, arguments));
}

/* The first of the arguments that are the same buffer as this one. */
static uint32_t first_use(double *const *data, uint32_t given, uint32_t index)
{
    uint32_t first = index < given ? 0 : index;
    while (first < index && data[first] != data[index])
        first++;
    return first;
}

void harness_run(harness *self, const int64_t *sizes, stage_role role, double *const *data)
{
    const kernel_template *template = self->kernel->template;
    const backend *driver = self->kernel->device.backend;
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS] = {0};
    kernel_instance instance;
    void *typed[TEMPLATE_MAX_ARGUMENTS] = {0};
    uint32_t given = 0;
    while (data[given])
        given++;
    if (!self->session)
        MUST(driver->open(self->kernel->device.index, &self->session));
    harness_instance(self, sizes, &instance);
    MUST(launch_bind(&instance, arguments));

    for (uint32_t i = 0; i < template->argument_count; i++) {
        bound_argument *argument = &arguments[i];
        if (i < given)
            typed[i] = convert(self->kernel->types[i].choices[0], data[i], argument->bytes);
        if (!argument_is_buffer(&template->arguments[i])) {
            if (i < given)
                memcpy(argument->scalar, typed[i], argument->bytes);
        } else if (first_use(data, given, i) < i) {
            argument->buffer = arguments[first_use(data, given, i)].buffer;
        } else if (argument->bytes) {
            MUST(driver->allocate(self->session, argument->bytes, &argument->buffer));
            /* Scratch starts as NaN, which spoils a result that depends on it. */
            MUST(i < given ? driver->write(self->session, argument->buffer, 0, typed[i], argument->bytes)
                           : driver->fill(self->session, driver->queue(self->session), argument->buffer, 0xff,
                                          argument->bytes));
        }
    }
    for (uint32_t i = 0; i < template->stages.count; i++)
        if (template->stages.items[i].role == role)
            run_stage(self, &instance, i, arguments);
    MUST(driver->finish(self->session));
    for (uint32_t i = 0; i < template->argument_count; i++) {
        element_type type = self->kernel->types[i].choices[0];
        if (i < given && argument_is_output(&template->arguments[i])) {
            MUST(driver->read(self->session, arguments[i].buffer, 0, typed[i], arguments[i].bytes));
            for (size_t k = 0; k < arguments[i].bytes / type.scalar_bytes; k++)
                data[i][k] = value_as_real(element_load(type, typed[i], k));
        }
        free(typed[i]);
    }
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (argument_is_buffer(&template->arguments[i]) && arguments[i].bytes &&
            first_use(data, given, i) == i)
            driver->release(self->session, arguments[i].buffer);
    instance_close(&instance);
}

void harness_tolerances(const harness *self, const int64_t *sizes, double *absolute, double *relative)
{
    const template_check *check = self->kernel->template->checks;
    while (!check->reference_count)
        check++;
    kernel_instance instance;
    harness_instance(self, sizes, &instance);
    MUST(instance_real(&instance, check->rtol, 0, check->place, relative));
    MUST(instance_real(&instance, check->atol, 0, check->place, absolute));
    instance_close(&instance);
}

void harness_describe(const harness *self, const int64_t *sizes)
{
    text out = {0};
    kernel_print_config(self->kernel, self->config, &out);
    for (uint32_t i = 0; sizes && i < self->kernel->template->size_count; i++)
        text_format(&out, " %s=%lld", self->kernel->template->sizes[i].name, (long long)sizes[i]);
    print_message("%s on %s: %s\n", self->kernel->template->name, self->kernel->device.properties.name,
                  text_string(&out));
    text_free(&out);
}

kernel_usage harness_compile(const harness *self, const int64_t *sizes, stage_role role)
{
    const bound_kernel *kernel = self->kernel;
    kernel_usage most = {0};
    int compiled = 0;
    kernel_instance instance;
    harness_instance(self, sizes, &instance);
    for (uint32_t i = 0; i < kernel->template->stages.count; i++) {
        const template_stage *stage = &kernel->template->stages.items[i];
        bool active = false;
        ktune_stage shape;
        MUST(instance_stage(&instance, i, &active, &shape));
        if (!active || stage->role != role)
            continue;
        arena memory = {0};
        compile_request request;
        text binary = {0};
        kernel_usage used = {0};
        int64_t declared = 0;
        MUST(request_make(&instance, i, &memory, &request));
        MUST(request.compiler->compile(NULL, &kernel->device.properties, &request, &binary, &used));
        MUST(launch_check_resources(&kernel->device.properties, &shape, &used));
        MUST(instance_number(&instance, stage->shared_bytes, 0, INT32_MAX, stage->place, "shared_bytes",
                             &declared));
        assert_true(binary.length > 0 && used.registers > 0);
        /* The compiler rounds up to the alignment of shared arrays, and drops the few slots that go unused.
         */
        if (stage->shared_bytes && (used.shared_bytes || declared > 1024))
            assert_in_range(used.shared_bytes, MAXIMUM(declared - 31, 0), declared + 15);
        most.local_bytes = MAXIMUM(most.local_bytes, used.local_bytes + used.spill_bytes);
        most.registers = MAXIMUM(most.registers, used.registers);
        compiled++;
        text_free(&binary);
        arena_free(&memory);
    }
    assert_true(compiled > 0);
    instance_close(&instance);
    return most;
}
