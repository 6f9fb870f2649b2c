/* The stored text of a round's members: a line for each, with its median, interval, work and number of
 * samples, the samples, and its configuration. */
#ifndef DB_STORE_ROUND_MEMBERS_H
#define DB_STORE_ROUND_MEMBERS_H

#include "base/arena.h"
#include "base/text.h"
#include "db/store/facts.h"

void round_members_write(const final_round *fact, text *out);
/* The members point into `lines`, which this changes. Their samples are skipped. */
ktune_status round_members_read(char *lines, arena *memory, final_round *result);

#endif
