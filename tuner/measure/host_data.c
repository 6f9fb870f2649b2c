#include "tuner/measure/host_data.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"

enum { RANDOM_INTEGER_RANGE = 100 };
static const uint64_t MAX_EXPECT_STEPS = 20000000000U; /* for all elements of one output together */

unsigned char host_poison(element_type type)
{
    return type.kind == ELEMENT_REAL ? 0xff : 0xa5;
}

/* Reals have few enough bits to be exact in their type, so that rounding never makes them 1. */
static value random_element(element_type type, uint32_t argument, size_t index)
{
    uint64_t bits = random_at(hash_mix(argument + 1), index);
    if (type.kind == ELEMENT_UNSIGNED)
        return value_integer((int64_t)(bits % (RANDOM_INTEGER_RANGE + 1)));
    if (type.kind == ELEMENT_SIGNED)
        return value_integer((int64_t)(bits % (2 * RANDOM_INTEGER_RANGE + 1)) - RANDOM_INTEGER_RANGE);
    int kept = type.scalar_bytes == 2 ? 11 : type.scalar_bytes == 4 ? 24 : 53;
    return value_real((double)(int64_t)(bits >> (64 - kept)) / (double)((int64_t)1 << (kept - 1)) - 1);
}

static ktune_status copy_file(instance *at, const char *path, const char *place, void *data, size_t bytes)
{
    stored_file file;
    TRY(file_set_data(&at->bound->source->files, path, &file));
    if (file.length != bytes)
        return FAIL(KTUNE_INVALID_INPUT, "%s: %s has %zu bytes, and the buffer has %zu", place, path,
                    file.length, bytes);
    memcpy(data, file.data, bytes);
    return KTUNE_OK;
}

static ktune_status evaluate_elements(instance *at, uint32_t index, const expr *tree, const char *place,
                                      void *data, size_t bytes)
{
    element_type type = at->bound->types[index];
    size_t count = bytes / type.scalar_bytes;
    bool wants_random = expr_find_variable(tree, SLOT_RANDOM, 1) != NULL;
    evaluator state = {.slots = at->slots, .max_steps = MAX_EXPECT_STEPS / MAXIMUM(count, 1) + 100};
    ktune_status status = KTUNE_OK;
    for (size_t i = 0; i < count && !status; i++) {
        at->slots[SLOT_ELEMENT] = value_integer((int64_t)i);
        if (wants_random)
            at->slots[SLOT_RANDOM] = random_element(type, index, i);
        value number = evaluate(&state, tree);
        if (value_is_number(number)) {
            element_store(type, data, i, number);
        } else {
            status = evaluator_fail(&state, number.kind == VALUE_FAULT ? number : value_fault(FAULT_TYPE));
            error_prefix("%s: at element %zu: ", place, i);
        }
    }
    evaluator_free(&state);
    return status;
}

ktune_status host_fill(instance *at, uint32_t index, void *data, size_t bytes)
{
    const template_argument *argument = &at->bound->source->arguments[index];
    element_type type = at->bound->types[index];
    if (argument->fill_file)
        return copy_file(at, argument->fill_file, argument->place, data, bytes);
    if (!argument->fill && argument->access == ACCESS_OUT) {
        memset(data, host_poison(type), bytes);
        return KTUNE_OK;
    }
    if (argument->fill && !(argument->fill->op == OP_VARIABLE && argument->fill->slot == SLOT_RANDOM))
        return evaluate_elements(at, index, argument->fill, argument->place, data, bytes);
    for (size_t i = 0; i < bytes / type.scalar_bytes; i++)
        element_store(type, data, i, random_element(type, index, i));
    return KTUNE_OK;
}

typedef struct buffer_view {
    value_list list;
    element_type type;
} buffer_view;

static value buffer_item(const value_list *list, size_t index)
{
    return element_load(((const buffer_view *)list)->type, list->data, index);
}

ktune_status host_expect(instance *at, uint32_t index, const bound_argument *arguments, const text *inputs,
                         void *data)
{
    const template *source = at->bound->source;
    const template_check *check = &source->checks[index];
    if (check->file)
        return copy_file(at, check->file, check->place, data, arguments[index].bytes);
    buffer_view views[TEMPLATE_MAX_ARGUMENTS];
    for (uint32_t i = 0; i < source->argument_count; i++) {
        element_type type = at->bound->types[i];
        views[i] = (buffer_view){
            {.count = inputs[i].length / type.scalar_bytes, .item = buffer_item, .data = inputs[i].data},
            type};
        at->slots[SLOT_ARGUMENTS + i] = source->arguments[i].value
                                            ? element_load(type, arguments[i].scalar, 0)
                                            : value_of_list(&views[i].list);
    }
    ktune_status status =
        evaluate_elements(at, index, check->expect, check->place, data, arguments[index].bytes);
    for (uint32_t i = 0; i < source->argument_count; i++)
        at->slots[SLOT_ARGUMENTS + i] = value_fault(FAULT_UNSET);
    return status;
}

static bool is_close(value actual, value expected, double relative, double absolute)
{
    double x = value_as_real(actual), y = value_as_real(expected);
    if (actual.kind != VALUE_REAL)
        return actual.integer == expected.integer ||
               (relative + absolute > 0 && fabs(x - y) <= absolute + relative * fabs(y));
    return isfinite(y) ? fabs(x - y) <= absolute + relative * fabs(y) : x == y || (isnan(x) && isnan(y));
}

static void describe_element(element_type type, const char *data, size_t index, text *out)
{
    bool untouched = true;
    for (size_t i = 0; i < type.scalar_bytes; i++)
        untouched = untouched && (unsigned char)data[index * type.scalar_bytes + i] == host_poison(type);
    value number = element_load(type, data, index);
    if (untouched)
        text_add(out, "unwritten");
    else if (number.kind == VALUE_REAL)
        text_add(out, number_rounded(number.real, type.scalar_bytes == 8 ? 16 : 8).text);
    else
        value_print(number, out);
}

ktune_status host_compare(instance *at, uint32_t index, const text *actual, const text *expected,
                          text *complaint)
{
    const template *source = at->bound->source;
    const template_check *check = &source->checks[index];
    element_type type = at->bound->types[index];
    double relative = 0, absolute = 0;
    element_tolerances(type, &relative, &absolute);
    TRY(instance_real(at, check->rtol, relative, check->place, &relative));
    TRY(instance_real(at, check->atol, absolute, check->place, &absolute));
    size_t count = MINIMUM(actual->length, expected->length) / type.scalar_bytes, wrong = 0, first = 0;
    for (size_t i = count; i-- > 0;) {
        if (!is_close(element_load(type, actual->data, i), element_load(type, expected->data, i), relative,
                      absolute)) {
            wrong++;
            first = i;
        }
    }
    if (wrong) {
        text_format(complaint, "%s[%zu] is ", source->arguments[index].name, first);
        describe_element(type, actual->data, first, complaint);
        text_add(complaint, ", expected ");
        describe_element(type, expected->data, first, complaint);
        text_format(complaint, " (%zu of %zu differ)", wrong, count);
    }
    return text_status(complaint);
}

bool host_is_constant(element_type type, const text *data)
{
    size_t width = type.scalar_bytes;
    if (data->length <= width) /* one result is suspect only if it is unwritten or zero */
        return data->length && (!value_is_true(element_load(type, data->data, 0)) ||
                                isnan(value_as_real(element_load(type, data->data, 0))));
    /* By value, since a product with zero has either sign. */
    for (size_t i = 1; i < data->length / width; i++)
        if (!is_close(element_load(type, data->data, i), element_load(type, data->data, 0), 0, 0))
            return false;
    return true;
}

hash host_data_key(const instance *at, const uint32_t *config, const bound_argument *arguments)
{
    const template *source = at->bound->source;
    hash key = hash_start();
    hash_bytes(&key, at->sizes, sizeof at->sizes);
    for (uint32_t i = 0; i < source->argument_count; i++) {
        const template_argument *argument = &source->arguments[i];
        if (argument->access < ACCESS_SCRATCH)
            hash_integer(&key, (int64_t)arguments[i].bytes);
        for (uint32_t p = 0; p < source->parameter_count; p++) {
            uint32_t slot = SLOT_PARAMETERS + p;
            if (expr_find_variable(argument->fill, slot, 1) ||
                expr_find_variable(source->checks[i].expect, slot, 1))
                hash_integer(&key, config[p]);
        }
        bool read = false;
        for (uint32_t k = 0; k < source->argument_count; k++)
            read = read || expr_find_variable(source->checks[k].expect, SLOT_ARGUMENTS + i, 1);
        for (size_t s = source->stage_count; s < source->stages.count; s++)
            read = read || memchr(source->stages.items[s].arguments.items, (int)i,
                                  source->stages.items[s].arguments.count);
        if (argument->value && read)
            hash_bytes(&key, arguments[i].scalar, arguments[i].bytes);
    }
    for (size_t s = source->stage_count; s < source->stages.count; s++)
        for (uint32_t d = 0; d < source->stages.items[s].define_count; d++)
            for (uint32_t p = 0; p < source->parameter_count; p++)
                if (expr_find_variable(source->stages.items[s].defines[d].tree, SLOT_PARAMETERS + p, 1))
                    hash_integer(&key, config[p]);
    return key;
}
