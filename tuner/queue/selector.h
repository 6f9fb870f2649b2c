/* Which devices a job may go to. */
#ifndef TUNER_QUEUE_SELECTOR_H
#define TUNER_QUEUE_SELECTOR_H

#include "device/device.h"

/* A device matches if it meets all three. Lists have blanks between their words. No string is NULL. */
typedef struct selector {
    const char *backends; /* its backend is one of these */
    const char *model;    /* it is exactly this model; empty for any */
    const char *words;    /* each of these is among its words */
} selector;

/* The words of a name, in lower case: "A100-SXM4, sm_80" has "a100 sxm4 sm_80". Whole words are compared, so
 * that "L4" is no L40S, and "H200" no GH200. NULL without memory. */
const char *selector_words(arena *memory, const char *name);
bool selector_has_word(const char *words, const char *word);

/* A device as the one backend, the model and all the words that it answers to: those of its backend, vendor,
 * architecture and model, and each two neighbours in the model joined, as in "rtx4090". */
ktune_status selector_of_device(const device_properties *properties, arena *memory, selector *result);

bool selector_accepts(const selector *wanted, const selector *device);

/* "any cuda or opencl device", "h100 (cuda)" */
void selector_describe(const selector *wanted, text *out);

#endif
