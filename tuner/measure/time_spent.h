/* Where a sweep's time goes. */
#ifndef TUNER_MEASURE_TIME_SPENT_H
#define TUNER_MEASURE_TIME_SPENT_H

#include "db/store/facts.h"

/* What the device does, or waits for. Compiling and searching count only while it has nothing else to do. */
typedef enum activity {
    ACTIVITY_COMPILE,
    ACTIVITY_VERIFY,
    ACTIVITY_TIME,
    ACTIVITY_SEARCH,
    ACTIVITY_WAITING, /* for anything else, such as a worker's start or the database */
    ACTIVITY_COUNT
} activity;

extern const char *const activity_names[ACTIVITY_COUNT];

typedef struct time_spent {
    double seconds[ACTIVITY_COUNT];
    double device_seconds;   /* in which the device had work */
    size_t compiled, cached; /* stages */
    size_t not_cached;       /* of those compiled, how many the cache could not take */
} time_spent;

/* `total` is the time that has passed. What no other activity accounts for was spent waiting. */
time_spent time_spent_since(const time_spent *now, const time_spent *earlier, double total);

/* It is stored as a round with a member for each activity, and one for the device. */
enum { TIME_SPENT_MEMBERS = ACTIVITY_COUNT + 1 };

void time_spent_write(const time_spent *spent, finalist members[TIME_SPENT_MEMBERS]);
/* Adds the times that such a round has. */
void time_spent_add_stored(time_spent *sum, const final_round *stored);

#endif
