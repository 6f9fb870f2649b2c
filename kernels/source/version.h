/* The hashes that decide whether a stored result still applies. They are stored, so they must not change. */
#ifndef KERNELS_SOURCE_VERSION_H
#define KERNELS_SOURCE_VERSION_H

#include "kernels/source/source.h"

/* `sources` has one entry for each of the template's stages, or is NULL where nothing is compiled. */

/* Hashes what determines the code that runs. Value lists and constraints are left out, so that a wider space
 * reuses stored results. */
hash version_of_code(const kernel_template *template, const stage_source *sources);
/* Hashes how outputs are verified, except for the contents of data files. */
hash version_of_rule(const kernel_template *template, const stage_source *sources);
/* Either of those as results are stored under it: a built-in may keep that of a release. See versions.txt. */
hash_text version_as_stored(hash version);
/* Hashes the data files, which it reads into the template's file set. `version` is the stored one, or NULL.
 * Where that is a release's, so is this hash. */
ktune_status version_of_data(kernel_template *template, const char *version, hash *result);

#endif
