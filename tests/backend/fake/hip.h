/* A libamdhip64 for tests, on top of the test-only libcuda. As in ROCm 5.2, it holds a hipRTC too. */
#ifndef TESTS_BACKEND_FAKE_HIP_H
#define TESTS_BACKEND_FAKE_HIP_H

#include "device/hip/declarations.h"
#include "tests/backend/fake/module.h"

#define PROTOTYPE(result, member, name, optional, parameters) EXPORTED result name parameters;
HIP_FUNCTIONS(PROTOTYPE)
HIP_NEWER_FUNCTIONS(PROTOTYPE)
HIPRTC_FUNCTIONS(PROTOTYPE)
COMGR_FUNCTIONS(PROTOTYPE)
#undef PROTOTYPE

#endif
