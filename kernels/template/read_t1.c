/* A T1 file is translated to a template and read as one. Errors point into the T1 file. */
#include <string.h>

#include "kernels/t1/overrides.h"
#include "kernels/t1/translate.h"
#include "kernels/template/reader.h"

/* If the launch cannot be read, the search space is kept and unrunnable_reason is set. */
static ktune_status read_translation(reader *state, t1_translation *translation)
{
    kernel_template *out = state->out;
    out->result_unit_ms = translation->result_unit_ms;
    TRY(json_parse(&state->document, out->path, text_string(&translation->body)));
    TRY(reader_read_space(state));
    ktune_status status = reader_read_launch(state);
    if (status == KTUNE_NO_MEMORY)
        return status;
    if (status) {
        text_join(&translation->unrunnable_reason, "; ", error_message());
        out->stages.count = out->stage_count = out->argument_count = 0;
        memset(out->checks, 0, sizeof out->checks);
    }
    TRY(t1_find_overrides(out, &translation->notes));
    if (translation->unrunnable_reason.length &&
        !(out->unrunnable_reason = text_keep(&translation->unrunnable_reason, &out->memory)))
        return KTUNE_NO_MEMORY;
    return (out->notes = text_keep(&translation->notes, &out->memory)) ? KTUNE_OK : KTUNE_NO_MEMORY;
}

ktune_status reader_read_t1(reader *state)
{
    t1_translation translation;
    reader inner = {.out = state->out,
                    .document = {.original = &state->document, .origins = &translation.origins}};
    ktune_status status = t1_translate(&state->document, &state->out->files, NULL, false, &translation);
    if (status)
        goto done;
    status = read_translation(&inner, &translation);
done:
    json_free(&inner.document);
    t1_translation_free(&translation);
    return status;
}
