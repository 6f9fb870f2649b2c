#include "tuner/measure/data_kernels.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "device/build.h"
#include "device/diagnostic.h"
#include "tuner/measure/host_data.h"

enum { GPU_THREADS = 256, BLOCKS_PER_UNIT = 8, SHORTEST_SPAN = 4096, TEST_COUNT = 2 * SHORTEST_SPAN + 7 };

typedef enum data_job { JOB_FILL, JOB_CHECKSUM, JOB_COMPARE, JOB_COMPARE_FIELD } data_job;

typedef struct data_kernel {
    data_job job;
    const number_format *format; /* NULL for the checksum */
    backend_function *function;  /* NULL if it does not work */
} data_kernel;

/* As `task` in data_kernels.gpu. */
typedef struct data_task {
    uint64_t first, count, span;
    uint64_t seed;
    uint64_t poison, prefill;
    uint64_t relative, absolute;
    uint64_t stride, offset, each, lanes, vector_bytes;
} data_task;

static const backend *driver_of(const data_kernels *set)
{
    return set->kernel->device.backend;
}

static uint32_t threads_of(const data_kernels *set)
{
    const device_properties *device = &set->kernel->device.properties;
    uint32_t threads = device->is_cpu && !device->emulates_gpu ? 1 : GPU_THREADS;
    while (device->max_threads && threads > device->max_threads)
        threads /= 2;
    return threads;
}

static bool computes_in_double(const number_format *format)
{
    return format->kind == ELEMENT_REAL && format->bytes == sizeof(double);
}

/* ---- Compiling ---- */

static void describe_format(const number_format *format, text *out)
{
    bool wide = computes_in_double(format);
    text_format(out, "#define BYTES %u\n#define BITS bits%u\n#define REAL %s\n#define REAL_BITS uint%d\n",
                format->bytes, 8 * format->bytes, wide ? "double" : "float", wide ? 64 : 32);
    if (format->kind != ELEMENT_REAL) {
        random_range range = host_random_range(format);
        text_format(out, "#define VALUE_COUNT %d\n#define BELOW_ZERO %d\n", range.count, -range.lowest);
        return;
    }
    int bias = (1 << (8 * (int)format->bytes - format->precision - 1)) - 1;
    uint64_t largest = 0;
    format->encode(format, &(wide_number){.real = format->largest}, 1, &largest);
    text_format(out, "#define PRECISION %d\n#define FRACTION_SHIFT %d\n", format->precision,
                (wide ? DBL_MANT_DIG : FLT_MANT_DIG) - format->precision);
    text_format(out, "#define REBIAS %uu\n#define FIRST_SPECIAL %lluul\n",
                wide ? 0 : (unsigned)(FLT_MAX_EXP - 1 - bias) << (FLT_MANT_DIG - 1),
                (unsigned long long)largest + 1);
}

static ktune_status open_build(const data_kernels *set, const data_kernel *which, arena *memory,
                               build *result)
{
    static const struct {
        const char *name, *macros;
    } jobs[] = {[JOB_FILL] = {"fill", "#define FILL\n"},
                [JOB_CHECKSUM] = {"checksum", "#define CHECKSUM\n"},
                [JOB_COMPARE] = {"compare", "#define COMPARE\n#define DENSE 1\n"},
                [JOB_COMPARE_FIELD] = {"compare_field", "#define COMPARE\n#define DENSE 0\n"}};
    const bound_kernel *kernel = set->kernel;
    compile_request request = {.entry = arena_format(memory, "ktune_%s_%s", jobs[which->job].name,
                                                     which->format ? which->format->sized_name : "words"),
                               .compiler = kernel->compiler};
    text source = {0};
    *result = (build){0};
    if (!request.entry)
        return KTUNE_NO_MEMORY;
    language_write_own_prelude(kernel->language, &source);
    text_format(&source, "\n%s#define ENTRY %s\n#define THREADS %u\n", jobs[which->job].macros, request.entry,
                threads_of(set));
    if (which->format)
        describe_format(which->format, &source);
    text_add(&source, file_set_builtin(kernel->language->data_kernels));
    if (!(request.source = text_keep(&source, memory)))
        return KTUNE_NO_MEMORY;
    return build_open(result, &kernel->device, kernel->cache, set->session, &request, memory);
}

/* Without `function`, it only compiles. */
static ktune_status build_kernel(const data_kernels *set, const data_kernel *which,
                                 backend_function **function)
{
    arena memory = {0};
    build compiled;
    ktune_status status = open_build(set, which, &memory, &compiled);
    if (!status)
        status = function ? build_load(&compiled, false, function) : build_compile(&compiled);
    text_free(&compiled.binary);
    arena_free(&memory);
    return status;
}

static data_job compare_job(const element_field *field)
{
    return element_field_is_dense(field) ? JOB_COMPARE : JOB_COMPARE_FIELD;
}

ktune_status data_kernels_compile(data_kernels *set, const kernel_instance *instance)
{
    const kernel_template *template = set->kernel->template;
    TRY(build_kernel(set, &(data_kernel){.job = JOB_CHECKSUM}, NULL));
    for (uint32_t i = 0; i < template->argument_count; i++) {
        element_type type = instance_type(instance, i);
        if (host_is_plain_random(instance, i))
            TRY(build_kernel(set, &(data_kernel){.job = JOB_FILL, .format = type.format}, NULL));
        for (uint32_t k = 0; argument_is_output(&template->arguments[i]) && k < element_field_count(type);
             k++) {
            element_field field = element_field_at(type, k);
            TRY(build_kernel(set, &(data_kernel){.job = compare_job(&field), .format = field.type.format},
                             NULL));
        }
    }
    return KTUNE_OK;
}

/* ---- Running ---- */

/* Sets the task's span, and gives a result for each block. */
static ktune_status run(data_kernels *set, backend_function *function, const device_buffer buffers[2],
                        data_task task, suspect_spans *results)
{
    const backend *driver = driver_of(set);
    size_t units = (size_t)MAXIMUM(set->kernel->device.properties.compute_units, 1);
    size_t most = MINIMUM(BLOCKS_PER_UNIT * units, DATA_KERNEL_MAX_BLOCKS);
    task.span = (task.count / most / SHORTEST_SPAN + 1) * SHORTEST_SPAN;
    results->length = task.span;
    results->count = MAXIMUM((task.count + task.span - 1) / task.span, 1);
    const uint32_t grid[] = {(uint32_t)results->count, 1, 1}, block[] = {threads_of(set), 1, 1};
    const launch_argument arguments[] = {{ARGUMENT_BUFFER, &set->results, sizeof(device_buffer)},
                                         {ARGUMENT_BUFFER, &buffers[0], sizeof(device_buffer)},
                                         {ARGUMENT_BUFFER, &buffers[1], sizeof(device_buffer)},
                                         {ARGUMENT_SCALAR, &task, sizeof task}};
    double start = clock_seconds();
    TRY(driver->launch(set->session, driver->queue(set->session), function,
                       &(launch_description){.grid = grid, block, arguments, COUNT_OF(arguments)}));
    TRY(driver->read(set->session, set->results, 0, results->differing, results->count * sizeof(uint32_t)));
    set->busy_seconds += clock_seconds() - start;
    return KTUNE_OK;
}

static uint32_t total_of(const suspect_spans *results)
{
    uint32_t total = 0;
    for (size_t i = 0; i < results->count; i++)
        total += results->differing[i];
    return total;
}

static uint64_t bits_of_tolerance(const number_format *format, double tolerance)
{
    uint64_t bits = 0;
    float narrow = (float)fmin(tolerance, FLT_MAX);
    if (computes_in_double(format))
        memcpy(&bits, &tolerance, sizeof tolerance);
    else
        memcpy(&bits, &narrow, sizeof narrow);
    return bits;
}

static data_task compare_task(const field_rule *rule, size_t count)
{
    const uint64_t in_every_byte = UINT64_MAX / UINT8_MAX;
    const element_field *field = &rule->field;
    return (data_task){.count = count,
                       .poison = rule->poison * in_every_byte,
                       .prefill = rule->prefill * in_every_byte,
                       .relative = bits_of_tolerance(field->type.format, rule->allowed.relative),
                       .absolute = bits_of_tolerance(field->type.format, rule->allowed.absolute),
                       .stride = field->stride,
                       .offset = field->offset,
                       .each = (uint64_t)field->count * field->type.lanes,
                       .lanes = field->type.lanes,
                       .vector_bytes = field->type.bytes};
}

/* ---- The test before the first use ---- */

typedef struct test_data {
    device_buffer buffers[2];
    char *host[2]; /* of different random numbers */
    size_t bytes;
} test_data;

static ktune_status agrees_with_host(data_kernels *set, const data_kernel *tested,
                                     const number_format *format, const test_data *data, bool *agrees)
{
    suspect_spans results;
    element_field field = element_field_at(element_vector(format, 1), 0);
    field_rule rule = {.field = field, .allowed = {0.23, 0.21}};
    data_task task = compare_task(&rule, TEST_COUNT);
    task.seed = 1;
    TRY(run(set, tested->function, data->buffers, task, &results));
    if (tested->job == JOB_FILL) {
        TRY(driver_of(set)->read(set->session, data->buffers[0], 0, data->host[0], data->bytes));
        *agrees = memcmp(data->host[0], data->host[1], data->bytes) == 0;
    } else if (tested->job == JOB_CHECKSUM) {
        *agrees = total_of(&results) == checksum_of_words(data->host[0], 0, TEST_COUNT);
    } else {
        /* The two may differ on a number that lies exactly at the tolerance. */
        size_t least = comparison_run(&rule, data->host[0], data->host[1], TEST_COUNT).count;
        *agrees = total_of(&results) >= least && total_of(&results) <= least + TEST_COUNT / 100;
    }
    return KTUNE_OK;
}

static ktune_status test_kernel(data_kernels *set, const data_kernel *tested)
{
    const backend *driver = driver_of(set);
    const number_format *format = tested->format ? tested->format : &number_formats[0];
    test_data data = {.bytes = (size_t)TEST_COUNT * format->bytes};
    ktune_status status = KTUNE_OK;
    bool agrees = false;
    for (uint64_t side = 0; side < 2; side++) {
        if (!(data.host[side] = malloc(data.bytes))) {
            status = FAIL_MEMORY();
            goto done;
        }
        host_fill_random(format, side, 0, TEST_COUNT, data.host[side]);
        if ((status = driver->allocate(set->session, data.bytes, &data.buffers[side])) ||
            (status = driver->write(set->session, data.buffers[side], 0, data.host[side], data.bytes)))
            goto done;
    }
    if (!(status = agrees_with_host(set, tested, format, &data, &agrees)) && !agrees)
        status = FAIL(KTUNE_UNDECIDED, "it gives wrong results");
done:
    for (int side = 0; side < 2; side++) {
        free(data.host[side]);
        if (data.buffers[side].address)
            driver->release(set->session, data.buffers[side]);
    }
    return status;
}

/* `function` is NULL where the host must do the work. */
static ktune_status find_kernel(data_kernels *set, data_kernel wanted, backend_function **function)
{
    for (const data_kernel *known = set->loaded.items; known < set->loaded.items + set->loaded.count;
         known++) {
        *function = known->function;
        if (known->job == wanted.job && known->format == wanted.format)
            return KTUNE_OK;
    }
    *function = NULL;
    TRY(ARRAY_RESERVE(&set->loaded, set->loaded.count + 1));
    if (!set->results.address)
        TRY(driver_of(set)->allocate(set->session, DATA_KERNEL_MAX_BLOCKS * sizeof(uint32_t), &set->results));
    ktune_status status = build_kernel(set, &wanted, &wanted.function);
    if (!status && (status = test_kernel(set, &wanted)))
        driver_of(set)->unload(set->session, wanted.function);
    if (status == KTUNE_KERNEL_FAULT || status == KTUNE_DEVICE_FAILED || status == KTUNE_NO_MEMORY)
        return status;
    if (status) {
        diagnostic cause = diagnostic_first_error(error_message());
        log_write(set->log, KTUNE_LOG_WARNING,
                  "one of ktune's own kernels does not work on this device, so the host fills or checks "
                  "buffers, which is slower: %.*s",
                  cause.length, cause.line);
    }
    *function = wanted.function = status ? NULL : wanted.function;
    set->loaded.items[set->loaded.count++] = wanted;
    return KTUNE_OK;
}

static ktune_status run_if_usable(data_kernels *set, data_kernel wanted, const device_buffer buffers[2],
                                  data_task task, suspect_spans *results, bool *done)
{
    backend_function *function = NULL;
    results->count = 0;
    TRY(find_kernel(set, wanted, &function));
    *done = function != NULL;
    return function ? run(set, function, buffers, task, results) : KTUNE_OK;
}

ktune_status data_kernels_fill(data_kernels *set, const number_format *format, uint64_t seed,
                               device_buffer buffer, size_t count, bool *done)
{
    suspect_spans unused;
    return run_if_usable(set, (data_kernel){.job = JOB_FILL, .format = format},
                         (device_buffer[]){buffer, buffer}, (data_task){.count = count, .seed = seed},
                         &unused, done);
}

ktune_status data_kernels_checksum(data_kernels *set, device_buffer buffer, size_t first, size_t count,
                                   uint32_t *sum, bool *done)
{
    suspect_spans results;
    TRY(run_if_usable(set, (data_kernel){.job = JOB_CHECKSUM}, (device_buffer[]){buffer, buffer},
                      (data_task){.first = first, .count = count}, &results, done));
    *sum = total_of(&results);
    return KTUNE_OK;
}

ktune_status data_kernels_compare(data_kernels *set, const field_rule *rule, device_buffer actual,
                                  device_buffer expected, size_t count, suspect_spans *result, bool *done)
{
    return run_if_usable(set,
                         (data_kernel){.job = compare_job(&rule->field), .format = rule->field.type.format},
                         (device_buffer[]){actual, expected}, compare_task(rule, count), result, done);
}

void data_kernels_free(data_kernels *set)
{
    for (size_t i = 0; i < set->loaded.count; i++)
        if (set->loaded.items[i].function)
            driver_of(set)->unload(set->session, set->loaded.items[i].function);
    if (set->results.address)
        driver_of(set)->release(set->session, set->results);
    free(set->loaded.items);
}
