/* Writes a T1 file as a template file. */
#ifndef KERNELS_T1_CONVERT_H
#define KERNELS_T1_CONVERT_H

#include "base/log.h"
#include "base/text.h"

/* Appends the template for the T1 file at `path`, and logs what it lacks. `destination` is the file that the
 * text is meant for; NULL means one beside the T1 file. */
ktune_status t1_convert(const char *path, const char *destination, const logger *log, text *out);

#endif
