/* When no stored study matches, or too many do, these end the error message with flags that would select one.
 */
#ifndef CLI_STUDY_FLAGS_H
#define CLI_STUDY_FLAGS_H

#include "tuner/interop/export/scope.h"

/* The flags of `db export`, for each study of the scope. */
void study_flags_for_export(const export_scope *scope);
/* The flags of `report`, for each study of the kernel. `db` may be NULL. */
ktune_status study_flags_for_report(store *db, const char *kernel);

#endif
