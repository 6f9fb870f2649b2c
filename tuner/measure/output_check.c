#include "tuner/measure/output_check.h"

#include <math.h>

#include "tuner/measure/host_data.h"

/* The audit looks for gross errors in many runs. A sum whose order varies would now and then miss a tolerance
 * that it usually meets. */
static const double AUDIT_SLACK = 4;

enum { MOST_FLIPS = 16, SCALARS_FOR_A_FLIP = 100 };

typedef struct field_check {
    buffers *data;
    uint32_t index;
    const expected_output *expected;
    field_rule rule;
    size_t elements;
    size_t differing;
    text first; /* the description of the first that differs */
    size_t first_offset;
} field_check;

static void describe_first(field_check *check, const char *actual, size_t start, size_t found)
{
    const element_field *field = &check->rule.field;
    const char *expected = check->expected->data + start * field->stride;
    check->first_offset = start * field->stride + element_field_offset(field, found);
    text_format(&check->first, "%s%s%s[%zu] is ",
                check->data->instance->kernel->template->arguments[check->index].name, field->name ? "." : "",
                field->name ? field->name : "", element_field_scalars(field, start * field->stride) + found);
    comparison_describe(field, check->rule.prefill, actual, found, &check->first);
    text_add(&check->first, ", expected ");
    comparison_describe(field, check->rule.poison, expected, found, &check->first);
}

/* The elements from `start` to `end`, or with `stops` only as far as the first that differs. */
static ktune_status compare_on_host(field_check *check, size_t start, size_t end, bool stops)
{
    const element_field *field = &check->rule.field;
    size_t step = MAXIMUM(BUFFERS_CHUNK_BYTES / field->stride, 1);
    for (; start < end && !(stops && check->differing); start += step) {
        size_t offset = start * field->stride, bytes = MINIMUM(step, end - start) * field->stride;
        char *actual = NULL;
        TRY(buffers_read(check->data, check->index, offset, bytes, &actual));
        mismatches wrong = comparison_run(&check->rule, actual, check->expected->data + offset,
                                          element_field_scalars(field, bytes));
        if (wrong.count && !check->differing)
            describe_first(check, actual, start, wrong.first);
        check->differing += wrong.count;
    }
    return KTUNE_OK;
}

/* The device counts, and the host confirms and describes the first. */
static ktune_status compare_field(field_check *check)
{
    const element_field *field = &check->rule.field;
    size_t each = element_field_scalars(field, field->stride), total = 0;
    suspect_spans suspects;
    bool on_device = false;
    if (check->expected->on_device.address)
        TRY(data_kernels_compare(&check->data->kernels, &check->rule,
                                 check->data->arguments[check->index].buffer, check->expected->on_device,
                                 check->elements * each, &suspects, &on_device));
    if (!on_device)
        return compare_on_host(check, 0, check->elements, false);
    for (size_t i = 0; i < suspects.count; i++) {
        size_t end = ((i + 1) * suspects.length + each - 1) / each;
        if (suspects.differing[i])
            TRY(compare_on_host(check, i * suspects.length / each, MINIMUM(end, check->elements), true));
        total += check->differing ? suspects.differing[i] : 0;
    }
    check->differing = MAXIMUM(total, check->differing > 0);
    return KTUNE_OK;
}

/* Whether a real that the reference and the kernel round differently may fall on either side of a step, such
 * as the edge of a bin or a tie. None did on the usual inputs, so only a few will on the others. */
static bool may_flip(const kernel_instance *instance, const variation *how, const element_field *field)
{
    if (how->inputs != INPUTS_OTHER || field->type.kind == ELEMENT_REAL)
        return false;
    for (uint32_t i = 0; i < instance->kernel->template->argument_count; i++)
        if (host_is_random(instance->kernel->template, i) &&
            (instance_type(instance, i).kind == ELEMENT_REAL ||
             instance_type(instance, i).kind == ELEMENT_STRUCT))
            return true;
    return false;
}

/* On other inputs, a sum may by chance be far smaller than its terms, and than it was on the usual ones. */
static ktune_status find_tolerance(expected_values *values, const variation *how, uint32_t index,
                                   uint32_t field, field_rule *rule)
{
    const field_survey *own = &values->outputs[how->inputs][index].surveys[field];
    const field_survey *usual = values->outputs[INPUTS_USUAL][index].surveys;
    number_tolerance *allowed = &rule->allowed;
    TRY(comparison_tolerance(&values->runner->instance, index, &rule->field, own, allowed));
    /* One flip shifts a running count by 1 from there on. A 0/1 mask gets no such room: any would pass. */
    if (may_flip(&values->runner->instance, how, &rule->field) && own->largest > 1)
        allowed->absolute = fmax(allowed->absolute, 1);
    if (!how->is_audit || rule->field.type.kind != ELEMENT_REAL)
        return KTUNE_OK;
    if (how->inputs == INPUTS_OTHER && usual) {
        number_tolerance on_usual;
        TRY(comparison_tolerance(&values->runner->instance, index, &rule->field, &usual[field], &on_usual));
        allowed->absolute =
            fmax(allowed->absolute, on_usual.absolute) + allowed->relative * 2 * usual[field].typical;
    }
    allowed->absolute *= AUDIT_SLACK;
    allowed->relative *= AUDIT_SLACK;
    return KTUNE_OK;
}

static ktune_status compare_output(expected_values *values, const variation *how, uint32_t index,
                                   text *complaint)
{
    buffers *data = &values->runner->data;
    element_type type = instance_type(&values->runner->instance, index);
    const expected_output *expected = &values->outputs[how->inputs][index];
    size_t bytes = MINIMUM(expected->bytes, data->arguments[index].bytes);
    for (uint32_t k = 0; bytes && k < element_field_count(type) && !complaint->length; k++) {
        field_check check = {.data = data,
                             .index = index,
                             .expected = expected,
                             .rule = {.field = element_field_at(type, k),
                                      .poison = buffers_poison(type),
                                      .prefill = data->memory[index].prefill},
                             .elements = bytes / type.bytes};
        if (check.rule.field.type.has_pointers)
            continue;
        TRY(find_tolerance(values, how, index, k, &check.rule));
        ktune_status status = compare_field(&check);
        size_t scalars = element_field_scalars(&check.rule.field, bytes);
        size_t flips = may_flip(&values->runner->instance, how, &check.rule.field)
                           ? MINIMUM(scalars / SCALARS_FOR_A_FLIP, MOST_FLIPS)
                           : 0;
        if (check.differing > flips)
            text_format(complaint, "%s (%zu of %zu differ)", text_string(&check.first), check.differing,
                        scalars);
        values->wrong_address = (uint64_t)data->arguments[index].buffer.address + check.first_offset;
        text_free(&check.first);
        TRY(status);
    }
    return text_status(complaint);
}

ktune_status output_check_run(expected_values *values, const variation *how, text *complaint)
{
    for (uint32_t i = 0; i < values->runner->kernel->template->argument_count && !complaint->length; i++)
        TRY(compare_output(values, how, i, complaint));
    return KTUNE_OK;
}

/* An output that is expected to be exactly its input is either meant so, or has had its warning. */
ktune_status output_check_review_updates(expected_values *values, const uint32_t *config)
{
    const kernel_template *template = values->runner->kernel->template;
    buffers *data = &values->runner->data;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const expected_output *expected = &values->outputs[INPUTS_USUAL][i];
        text complaint = {0};
        if (!expected->data || !host_has_input(&template->arguments[i]))
            continue;
        TRY(buffers_select(data, config, INPUTS_USUAL));
        TRY(buffers_restore(data));
        ktune_status status = compare_output(values, &(variation){0}, i, &complaint);
        if (!status && !complaint.length && expected->bytes == data->arguments[i].bytes &&
            !buffers_start_with(data, i, expected->data))
            log_write(
                &values->runner->log, KTUNE_LOG_WARNING,
                "the expected values of %s are within the tolerance of what it starts with, SO A KERNEL THAT "
                "LEAVES IT UNCHANGED WOULD PASS. Make the update larger, or the tolerance smaller",
                template->arguments[i].name);
        text_free(&complaint);
        TRY(status);
    }
    return KTUNE_OK;
}

/* From the host's copy, which for a narrow output has the precise values. */
static ktune_status find_field_error(buffers *data, uint32_t index, uint32_t field,
                                     const expected_output *expected, double *error)
{
    element_type type = instance_type(data->instance, index);
    const element_field own = element_field_at(type, field), wanted = element_field_at(expected->type, field);
    size_t count = MINIMUM(expected->bytes / expected->type.bytes, data->arguments[index].bytes / type.bytes);
    size_t step = MAXIMUM(BUFFERS_CHUNK_BYTES / type.bytes, 1);
    field_distance found = {0};
    for (size_t start = 0; start < count && !own.type.has_pointers; start += step) {
        size_t bytes = MINIMUM(step, count - start) * type.bytes;
        char *actual = NULL;
        TRY(buffers_read(data, index, start * type.bytes, bytes, &actual));
        comparison_add_distance(&own, actual, &wanted, expected->data + start * wanted.stride,
                                element_field_scalars(&own, bytes), &found);
    }
    *error = found.largest_expected > 0 ? found.largest_difference / found.largest_expected
                                        : found.largest_difference;
    return KTUNE_OK;
}

ktune_status output_check_find_error(expected_values *values, metrics *measured, text *complaint)
{
    /* More than any rounding. The expected values, in that type, are lost too. */
    static const double LOST = 0.5;
    buffers *data = &values->runner->data;
    for (uint32_t i = 0; i < values->runner->kernel->template->argument_count; i++) {
        const expected_output *rounded = &values->outputs[INPUTS_USUAL][i],
                              *precise = &values->precise[INPUTS_USUAL][i];
        for (uint32_t k = 0; rounded->data && k < element_field_count(rounded->type); k++) {
            double error = 0;
            TRY(find_field_error(data, i, k, precise->data ? precise : rounded, &error));
            metrics_set(measured, METRIC_ERROR, fmax(measured->error, error));
            if (precise->data && error >= LOST && !complaint->length)
                text_format(complaint,
                            "%s has an error of %.3g: this configuration's types cannot hold the data",
                            values->runner->kernel->template->arguments[i].name, error);
        }
    }
    return KTUNE_OK;
}
