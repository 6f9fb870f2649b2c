#pragma once
#include "beside.inc"
#define BESIDE 1
