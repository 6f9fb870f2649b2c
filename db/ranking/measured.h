/* A study's correct configurations with all their metrics, for objectives other than time. */
#ifndef DB_RANKING_MEASURED_H
#define DB_RANKING_MEASURED_H

#include "db/ranking/order.h"

/* As ranking_each, and with its times. Of a configuration's measurements, an entry has the median energy, and
 * the most of each other metric. A snapshot has those only for a study with an energy or an error. */
ktune_status ranking_each_measured(store *db, int64_t study, ranking_visitor visit, void *context);
/* Likewise, but it visits nothing unless the study has an energy or an error. */
ktune_status ranking_each_with_readings(store *db, int64_t study, ranking_visitor visit, void *context);
/* Whether a correct measurement of the study has an energy or an error. */
ktune_status ranking_has_readings(store *db, int64_t study, bool *has);

#endif
