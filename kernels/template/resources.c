#include "kernels/template/resources.h"

const char *const cost_term_names[] = {"flops",   "global_bytes", "cached_bytes", "shared_bytes", "barriers",
                                       "atomics", "launches",     "lanes",        "chains"};
