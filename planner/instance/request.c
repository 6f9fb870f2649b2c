#include "planner/instance/request.h"

#include <string.h>

typedef enum macro_choice {
    MACROS_ALL,
    MACROS_BEFORE_BODY,
    MACROS_AFTER_BODY,
    MACROS_OF_TREE,
} macro_choice;

static const template_stage *stage_at(const kernel_instance *instance, uint32_t index)
{
    return &instance->kernel->template->stages.items[index];
}

static ktune_status evaluate_define(kernel_instance *instance, const expr *tree, const char *place,
                                    value *result)
{
    *result = evaluate(&instance->values, tree);
    ktune_status status = result->kind == VALUE_FAULT ? evaluator_fail(&instance->values, *result) : KTUNE_OK;
    return status ? FAIL_AT(status, "%s: ", place) : KTUNE_OK;
}

/* Whether another macro's value names it. */
static bool is_in_a_value(kernel_instance *instance, const template_stage *stage, const char *name)
{
    bool used = false;
    for (uint32_t slot = SLOT_SETTINGS; slot < SLOT_ELEMENT && !used; slot++)
        used =
            instance->slots[slot].kind == VALUE_STRING && source_mentions(instance->slots[slot].string, name);
    for (uint32_t i = 0; i < stage->define_count && !used; i++) {
        value item = evaluate(&instance->values, stage->defines[i].tree);
        used = item.kind == VALUE_STRING && source_mentions(item.string, name);
    }
    return used;
}

ktune_status request_macro_value(kernel_instance *instance, uint32_t index, size_t number, value *result)
{
    const template_stage *stage = stage_at(instance, index);
    stage_macros macros = instance->kernel->sources[index].macros;
    if (macros.items[number].choice) {
        *result = instance->slots[macros.items[number].slot];
        return KTUNE_OK;
    }
    const named_expr *define = &stage->defines[number + stage->define_count - macros.count];
    return evaluate_define(instance, define->tree, define->place, result);
}

bool request_uses_macro(kernel_instance *instance, uint32_t index, size_t number)
{
    const stage_source *code = &instance->kernel->sources[index];
    return code->uses[number].in_flat || code->uses[number].in_tree ||
           is_in_a_value(instance, stage_at(instance, index), code->macros.items[number].name);
}

static ktune_status write_macro(kernel_instance *instance, uint32_t index, size_t number, value item,
                                macro_choice choice, text *out)
{
    const stage_source *code = &instance->kernel->sources[index];
    const stage_macro *macro = &code->macros.items[number];
    const source_macro *use = &code->uses[number];
    if (macro->is_constant)
        return KTUNE_OK;
    bool is_used = choice == MACROS_ALL || (choice == MACROS_OF_TREE ? use->in_tree : use->in_flat) ||
                   is_in_a_value(instance, stage_at(instance, index), macro->name);
    if (is_used && choice != (use->is_late ? MACROS_BEFORE_BODY : MACROS_AFTER_BODY))
        TRY(define_write(macro->name, item, out));
    if (!(choice == MACROS_OF_TREE ? code->tree.reach[number].needs_value
                                   : choice == MACROS_BEFORE_BODY && use->outline.needs_value))
        return KTUNE_OK;
    text name = {0};
    text_format(&name, DEFINE_VALUE_PREFIX "%s", macro->name);
    ktune_status status = name.failed ? FAIL_MEMORY() : define_write(name.data, item, out);
    text_free(&name);
    return status;
}

/* Unused macros are left out, so that configurations can share a compiled stage. */
static ktune_status write_macros(kernel_instance *instance, uint32_t index, macro_choice choice, text *out)
{
    const template_stage *stage = stage_at(instance, index);
    stage_macros macros = instance->kernel->sources[index].macros;
    size_t choices = macros.count - stage->define_count;
    for (size_t i = 0; i < choices; i++)
        TRY(write_macro(instance, index, i, instance->slots[macros.items[i].slot], choice, out));
    for (uint32_t i = 0; i < stage->define_count; i++) {
        const named_expr *define = &stage->defines[i];
        value item;
        TRY(evaluate_define(instance, define->tree, define->place, &item));
        if (write_macro(instance, index, choices + i, item, choice, out))
            return FAIL_AT(KTUNE_INVALID_INPUT, "%s: ", define->place);
    }
    return text_status(out);
}

ktune_status request_macros(kernel_instance *instance, uint32_t index, text *out)
{
    return write_macros(instance, index, MACROS_ALL, out);
}

/* Macros are #define lines, because -D options would also rewrite the compiler's own headers. */
ktune_status request_outline(kernel_instance *instance, uint32_t index, text *out)
{
    const stage_source *code = &instance->kernel->sources[index];
    text_add(out, code->flat.body ? code->flat.prelude : "");
    for (const char *part = code->outline; *part;) {
        size_t length = flat_part_length(part);
        TRY(write_macros(instance, index, MACROS_BEFORE_BODY, out));
        text_append(out, part, length);
        part += length;
    }
    return write_macros(instance, index, MACROS_AFTER_BODY, out);
}

static ktune_status refuse_device(const bound_kernel *kernel)
{
    const kernel_language *needs_device = NULL;
    error_set("%s has no source that can be compiled for '%s'", kernel->template->path, kernel->device.name);
    for (size_t i = 0; backends[i]; i++) {
        const kernel_language *language = language_named(backends[i]->language);
        if (!template_has_sources(kernel->template, language))
            continue;
        if (!backend_compiler(backends[i])->needs_device)
            return KTUNE_INVALID_ARGUMENT;
        needs_device = language;
    }
    if (needs_device)
        error_append("; %s is compiled only by the driver of a device that is present", needs_device->title);
    return KTUNE_INVALID_ARGUMENT;
}

static ktune_status is_wanted(kernel_instance *instance, const named_expr *option, bool *wanted)
{
    return instance_holds(instance, option->tree, option->place, wanted);
}

static ktune_status make_flat(kernel_instance *instance, uint32_t index, arena *memory,
                              compile_request *request)
{
    const template_stage *stage = stage_at(instance, index);
    const char **options = ARENA_NEW(memory, const char *, stage->option_count);
    if (!(request->options = options))
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < stage->option_count; i++) {
        bool wanted = false;
        TRY(is_wanted(instance, &stage->options[i], &wanted));
        /* The includes are expanded already, so the compiler needs no include path. */
        if (request->compiler->splits_options && include_read_option(stage, i).role == OPTION_FOLDER)
            continue;
        if (wanted && *stage->options[i].name)
            options[request->option_count++] = stage->options[i].name;
    }
    if (!instance->kernel->sources[index].flat.body)
        return KTUNE_OK;
    text source = {0};
    ktune_status status = request_outline(instance, index, &source);
    request->source = text_keep(&source, memory);
    TRY(status);
    return request->source ? KTUNE_OK : KTUNE_NO_MEMORY;
}

static ktune_status make_constants(kernel_instance *instance, uint32_t index, arena *memory,
                                   compile_request *request)
{
    const template_stage *stage = stage_at(instance, index);
    stage_macros macros = instance->kernel->sources[index].macros;
    compile_constant *constants = ARENA_NEW(memory, compile_constant, macros.count);
    if (!(request->constants = constants))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < macros.count; i++) {
        value item;
        if (!macros.items[i].is_constant)
            continue;
        TRY(request_macro_value(instance, index, i, &item));
        if (!value_is_integer(item) && item.kind != VALUE_REAL)
            return FAIL(KTUNE_INVALID_INPUT, "%s: the specialization constant %s must be a number",
                        stage->place, macros.items[i].name);
        constants[request->constant_count++] = (compile_constant){
            macros.items[i].name, i >= macros.count - stage->constant_count, item.kind == VALUE_REAL,
            value_is_integer(item) ? item.integer : 0, value_as_real(item)};
    }
    return KTUNE_OK;
}

static ktune_status make_tree(kernel_instance *instance, uint32_t index, arena *memory, source_tree *result,
                              text *root, text *macros)
{
    const template_stage *stage = stage_at(instance, index);
    const stage_tree *tree = &instance->kernel->sources[index].tree;
    const char **options = ARENA_NEW(memory, const char *, stage->option_count);
    source_header *headers = ARENA_NEW(memory, source_header, tree->header_count + 1);
    *result = (source_tree){.headers = headers, .header_count = tree->header_count + 1, .options = options};
    result->is_preferred = instance->kernel->sources[index].tests_system;
    if (!options || !headers)
        return KTUNE_NO_MEMORY;
    for (uint32_t i = 0; i < stage->option_count; i++) {
        bool wanted = false;
        TRY(is_wanted(instance, &stage->options[i], &wanted));
        if (wanted && tree->replaced_options[i])
            text_add(root, tree->replaced_options[i]);
        else if (wanted && *stage->options[i].name)
            options[result->option_count++] = stage->options[i].name;
    }
    text_add(root, tree->root);
    text_add(macros, tree->undefine);
    TRY(write_macros(instance, index, MACROS_OF_TREE, macros));
    headers[0] = (source_header){.name = TREE_MACROS, .text = text_keep(macros, memory)};
    memcpy(headers + 1, tree->headers, tree->header_count * sizeof *headers);
    result->root = text_keep(root, memory);
    return result->root && headers[0].text ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status request_make(kernel_instance *instance, uint32_t index, arena *memory, compile_request *request)
{
    const bound_kernel *kernel = instance->kernel;
    const template_stage *stage = stage_at(instance, index);
    if (kernel->template->unrunnable_reason)
        return FAIL(KTUNE_INVALID_INPUT, "%s", kernel->template->unrunnable_reason);
    if (!kernel->sources)
        return refuse_device(kernel);
    *request = (compile_request){.module = kernel->sources[index].module.data,
                                 .module_bytes = kernel->sources[index].module.length,
                                 .entry = stage->entry,
                                 .symbols = stage->symbol_names,
                                 .symbol_count = stage->symbols.count,
                                 .dynamic_shared = stage->dynamic_shared_bytes != NULL,
                                 .with_lines = kernel->with_lines,
                                 .compiler = kernel_compiler_of(kernel, stage)};
    for (uint32_t i = 0; i < stage->arguments.count; i++)
        request->dynamic_shared |=
            kernel->template->arguments[stage->arguments.items[i]].kind == ARGUMENT_SHARED;
    TRY(instance_number(instance, stage->max_registers, 0, 4096, stage->place, "max_registers",
                        &request->max_registers));
    TRY(instance_number(instance, stage->warp_size, 0, 1024, stage->place, "warp_size", &request->warp_size));
    TRY(make_flat(instance, index, memory, request));
    TRY(kernel->language->constant_marker ? make_constants(instance, index, memory, request) : KTUNE_OK);
    if (!kernel->sources[index].tree.root)
        return KTUNE_OK;
    text root = {0}, macros = {0};
    ktune_status status = make_tree(instance, index, memory, &request->tree, &root, &macros);
    text_free(&root);
    text_free(&macros);
    return status;
}

ktune_status request_variant(kernel_instance *instance, uint32_t index, hash *state)
{
    const template_stage *stage = stage_at(instance, index);
    int64_t cap = 0, warp = 0;
    TRY(instance_number(instance, stage->max_registers, 0, 4096, stage->place, "max_registers", &cap));
    TRY(instance_number(instance, stage->warp_size, 0, 1024, stage->place, "warp_size", &warp));
    hash_integer(state, warp << 32 | cap << 8 | index);
    for (int axis = 0; axis < 3 && instance->kernel->language->block_is_code; axis++)
        hash_integer(state, evaluate(&instance->values, stage->block[axis]).integer);
    for (uint32_t i = 0; i < stage->option_count; i++) {
        bool wanted = false;
        TRY(is_wanted(instance, &stage->options[i], &wanted));
        hash_bytes(state, &wanted, 1);
    }
    for (uint32_t i = 0; i < stage->define_count; i++) {
        value item;
        TRY(evaluate_define(instance, stage->defines[i].tree, stage->defines[i].place, &item));
        if (item.kind == VALUE_STRING)
            hash_string(state, item.string);
        else
            hash_integer(state, item.integer);
    }
    return KTUNE_OK;
}
