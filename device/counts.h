/* What a launch does, as an interpreter counts it on a sample of its warps and extrapolates it to all. */
#ifndef DEVICE_COUNTS_H
#define DEVICE_COUNTS_H
typedef struct launch_counts {
    int x;
} launch_counts;
#endif
