#include "tuner/interop/export/implied.h"

#include <string.h>

#include "kernels/template/load.h"
#include "tuner/interop/export/pairs.h"

/* NULL if none is at hand. */
static ktune_status find_template(implied_values *self, const char *kernel, arena *memory,
                                  const kernel_template **result)
{
    *result = self->given;
    if (self->given && strcmp(self->given->name, kernel) == 0)
        return KTUNE_OK;
    if (self->built_in && strcmp(self->built_in->name, kernel) != 0)
        implied_values_free(self);
    const char *name = NULL;
    for (size_t i = 0; !self->built_in && (name = template_builtin(i, memory)); i++)
        if (strcmp(name, kernel) == 0)
            TRY(template_load(name, NULL, &self->built_in));
    *result = self->built_in;
    return KTUNE_OK;
}

static ktune_status add_if_absent(const char *name, value implied, arena *memory, const char **pairs)
{
    pair_list stored;
    TRY(pairs_parse(memory, *pairs, &stored));
    if (pairs_find(stored, name))
        return KTUNE_OK;
    text longer = {0};
    text_format(&longer, "%s%s%s=", *pairs, **pairs ? "," : "", name);
    value_print(implied, &longer);
    return (*pairs = text_keep(&longer, memory)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status implied_complete_config(implied_values *self, const char *kernel, const char *stored,
                                     arena *memory, const char **result)
{
    const kernel_template *template = NULL;
    *result = stored;
    TRY(find_template(self, kernel, memory, &template));
    for (uint32_t i = 0; template && i < template->parameter_count; i++)
        if (template->parameters[i].implied)
            TRY(add_if_absent(template->parameters[i].name, template->parameters[i].implied->constant, memory,
                              result));
    return KTUNE_OK;
}

ktune_status implied_complete_sizes(implied_values *self, const char *kernel, const char *stored,
                                    arena *memory, const char **result)
{
    const kernel_template *template = NULL;
    *result = stored;
    TRY(find_template(self, kernel, memory, &template));
    for (uint32_t i = 0; template && i < template->size_count; i++)
        if (template->sizes[i].key && template->sizes[i].implied >= 0)
            TRY(add_if_absent(template->sizes[i].name, value_integer(template->sizes[i].implied), memory,
                              result));
    return KTUNE_OK;
}

void implied_values_free(implied_values *self)
{
    template_free(self->built_in);
    self->built_in = NULL;
}
