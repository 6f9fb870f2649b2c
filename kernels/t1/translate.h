/* T1, the input format that Kernel Tuner and KTT share, as the text of a template. docs/formats.md has the
 * rules. */
#ifndef KERNELS_T1_TRANSLATE_H
#define KERNELS_T1_TRANSLATE_H

#include "base/json.h"
#include "base/log.h"
#include "kernels/data/file_set.h"

/* It borrows from the T1 document. */
typedef struct t1_translation {
    text body;
    json_origins origins;   /* of the values in `body` */
    text notes;             /* what is not honoured, one a line */
    text unrunnable_reason; /* why the kernel cannot be run; empty if it can */
} t1_translation;

bool t1_recognise(const cJSON *root);

/* A fault in the launch is no failure, but an unrunnable_reason. Paths are relative to the T1
 * file, or `absolute`. Call t1_translation_free whatever the outcome. */
ktune_status t1_translate(const json_document *t1, file_set *files, bool absolute, t1_translation *result);
void t1_translation_free(t1_translation *translation);

/* Appends the template for the T1 file at `path`, and logs what it lacks. `destination` is the file that the
 * text is meant for; NULL means one beside the T1 file. */
ktune_status t1_convert(const char *path, const char *destination, const logger *log, text *out);

#endif
