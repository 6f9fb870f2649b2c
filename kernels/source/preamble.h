/* What ktune puts before a stage's own code. */
#ifndef KERNELS_SOURCE_PREAMBLE_H
#define KERNELS_SOURCE_PREAMBLE_H

#include "kernels/source/files.h"

/* Appends what makes the compiler take the source: the language's preamble, its implied headers, and the
 * renames for a source in its base language. That counts as part of the compiler, so it is not hashed. */
void preamble_write(const source_files *set, text *out);
/* Appends the definitions of the portable form, if the source is in that form. */
ktune_status preamble_write_prelude(const source_files *set, text *out);
/* The same text means something else once it is renamed. */
void preamble_hash(const source_files *set, hash *digest);

/* Moves the language's first directive out of the body, since it must precede the macros. */
void preamble_take_version(const kernel_language *language, text *body, text *out);

#endif
