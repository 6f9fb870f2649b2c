#include "tuner/measure/host_data.h"

#include <stdlib.h>
#include <string.h>

#include "base/parallel.h"
#include "base/random.h"
#include "kernels/data/npy.h"

enum { RANDOM_INTEGER_RANGE = 100, SCALARS_WORTH_A_THREAD = 1 << 16, PART_ELEMENTS = 128 };
static const uint64_t MAX_EXPECT_STEPS = 20000000000U; /* for all elements of one output together */

random_range host_random_range(const number_format *integers)
{
    if (integers->kind == ELEMENT_SIGNED)
        return (random_range){-RANDOM_INTEGER_RANGE, 2 * RANDOM_INTEGER_RANGE + 1};
    return (random_range){0, integers->kind == ELEMENT_BOOLEAN ? 2 : RANDOM_INTEGER_RANGE + 1};
}

uint64_t host_random_seed(uint32_t index, uint32_t field, input_set inputs)
{
    return hash_mix(((uint64_t)inputs << 32) + index + (uint64_t)field * TEMPLATE_MAX_ARGUMENTS + 1);
}

/* Reals have few enough bits to be exact in their format, so that rounding never makes them 1. */
static void random_numbers(const number_format *format, uint64_t seed, size_t first, size_t count,
                           wide_number *numbers)
{
    if (format->kind == ELEMENT_REAL) {
        double step = 1 / (double)((int64_t)1 << (format->precision - 1));
        for (size_t i = 0; i < count; i++)
            numbers[i].real =
                (double)(int64_t)(random_at(seed, first + i) >> (64 - format->precision)) * step - 1;
        return;
    }
    random_range range = host_random_range(format);
    for (size_t i = 0; i < count; i++)
        numbers[i].integer = (int64_t)(random_at(seed, first + i) % (uint64_t)range.count) + range.lowest;
}

void host_fill_random(const number_format *format, uint64_t seed, size_t first, size_t count, void *data)
{
    for (size_t start = 0; start < count; start += NUMBER_FORMAT_BATCH) {
        wide_number numbers[NUMBER_FORMAT_BATCH];
        size_t batch = MINIMUM(count - start, NUMBER_FORMAT_BATCH);
        random_numbers(format, seed, first + start, batch, numbers);
        format->encode(format, numbers, batch, (char *)data + start * format->bytes);
    }
}

/* No tree stands for it too. */
static bool is_only_random(const expr *tree)
{
    return !tree || (tree->op == OP_VARIABLE && tree->slot == SLOT_RANDOM);
}

bool host_is_random(const kernel_template *template, uint32_t index)
{
    const template_argument *argument = &template->arguments[index];
    return host_has_input(argument) && !argument->fill_file && !argument->is_table &&
           (!argument->fill || expr_find_variable(argument->fill, SLOT_RANDOM, 1));
}

bool host_is_plain_random(const kernel_instance *instance, uint32_t index)
{
    element_type type = instance_type(instance, index);
    const kernel_template *template = instance->kernel->template;
    return host_is_random(template, index) &&
           is_only_random(
               evaluate_branch(instance->slots, SLOT_PARAMETERS, template->arguments[index].fill)) &&
           type.format == instance_precise_type(instance, index).format &&
           type.bytes == type.lanes * type.scalar_bytes;
}

/* An `expect` that names no random input may be a figure that someone copied from a run. */
bool host_follows_inputs(const kernel_template *template, uint32_t index)
{
    const template_check *check = &template->checks[index];
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (host_is_random(template, i) && expr_find_variable(check->expect, SLOT_ARGUMENTS + i, 1))
            return true;
    return check->reference_count || template_compares_with_default(template, index);
}

bool host_has_other_inputs(const kernel_template *template)
{
    bool varies = false, follows = false;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        varies = varies || host_is_random(template, i);
        follows = follows || host_follows_inputs(template, i);
    }
    return varies && follows;
}

const char *host_plain_file(const kernel_instance *instance, uint32_t index, const char *path, size_t bytes)
{
    stored_file file;
    if (!path || instance_type(instance, index).has_pointers ||
        instance->kernel->types[index].is_convertible ||
        file_set_data(&instance->kernel->template->files, path, &file))
        return NULL;
    if (npy_is_meant(path, file.data, file.length))
        return npy_plain_data(file.data, file.length, instance_type(instance, index), bytes);
    return file.length == bytes ? file.data : NULL;
}

static ktune_status read_elements(const stored_file *file, const char *path, element_type type, void *data,
                                  size_t bytes)
{
    if (npy_is_meant(path, file->data, file->length)) {
        ktune_status status = npy_read(file->data, file->length, type, data, bytes);
        return status ? FAIL_AT(status, "%s: ", path) : KTUNE_OK;
    }
    if (file->length != bytes)
        return FAIL(KTUNE_INVALID_INPUT, "%s has %zu bytes, and the buffer has %zu (%zu of %s)", path,
                    file->length, bytes, bytes / type.bytes, element_name(type).text);
    memcpy(data, file->data, bytes);
    return KTUNE_OK;
}

/* `found` stays as it is if the file holds none of the choices. */
static ktune_status find_stored_type(const argument_type *type, const stored_file *file, const char *path,
                                     size_t count, element_type *found)
{
    bool any = false;
    for (const element_type *choice = type->choices; choice < type->choices + type->count; choice++) {
        bool fits = npy_is_meant(path, file->data, file->length)
                        ? npy_has_formats(file->data, file->length, *choice)
                        : file->length == count * choice->bytes;
        if (fits && any && found->format != choice->format)
            return FAIL(KTUNE_INVALID_INPUT,
                        "%s may hold %s or %s; give the data in a wider one of the buffer's types", path,
                        element_name(*found).text, element_name(*choice).text);
        *found = fits ? *choice : *found;
        any = any || fits;
    }
    return KTUNE_OK;
}

static ktune_status copy_file(kernel_instance *instance, uint32_t index, const char *path, void *data,
                              size_t bytes)
{
    stored_file file;
    element_type type = instance_type(instance, index), stored = instance_precise_type(instance, index);
    size_t count = bytes / type.bytes;
    TRY(file_set_data(&instance->kernel->template->files, path, &file));
    if (!instance->kernel->types[index].is_convertible)
        return read_elements(&file, path, type, data, bytes);
    TRY(find_stored_type(&instance->kernel->types[index], &file, path, count, &stored));
    void *given = calloc(MAXIMUM(count, 1), stored.bytes);
    ktune_status status =
        given ? read_elements(&file, path, stored, given, count * stored.bytes) : FAIL_MEMORY();
    if (!status)
        element_convert(stored, given, count, type, data);
    free(given);
    return status;
}

/* What makes the numbers of one field. */
typedef struct generator {
    const element_field *field;
    const number_format *random_format; /* so that each precision gets the same numbers, rounded */
    uint64_t seed;
    const expr *tree; /* NULL gives the random numbers themselves */
    bool reads_random;
    const value *slots;
    size_t first; /* of the scalars that are made */
    uint64_t max_steps;
    void *data;
} generator;

/* `slots` are the evaluator's. */
static ktune_status evaluate_batch(const generator *state, expr_evaluator *evaluator, value *slots,
                                   size_t first, size_t count, wide_number *numbers)
{
    const number_format *format = state->field->type.format;
    const char *name = state->field->name;
    for (size_t i = 0; i < count; i++) {
        slots[SLOT_ELEMENT] = value_integer((int64_t)(first + i));
        if (state->reads_random)
            slots[SLOT_RANDOM] = number_format_to_value(format, numbers[i]);
        value number = evaluate(evaluator, state->tree);
        if (!value_is_number(number)) {
            ktune_status status =
                evaluator_fail(evaluator, number.kind == VALUE_FAULT ? number : value_fault(FAULT_TYPE));
            return FAIL_AT(status, "at element %zu%s%s: ", first + i, name ? " of " : "", name ? name : "");
        }
        numbers[i] = number_format_from_value(format, number);
    }
    return KTUNE_OK;
}

static ktune_status generate_part(void *context, size_t first, size_t count)
{
    const generator *state = context;
    const number_format *format = state->field->type.format;
    value slots[SLOT_COUNT];
    expr_evaluator evaluator = {.slots = slots, .max_steps = state->max_steps};
    ktune_status status = KTUNE_OK;
    memcpy(slots, state->slots, sizeof slots);
    first += state->first;
    for (size_t start = first; start < first + count; start += NUMBER_FORMAT_BATCH) {
        wide_number numbers[NUMBER_FORMAT_BATCH];
        packed_batch packed;
        size_t batch = MINIMUM(first + count - start, NUMBER_FORMAT_BATCH);
        if (state->reads_random)
            random_numbers(state->random_format, state->seed, start, batch, numbers);
        if (state->tree && (status = evaluate_batch(state, &evaluator, slots, start, batch, numbers)))
            break;
        format->encode(format, numbers, batch, packed);
        element_field_scatter(state->field, state->data, start, batch, packed);
    }
    evaluator_free(&evaluator);
    return status;
}

static ktune_status generate_fields(kernel_instance *instance, uint32_t index, input_set inputs,
                                    const expr *tree, void *data, size_t offset, size_t bytes)
{
    const template_argument *argument = &instance->kernel->template->arguments[index];
    element_type type = instance_type(instance, index);
    for (uint32_t k = 0; k < element_field_count(type); k++) {
        element_field field = element_field_at(type, k);
        const expr *part =
            evaluate_branch(instance->slots, SLOT_PARAMETERS, argument_part(argument, tree, k));
        size_t count = element_field_scalars(&field, bytes);
        generator state = {.field = &field,
                           .random_format =
                               element_field_at(instance_precise_type(instance, index), k).type.format,
                           .seed = host_random_seed(index, k, inputs),
                           .tree = is_only_random(part) ? NULL : part,
                           .reads_random = is_only_random(part) || expr_find_variable(part, SLOT_RANDOM, 1),
                           .slots = instance->slots,
                           .first = element_field_scalars(&field, offset),
                           .max_steps = MAX_EXPECT_STEPS / MAXIMUM(count, 1) + 100,
                           .data = data};
        if (!field.type.has_pointers)
            TRY(parallel_run(count, SCALARS_WORTH_A_THREAD, generate_part, &state));
    }
    return KTUNE_OK;
}

/* The contents of buffer `index`, from a file or else from a `fill` or an `expect`. */
static ktune_status make_elements(kernel_instance *instance, uint32_t index, input_set inputs,
                                  const char *path, const expr *tree, const char *place, void *data,
                                  size_t bytes)
{
    element_type type = instance_type(instance, index);
    bool is_null = false;
    TRY(instance_is_null(instance, index, &is_null));
    if (is_null)
        return KTUNE_OK;
    if (type.bytes != type.lanes * type.scalar_bytes || type.has_pointers)
        memset(data, 0, bytes); /* the padding and the pointers */
    ktune_status status = path ? copy_file(instance, index, path, data, bytes)
                               : generate_fields(instance, index, inputs, tree, data, 0, bytes);
    return status ? FAIL_AT(status, "%s: ", place) : KTUNE_OK;
}

ktune_status host_fill(kernel_instance *instance, uint32_t index, input_set inputs, void *data, size_t bytes)
{
    const template_argument *argument = &instance->kernel->template->arguments[index];
    if (argument->is_table)
        return launch_make_value(instance, index, data, bytes);
    return make_elements(instance, index, inputs, argument->fill_file, argument->fill, argument->place, data,
                         bytes);
}

size_t host_part_bytes(const kernel_instance *instance, uint32_t index, size_t bytes)
{
    const template_argument *argument = &instance->kernel->template->arguments[index];
    bool is_whole = argument->is_table || instance_type(instance, index).has_pointers ||
                    (argument->fill_file && !host_plain_file(instance, index, argument->fill_file, bytes));
    return is_whole ? MAXIMUM(bytes, 1) : PART_ELEMENTS * (size_t)instance_type(instance, index).bytes;
}

ktune_status host_fill_part(kernel_instance *instance, uint32_t index, char *whole, size_t offset,
                            size_t bytes)
{
    const template_argument *argument = &instance->kernel->template->arguments[index];
    size_t total = 0;
    TRY(instance_bytes(instance, index, &total));
    if (bytes == total)
        return host_fill(instance, index, INPUTS_USUAL, whole, bytes);
    const char *stored = host_plain_file(instance, index, argument->fill_file, total);
    if (stored) {
        memcpy(whole + offset, stored + offset, bytes);
        return KTUNE_OK;
    }
    ktune_status status =
        generate_fields(instance, index, INPUTS_USUAL, argument->fill, whole, offset, bytes);
    return status ? FAIL_AT(status, "%s: ", argument->place) : KTUNE_OK;
}

ktune_status host_bind(kernel_instance *instance, bound_argument *arguments)
{
    const kernel_template *template = instance->kernel->template;
    TRY(launch_bind(instance, arguments));
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].kind == ARGUMENT_SCALAR && template->arguments[i].fill_file)
            TRY(host_fill(instance, i, INPUTS_USUAL, arguments[i].scalar, arguments[i].bytes));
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

ktune_status host_expect(kernel_instance *instance, uint32_t index, input_set inputs,
                         const bound_argument *arguments, const char *const *buffers, void *data)
{
    const kernel_template *template = instance->kernel->template;
    const template_check *check = &template->checks[index];
    arena memory = {0};
    ktune_status status = KTUNE_OK;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        bool by_value = template->arguments[i].value != NULL;
        status = view_argument(instance_type(instance, i),
                               by_value ? (const void *)arguments[i].scalar : buffers[i],
                               by_value || buffers[i] ? arguments[i].bytes : 0, by_value, &memory,
                               &instance->slots[SLOT_ARGUMENTS + i]);
        if (status)
            goto done;
    }
    status = make_elements(instance, index, inputs, check->file, check->expect, check->place, data,
                           arguments[index].bytes);
done:
    for (uint32_t i = 0; i < template->argument_count; i++)
        instance->slots[SLOT_ARGUMENTS + i] = value_fault(FAULT_UNSET);
    arena_free(&memory);
    return status;
}

bool host_view_depends_on(const template_argument *argument, uint32_t slot)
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
        if (argument_origin(argument) == KTUNE_ARGUMENT_CALLER &&
            instance->kernel->types[i].parameter != ANY_VALUE)
            hash_integer(&key, config[instance->kernel->types[i].parameter]);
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
            if (host_view_depends_on(argument, SLOT_PARAMETERS + p))
                hash_integer(&key, config[p]);
    }
    for (size_t s = template->stage_count; s < template->stages.count; s++)
        for (uint32_t d = 0; d < template->stages.items[s].define_count; d++)
            for (uint32_t p = 0; p < template->parameter_count; p++)
                if (expr_find_variable(template->stages.items[s].defines[d].tree, SLOT_PARAMETERS + p, 1))
                    hash_integer(&key, config[p]);
    return key;
}
