/* Driver functions that ktune never calls, but that tests do in the role of an application. The entries are
 * as in device/cuda/declarations.h. */
#ifndef TESTS_BACKEND_APPLICATION_CALLS_H
#define TESTS_BACKEND_APPLICATION_CALLS_H

#include "device/cuda/declarations.h"

#ifndef CUDA_VERSION
typedef struct cuda_graph *CUgraph, *CUgraphExec;
enum { CU_STREAM_CAPTURE_MODE_GLOBAL = 0 };
#endif

/* clang-format off */
#define APPLICATION_FUNCTIONS(X) \
    X(PrimaryCtxReset, cuDevicePrimaryCtxReset_v2, 0, (CUdevice)) \
    X(StreamBeginCapture, cuStreamBeginCapture_v2, 0, (CUstream, CUstreamCaptureMode)) \
    X(StreamEndCapture, cuStreamEndCapture, 0, (CUstream, CUgraph *)) \
    X(GraphInstantiate, cuGraphInstantiateWithFlags, 0, (CUgraphExec *, CUgraph, unsigned long long)) \
    X(GraphLaunch, cuGraphLaunch, 0, (CUgraphExec, CUstream))
/* clang-format on */

#endif
