/* The configurations of one study that the template still allows, each once, with how it fared.
 * Values are taken from the store and not from the template's lists, which may depend on an absent device. */
#ifndef TUNER_REPORT_ROSTER_H
#define TUNER_REPORT_ROSTER_H

#include "tuner/report/causes.h"
#include "tuner/report/site.h"

#define ROSTER_NO_ROW UINT32_MAX

/* One value of a parameter. A configuration has, for each parameter, a code: an index among these. */
typedef struct roster_value {
    const char *printed;
    value item;
} roster_value;

typedef struct roster_row {
    bool ranked; /* it is correct, and `time` and `work` are the ranking's */
    timing time;
    double work;
    uint32_t cause; /* of one that is not ranked */
    bool failed, wrong;
    bool timed_here; /* by ktune, and not in a recording */
    uint32_t registers, shared_bytes, spill_bytes;
} roster_row;

/* It must not be moved. */
typedef struct roster {
    const site *place;
    kernel_instance instance;
    arena memory;
    keyset pairs;                        /* hashes of "name=value" */
    ARRAY(struct pair_meaning) meanings; /* by number in `pairs`; the index is a code */
    ARRAY(roster_value) values[KTUNE_MAX_PARAMETERS];
    keyset configs;         /* codes, in the order of their first measurement */
    ARRAY(roster_row) rows; /* by number in `configs` */
    /* Numbers of rows: the correct ones as the store ranks them, then the failures. */
    ARRAY(uint32_t) order;
    size_t ranked_count;
    size_t left_out; /* measurements of configurations that the template or a condition rules out */
    cause_list failures;
} roster;

/* Call roster_close whatever the outcome. KTUNE_INVALID_ARGUMENT for sizes that the template forbids. */
ktune_status roster_open(roster *list, const site *place, const int64_t *sizes);
void roster_close(roster *list);

/* Call one of these, once. */
ktune_status roster_read_all(roster *list, store *db, int64_t study);
ktune_status roster_read_winner(roster *list, store *db, int64_t study);

/* Selects a row's configuration in `at`. */
void roster_select(roster *list, uint32_t row);
/* The row of a configuration given as stored pairs, or ROSTER_NO_ROW. */
ktune_status roster_find(roster *list, const char *pairs, uint32_t *row);

#endif
