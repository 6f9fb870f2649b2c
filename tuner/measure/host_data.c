#include "tuner/measure/host_data.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/random.h"
#include "kernels/data/npy.h"

enum { RANDOM_INTEGER_RANGE = 100, STRUCT_POISON = 0xff /* a NaN in any real field */ };
static const uint64_t MAX_EXPECT_STEPS = 20000000000U; /* for all elements of one output together */

unsigned char host_poison(element_type type)
{
    return type.kind == ELEMENT_STRUCT ? STRUCT_POISON : type.format->poison;
}

/* Reals have few enough bits to be exact in their format, so that rounding never makes them 1. */
static inline wide_number random_number(const number_format *format, uint64_t seed, size_t index)
{
    uint64_t bits = random_at(seed, index);
    int kept = format->precision;
    switch (format->kind) {
    case ELEMENT_BOOLEAN:
        return (wide_number){.integer = (int64_t)(bits & 1)};
    case ELEMENT_UNSIGNED:
        return (wide_number){.integer = (int64_t)(bits % (RANDOM_INTEGER_RANGE + 1))};
    case ELEMENT_SIGNED:
        return (wide_number){.integer =
                                 (int64_t)(bits % (2 * RANDOM_INTEGER_RANGE + 1)) - RANDOM_INTEGER_RANGE};
    default:
        return (wide_number){
            .real = (double)(int64_t)(bits >> (64 - kept)) / (double)((int64_t)1 << (kept - 1)) - 1};
    }
}

static ktune_status copy_file(kernel_instance *instance, uint32_t index, const char *path, void *data,
                              size_t bytes)
{
    stored_file file;
    element_type type = instance->kernel->types[index];
    TRY(file_set_data(&instance->kernel->template->files, path, &file));
    if (npy_is_meant(path, file.data, file.length)) {
        ktune_status status = npy_read(file.data, file.length, type, data, bytes);
        return status ? FAIL_AT(status, "%s: ", path) : KTUNE_OK;
    }
    if (file.length != bytes)
        return FAIL(KTUNE_INVALID_INPUT, "%s has %zu bytes, and the buffer has %zu (%zu of %s)", path,
                    file.length, bytes, bytes / type.bytes, element_name(type).text);
    memcpy(data, file.data, bytes);
    return KTUNE_OK;
}

/* What makes the numbers of one field. */
typedef struct generator {
    const element_field *field;
    uint64_t seed;
    const expr *tree; /* NULL gives the random numbers themselves */
    bool reads_random;
    value *slots;
    expr_evaluator evaluator;
} generator;

static ktune_status generate_batch(generator *state, size_t first, size_t count, wide_number *numbers)
{
    const number_format *format = state->field->type.format;
    const char *name = state->field->name;
    for (size_t i = 0; state->reads_random && i < count; i++)
        numbers[i] = random_number(format, state->seed, first + i);
    for (size_t i = 0; state->tree && i < count; i++) {
        state->slots[SLOT_ELEMENT] = value_integer((int64_t)(first + i));
        if (state->reads_random)
            state->slots[SLOT_RANDOM] = number_format_to_value(format, numbers[i]);
        value number = evaluate(&state->evaluator, state->tree);
        if (!value_is_number(number)) {
            ktune_status status = evaluator_fail(
                &state->evaluator, number.kind == VALUE_FAULT ? number : value_fault(FAULT_TYPE));
            return FAIL_AT(status, "at element %zu%s%s: ", first + i, name ? " of " : "", name ? name : "");
        }
        numbers[i] = number_format_from_value(format, number);
    }
    return KTUNE_OK;
}

/* `stream` chooses the random numbers, which are also what a NULL tree gives. */
static ktune_status generate_field(kernel_instance *instance, const element_field *field, uint32_t stream,
                                   const expr *tree, void *data, size_t bytes)
{
    const number_format *format = field->type.format;
    size_t count = element_field_scalars(field, bytes);
    bool only_random = !tree || (tree->op == OP_VARIABLE && tree->slot == SLOT_RANDOM);
    generator state = {
        .field = field,
        .seed = hash_mix(stream + 1),
        .tree = only_random ? NULL : tree,
        .reads_random = only_random || expr_find_variable(tree, SLOT_RANDOM, 1),
        .slots = instance->slots,
        .evaluator = {.slots = instance->slots, .max_steps = MAX_EXPECT_STEPS / MAXIMUM(count, 1) + 100}};
    ktune_status status = KTUNE_OK;
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        wide_number numbers[NUMBER_FORMAT_BATCH];
        packed_batch packed;
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH);
        if ((status = generate_batch(&state, start, batch, numbers)))
            break;
        format->encode(format, numbers, batch, packed);
        element_field_scatter(field, data, start, batch, packed);
    }
    evaluator_free(&state.evaluator);
    return status;
}

static ktune_status generate_fields(kernel_instance *instance, uint32_t index, const expr *tree, void *data,
                                    size_t bytes)
{
    const template_argument *argument = &instance->kernel->template->arguments[index];
    element_type type = instance->kernel->types[index];
    for (uint32_t k = 0; k < element_field_count(type); k++) {
        element_field field = element_field_at(type, k);
        if (!field.type.has_pointers)
            TRY(generate_field(instance, &field, index + k * TEMPLATE_MAX_ARGUMENTS,
                               argument_part(argument, tree, k), data, bytes));
    }
    return KTUNE_OK;
}

/* The contents of buffer `index`, from a file or else from a `fill` or an `expect`. */
static ktune_status make_elements(kernel_instance *instance, uint32_t index, const char *path,
                                  const expr *tree, const char *place, void *data, size_t bytes)
{
    element_type type = instance->kernel->types[index];
    bool is_null = false;
    TRY(instance_is_null(instance, index, &is_null));
    if (is_null)
        return KTUNE_OK;
    if (type.bytes != type.lanes * type.scalar_bytes || type.has_pointers)
        memset(data, 0, bytes); /* the padding and the pointers */
    ktune_status status = path ? copy_file(instance, index, path, data, bytes)
                               : generate_fields(instance, index, tree, data, bytes);
    return status ? FAIL_AT(status, "%s: ", place) : KTUNE_OK;
}

ktune_status host_fill(kernel_instance *instance, uint32_t index, void *data, size_t bytes)
{
    const template_argument *argument = &instance->kernel->template->arguments[index];
    if (argument->is_table)
        return launch_make_value(instance, index, data, bytes);
    if (argument->fill || argument->fill_file || argument->access != ACCESS_OUT)
        return make_elements(instance, index, argument->fill_file, argument->fill, argument->place, data,
                             bytes);
    memset(data, host_poison(instance->kernel->types[index]), bytes);
    return KTUNE_OK;
}

ktune_status host_bind(kernel_instance *instance, bound_argument *arguments)
{
    const kernel_template *template = instance->kernel->template;
    TRY(launch_bind(instance, arguments));
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].kind == ARGUMENT_SCALAR && template->arguments[i].fill_file)
            TRY(host_fill(instance, i, arguments[i].scalar, arguments[i].bytes));
    return KTUNE_OK;
}

typedef struct field_view {
    value_list list;
    element_field field;
} field_view;

static value field_item(const value_list *list, size_t index)
{
    return element_field_load(&((const field_view *)list)->field, list->data, index);
}

/* An argument as `expect` sees it: a list of its scalars, or the only scalar of one that is passed by value.
 * A struct is a list of its fields, each seen in that way. */
static ktune_status view_argument(element_type type, const void *data, size_t bytes, bool by_value,
                                  arena *memory, value *result)
{
    uint32_t count = element_field_count(type);
    field_view *views = ARENA_NEW(memory, field_view, count);
    value *fields = ARENA_NEW(memory, value, count);
    value_list *all = ARENA_NEW(memory, value_list, 1);
    if (!views || !fields || !all)
        return KTUNE_NO_MEMORY;
    for (uint32_t k = 0; k < count; k++) {
        element_field field = element_field_at(type, k);
        views[k] = (field_view){
            {.count = element_field_scalars(&field, bytes), .item = field_item, .data = data}, field};
        fields[k] = by_value && views[k].list.count == 1 ? field_item(&views[k].list, 0)
                                                         : value_of_list(&views[k].list);
    }
    *all = (value_list){.count = count, .items = fields};
    *result = type.kind == ELEMENT_STRUCT ? value_of_list(all) : fields[0];
    return KTUNE_OK;
}

ktune_status host_expect(kernel_instance *instance, uint32_t index, const bound_argument *arguments,
                         const text *inputs, void *data)
{
    const kernel_template *template = instance->kernel->template;
    const template_check *check = &template->checks[index];
    arena memory = {0};
    ktune_status status = KTUNE_OK;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        bool by_value = template->arguments[i].value != NULL;
        status = view_argument(instance->kernel->types[i],
                               by_value ? (const void *)arguments[i].scalar : inputs[i].data,
                               by_value ? arguments[i].bytes : inputs[i].length, by_value, &memory,
                               &instance->slots[SLOT_ARGUMENTS + i]);
        if (status)
            goto done;
    }
    status = make_elements(instance, index, check->file, check->expect, check->place, data,
                           arguments[index].bytes);
done:
    for (uint32_t i = 0; i < template->argument_count; i++)
        instance->slots[SLOT_ARGUMENTS + i] = value_fault(FAULT_UNSET);
    arena_free(&memory);
    return status;
}

static void describe_element(const element_field *field, unsigned char poison, const char *data, size_t index,
                             text *out)
{
    bool untouched = true;
    for (size_t i = 0; i < field->type.scalar_bytes; i++)
        untouched = untouched && (unsigned char)data[element_field_offset(field, index) + i] == poison;
    value number = element_field_load(field, data, index);
    if (untouched)
        text_add(out, "unwritten");
    else if (number.kind == VALUE_REAL)
        text_add(out,
                 number_rounded(number.real, field->type.format->precision > FLT_MANT_DIG ? 16 : 8).text);
    else
        value_print(number, out);
}

static ktune_status compare_field(kernel_instance *instance, uint32_t index, const element_field *field,
                                  const text *actual, const text *expected, text *message)
{
    const kernel_template *template = instance->kernel->template;
    const template_check *check = &template->checks[index];
    number_tolerance allowed = field->type.format->default_tolerance;
    /* Tolerances for a struct are meant for its reals, and not for the indices beside them. */
    if (!field->name || field->type.kind == ELEMENT_REAL) {
        TRY(instance_real(instance, check->rtol, allowed.relative, check->place, &allowed.relative));
        TRY(instance_real(instance, check->atol, allowed.absolute, check->place, &allowed.absolute));
    }
    size_t count = element_field_scalars(field, MINIMUM(actual->length, expected->length));
    mismatches wrong = element_field_compare(field, actual->data, expected->data, count, allowed);
    if (wrong.count) {
        unsigned char poison = host_poison(instance->kernel->types[index]);
        text_format(message, "%s%s%s[%zu] is ", template->arguments[index].name, field->name ? "." : "",
                    field->name ? field->name : "", wrong.first);
        describe_element(field, poison, actual->data, wrong.first, message);
        text_add(message, ", expected ");
        describe_element(field, poison, expected->data, wrong.first, message);
        text_format(message, " (%zu of %zu differ)", wrong.count, count);
    }
    return text_status(message);
}

ktune_status host_compare(kernel_instance *instance, uint32_t index, const text *actual, const text *expected,
                          text *message)
{
    element_type type = instance->kernel->types[index];
    size_t before = message->length;
    for (uint32_t k = 0; k < element_field_count(type) && message->length == before; k++) {
        element_field field = element_field_at(type, k);
        if (!field.type.has_pointers)
            TRY(compare_field(instance, index, &field, actual, expected, message));
    }
    return KTUNE_OK;
}

static bool is_constant(const element_field *field, const text *data)
{
    size_t count = element_field_scalars(field, data->length);
    if (!count)
        return false;
    if (count == 1) { /* one result is suspect only if it is unwritten or zero */
        value only = element_field_load(field, data->data, 0);
        return !value_is_true(only) || isnan(value_as_real(only));
    }
    /* By value, since a product with zero has either sign. */
    const number_format *format = field->type.format;
    packed_batch first, packed;
    for (size_t i = 0; i < NUMBER_FORMAT_BATCH; i++)
        element_field_gather(field, data->data, 0, 1, first + i * format->bytes);
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH);
        element_field_gather(field, data->data, start, batch, packed);
        if (format->compare(format, packed, first, batch, (number_tolerance){0}).count)
            return false;
    }
    return true;
}

bool host_is_constant(element_type type, const text *data)
{
    for (uint32_t k = 0; k < element_field_count(type); k++) {
        element_field field = element_field_at(type, k);
        if (!field.type.has_pointers && !is_constant(&field, data))
            return false;
    }
    return true;
}

/* Whether the slot decides what a kernel sees through a pointer that is passed by value, or a texture. */
static bool view_depends_on(const template_argument *argument, uint32_t slot)
{
    const template_texture *texture = argument->texture;
    for (int axis = 0; texture && axis < 3; axis++)
        if (expr_find_variable(texture->extents[axis], slot, 1))
            return true;
    if (texture)
        return expr_find_variable(texture->pitch, slot, 1);
    return argument->type.has_pointers && expr_find_variable(argument->value, slot, 1);
}

hash host_data_key(const kernel_instance *instance, const uint32_t *config, const bound_argument *arguments)
{
    const kernel_template *template = instance->kernel->template;
    hash key = hash_start();
    hash_bytes(&key, instance->sizes, sizeof instance->sizes);
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_argument *argument = &template->arguments[i];
        if (argument_is_data(argument))
            hash_integer(&key, arguments[i].is_null ? -1 : (int64_t)arguments[i].bytes);
        for (uint32_t p = 0; p < template->parameter_count; p++) {
            uint32_t slot = SLOT_PARAMETERS + p;
            if (expr_find_variable(argument->fill, slot, 1) ||
                expr_find_variable(template->checks[i].expect, slot, 1))
                hash_integer(&key, config[p]);
        }
        bool read = false;
        for (uint32_t k = 0; k < template->argument_count; k++)
            read = read || expr_find_variable(template->checks[k].expect, SLOT_ARGUMENTS + i, 1);
        read = read || template_role_takes(template, ROLE_REFERENCE, i);
        if (argument->value && read)
            hash_bytes(&key, arguments[i].scalar, arguments[i].bytes);
        for (uint32_t p = 0; read && p < template->parameter_count; p++)
            if (view_depends_on(argument, SLOT_PARAMETERS + p))
                hash_integer(&key, config[p]);
    }
    for (size_t s = template->stage_count; s < template->stages.count; s++)
        for (uint32_t d = 0; d < template->stages.items[s].define_count; d++)
            for (uint32_t p = 0; p < template->parameter_count; p++)
                if (expr_find_variable(template->stages.items[s].defines[d].tree, SLOT_PARAMETERS + p, 1))
                    hash_integer(&key, config[p]);
    return key;
}
