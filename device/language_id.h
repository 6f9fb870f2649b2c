/* The languages that compilers take. */
#ifndef DEVICE_LANGUAGE_ID_H
#define DEVICE_LANGUAGE_ID_H

#include <stdint.h>

typedef enum language { LANGUAGE_OPENCL, LANGUAGE_CUDA, LANGUAGE_COUNT } language;

/* Has a bit for each language. */
typedef uint32_t language_set;
#define ALL_LANGUAGES ((language_set)((1U << LANGUAGE_COUNT) - 1))

#endif
