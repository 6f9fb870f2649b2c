#include "kernels/template/template.h"

#include <stdlib.h>
#include <string.h>

const char *const measured_names[] = {"time_ms",     "work",     "registers", "shared_bytes",
                                      "spill_bytes", "energy_j", "error"};

void template_free(kernel_template *template)
{
    if (!template)
        return;
    free(template->derived.items);
    free(template->constraints.items);
    free(template->claims.items);
    free(template->metrics.items);
    free(template->stages.items);
    file_set_free(&template->files);
    arena_free(&template->memory);
    free(template);
}

void template_warn_of_clocks(const kernel_template *template, const logger *log)
{
    for (uint32_t i = 0; i < template->parameter_count; i++) {
        const template_choice *parameter = &template->parameters[i];
        if (name_starts_with(parameter->name, "nvml_") || name_starts_with(parameter->name, "tegra_"))
            log_write(log, KTUNE_LOG_WARNING,
                      "%s: Kernel Tuner sets a clock or a power limit from %s; ktune sets neither, so "
                      "its values do not change how a kernel runs here",
                      parameter->place, parameter->name);
    }
}

void template_log_notes(const kernel_template *template, const logger *log)
{
    for (const char *at = template->notes, *end; at && (end = strchr(at, '\n')); at = end + 1)
        log_write(log, KTUNE_LOG_WARNING, "%.*s", (int)(end - at), at);
    template_warn_of_clocks(template, log);
}

ktune_status template_over_sizes(const kernel_template *template, const constraint_system *at_one_size,
                                 uint32_t fixed, arena *memory, constraint_system *result)
{
    _Static_assert(KTUNE_MAX_PARAMETERS + KTUNE_MAX_SIZES <= SYSTEM_MAX_VARIABLES, "sizes must fit too");
    variable *variables = ARENA_NEW(memory, variable, at_one_size->variable_count + template->size_count);
    if (!variables)
        return KTUNE_NO_MEMORY;
    memcpy(variables, at_one_size->variables, at_one_size->variable_count * sizeof *variables);
    *result = *at_one_size;
    result->variables = variables;
    for (uint32_t i = 0; i < template->size_count; i++) {
        const template_size *size = &template->sizes[i];
        int64_t given = at_one_size->slots[SLOT_SIZES + i].integer;
        variables[result->variable_count++] = (variable){.name = size->name,
                                                         .slot = SLOT_SIZES + i,
                                                         .low = fixed >> i & 1 ? given : size->min,
                                                         .high = fixed >> i & 1 ? given : size->max};
    }
    return KTUNE_OK;
}

static bool stage_takes(const template_stage *stage, size_t argument)
{
    return memchr(stage->reached.items, (int)argument, stage->reached.count) != NULL;
}

uint64_t stage_used(const template_stage *stage)
{
    const argument_list *lists[] = {&stage->reached, &stage->clear, &stage->symbols};
    uint64_t used = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (uint32_t k = 0; k < lists[i]->count; k++)
            used |= 1ULL << lists[i]->items[k];
    return used;
}

uint64_t template_textured_in_place(const kernel_template *template)
{
    uint64_t buffers = 0;
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const template_texture *texture = template->arguments[i].texture;
        if (texture && texture->sampling.memory != KTUNE_TEXTURE_ARRAY)
            buffers |= 1ULL << texture->buffer;
    }
    return buffers;
}

bool template_role_takes(const kernel_template *template, stage_role role, size_t argument)
{
    for (size_t i = 0; i < template->stages.count; i++)
        if (template->stages.items[i].role == role && stage_takes(&template->stages.items[i], argument))
            return true;
    return false;
}

const expr *template_needs_tensor_map(const kernel_template *template, uint32_t index, arena *memory)
{
    const expr *needed = expr_constant(memory, value_boolean(false));
    const expr *null = template->arguments[template->arguments[index].tensor_map->buffer].null;
    for (size_t i = 0, found = 0; i < template->stages.count; i++) {
        const template_stage *stage = &template->stages.items[i];
        if (!stage_takes(stage, index))
            continue;
        const expr *when = stage->when ? stage->when : expr_constant(memory, value_boolean(true));
        needed = found++ ? expr_binary(memory, OP_OR, needed, when) : when;
    }
    return null ? expr_binary(memory, OP_AND, needed, expr_unary(memory, OP_NOT, null)) : needed;
}

/* Whether a check stage converts the output into another, which is then verified in its place. */
static bool is_converted(const kernel_template *template, size_t index)
{
    for (uint32_t i = 0; i < template->stage_count && template_role_takes(template, ROLE_RUN, index); i++) {
        const template_stage *stage = &template->stages.items[i];
        for (uint32_t k = 0;
             stage->role == ROLE_CHECK && stage_takes(stage, index) && k < stage->reached.count; k++)
            if (argument_is_output(&template->arguments[stage->reached.items[k]]) &&
                !template_role_takes(template, ROLE_RUN, stage->reached.items[k]))
                return true;
    }
    return false;
}

bool template_compares_with_default(const kernel_template *template, size_t index)
{
    return argument_is_output(&template->arguments[index]) && check_is_empty(&template->checks[index]) &&
           !is_converted(template, index);
}

bool template_has_data_files(const kernel_template *template)
{
    for (uint32_t i = 0; i < template->argument_count; i++)
        if (template->arguments[i].fill_file || template->checks[i].file)
            return true;
    return false;
}

void template_read_data_files(kernel_template *template)
{
    for (uint32_t i = 0; i < template->argument_count; i++) {
        const char *paths[] = {template->arguments[i].fill_file, template->checks[i].file};
        for (size_t k = 0; k < COUNT_OF(paths); k++)
            if (paths[k])
                (void)file_set_data(&template->files, paths[k], &(stored_file){0});
    }
}
