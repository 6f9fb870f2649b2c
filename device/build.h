/* Compiling and loading through the cache of binaries. Everything that ktune compiles goes this way. */
#ifndef DEVICE_BUILD_H
#define DEVICE_BUILD_H

#include "base/hash.h"
#include "device/device.h"

/* What a request's code is made of, whatever the paths of its files. A compiler that reads only the flat text
 * can share a binary among more requests than one that reads the tree. */
typedef struct code_digest {
    hash flat, tree;
} code_digest;

typedef struct build {
    const device_info *device;
    const char *cache;        /* the folder; NULL for none */
    backend_session *session; /* may be NULL for compiling, unless the compiler `needs_device` */
    compile_request request;  /* with a report */
    code_digest digest;
    text binary; /* the owner frees it. It is empty where the driver compiles the source as it loads it */
    kernel_usage used;
} build;

/* Copies the request, and gives it a report in `memory`. The digest is that of its flat text alone. */
ktune_status build_open(build *self, const device_info *device, const char *cache, backend_session *session,
                        const compile_request *request, arena *memory);

/* Adds what decides the machine code besides the binary and the launch. */
void build_hash_variant(const build *self, hash *state);

/* As a compiler's `compile`. Where no compiler is installed, the binary of any version will do, and a failure
 * in the cache counts too. */
ktune_status build_compile(build *self);
/* Loads `binary`, after compiling it unless `is_compiled`. One that the driver refuses is compiled anew. */
ktune_status build_load(build *self, bool is_compiled, backend_function **function);

#endif
