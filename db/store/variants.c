#include "db/store/variants.h"

#include "db/store/sql.h"

#define SEEN_BY_LOOKUP "kernel, settings, version, " SQL_DEVICE ", tag, timing, rule"

ktune_status variants_find_later(store *db, int64_t study, bool *found)
{
    int64_t later = 0;
    TRY(sql_run(db, &later,
                "SELECT EXISTS (SELECT 1 FROM series CROSS JOIN study USING (series)"
                " CROSS JOIN measurement USING (study) WHERE study != ?1"
                " AND (" SEEN_BY_LOOKUP ") = (SELECT " SEEN_BY_LOOKUP
                "  FROM study CROSS JOIN series USING (series) WHERE study = ?1)"
                " AND sizes = (SELECT sizes FROM study WHERE study = ?1)"
                " AND date >= (SELECT max(date) FROM measurement WHERE study = ?1))",
                "i", study));
    *found = later;
    return KTUNE_OK;
}

#define SAME_CHECK "kernel, settings, version, " SQL_DEVICE ", rule, data"

ktune_status variants_find_wrong(store *db, int64_t study, const char *config, bool *found)
{
    int64_t wrong = 0;
    TRY(sql_run(db, &wrong,
                "SELECT EXISTS (SELECT 1 FROM series CROSS JOIN study USING (series)"
                " CROSS JOIN measurement USING (study) WHERE study != ?1"
                " AND (" SAME_CHECK ") = (SELECT " SAME_CHECK
                "  FROM study CROSS JOIN series USING (series) WHERE study = ?1)"
                " AND sizes = (SELECT sizes FROM study WHERE study = ?1) AND config = ?2 AND status = ?3)",
                "iti", study, config, (int64_t)TRIAL_WRONG));
    *found = wrong;
    return KTUNE_OK;
}
