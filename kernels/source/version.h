/* The hashes that decide whether a stored result still applies. Stored, so their recipes must not change. */
#ifndef KERNELS_SOURCE_VERSION_H
#define KERNELS_SOURCE_VERSION_H

#include "kernels/source/source.h"

/* `sources` has one entry for each of the template's stages, or is NULL where nothing is compiled. */

/* Of what decides the code that runs. Lists of values and constraints are left out, so that a wider space
 * reuses what is known. */
hash version_of_code(const kernel_template *template, const stage_source *sources);
/* Of how outputs are verified, apart from the contents of data files. */
hash version_of_rule(const kernel_template *template, const stage_source *sources);
/* Of the data files, which it reads into the template's file set. */
ktune_status version_of_data(kernel_template *template, hash *result);

#endif
