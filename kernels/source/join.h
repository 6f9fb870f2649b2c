/* A stage's files as one uncut text. It is for reading declarations, and need not compile. */
#ifndef KERNELS_SOURCE_JOIN_H
#define KERNELS_SOURCE_JOIN_H

#include "kernels/source/files.h"

/* A header stands where it is included, but only a few times, so that the text stays near the files' size. */
ktune_status join_files(source_files *set, text *out);

#endif
