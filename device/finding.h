/* What an interpreter finds wrong with a kernel as it runs. */
#ifndef DEVICE_FINDING_H
#define DEVICE_FINDING_H

#include <stddef.h>

#include "device/source_place.h"

typedef enum finding_kind {
    FINDING_WRONG_OUTPUT,
    FINDING_OUT_OF_BOUNDS,
    FINDING_MISALIGNED,
    FINDING_UNINITIALISED,
    FINDING_RACE,
    FINDING_BARRIER,
    FINDING_TRAP,
    FINDING_KIND_COUNT
} finding_kind;

/* By kind, and then NULL. */
extern const char *const finding_names[FINDING_KIND_COUNT + 1];

typedef struct finding {
    finding_kind kind;
    source_place place;
    uint32_t other_line; /* of a race's earlier access */
    char message[600];
} finding;

/* Tells which line has last written one byte of global memory. */
typedef struct store_watch {
    uint64_t address;
    source_place writer;
} store_watch;

enum { MAX_FINDINGS = 16 };

/* The first of each kind at each place. */
typedef struct finding_list {
    finding items[MAX_FINDINGS];
    size_t count;
    uint32_t ignored; /* a bit for each kind that is left out, unless it ends the launch */
} finding_list;

/* Gives the new finding, for its message to be written. NULL if the list has it already, is full, or ignores
 * it. */
finding *finding_add(finding_list *list, finding_kind kind, const char *file, uint32_t line);

#endif
