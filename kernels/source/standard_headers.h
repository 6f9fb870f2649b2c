/* NVRTC has no C library, and ordinary kernels include its headers. These stand in for them. */
#ifndef KERNELS_SOURCE_STANDARD_HEADERS_H
#define KERNELS_SOURCE_STANDARD_HEADERS_H

/* The text for a header such as "stdint.h" or "cmath", or NULL. Kernels' versions are hashed over it. */
const char *standard_header(const char *name);
/* The same for hipRTC. It adds the headers of ROCm and CUDA whose contents that has built in. */
const char *amd_standard_header(const char *name);

#endif
