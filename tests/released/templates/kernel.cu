/* Each way of including, and no host code. */
#include "beside.inc"
#include <searched.inc>
#include <cuda_fp16.h>
#include <stdint.h>
#ifndef BLOCK
#define BLOCK 32
#endif

extern "C" __global__ void everything(const TYPE *x) {}
