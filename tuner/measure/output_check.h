/* Compares a run's outputs with the expected ones, on the device where they are large. */
#ifndef TUNER_MEASURE_OUTPUT_CHECK_H
#define TUNER_MEASURE_OUTPUT_CHECK_H

#include "db/store/metrics.h"
#include "tuner/measure/expected.h"

/* After the expected ones were computed: warns of an output that would pass if a kernel left it as it starts.
 */
ktune_status output_check_review_updates(expected_values *values, const uint32_t *config);
/* After a run: appends to `complaint` if an output is not the expected one. Where the two differ in length,
 * as they may under padding, the shorter decides. Pointers are not compared. */
ktune_status output_check_run(expected_values *values, const variation *how, text *complaint);
/* After a run on the usual inputs: sets the error, unless no output has expected values. It is the largest of
 * any field's, which is its largest difference over its largest expected value. It complains of
 * a tuned precision that loses the results. */
ktune_status output_check_find_error(expected_values *values, metrics *measured, text *complaint);

#endif
