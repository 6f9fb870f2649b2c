/* A backend is one table of functions. Only the backend's own folder calls its driver. */
#ifndef DEVICE_BACKEND_H
#define DEVICE_BACKEND_H

#include "base/array.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "device/compiler.h"
#include "device/launch.h"
#include "device/properties.h"
#include "device/sanitizer.h"

/* A context on a device, with one queue. For one thread at a time, except where noted. */
typedef struct backend_session backend_session;
/* A loaded kernel. */
typedef struct backend_function backend_function;
/* A texture object, with its array if it has one. */
typedef struct backend_texture backend_texture;

enum { TEXTURE_ALIGNMENT = 512 }; /* the most that any device asks of a buffer that is read in place */
enum { TENSOR_MAP_BYTES = 128, TENSOR_MAP_ALIGNMENT = 16 }; /* the second is of its buffer and its rows */

/* A device pointer, a cl_mem or a pointer to a ktune_vulkan_buffer. As a kernel argument, pass its address.
 */
typedef union device_buffer {
    uint64_t address;
    void *object;
} device_buffer;

/* Statuses that callers act on: KTUNE_COMPILE_FAILED, with the compiler's log as the message;
 * KTUNE_OUT_OF_RESOURCES, when this kernel or launch does not fit; KTUNE_KERNEL_FAULT, after which the
 * process must be replaced; KTUNE_INVALID_INPUT, when template and kernel disagree. Anything else is not the
 * kernel's fault. */
typedef struct backend {
    const char *name;
    const char *language; /* of its sources: a name in kernels/source/language_table.c */
    /* It is the default only where no backend before it has a device for the template, since few templates
     * have sources for it, and a program that names no device expects the buffers of another. */
    bool is_last_resort;

    /* These three create no context. `count` fails with the reason why there is no device. */
    ktune_status (*count)(int *count);
    ktune_status (*describe)(int index, device_properties *device);
    /* `native` points to a CUdevice, the ordinal of a HIP device, a cl_device_id or a VkPhysicalDevice. */
    ktune_status (*describe_native)(const void *native, device_properties *device);
    int (*index_of)(const void *native); /* -1 for one that `count` does not count, such as a sub-device */
    ktune_status (*device_of_address)(const void *address, void *native); /* NULL unless `has_addresses` */
    /* Logs what in the device's set-up makes a sweep in worker processes harmful or inexact. May be NULL. */
    void (*warn_before_tuning)(int index, const logger *log);
    /* Where a GPU's `cache_bytes` may not be its last-level cache: how much to write to be sure of flushing
     * it. */
    int64_t min_gpu_flush_bytes;

    const sanitizer *sanitizer;            /* NULL for none */
    const struct interpreter *interpreter; /* likewise */

    ktune_status (*open)(int index, backend_session **session);
    /* A session on the context of the caller's queue, which it then uses. */
    ktune_status (*attach)(void *queue, backend_session **session);
    /* As `open`, with a queue of its own, but in the context of the caller's queue. That queue must be on
     * device `index`. */
    ktune_status (*open_beside)(void *queue, int index, backend_session **session);
    /* As `attach`, for a queue that must be on device `index`. NULL is the device's default queue, or a new
     * one. Any thread may use such a session to read and to finish. */
    ktune_status (*adopt)(void *queue, int index, backend_session **session);
    /* Between these two, a default queue is that of the session's context. NULL where there is no such thing.
     */
    ktune_status (*enter)(backend_session *session);
    void (*leave)(backend_session *session);
    bool (*is_capturing)(backend_session *session); /* NULL on a backend without graphs */
    /* Identifies the context and device of a queue. Thread-safe. */
    ktune_status (*context_of)(void *queue, const void *identity[2]);
    void (*close)(backend_session *session);
    void *(*queue)(backend_session *session);

    /* How many of a binary's first bytes decide what the device runs. NULL if all do. */
    size_t (*code_bytes)(const text *binary, size_t symbol_count);
    /* Loads `binary`, or compiles the source where that is NULL. Fills in what it knows of `used`. */
    ktune_status (*load)(backend_session *session, const device_properties *device,
                         const compile_request *request, const text *binary, backend_function **function,
                         kernel_usage *used);
    void (*unload)(backend_session *session, backend_function *function);
    /* Compares the arguments with the kernel's parameters, as far as the driver reports them. `culprit` gets
     * the index of a wrong one, or `count` if their number is wrong. */
    ktune_status (*check_arguments)(backend_function *function, const launch_argument *arguments,
                                    size_t count, size_t *culprit);

    bool has_addresses; /* a buffer is a plain address with any alignment; else an aligned handle */
    ktune_status (*allocate)(backend_session *session, size_t bytes, device_buffer *buffer);
    /* A buffer in host memory that the host leaves as it is until the buffer is released. NULL
     * on a backend whose devices are never CPUs. */
    ktune_status (*wrap)(backend_session *session, const void *data, size_t bytes, bool writable,
                         device_buffer *buffer);
    /* A part of a buffer, at a multiple of the device's `buffer_alignment`. Thread-safe. */
    ktune_status (*view)(device_buffer whole, size_t offset, size_t bytes, device_buffer *part);
    void (*release_view)(device_buffer part);
    void (*release)(backend_session *session, device_buffer buffer);
    /* These two block until the transfer is done. */
    ktune_status (*write)(backend_session *session, device_buffer buffer, size_t offset, const void *data,
                          size_t bytes);
    ktune_status (*read)(backend_session *session, device_buffer buffer, size_t offset, void *data,
                         size_t bytes);

    /* These four only enqueue, on `queue`, which belongs to the session's context. They are thread-safe. */
    ktune_status (*fill)(backend_session *session, void *queue, device_buffer buffer, unsigned char byte,
                         size_t bytes);
    ktune_status (*copy)(backend_session *session, void *queue, device_buffer to, device_buffer from,
                         size_t bytes);
    ktune_status (*set_symbol)(backend_session *session, void *queue, backend_function *function,
                               size_t symbol, device_buffer from, size_t bytes);
    ktune_status (*launch)(backend_session *session, void *queue, backend_function *function,
                           const launch_description *request);

    /* Enqueues a write of host data, which it is done with on return, and is safe in graph capture.
     * Thread-safe after `prepare_store`. Both are NULL unless `has_addresses`. */
    ktune_status (*store)(backend_session *session, void *queue, device_buffer to, const void *data,
                          size_t bytes);
    ktune_status (*prepare_store)(backend_session *session);

    /* These three are thread-safe, and NULL on a backend without textures. A texture is borrowed for work on
     * one queue. `handle` is what a kernel takes. */
    ktune_status (*borrow_texture)(backend_session *session, void *queue, const ktune_texture *description,
                                   device_buffer buffer, backend_texture **texture, uint64_t *handle);
    /* Enqueues the copy of the buffer, for a texture that reads one. */
    ktune_status (*update_texture)(backend_session *session, backend_texture *texture);
    /* It lives at least until the work enqueued so far has run. Without `keep`, this may wait for that. */
    void (*return_texture)(backend_session *session, backend_texture *texture, bool keep);

    /* Writes the TENSOR_MAP_BYTES that a kernel takes by value, at any alignment. `address` is that of the
     * first element. Thread-safe, and NULL on a backend without tensor maps. */
    ktune_status (*make_tensor_map)(backend_session *session, const ktune_tensor_map *description,
                                    uint64_t address, void *map);

    /* Times on the device what is enqueued between the two. The queue is held back until `timer_stop`, so
     * that the host's launch overhead is not part of the time. */
    ktune_status (*timer_start)(backend_session *session);
    ktune_status (*timer_stop)(backend_session *session, double *milliseconds);
    /* Waits until the last launch has started, even while the timer runs. Some drivers generate machine code
     * only at that point. */
    ktune_status (*await_start)(backend_session *session);
    /* Whether other processes get the machine code that a first launch has made. May be NULL. */
    bool (*shares_machine_code)(const backend_session *session);
    /* If so, this makes `grid` the smallest that gets the same machine code. */
    void (*shrink_for_rehearsal)(const uint32_t *block, uint32_t *grid);
    ktune_status (*finish)(backend_session *session);
} backend;

extern const backend backend_cuda, backend_hip, backend_opencl, backend_vulkan;
extern const sanitizer sanitizer_cuda, sanitizer_opencl;
extern const backend *const backends[]; /* ends with NULL */

/* NULL if there is none. */
const backend *backend_named(const char *name);
/* Its default compiler. Every backend has one. */
const kernel_compiler *backend_compiler(const backend *owner);

#endif
