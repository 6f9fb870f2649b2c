/* The result of translating a T1 file. */
#ifndef KERNELS_T1_TRANSLATION_H
#define KERNELS_T1_TRANSLATION_H

#include "base/json.h"
#include "base/text.h"

/* It borrows from the T1 document. */
typedef struct t1_translation {
    text body;
    json_origins origins;   /* of the values in `body` */
    text notes;             /* what is ignored, one per line */
    text unrunnable_reason; /* why the kernel cannot be run; empty if it can */
    double result_unit_ms;  /* General.TimeUnit, in milliseconds; 0 for none */
} t1_translation;

#endif
