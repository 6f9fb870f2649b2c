#include "cli/commands.h"
#include "cli/output.h"
#include "device/backend.h"
#include "kernels/source/source.h"
#include "kernels/template/load.h"

static void describe(const kernel_template *template, json_writer *json, text *lines)
{
    text sizes = {0};
    json_open_object(json, NULL);
    json_write_string(json, "name", template->name);
    json_write_string(json, "description", template->description);
    json_open_list(json, "problem");
    for (uint32_t i = 0; i < template->size_count; i++) {
        json_write_string(json, NULL, template->sizes[i].name);
        text_join(&sizes, ", ", template->sizes[i].name);
    }
    json_close_list(json);
    json_open_list(json, "parameters");
    for (uint32_t i = 0; i < template->parameter_count; i++)
        json_write_string(json, NULL, template->parameters[i].name);
    json_close_list(json);
    json_open_list(json, "backends");
    for (size_t i = 0; backends[i]; i++)
        if (template_has_sources(template, language_named(backends[i]->language)))
            json_write_string(json, NULL, backends[i]->name);
    json_close_list(json);
    json_close_object(json);
    text_format(lines, "%s(%s)\n    %s\n", template->name, text_string(&sizes),
                template->description ? template->description : "");
    text_free(&sizes);
}

ktune_status command_kernels(options *given)
{
    json_writer json = {0};
    text lines = {0};
    ktune_status status = KTUNE_OK;
    json_open_object(&json, NULL);
    json_open_list(&json, "kernels");
    const char *name = NULL;
    for (size_t i = 0; (name = template_builtin(i, &given->memory)); i++) {
        kernel_template *template = NULL;
        if ((status = template_load(name, NULL, &template)))
            goto done;
        describe(template, &json, &lines);
        template_free(template);
    }
    json_close_list(&json);
    json_close_object(&json);
    status = given->counts[FLAG_JSON] ? output_json(&json) : output_text(&lines, stdout);
done:
    text_free(&json.out);
    text_free(&lines);
    return status;
}
