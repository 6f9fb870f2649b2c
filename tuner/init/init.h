/* A template for a kernel's source. docs/init.md has the rules by which it reads and guesses. */
#ifndef TUNER_INIT_INIT_H
#define TUNER_INIT_INIT_H

#include "base/log.h"
#include "base/text.h"
#include "tuner/init/request.h"

/* Appends the template's text. Guesses are logged as information, and what the user must fix as warnings. */
ktune_status init_template(const init_request *request, const logger *log, text *out);

/* Where the template for a source goes if the user names no place. */
const char *init_default_path(arena *memory, const char *source);

#endif
