#include "kernels/t1/convert.h"

#include "base/file.h"
#include "kernels/t1/translate.h"
#include "kernels/template/load.h"

static bool share_folder(arena *memory, const char *left, const char *right)
{
    const char *folders[] = {file_beside(memory, left, "."), file_beside(memory, right, ".")};
    return folders[0] && folders[1] && file_is_same(folders[0], folders[1]);
}

ktune_status t1_convert(const char *path, const char *destination, const logger *log, text *out)
{
    kernel_template *template = NULL;
    TRY(template_load(path, NULL, &template));
    stored_file file;
    json_document t1 = {0};
    t1_translation translation = {0};
    ktune_status status = file_set_text(&template->files, template->path, &file);
    if (status)
        goto done;
    if ((status = json_parse(&t1, path, file.data)))
        goto done;
    if (!t1_recognise(t1.root)) {
        status = FAIL(KTUNE_INVALID_INPUT, "%s is a template already, and not a T1 file", path);
        goto done;
    }
    bool absolute = destination && !share_folder(&template->memory, path, destination);
    if ((status = t1_translate(&t1, &template->files, template->parameters, absolute, &translation)))
        goto done;
    text_add(out, text_string(&translation.body));
    template_log_notes(template, log);
    if (template->unrunnable_reason)
        log_write(log, KTUNE_LOG_WARNING, "%s", template->unrunnable_reason);
    status = text_status(out);
done:
    t1_translation_free(&translation);
    json_free(&t1);
    template_free(template);
    return status;
}
