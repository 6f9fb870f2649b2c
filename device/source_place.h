/* A line of the user's source. */
#ifndef DEVICE_SOURCE_PLACE_H
#define DEVICE_SOURCE_PLACE_H

#include <stdint.h>

/* A line of 0 is unknown. */
typedef struct source_place {
    char file[256];
    uint32_t line;
} source_place;

#endif
