/* A compiler turns source into a binary that its backend loads. A backend has one or more. */
#ifndef DEVICE_COMPILER_H
#define DEVICE_COMPILER_H

#include <stdbool.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "device/occupancy.h"
#include "device/reflection.h"

struct backend_session;

enum { SOURCE_MAX_PARENTS = 8 }; /* how many times ".." may stand in the name of a header */

typedef struct source_header {
    const char *name, *text; /* the name is a relative path, as an #include spells it */
    bool is_stand_in;        /* for a system header, and only for a compiler that lacks those */
} source_header;

/* The user's files with their host code, for a compiler that follows includes. It needs no file on disk
 * besides these and the system's. */
typedef struct source_tree {
    const char *root; /* the text to compile; NULL if there is no tree */
    const source_header *headers;
    size_t header_count;
    const char *const *options; /* without those that name the user's folders and files */
    size_t option_count;
    bool is_preferred; /* without the system's headers, the source might compile to other code */
} source_tree;

typedef struct compiled_parameter {
    const char *type;              /* as the compiler spells it, with no macro or typedef left */
    uint32_t bytes, pointee_bytes; /* the second is 0 unless it points to a complete type */
    const char *name;              /* NULL where only the source tells */
} compiled_parameter;

/* What a compiler tells beyond the binary. Set `memory`, and leave the rest zero. */
typedef struct compile_report {
    arena *memory;
    const char *compiler;    /* its name and version; NULL if it is part of the driver */
    const char *passed_over; /* why a quicker compiler was not used, or NULL */
    bool read_tree;
    bool from_cache;
    const char *not_cached;               /* why the cache could not be written, or NULL */
    const compiled_parameter *parameters; /* the entry's; NULL if the compiler does not tell */
    size_t parameter_count;
    hash constants;             /* the values that the code was really given */
    const char *idle_constants; /* the request's that it has none for, with a blank after each; or NULL */
} compile_report;

/* A value for a specialization constant. */
typedef struct compile_constant {
    const char *name; /* or its number */
    bool must_exist, is_real;
    int64_t integer;
    double real;
} compile_constant;

typedef struct compile_request {
    /* One text that includes none of the user's files, and has no host code. NULL if there is only a tree. */
    const char *source;
    const char *module; /* the user's compiled code, which goes before `source`; or NULL */
    size_t module_bytes;
    const char *const *options;
    size_t option_count;
    source_tree tree;
    const compile_constant *constants; /* they do not change the binary. A later one goes before an earlier */
    size_t constant_count;
    const char *entry;
    const char *const *symbols; /* variables in constant memory that the host sets */
    size_t symbol_count;
    int64_t max_registers; /* 0 for no limit */
    int64_t warp_size;     /* 0 for the device's own */
    bool dynamic_shared;   /* a launch may ask for dynamic shared memory */
    bool with_lines;       /* an interpreter of the binary can tell each instruction's source line */
    /* Of the launch, for a driver that makes machine code for each block shape; NULL where it is unknown. */
    const uint32_t *grid, *block;
    bool may_omit_binary;    /* where the driver has a cache of its own, and its binary is dear */
    size_t programs_to_keep; /* in the session, if one thread uses it, to be loaded again at no cost */
    bool is_for_caller;      /* who makes the machine code, so ktune must open no device for it */
    const struct kernel_compiler *compiler;
    compile_report *report; /* or NULL */
} compile_request;

/* The resources that a compiled kernel uses; 0 where the compiler or driver does not report one. */
typedef struct kernel_usage {
    int64_t registers, shared_bytes, local_bytes, spill_bytes, max_threads;
    warp_usage warps;
} kernel_usage;

typedef struct kernel_compiler {
    const char *name;     /* in a template; NULL for a backend's only compiler */
    const char *backend;  /* the name of the backend that loads its binaries */
    bool needs_device;    /* else it also compiles for a profile, and takes a NULL session */
    bool opens_gpu;       /* where one is present, although it does not need it */
    bool splits_options;  /* at blanks, so it cannot be given the path of a folder */
    bool keeps_host_code; /* it compiles the tree wherever there is one */
    bool chooses;         /* among other compilers, so only a compilation shows which one a source gets */
    /* The language's probe kernel, compiled, if users can bring modules where it is not installed. */
    const char *probe_module;
    size_t probe_module_bytes;
    /* Appends its name and version, or nothing if it is part of the driver. Fails if none is installed that
     * suits the device, which may be NULL for any. */
    ktune_status (*version)(const device_properties *device, text *version);
    /* Adds what decides a binary besides the code, the options and the version. */
    void (*hash_target)(const device_properties *device, const compile_request *request, hash *state);
    /* Whether it would now rather use another compiler than the one that `report` names. May be NULL. */
    bool (*would_choose_another)(const device_properties *device, const compile_request *request,
                                 const compile_report *report);
    /* Another process can load the binary.
     * KTUNE_COMPILE_FAILED has the compiler's log as its message, and KTUNE_OUT_OF_RESOURCES means that the
     * kernel does not fit the device. */
    ktune_status (*compile)(struct backend_session *session, const device_properties *device,
                            const compile_request *request, text *binary, kernel_usage *used);
    /* For a binary that serves all values of the request's constants, fresh or from the cache: sets `used`
     * and the report's parameters for these values, or fails as `compile` does. Both may be NULL. */
    ktune_status (*specialize)(struct backend_session *session, const device_properties *device,
                               const compile_request *request, const text *binary, kernel_usage *used);
    /* What ktune_plan_module gives, in `memory`. */
    ktune_status (*describe_module)(const device_properties *device, const compile_request *request,
                                    const text *binary, arena *memory, ktune_module *module);
    /* All that a binary tells of itself, in `memory`. For a request's `module`, a NULL entry stands for its
     * only one. NULL where only the source tells what a kernel takes. */
    ktune_status (*reflect)(const compile_request *request, const text *binary, arena *memory,
                            module_reflection *result);
} kernel_compiler;

/* Ends with NULL. A backend's first is its default. */
extern const kernel_compiler *const compiler_table[];

#endif
