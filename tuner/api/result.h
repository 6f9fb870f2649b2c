/* A sweep's state as the caller sees it. A result owns all that it points to. */
#ifndef TUNER_API_RESULT_H
#define TUNER_API_RESULT_H

#include "tuner/sweep/sweep.h"

/* Free it with ktune_tune_result_free. */
ktune_status result_open(ktune_kernel *handle, ktune_tune_result **result);
/* For a sweep that has its space. */
ktune_status result_update(ktune_tune_result *result, const sweep *state);
/* Also updates. */
ktune_status result_add_trial(ktune_tune_result *result, const sweep *state, const trial *outcome,
                              const ktune_trial **added);
/* Also updates. The copy is not listed among the trials. */
ktune_status result_copy_trial(ktune_tune_result *result, const sweep *state, const trial *outcome,
                               const ktune_trial **copy);
/* Also updates, and takes the present error message if `status` is a failure. */
ktune_status result_finish(ktune_tune_result *result, const sweep *state, ktune_status status);
/* After that. */
ktune_status result_list_reused(ktune_tune_result *result, sweep *state);

#endif
