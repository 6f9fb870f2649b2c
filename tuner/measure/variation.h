/* How a verified run differs from a trial's. All zeros is a trial's own. */
#ifndef TUNER_MEASURE_VARIATION_H
#define TUNER_MEASURE_VARIATION_H

#include <stdbool.h>
#include <stdint.h>

/* Trials run on the first set of inputs. The audit also runs on a second, which has other random numbers. */
typedef enum input_set { INPUTS_USUAL, INPUTS_OTHER, INPUT_SET_COUNT } input_set;

/* Any one filling is the identity of some operator: NaN of fmax, a low integer of max, zero of a sum. */
typedef enum pattern {
    PATTERN_POISON,
    PATTERN_HIGH,
    PATTERN_LOW,  /* for integers, zero */
    PATTERN_ZERO, /* for integers, far below zero */
    PATTERN_COUNT
} pattern;

typedef struct variation {
    input_set inputs;
    pattern prefill;     /* of outputs and scratch */
    pattern beyond;      /* of the guard bands */
    uint32_t only;       /* 0, or 1 plus the one argument that gets those two patterns */
    bool follows_launch; /* scratch is as the run before left it, as in an application */
    bool inputs_changed; /* that run had the other set of inputs */
    bool is_audit;       /* so rounding errors get more room */
} variation;

#endif
