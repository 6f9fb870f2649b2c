/* ktune: the best launch configuration of a GPU kernel, for this device and this problem size.
 *
 *     ktune_open(NULL, &kt);
 *     ktune_device_open(kt, NULL, &device);
 *     ktune_kernel_open(device, "gemm", NULL, &gemm);
 *     ktune_best(gemm, (int64_t[]){m, n, k}, 3, &plan);
 *     ktune_prepare(&plan, queue);
 *     ktune_launch(&plan, queue, arguments, workspace);
 *     ktune_close(kt);
 *
 * Every function may be called from any thread at any time, except that nothing may use a handle, or a
 * plan made from it, while or after it is closed. The library never prints, exits, tunes or installs a
 * signal handler. A forked child may go on looking up, but drivers do not let it prepare or launch. */
#ifndef KTUNE_H
#define KTUNE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define KTUNE_API __attribute__((visibility("default")))
#else
#define KTUNE_API
#endif

#define KTUNE_VERSION "0.1.0"

#define KTUNE_MAX_STAGES 8
#define KTUNE_MAX_SIZES 16
#define KTUNE_MAX_PARAMETERS 48
#define KTUNE_MAX_RANK 8
#define KTUNE_MAX_MAP_RANK 5
#define KTUNE_DEFAULT_SIZE INT64_MIN /* for ktune_infer_sizes and ktune_tune: a size that is left open */
#define KTUNE_SNAPSHOT_ID_SIZE 33    /* 32 hexadecimal digits and a zero byte */

/* Later versions may add values. */
typedef enum ktune_status {
    KTUNE_OK = 0,
    KTUNE_INVALID_ARGUMENT = 1, /* the call is wrong: a NULL, an unknown name, a size out of range */
    KTUNE_INVALID_INPUT = 2,    /* a template or another file is wrong */
    KTUNE_NOT_FOUND = 3,        /* no such file, built-in or name */
    KTUNE_NO_MEMORY = 4,        /* an allocation failed on the host */
    KTUNE_NO_DEVICE = 5,        /* no such device, or its driver or compiler is missing */
    KTUNE_NO_CONFIGURATION = 6, /* no valid configuration */
    KTUNE_NOT_READY = 7,        /* ktune_launch without ktune_prepare */
    KTUNE_COMPILE_FAILED = 8,
    KTUNE_OUT_OF_RESOURCES = 9, /* the compiled kernel needs more than the device has */
    KTUNE_KERNEL_FAULT = 10,    /* a kernel crashed, and the context is lost */
    KTUNE_DEVICE_FAILED = 11,   /* any other failure of the driver */
    KTUNE_DATABASE_FAILED = 12,
    KTUNE_IO_FAILED = 13,
    KTUNE_UNDECIDED = 14, /* the solver reached its limit without an answer */
    KTUNE_INTERRUPTED = 15,
    KTUNE_NOT_TUNED = 16 /* no plan meets the view's `worst_origin` or requirement until it is tuned */
} ktune_status;

/* Where a plan came from, the most reliable first. */
typedef enum ktune_origin {
    KTUNE_ORIGIN_EXACT = 1,   /* measured for this kernel, device and size */
    KTUNE_ORIGIN_NEAREST = 2, /* this kernel and device, at the nearest size */
    KTUNE_ORIGIN_STALE =
        3, /* this device model under another driver, or another version of the kernel or its verification */
    KTUNE_ORIGIN_SIMILAR = 4, /* other devices */
    KTUNE_ORIGIN_MODEL = 5    /* the solver and the cost model, with no measurement */
} ktune_origin;

typedef enum ktune_log_level {
    KTUNE_LOG_WARNING = 1,
    KTUNE_LOG_INFO = 2,
    KTUNE_LOG_DEBUG = 3 /* only if `log_level` in ktune_tune_options asks for it */
} ktune_log_level;

/* Called on the thread that made the call. It must not call ktune, or fork. */
typedef void (*ktune_log_function)(void *context, ktune_log_level level, const char *message);

typedef enum ktune_value_kind {
    KTUNE_VALUE_INTEGER = 1,
    KTUNE_VALUE_BOOLEAN = 2,
    KTUNE_VALUE_REAL = 3,
    KTUNE_VALUE_STRING = 4
} ktune_value_kind;

/* A named value, such as a parameter's. */
typedef struct ktune_value {
    const char *name;
    ktune_value_kind kind;
    int64_t integer;    /* of an integer or a boolean */
    double real;        /* of any kind but a string */
    const char *string; /* NULL for any other kind */
} ktune_value;

typedef struct ktune ktune;
typedef struct ktune_device ktune_device;
typedef struct ktune_kernel ktune_kernel;

typedef struct ktune_stage {
    uint32_t grid[3];  /* in blocks, on every backend */
    uint32_t block[3]; /* in threads */
    uint32_t dynamic_shared_bytes;
    uint32_t index;       /* the stage's index in the template */
    uint16_t cluster[3];  /* in blocks; all 0 if the launch has no clusters */
    uint16_t cooperative; /* 1 if all its blocks must be resident at once */
} ktune_stage;

/* A plain value: copy it, keep it, share it between threads. Valid while its kernel is open. */
typedef struct ktune_plan {
    ktune_kernel *kernel;
    ktune_origin origin;
    uint32_t partial;         /* 1 if it comes from an unfinished sweep */
    uint64_t workspace_bytes; /* of device memory, for ktune_launch */
    double time_ms;           /* as measured, for KTUNE_ORIGIN_EXACT; else 0 */
    uint32_t attempt;         /* 0 from ktune_best, and one more from each ktune_next */
    uint32_t size_count;
    uint32_t stage_count; /* of the stages to launch, in order */
    uint32_t reserved_word;
    int64_t sizes[KTUNE_MAX_SIZES]; /* with the defaults filled in */
    ktune_stage stages[KTUNE_MAX_STAGES];
    uint32_t configuration[KTUNE_MAX_PARAMETERS]; /* private: see ktune_plan_int */
    uint64_t reserved[8];
} ktune_plan;

/* ---- Errors ---- */

/* Why this thread's last failed call failed. Valid until the thread's next call; never NULL. */
KTUNE_API const char *ktune_error_message(void);
KTUNE_API const char *ktune_status_name(ktune_status status);
KTUNE_API const char *ktune_origin_name(ktune_origin origin);
KTUNE_API const char *ktune_version(void); /* of the library, where KTUNE_VERSION is the header's */

/* ---- Handles ---- */

/* Zero the struct, set `struct_size` to its sizeof, and set the fields that you need. Strings are copied. */
typedef struct ktune_options {
    size_t struct_size;
    const char *database; /* or a snapshot; else KTUNE_DB, else the one in the XDG data folder */
    /* The folder for compiled kernels; else KTUNE_CACHE, else in the XDG cache folder; "" for none. */
    const char *cache;
    const char *miss_log;   /* where inexact lookups are recorded; else KTUNE_MISS_LOG; "" for nowhere */
    ktune_log_function log; /* else warnings are dropped */
    void *log_context;
} ktune_options;

/* `options` may be NULL. It opens no file: a database that cannot be read shows as a warning when a kernel
 * is opened, and then as plans of KTUNE_ORIGIN_MODEL. */
KTUNE_API ktune_status ktune_open(const ktune_options *options, ktune **kt);
/* Writes the miss log, and frees every device and kernel opened from the handle. Accepts NULL. */
KTUNE_API void ktune_close(ktune *kt);
/* Reads the database again for every open kernel. Until then, no answer changes. On failure, a kernel keeps
 * what it had. Lookups may go on meanwhile. */
KTUNE_API ktune_status ktune_refresh(ktune *kt);
/* Appends the inexact lookups (misses) since the last call to the miss log, for `ktune tune --misses`. */
KTUNE_API ktune_status ktune_write_misses(ktune *kt);

/* `name` is as on the command line, such as "cuda:0". NULL is KTUNE_DEVICE, else the first GPU, else the CPU.
 */
KTUNE_API ktune_status ktune_device_open(ktune *kt, const char *name, ktune_device **device);
KTUNE_API ktune_status ktune_device_from_opencl(ktune *kt, void *cl_device, ktune_device **device);
KTUNE_API ktune_status ktune_device_from_cuda(ktune *kt, int cu_device, ktune_device **device);
/* The CUdevice whose memory holds this address. KTUNE_INVALID_ARGUMENT if there is none. */
KTUNE_API ktune_status ktune_cuda_device_of(const void *address, int *cu_device);
/* The same two for HIP, whose devices have the numbers that hipSetDevice takes. */
KTUNE_API ktune_status ktune_device_from_hip(ktune *kt, int ordinal, ktune_device **device);
KTUNE_API ktune_status ktune_hip_device_of(const void *address, int *ordinal);
/* Of an instance of Vulkan 1.1 or later. */
KTUNE_API ktune_status ktune_device_from_vulkan(ktune *kt, void *physical_device, ktune_device **device);
KTUNE_API const char *ktune_device_name(const ktune_device *device); /* the model */

/* `name` is a built-in's name or a template's path. `settings` is NULL, or "name=value" strings and then
 * NULL. Reads the template, its sources and the database; compiles nothing. */
KTUNE_API ktune_status ktune_kernel_open(ktune_device *device, const char *name, const char *const *settings,
                                         ktune_kernel **handle);

typedef struct ktune_file {
    const char *name; /* as the template or an #include spells it */
    const char *text;
} ktune_file;

/* As ktune_kernel_open, from memory. The template is files[0]. The files are copied, and no others are read.
 * Its misses are not logged, since `ktune tune` could not find the template. */
KTUNE_API ktune_status ktune_kernel_open_memory(ktune_device *device, const ktune_file *files,
                                                size_t file_count, const char *const *settings,
                                                ktune_kernel **handle);

typedef struct ktune_file_bytes {
    const char *name;
    const void *data;
    size_t size;
} ktune_file_bytes;

/* Likewise, for a template that has data files. Nothing is decoded: text must be UTF-8 with line feeds. */
KTUNE_API ktune_status ktune_kernel_open_bytes(ktune_device *device, const ktune_file_bytes *files,
                                               size_t file_count, const char *const *settings,
                                               ktune_kernel **handle);

/* As ktune_kernel_open. If `json` is not NULL, it is the template in place of the file `name`, beside which
 * its sources are still read from disk; its misses are then not logged. If `device` is NULL, it is the
 * default one among those that the template has sources for. With a name such as "folder/<dict>", messages
 * give keys and no lines. */
KTUNE_API ktune_status ktune_kernel_open_text(ktune *kt, ktune_device *device, const char *name,
                                              const char *json, const char *const *settings,
                                              ktune_kernel **handle);

/* Zero the struct, set `struct_size`, and set the fields that should differ from the parent kernel. */
typedef struct ktune_view {
    size_t struct_size;
    /* A condition that every plan must meet, such as "LAYOUT == 'soa' and workspace_bytes <= 2**20". */
    const char *where;
    const char *tag;           /* use the results of `ktune tune --tag` */
    int cold_cache;            /* use the results of `ktune tune --cold-cache` */
    ktune_origin worst_origin; /* return KTUNE_NOT_TUNED for any worse origin */
} ktune_view;

/* A view is a kernel handle that shares its parent's compiled stages. It reads the database again. */
KTUNE_API ktune_status ktune_kernel_view(ktune_kernel *handle, const ktune_view *options,
                                         ktune_kernel **view);
/* A view with only `where` set. */
KTUNE_API ktune_status ktune_kernel_restrict(ktune_kernel *handle, const char *where, ktune_kernel **view);
/* A view for another goal. Either string may be NULL.
 * `objective` is what the winner has the least of: "time", "energy", "error", a metric of the template, or an
 * expression over those, such as "-gflops". Where nothing stored has it, the plan is the model's fastest.
 * `require` is a condition on the same names, such as "error < 1e-3", besides the parent's. Only measured
 * plans can meet it. */
KTUNE_API ktune_status ktune_kernel_for_goal(ktune_kernel *handle, const char *objective, const char *require,
                                             ktune_kernel **view);
/* Its views stay open. Accepts NULL. */
KTUNE_API void ktune_kernel_close(ktune_kernel *handle);

/* Names, in the template's order; NULL past the last. The arguments are those that ktune_launch takes. */
KTUNE_API const char *ktune_kernel_size_name(const ktune_kernel *handle, size_t index);
KTUNE_API const char *ktune_kernel_parameter_name(const ktune_kernel *handle, size_t index);
KTUNE_API const char *ktune_kernel_argument_name(const ktune_kernel *handle, size_t index);

typedef struct ktune_size_description {
    const char *name;
    int64_t min, max;
    int is_key; /* else all its values share their results */
    uint64_t reserved[4];
} ktune_size_description;

typedef struct ktune_argument_description {
    const char *name;
    const char *scalar_type;       /* with its width, such as "float32" or "bfloat16"; or "struct" */
    uint32_t lanes, element_bytes; /* 1 lane unless it is a vector; with padding */
    int is_buffer, is_read, is_written;
    int has_fill; /* the template says what it holds during tuning */
    uint64_t reserved[4];
} ktune_argument_description;

/* The library allocates it, and later versions may add members at the end. */
typedef struct ktune_description {
    const char *name;
    const char *device;   /* as ktune_device_open takes it, such as "cuda:0" */
    const char *database; /* its path, or NULL */
    const ktune_size_description *sizes;
    size_t size_count;
    const ktune_argument_description *arguments; /* those that ktune_launch takes */
    size_t argument_count;
    const ktune_value *properties; /* of the device, as expressions see them */
    size_t property_count;
} ktune_description;

/* It lives as long as the kernel. */
KTUNE_API ktune_status ktune_kernel_describe(ktune_kernel *handle, const ktune_description **description);

/* The id of the snapshot that this kernel's plans come from, as of its opening or the last refresh. Processes
 * on identical devices with the same id get the same plans. KTUNE_NOT_FOUND, and "", if it read no snapshot.
 */
KTUNE_API ktune_status ktune_kernel_snapshot_id(ktune_kernel *handle, char id[KTUNE_SNAPSHOT_ID_SIZE]);

/* ---- Plans ---- */

/* The best known configuration for these problem sizes, in the template's order; trailing ones may be left
 * out. It never compiles, launches, or touches a file. A repeated lookup of one of the last 32,768 different
 * sizes takes no lock and allocates nothing. A failure zeroes the plan. */
KTUNE_API ktune_status ktune_best(ktune_kernel *handle, const int64_t *sizes, size_t size_count,
                                  ktune_plan *plan);
/* The candidate after `plan`, for when that fails to build; KTUNE_NO_CONFIGURATION after the last. The two
 * may be the same variable. */
KTUNE_API ktune_status ktune_next(const ktune_plan *plan, ktune_plan *next);

/* The value of a parameter, a setting, a size or a derived value. A string lives as long as the kernel. */
KTUNE_API ktune_status ktune_plan_int(const ktune_plan *plan, const char *name, int64_t *result);
KTUNE_API ktune_status ktune_plan_double(const ktune_plan *plan, const char *name, double *result);
KTUNE_API ktune_status ktune_plan_string(const ktune_plan *plan, const char *name, const char **result);
KTUNE_API ktune_status ktune_plan_value(const ktune_plan *plan, const char *name, ktune_value *result);
/* How large the buffer argument `name` must be. */
KTUNE_API ktune_status ktune_plan_buffer_bytes(const ktune_plan *plan, const char *name, uint64_t *bytes);

/* ---- Launching through ktune ---- */

/* On Vulkan, a queue is the address of this struct, and a buffer's handle is the address of the next. Zero
 * them, and set what you have. ktune submits to the VkQueue, so no other thread of yours may use that during
 * a call. The VkDevice must have the features that the shaders use, and must outlive the kernel handle. */
typedef struct ktune_vulkan_queue {
    void *physical_device, *device, *queue; /* VkPhysicalDevice, VkDevice and VkQueue */
    uint32_t family;                        /* of the queue */
    uint32_t has_addresses;                 /* 1 if the device was created with bufferDeviceAddress */
    uint64_t reserved[4];
} ktune_vulkan_queue;

/* The VkBuffer needs the usage that the shader makes of it, TRANSFER_DST if a stage clears it, and
 * TRANSFER_SRC if it is read back or tuned on. */
typedef struct ktune_vulkan_buffer {
    void *buffer; /* VkBuffer */
    uint64_t offset, bytes;
    uint64_t reserved[5];
} ktune_vulkan_buffer;

/* `queue` is an in-order cl_command_queue, a CUstream or a hipStream_t. Compiles and loads the plan's stages,
 * once for each configuration and context. A CUDA context must outlive the kernel handle. */
KTUNE_API ktune_status ktune_prepare(const ktune_plan *plan, void *queue);
/* Prepares the plan of every size from `first` to `last`, each in steps of `step` (NULL for 1). They may span
 * 2^24 sizes at most. Sizes without a valid configuration are skipped. */
KTUNE_API ktune_status ktune_prepare_range(ktune_kernel *handle, const int64_t *first, const int64_t *last,
                                           const int64_t *step, size_t size_count, void *queue);
/* Enqueues every stage and does not wait, so it is safe in graph capture. `arguments` holds, in the
 * template's order, the address of each buffer's handle (cl_mem, CUdeviceptr or device pointer) and of each
 * run-time scalar. `workspace` is itself a cl_mem or a device pointer of `workspace_bytes`, or NULL if that
 * is 0. ktune makes the template's textures, tensor maps and tables of pointers from the buffers. */
KTUNE_API ktune_status ktune_launch(const ktune_plan *plan, void *queue, void *const *arguments,
                                    void *workspace);

/* ---- Arrays, for programs and bindings that leave sizes and memory to ktune ---- */

/* Of an array, in elements and with the slowest axis first. */
typedef struct ktune_shape {
    size_t rank;
    int64_t extents[KTUNE_MAX_RANK], strides[KTUNE_MAX_RANK];
} ktune_shape;

/* In both of these, `shapes` has an entry for each of the kernel's arguments, which is NULL for a scalar and
 * for a buffer that is left out. An error names the argument. */

/* `sizes` has an entry for each of the template's. Those that are KTUNE_DEFAULT_SIZE are worked out from the
 * shapes, or get their default if no shape depends on them. It refuses a shape that no plan can take. */
KTUNE_API ktune_status ktune_infer_sizes(ktune_kernel *handle, const ktune_shape *const *shapes,
                                         int64_t *sizes);
/* Whether each buffer that the plan uses is given, and has the template's `shape` and `strides`. */
KTUNE_API ktune_status ktune_plan_check_shapes(const ktune_plan *plan, const ktune_shape *const *shapes);

/* A stream or command queue, with a workspace for the launches on it. */
typedef struct ktune_queue ktune_queue;

/* One argument. Zero it, and set what you need. */
typedef struct ktune_array {
    void *data;      /* a device pointer, a cl_mem, or an address on the host; NULL leaves it out */
    uint64_t offset; /* in bytes, from there */
    int on_host;     /* a scalar always is */
    uint64_t reserved[2];
} ktune_array;

/* A queue on the kernel's device, for any kernel on that device. It may outlive them. `native` is an in-order
 * cl_command_queue, a stream or a ktune_vulkan_queue, which stays yours. NULL is a queue of ktune's own, or
 * CUDA's default stream. A default stream is that of the current context if that is on the device, and else
 * that of the primary context. */
KTUNE_API ktune_status ktune_queue_open(const ktune_kernel *handle, void *native, ktune_queue **queue);
/* A graph that has captured a launch needs the queue to stay open. Accepts NULL. */
KTUNE_API void ktune_queue_close(ktune_queue *queue);
/* As ktune_prepare. It also makes room for the plan's workspace. */
KTUNE_API ktune_status ktune_queue_prepare(ktune_queue *queue, const ktune_plan *plan);
/* As ktune_launch, with `count` arguments. Buffers on the host are copied to the device and back, unless the
 * device can use them in place, and the call then waits. */
KTUNE_API ktune_status ktune_queue_launch(ktune_queue *queue, const ktune_plan *plan,
                                          const ktune_array *arguments, size_t count);
/* Copies from the device, after the work that is in the queue. */
KTUNE_API ktune_status ktune_queue_read(ktune_queue *queue, const ktune_array *buffer, void *data,
                                        size_t bytes);
KTUNE_API ktune_status ktune_queue_wait(ktune_queue *queue);
/* Whether what is enqueued now goes into a CUDA graph. */
KTUNE_API int ktune_queue_is_capturing(ktune_queue *queue);

/* ---- Compiling and launching without ktune ---- */

/* Later versions may add values, for keys that they add to templates. */
typedef enum ktune_argument_kind {
    KTUNE_ARGUMENT_CALLER = 1,    /* ktune_launch's argument number `index` */
    KTUNE_ARGUMENT_WORKSPACE = 2, /* a buffer: `bytes` of the workspace, from `offset` */
    KTUNE_ARGUMENT_CONSTANT = 3,  /* a scalar: `bytes` at `value` */
    KTUNE_ARGUMENT_LOCAL = 4,     /* `bytes` of dynamic shared memory: a __local argument, and none in CUDA */
    KTUNE_ARGUMENT_NULL = 5,      /* a null pointer, for a buffer whose `null` holds */
    /* A buffer: `bytes` of the workspace from `offset`, into which you copy `value` with its pointers set.
     */
    KTUNE_ARGUMENT_TABLE = 6,
    /* Passed by value once its pointers are set: `value`, or the caller's number `index` if that is NULL.
     */
    KTUNE_ARGUMENT_POINTERS = 7,
    KTUNE_ARGUMENT_TEXTURE = 8,   /* a texture object, which you make from the ktune_texture at `value` */
    KTUNE_ARGUMENT_TENSOR_MAP = 9 /* a CUtensorMap, which you make from the ktune_tensor_map at `value` */
} ktune_argument_kind;

typedef struct ktune_argument {
    const char *name;
    ktune_argument_kind kind;
    uint32_t index;
    uint64_t offset, bytes;
    const void *value;
    const char *symbol; /* in `symbols`, the __constant__ variable to copy the buffer to */
    uint64_t reserved[2];
} ktune_argument;

/* At byte `at` of `holder` goes the address of `target` plus `offset` bytes, or the handle of a texture.
 * The library allocates it, and later versions may add members at the end. */
typedef struct ktune_pointer {
    const ktune_argument *holder, *target; /* the stage need not pass either; NULL for a null pointer */
    uint64_t at, offset;
} ktune_pointer;

typedef enum ktune_texture_memory {
    KTUNE_TEXTURE_LINEAR = 1,  /* the buffer itself, in one dimension */
    KTUNE_TEXTURE_PITCHED = 2, /* the buffer itself, in rows that are `pitch_bytes` apart */
    KTUNE_TEXTURE_ARRAY = 3    /* a CUDA array, into which the buffer is copied before the launch */
} ktune_texture_memory;

typedef enum ktune_channel_kind {
    KTUNE_CHANNEL_SIGNED = 1,
    KTUNE_CHANNEL_UNSIGNED = 2,
    KTUNE_CHANNEL_FLOAT = 3
} ktune_channel_kind;

typedef enum ktune_address_mode {
    KTUNE_ADDRESS_CLAMP = 0,
    KTUNE_ADDRESS_WRAP = 1,
    KTUNE_ADDRESS_MIRROR = 2,
    KTUNE_ADDRESS_BORDER = 3
} ktune_address_mode;

/* The library allocates it, and later versions may add members at the end. */
typedef struct ktune_texture {
    const ktune_argument *buffer;
    uint64_t extents[3];  /* width, height and depth in texels; 0 for an axis that it lacks */
    uint64_t pitch_bytes; /* from row to row of the buffer */
    ktune_texture_memory memory;
    ktune_channel_kind channel_kind;
    uint32_t channel_bytes, channel_count;
    ktune_address_mode address_modes[3];
    uint32_t linear_filter, normalized_coordinates, normalized_read; /* 0 or 1 */
} ktune_texture;

/* What cuTensorMapEncodeTiled takes, and so with the fastest axis first. It has no interleaving. The library
 * allocates it, and later versions may add members at the end. */
typedef struct ktune_tensor_map {
    const ktune_argument *buffer;
    uint64_t offset;         /* of its first element in the buffer, in bytes */
    const char *scalar_type; /* as in a ktune_argument_description */
    uint32_t element_bytes, rank;
    uint64_t extents[KTUNE_MAX_MAP_RANK];
    uint64_t
        stride_bytes[KTUNE_MAX_MAP_RANK]; /* the first is `element_bytes`, and the driver takes the rest */
    uint32_t box[KTUNE_MAX_MAP_RANK], element_strides[KTUNE_MAX_MAP_RANK];
    uint32_t swizzle_bytes;      /* 0, 32, 64 or 128 */
    uint32_t l2_promotion_bytes; /* 0, 64, 128 or 256 */
    uint32_t fills_with_nan;     /* 1 if what lies outside reads as NaN, and 0 if as zero */
} ktune_tensor_map;

/* The library allocates it, and later versions may add members at the end. */
typedef struct ktune_source {
    /* The macros that it uses, then the source with its includes expanded and without host code. For a source
     * that needs nvcc, this may be NULL or may not compile: then compile your own files, with `macros`. */
    const char *text;
    const char *macros; /* a #define line for every setting, parameter and define of the stage */
    const char *entry;
    const char *const *options; /* for the compiler */
    size_t option_count;
    int64_t max_registers;           /* 0 for no limit */
    const ktune_argument *arguments; /* of the kernel, in order */
    size_t argument_count;
    const ktune_argument *cleared; /* buffers to zero before the launch */
    size_t cleared_count;
    const ktune_argument *symbols;
    size_t symbol_count;
} ktune_source;

/* Everything needed to compile and launch plan->stages[stage]. */
KTUNE_API ktune_status ktune_plan_source(const ktune_plan *plan, size_t stage, ktune_source **source);
/* The pointers that you must set, in every argument of KTUNE_ARGUMENT_TABLE or KTUNE_ARGUMENT_POINTERS that
 * the stage reaches; NULL past the last. They live as long as the source. */
KTUNE_API const ktune_pointer *ktune_source_pointer(const ktune_source *source, size_t index);
KTUNE_API void ktune_source_free(ktune_source *source);

/* Laid out as a VkSpecializationMapEntry. */
typedef struct ktune_module_constant {
    uint32_t id, offset;
    size_t bytes;
} ktune_module_constant;

/* Later versions may add values. */
typedef enum ktune_parameter_kind {
    KTUNE_PARAMETER_STORAGE_BUFFER = 1,
    KTUNE_PARAMETER_UNIFORM_BUFFER = 2,
    KTUNE_PARAMETER_PUSH_CONSTANT = 3 /* a scalar's first `bytes`, or a buffer's device address */
} ktune_parameter_kind;

typedef struct ktune_module_parameter {
    const char *name; /* in the shader; "" if the module has no names */
    ktune_parameter_kind kind;
    uint32_t set, binding, element; /* of a buffer; the last is 0 unless the binding is an array */
    uint32_t offset, bytes;         /* of a push constant */
    uint64_t reserved[2];
} ktune_module_parameter;

/* What a Vulkan compute pipeline is made of. The library allocates it, and later versions may add members at
 * the end. */
typedef struct ktune_module {
    const uint32_t *code; /* SPIR-V */
    size_t code_bytes;
    const char *entry;
    /* These four are a VkSpecializationInfo's. They include the local size, where that is a constant. */
    const ktune_module_constant *constants;
    size_t constant_count;
    const void *constant_data;
    size_t constant_bytes;
    const ktune_module_parameter *parameters; /* where each of ktune_source's `arguments` goes */
    size_t parameter_count;
    uint32_t push_constant_bytes;
    uint32_t subgroup_size; /* that the pipeline must ask for; 0 for none */
} ktune_module;

/* The module of plan->stages[stage], on Vulkan. GLSL is compiled, unless the cache has it. */
KTUNE_API ktune_status ktune_plan_module(const ktune_plan *plan, size_t stage, ktune_module **module);
KTUNE_API void ktune_module_free(ktune_module *module);

#ifdef __cplusplus
}
#endif

#endif
