/* A stage's source as one text, for a compiler that reads no files. Includes are expanded under every #if,
 * and host code is removed.
 *
 * Results are stored under the digest of that text, so for a source that compiles, the digest must never
 * change. */
#ifndef KERNELS_SOURCE_FLATTEN_H
#define KERNELS_SOURCE_FLATTEN_H

#include "kernels/source/files.h"

typedef struct flat_source {
    const char *prelude; /* precedes the macros; see preamble.h */
    const char *body;    /* NULL where there is no flat text */
    hash digest;         /* of both, independent of paths */
} flat_source;

/* The length of a body's text up to where the macros must be defined again, or to its end. */
size_t flat_part_length(const char *part);

/* The result lives as long as the template. KTUNE_OUT_OF_RESOURCES if the text would be too large. */
ktune_status flatten_source(source_files *set, flat_source *result);

#endif
