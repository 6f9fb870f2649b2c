/* A libcuda.so.1 for tests. It holds its caller to the driver API's contract, runs the real compilers'
 * kernels in ktune's interpreter, imitates a few kernels on the host by name, and keeps a virtual clock.
 * README.md beside it lists its variables.
 *
 * What a real driver refuses, this one refuses with the same code. What a real driver might let pass, or
 * crash on, is a violation: it is logged, and the process aborts. */
#ifndef TESTS_BACKEND_FAKE_FAKE_H
#define TESTS_BACKEND_FAKE_FAKE_H

#include <stdbool.h>
#include <stdint.h>

#include "device/cuda/interpreter/launch.h"
#include "tests/backend/application_calls.h"

#define EXPORTED __attribute__((visibility("default")))
#define PROTOTYPE(member, name, optional, parameters) EXPORTED CUresult name parameters;
CUDA_FUNCTIONS(PROTOTYPE)
APPLICATION_FUNCTIONS(PROTOTYPE)
#undef PROTOTYPE
EXPORTED CUresult cuCtxGetCurrent(CUcontext *context);
/* For release 0.1.0, which benchmarks run on this driver too. */
EXPORTED CUresult cuModuleLoadData(CUmodule *module, const void *image);

enum {
    NOT_INITIALISED = 3,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    INVALID_HANDLE = 400,
    SYMBOL_NOT_FOUND = 500,
    NOT_FINISHED = 600,
    CONTEXT_DESTROYED = 709,
    NOT_SUPPORTED = 801,
};

/* ---- The contract (contract.c) ---- */

typedef enum need { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT, NEEDS_HEALTHY_CONTEXT } need;

/* Begins an exported function: holds the driver's lock until it returns, and returns any error that is due.
 */
#define ENTER(needs)                                                                                         \
    __attribute__((cleanup(fake_leave))) CUresult entered_ = fake_enter(__func__, needs);                    \
    if (entered_)                                                                                            \
    return entered_

CUresult fake_enter(const char *function, need needs);
void fake_leave(const CUresult *entered);
_Noreturn void fake_violation(const char *what);
double fake_setting(const char *variable, double otherwise);

extern bool fake_initialised;
extern CUresult fake_sticky_error;
extern _Thread_local bool fake_in_host_function;

typedef enum object_kind {
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_GRAPH,
    OBJECT_MEMORY,
    OBJECT_ARRAY,
    OBJECT_TEXTURE
} object_kind;

/* Zeroed. It goes when its `owner` does. */
void *object_create(object_kind kind, size_t bytes, const void *owner);
void object_require(object_kind kind, const void *handle);
void object_destroy(object_kind kind, void *handle);
void object_destroy_all(void);
size_t object_count(object_kind kind);
size_t object_bytes(object_kind kind);
/* The live object of the kind that holds the address, with its size; else NULL. */
void *object_find(object_kind kind, const void *address, size_t *bytes);
/* Whether one live object of the kind holds the whole range. */
bool object_holds(object_kind kind, const void *start, size_t bytes);

/* ---- The device (device.c) ---- */

CUcontext fake_current_context(void);
int fake_capability(void);
int fake_shared_opt_in(void);
int fake_attribute(CUdevice_attribute attribute); /* -1 for one that it lacks */

/* ---- Memory (memory.c) ---- */

CUdeviceptr fake_allocate(size_t bytes, const void *owner);
void *fake_resolve(CUdeviceptr address, size_t bytes); /* NULL outside an allocation */

bool fake_find_region(void *unused, uint64_t address, ptx_region *region); /* as in ptx_memory */

/* ---- Textures (texture.c) ---- */

enum { FAKE_TEXTURE_ALIGNMENT = 512, FAKE_PITCH_ALIGNMENT = 32, FAKE_MAX_TEXTURE_EXTENT = 16384 };

/* One channel, as tex1Dfetch gives it; and as tex2D or tex3D do. */
float fake_texture_fetch(CUtexObject handle, size_t index, unsigned channel);
float fake_texture_sample(CUtexObject handle, float x, float y, float z);

bool fake_find_texture(void *unused, uint64_t handle, ptx_texture *found); /* as in ptx_memory */

/* ---- Kernels (kernels.c, indirect_kernels.c, data_kernels.c) ---- */

enum { MAX_PARAMETERS = 6, MAX_WIDE_BYTES = 4080, TABLE_BYTES = 16, STATIC_SHARED_LIMIT = 49152 };

typedef union parameter {
    CUdeviceptr address;
    int integer;
    float real;
} parameter;

typedef struct kernel_call {
    unsigned grid[3], block[3], shared_bytes;
    unsigned cluster[3]; /* all 0 for none */
    bool is_cooperative;
    parameter parameters[MAX_PARAMETERS];
    unsigned char wide[MAX_WIDE_BYTES]; /* the parameter of more than 8 bytes */
    CUdeviceptr table;                  /* the module's constant memory */
    ptx_module *code; /* these two only for the interpreter, which has all parameters in `wide` */
    const ptx_function *entry;
} kernel_call;

typedef struct fake_kernel {
    const char *name;
    const char *widths; /* of the parameters, a digit each, or W for `wide_bytes`; NULL if unknown */
    int shared_bytes, max_threads;
    CUresult (*run)(const kernel_call *call, double *microseconds);
    int registers, stack_bytes; /* 0 registers stands for a few */
    size_t wide_bytes;
} fake_kernel;

extern const fake_kernel fake_indirect_kernels[], fake_data_kernels[]; /* the last of each has no name */

/* A name that it does not know gives a kernel that does nothing. */
const fake_kernel *fake_find_kernel(const char *name);

/* ---- The interpreter (interpreted.c) and modules (module.c) ---- */

/* NULL for an image that no real compiler has made. `length` is that of its cubin or its PTX. Its variables
 * become device memory that goes with `owner`. */
ptx_module *fake_read_code(const char *image, size_t length, const void *owner);
CUdeviceptr fake_address_of(const void *data); /* of device memory */
fake_kernel fake_interpreted_kernel(const ptx_module *code, const ptx_function *entry);
void fake_release_module(CUmodule module);

/* ---- Streams (stream.c) ---- */

typedef struct operation {
    /* Runs when the stream is drained, which is as late as the API allows. */
    CUresult (*run)(const struct operation *self, double *microseconds);
    void *to;
    const void *from;
    size_t bytes;
    unsigned char byte;
    const fake_kernel *kernel;
    kernel_call call;
    double enqueued_at;
} operation;

CUresult fake_enqueue(CUstream stream, operation work);
CUresult fake_drain(void);
bool fake_is_capturing(void);
/* For a call that the driver refuses during graph capture, unless the thread has relaxed its mode. */
void fake_forbid_in_capture(void);

/* ---- Imperfections (faults.c) ---- */

CUresult fault_injected(const char *function);
/* Counts a launch, and returns the time that it takes with noise and drift. */
double fault_count_launch(double microseconds);
/* Counts what a copy moves between the host and the device. */
void fault_count_transfer(size_t bytes);
bool fault_device_broken(void);
bool fault_launch_is_wrong(void); /* the one that is about to be counted */
double fault_host_overhead(void);
float fault_timer_reading(float milliseconds);

#endif
