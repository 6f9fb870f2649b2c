#include "tests/kernels/rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "planner/model/model.h"

void rig_abandon(const char *what)
{
    fail_msg("%s: %s", what, error_message());
    abort();
}

static void wear(target *facts, disguise shape)
{
    if (shape == AS_ITSELF)
        return;
    facts->is_cpu = shape == AS_CPU;
    facts->has_forward_progress = false;
    facts->vector_width = shape == AS_CPU ? 8 : 1;
    facts->warp_size = shape == AS_CPU ? 8 : 32;
    facts->max_registers = shape == AS_CPU ? 128 : 255;
}

device_info rig_opencl_device(const char *name, disguise shape)
{
    device_info on = {0};
    int count = 0;
    if (backend_opencl.count(&count))
        print_message("%s\n", error_message());
    for (int i = 0; i < count; i++) {
        char spelled[32];
        snprintf(spelled, sizeof spelled, "opencl:%d", i);
        MUST(device_open(spelled, &on));
        if (name ? strstr(on.facts.name, name) != NULL : on.facts.is_cpu != 0) {
            wear(&on.facts, shape);
            return on;
        }
    }
    print_message("skipped: no OpenCL device is %s\n", name ? name : "a CPU");
    skip();
    abort();
}

rig rig_open(const device_info *on, const char *name, const char *const *settings)
{
    rig bench = {0};
    template *source = NULL;
    MUST(template_load(name, NULL, &source));
    MUST(kernel_open(source, on, settings, &bench.bound));
    assert_true(source->stages.count <= COUNT_OF(bench.functions));
    return bench;
}

static void unload(rig *bench)
{
    for (size_t i = 0; i < COUNT_OF(bench->functions); i++) {
        if (bench->functions[i])
            bench->bound->on.backend->unload(bench->session, bench->functions[i]);
        bench->functions[i] = NULL;
    }
}

void rig_close(rig *bench)
{
    unload(bench);
    if (bench->session)
        bench->bound->on.backend->close(bench->session);
    kernel_close(bench->bound);
}

void rig_draw(rig *bench, const int64_t *sizes, const char *where, uint64_t seed)
{
    arena memory = {0};
    rules narrowed;
    instance at;
    space *valid = NULL;
    keyset drawn = {.width = bench->bound->parameter_count};
    random_state random = random_seeded(seed);
    MUST(kernel_restrict(bench->bound, bench->bound->constraints, "where", where, &memory, &narrowed));
    MUST(instance_open(&at, bench->bound, narrowed, sizes, sizes ? ALL_SIZES : 0));
    MUST(space_open(&at.planned, &(solver_options){0}, &valid));
    MUST(space_sample(valid, &random, 1, &drawn));
    if (drawn.count != 1)
        fail_msg("no configuration of %s meets %s", bench->bound->source->name, where);
    unload(bench);
    memcpy(bench->config, keyset_key(&drawn, 0), drawn.width * sizeof *bench->config);
    keyset_free(&drawn);
    space_close(valid);
    instance_close(&at);
    arena_free(&memory);
}

void rig_plan(rig *bench, const int64_t *sizes)
{
    const kernel *bound = bench->bound;
    model knowledge = {.speeds = rates_assumed(&bound->on.facts), .compiled.width = bound->parameter_count};
    instance at;
    cheapest ranked;
    MUST(instance_open(&at, bound, bound->constraints, sizes, sizes ? ALL_SIZES : 0));
    MUST(model_plan(&knowledge, &at, ENGINE_AUTO, &ranked));
    unload(bench);
    memcpy(bench->config, cheapest_at(&ranked, 0), bound->parameter_count * sizeof *bench->config);
    cheapest_free(&ranked);
    instance_close(&at);
    model_free(&knowledge);
}

void rig_instance(const rig *bench, const int64_t *sizes, instance *at)
{
    MUST(instance_open(at, bench->bound, bench->bound->constraints, sizes, sizes ? ALL_SIZES : 0));
    assert_true(instance_accepts(at, bench->config));
}

bool rig_accepts(const rig *bench, const int64_t *sizes)
{
    instance at;
    MUST(instance_open(&at, bench->bound, bench->bound->constraints, sizes, ALL_SIZES));
    bool accepted = instance_accepts(&at, bench->config);
    instance_close(&at);
    return accepted;
}

value rig_evaluate(const rig *bench, const int64_t *sizes, const char *expression)
{
    kernel *bound = bench->bound;
    const expr *tree = NULL;
    instance at;
    rig_instance(bench, sizes, &at);
    MUST(template_parse_condition(bound->source, &bound->memory, "expression", expression, &tree));
    value outcome = value_keep(&bound->memory, evaluate(&at.values, tree));
    assert_int_not_equal(outcome.kind, VALUE_FAULT);
    instance_close(&at);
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

static void run_stage(rig *bench, instance *at, uint32_t index, const bound_argument *arguments)
{
    const device_info *on = &bench->bound->on;
    stage_call call = {
        .bound = bench->bound, .session = bench->session, .queue = on->backend->queue(bench->session)};
    bool active = false;
    MUST(instance_stage(at, index, &active, &call.shape));
    if (!active)
        return;
    if (!bench->functions[index]) {
        arena memory = {0};
        compile_request request;
        resources used = {0};
        MUST(instance_request(at, index, &memory, &request));
        MUST(on->backend->load(bench->session, &on->facts, &request, NULL, &bench->functions[index], &used));
        MUST(launch_check_resources(&on->facts, &call.shape, &used));
        arena_free(&memory);
    }
    call.function = bench->functions[index];
    if (on->backend->check_arguments)
        MUST(launch_check_arguments(&call, arguments));
    MUST(launch_stage(&call, arguments));
}

static bool is_repeated(double *const *data, uint32_t given, uint32_t index)
{
    return index > 0 && index < given && data[index] == data[index - 1];
}

void rig_run(rig *bench, const int64_t *sizes, stage_role role, double *const *data)
{
    const template *source = bench->bound->source;
    const backend *driver = bench->bound->on.backend;
    bound_argument arguments[TEMPLATE_MAX_ARGUMENTS] = {0};
    instance at;
    void *typed[TEMPLATE_MAX_ARGUMENTS] = {0};
    uint32_t given = 0;
    while (data[given])
        given++;
    if (!bench->session)
        MUST(driver->open(bench->bound->on.index, &bench->session));
    rig_instance(bench, sizes, &at);
    MUST(launch_bind(&at, arguments));

    for (uint32_t i = 0; i < source->argument_count; i++) {
        bound_argument *argument = &arguments[i];
        if (i < given)
            typed[i] = convert(bench->bound->types[i], data[i], argument->bytes);
        if (!argument_is_buffer(&source->arguments[i])) {
            if (i < given)
                memcpy(argument->scalar, typed[i], argument->bytes);
        } else if (is_repeated(data, given, i)) {
            argument->buffer = arguments[i - 1].buffer;
        } else if (argument->bytes) {
            MUST(driver->allocate(bench->session, argument->bytes, &argument->buffer));
            /* Scratch starts as NaN, which spoils a result that depends on it. */
            MUST(i < given ? driver->write(bench->session, argument->buffer, 0, typed[i], argument->bytes)
                           : driver->fill(bench->session, driver->queue(bench->session), argument->buffer,
                                          0xff, argument->bytes));
        }
    }
    for (uint32_t i = 0; i < source->stages.count; i++)
        if (source->stages.items[i].role == role)
            run_stage(bench, &at, i, arguments);
    MUST(driver->finish(bench->session));
    for (uint32_t i = 0; i < source->argument_count; i++) {
        element_type type = bench->bound->types[i];
        if (i < given && argument_is_output(&source->arguments[i])) {
            MUST(driver->read(bench->session, arguments[i].buffer, 0, typed[i], arguments[i].bytes));
            for (size_t k = 0; k < arguments[i].bytes / type.scalar_bytes; k++)
                data[i][k] = value_as_real(element_load(type, typed[i], k));
        }
        free(typed[i]);
        if (argument_is_buffer(&source->arguments[i]) && arguments[i].bytes &&
            !is_repeated(data, given, i + 1))
            driver->release(bench->session, arguments[i].buffer);
    }
    instance_close(&at);
}

void rig_tolerances(const rig *bench, const int64_t *sizes, double *absolute, double *relative)
{
    const template_check *check = bench->bound->source->checks;
    while (!check->reference_count)
        check++;
    instance at;
    rig_instance(bench, sizes, &at);
    MUST(instance_real(&at, check->rtol, 0, check->place, relative));
    MUST(instance_real(&at, check->atol, 0, check->place, absolute));
    instance_close(&at);
}

void rig_describe(const rig *bench, const int64_t *sizes)
{
    text out = {0};
    kernel_print_config(bench->bound, bench->config, &out);
    for (uint32_t i = 0; sizes && i < bench->bound->source->size_count; i++)
        text_format(&out, " %s=%lld", bench->bound->source->sizes[i].name, (long long)sizes[i]);
    print_message("%s on %s: %s\n", bench->bound->source->name, bench->bound->on.facts.name,
                  text_string(&out));
    text_free(&out);
}
