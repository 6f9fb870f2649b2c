#include "kernels/t1/overrides.h"

#include <string.h>

#include "kernels/source/declared.h"
#include "kernels/source/host_code.h"
#include "kernels/source/lines.h"
#include "kernels/source/source.h"

static bool line_names(const source_line *line, const char *name)
{
    for (const char *at = line->word; at < line->end; at++)
        if (!name_is_part(at[-1]) && line_after_word(at, name))
            return true;
    return false;
}

/* A #define under a test of the name itself, or of kernel_tuner, is a default that the parameter skips. */
static bool is_redefined(const char *code, const char *name)
{
    const stored_file file = {.path = "", .data = code};
    int guarded_depth = 0;
    EACH_LINE (line, &file) {
        if (!line.word)
            continue;
        int nesting = line_nesting(&line);
        if (guarded_depth || (nesting > 0 && (line_names(&line, name) || line_names(&line, "kernel_tuner"))))
            guarded_depth += nesting;
        else if (line_after_word(line_macro(&line), name))
            return true;
    }
    return false;
}

/* Whether an override would change the code, as it does where the name is a constant's and not, say, an
 * argument's. One under an #if may be a default, and is left alone. */
static ktune_status is_constant(const char *code, stage_macro macro, bool *result)
{
    declared_name found;
    TRY(declared_scan((declared_code){code, CODE_FLAT, code}, (stage_macros){&macro, 1}, &found, NULL));
    *result = found.constant != NULL;
    if (*result || !found.first)
        return KTUNE_OK;
    macro.choice = &(template_choice){.overrides = true};
    TRY(declared_scan((declared_code){code, CODE_FLAT, NULL}, (stage_macros){&macro, 1}, &found, NULL));
    *result = found.overridden;
    return KTUNE_OK;
}

static ktune_status mark_parameters(kernel_template *template, const kernel_language *language, text *code,
                                    text *notes)
{
    const template_stage *stage = &template->stages.items[0];
    stage_macros macros;
    TRY(source_join(template, stage, language, code));
    if (language->has_host_code && code->length)
        TRY(host_code_remove(code->data, stage->entry, &(hash){0}));
    TRY(defines_list(template, stage, NULL, &macros));
    for (uint32_t i = 0, macro = template->setting_count; i < template->parameter_count; i++, macro++) {
        template_choice *parameter = &template->parameters[i];
        parameter->overrides = is_redefined(text_string(code), parameter->name);
        if (!parameter->overrides)
            TRY(is_constant(text_string(code), macros.items[macro], &parameter->overrides));
        if (parameter->overrides)
            text_format(notes, "%s: the source defines %s too, and the parameter replaces that value\n",
                        parameter->place, parameter->name);
    }
    return KTUNE_OK;
}

ktune_status t1_find_overrides(kernel_template *template, text *notes)
{
    EACH_LANGUAGE (language) {
        if (!template->stage_count || !template_has_sources(template, language))
            continue;
        text code = {0};
        ktune_status status = mark_parameters(template, language, &code, notes);
        text_free(&code);
        /* Any other fault of the source is reported by what needs the source. */
        if (status == KTUNE_NO_MEMORY)
            return status;
    }
    return KTUNE_OK;
}
