/* How `db list` and `db prune` show studies and hosts. */
#ifndef CLI_LISTING_OUTPUT_H
#define CLI_LISTING_OUTPUT_H

#include "base/json_writer.h"
#include "db/upkeep/listing.h"

/* The members that name a study. */
void write_study(json_writer *json, const listing_entry *entry);
/* The member "hosts". */
void write_hosts(json_writer *json, const listing *contents);
void describe_hosts(const listing *contents, text *out);

#endif
