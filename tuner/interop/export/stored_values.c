#include "tuner/interop/export/stored_values.h"

/* Stored keys leave an implied value out. It is a literal, so it outlasts the next evaluation. */
static void assign_choices(stored_values *self, const template_choice *choices, uint32_t count,
                           pair_list stored, value *slots)
{
    for (uint32_t i = 0; i < count; i++) {
        const value *found = pairs_find(stored, choices[i].name);
        slots[i] = value_fault(FAULT_UNSET);
        if (found || choices[i].implied)
            slots[i] = found ? *found : evaluate(&self->values, choices[i].implied);
    }
}

void stored_values_open(stored_values *self, const kernel_template *template, pair_list settings,
                        pair_list sizes)
{
    self->template = template;
    self->values = (expr_evaluator){.slots = self->slots};
    for (size_t i = 0; i < SLOT_COUNT; i++)
        self->slots[i] = value_fault(FAULT_UNSET);
    assign_choices(self, template->settings, template->setting_count, settings, self->slots + SLOT_SETTINGS);
    for (uint32_t i = 0; i < template->size_count; i++) {
        const template_size *size = &template->sizes[i];
        const value *found = pairs_find(sizes, size->name);
        int64_t whole = size->implied;
        if (found || (size->key ? whole >= 0 : !evaluate_whole(&self->values, size->fallback, &whole)))
            self->slots[SLOT_SIZES + i] = found ? *found : value_integer(whole);
    }
}

void stored_values_close(stored_values *self)
{
    evaluator_free(&self->values);
}

expr_evaluator *stored_values_select(stored_values *self, pair_list config, const metrics *measured)
{
    const kernel_template *template = self->template;
    assign_choices(self, template->parameters, template->parameter_count, config,
                   self->slots + SLOT_PARAMETERS);
    goal_assign_measured(self->slots, measured);
    return &self->values;
}
