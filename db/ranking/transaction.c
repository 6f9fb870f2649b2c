#include "db/ranking/transaction.h"

#include "db/ranking/ranking.h"
#include "db/store/insert.h"

ktune_status store_begin(store *db, store_mode mode)
{
    return sql_begin(db, mode == STORE_WRITE);
}

ktune_status store_end(store *db, ktune_status outcome)
{
    bool commits = !outcome && db->transaction_depth == 1;
    return sql_end(db, commits ? ranking_refresh(db) : outcome);
}

ktune_status store_add_measurement(store *db, const study_key *key, const measurement *fact, bool *added)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, insert_measurement(db, key, fact, added));
}

ktune_status store_add_round(store *db, const study_key *key, const final_round *fact)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, insert_round(db, key, fact));
}

ktune_status store_add_completion(store *db, const study_key *key, const stamp *made)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, insert_completion(db, key, made));
}

ktune_status store_add_tombstone(store *db, const tombstone *fact)
{
    TRY(store_begin(db, STORE_WRITE));
    return store_end(db, insert_tombstone(db, fact));
}
