/* T1, the input format that Kernel Tuner and KTT share, as the text of a template. docs/formats.md has the
 * rules. */
#ifndef KERNELS_T1_TRANSLATE_H
#define KERNELS_T1_TRANSLATE_H

#include "base/json.h"
#include "kernels/t1/translation.h"
#include "kernels/template/template.h"

bool t1_recognise(const cJSON *root);

/* An error in the launch does not fail the call, but sets unrunnable_reason. Paths are relative to the T1
 * file unless `absolute`. `parameters` are those read from an earlier translation, whose overrides are then
 * written too; or NULL. Call t1_translation_free even after a failure. */
ktune_status t1_translate(const json_document *t1, file_set *files, const template_choice *parameters,
                          bool absolute, t1_translation *result);
void t1_translation_free(t1_translation *translation);

#endif
