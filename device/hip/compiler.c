#include "device/hip/compiler.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/fork_guard.h"
#include "base/name.h"
#include "device/amd.h"
#include "device/hip/comgr.h"
#include "device/hip/declarations.h"
#include "device/hip/options.h"
#include "device/hip/rocm.h"
#include "device/hip/signature.h"

/* ---- The library ---- */

static struct hiprtc_api {
    HIPRTC_FUNCTIONS(HIP_MEMBER)
} hiprtc;

/* It lasts as long as the process. */
static struct {
    arena memory;
    const char *version, *headers; /* the second is ROCm's include folder, or NULL */
    char path[PATH_MAX];
    char failure[512], comgr_failure[512];
} installed;

static void find_headers(const char *library)
{
    const char *homes[] = {file_beside(&installed.memory, library, ".."), getenv("ROCM_PATH"),
                           getenv("HIP_PATH"), "/opt/rocm"};
    for (size_t i = 0; i < COUNT_OF(homes) && !installed.headers; i++) {
        const char *marker =
            homes[i] ? arena_format(&installed.memory, "%s/include/hip/hip_runtime.h", homes[i]) : NULL;
        if (marker && file_exists(marker))
            installed.headers = arena_format(&installed.memory, "%s/include", homes[i]);
    }
}

/* hiprtcVersion gives 9.0 for every release. The file's name has the real version, except in some wheels. */
static ktune_status read_version(const char *path)
{
    struct stat file = {0};
    const char *number = strstr(file_base_name(path), ".so.");
    if (number && strchr(number + strlen(".so."), '.'))
        installed.version = arena_format(&installed.memory, "hiprtc %.24s", number + strlen(".so."));
    else
        installed.version = arena_format(&installed.memory, "hiprtc of %lld bytes",
                                         stat(path, &file) ? 0 : (long long)file.st_size);
    return installed.version ? KTUNE_OK : FAIL_MEMORY();
}

static ktune_status open_library(void)
{
#define ENTRY(result, member, name, optional, parameters)                                                    \
    {#name, offsetof(struct hiprtc_api, member), optional},
    static const symbol symbols[] = {HIPRTC_FUNCTIONS(ENTRY)};
#undef ENTRY
    /* In early versions of ROCm 5 it is part of the runtime. */
    static const rocm_library compiler = {
        "KTUNE_HIPRTC",
        {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", "libhiprtc.so", "libamdhip64.so.5"},
        "libhiprtc is not on the loader's path, under ROCM_PATH or in /opt/rocm; install hip-runtime-amd, "
        "from "
        "ROCm or conda-forge",
        symbols,
        COUNT_OF(symbols)};
    void *handle = NULL;
    Dl_info found;
    TRY(rocm_load(&compiler, &hiprtc, &handle));
    if (!dladdr(dlsym(handle, "hiprtcCreateProgram"), &found) || !realpath(found.dli_fname, installed.path))
        return FAIL(KTUNE_NO_DEVICE, "the loader does not know where libhiprtc is");
    find_headers(installed.path);
    return read_version(installed.path);
}

static void open_once(void)
{
    if (open_library())
        snprintf(installed.failure, sizeof installed.failure, "no HIP compiler: %.480s", error_message());
}

static void open_comgr_once(void)
{
    if (comgr_load(installed.path))
        snprintf(installed.comgr_failure, sizeof installed.comgr_failure, "no HIP compiler: %.480s",
                 error_message());
}

/* comgr is loaded only for a device. Debian's aborts a process that also loads an OpenCL driver with the same
 * LLVM, as a listing of all devices does. */
static ktune_status require_compiler(const device_properties *device)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT, comgr_once = PTHREAD_ONCE_INIT;
    fork_guard_enter();
    pthread_once(&once, open_once);
    if (device && !*installed.failure)
        pthread_once(&comgr_once, open_comgr_once);
    fork_guard_leave();
    if (*installed.failure)
        return FAIL(KTUNE_NO_DEVICE, "%s", installed.failure);
    if (device && *installed.comgr_failure)
        return FAIL(KTUNE_NO_DEVICE, "%s", installed.comgr_failure);
    if (device && !comgr_knows(device->arch))
        return FAIL(KTUNE_NO_DEVICE,
                    "%s does not know the architecture '%s'; install a ROCm that does, or set "
                    "KTUNE_HIPRTC to its libhiprtc",
                    installed.version, device->arch);
    return KTUNE_OK;
}

static ktune_status version(const device_properties *device, text *out)
{
    TRY(require_compiler(device));
    text_add(out, installed.version);
    return text_status(out);
}

/* A profile and a GPU of its architecture have the same. */
static void hash_target(const device_properties *device, const compile_request *request, hash *state)
{
    static const char *const variables[] = {"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND",
                                            "GPU_ENABLE_WGP_MODE"};
    (void)request;
    hash_string(state, device->arch);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        hash_string(state, getenv(variables[i]));
}

/* ---- One compilation ---- */

typedef struct compilation {
    const device_properties *device;
    const compile_request *request;
    bool asks_signature;
    hiprtcProgram unit;
    hip_options options;
    text source, log, code;
} compilation;

static const char *name_expression(compilation *state, size_t number)
{
    const compile_request *request = state->request;
    return number ? arena_format(&state->options.memory, "&%s", request->symbols[number - 1])
                  : request->entry;
}

/* There is no option that caps registers. A kernel's attribute asks for room for so many waves instead. */
static ktune_status write_source(compilation *state)
{
    const hip_options *options = &state->options;
    int64_t waves = options->max_registers > 0
                        ? amd_waves_for_registers(state->device, options->wave_size, options->max_registers)
                        : 0;
    if (waves)
        text_format(
            &state->source,
            "#undef __global__\n#define __global__ __attribute__((global, amdgpu_waves_per_eu(%lld)))\n"
            "#line 1\n",
            (long long)waves);
    text_add(&state->source, state->request->source ? state->request->source : state->request->tree.root);
    /* Unless host code names a static variable, the compiler takes it for one that never changes. */
    for (size_t i = 0; i < state->request->symbol_count; i++)
        text_format(&state->source,
                    "\n#line 1 \"symbols\"\n__host__ const void *ktune_use_%zu() { return &%s; }", i,
                    state->request->symbols[i]);
    if (state->asks_signature)
        hip_ask_signature(state->request->entry, &state->source);
    text_add(&state->source, "\n#line 1 \"entry\"\n"); /* hipRTC appends the names that it is asked for */
    return text_status(&state->source);
}

static ktune_status create_program(compilation *state)
{
    const source_tree *tree = &state->request->tree;
    size_t count = state->request->source ? 0 : tree->header_count;
    const char **texts = ARENA_NEW(&state->options.memory, const char *, count + 1);
    const char **names = ARENA_NEW(&state->options.memory, const char *, count + 1);
    TRY(texts && names ? write_source(state) : KTUNE_NO_MEMORY);
    for (size_t i = 0; i < count; i++) {
        texts[i] = *tree->headers[i].text ? tree->headers[i].text : "\n"; /* it refuses an empty one */
        names[i] = tree->headers[i].name;
    }
    if (hiprtc.CreateProgram(&state->unit, state->source.data, "kernel.hip", (int)count, count ? texts : NULL,
                             count ? names : NULL))
        return FAIL(KTUNE_DEVICE_FAILED, "hipRTC could not create a program");
    for (size_t i = 0; i <= state->request->symbol_count; i++) {
        const char *name = name_expression(state, i);
        if (!name || hiprtc.AddNameExpression(state->unit, name))
            return FAIL_MEMORY();
    }
    return KTUNE_OK;
}

/* Each compilation has a temporary folder, whose name would make equal errors look different. */
static void remove_folders(char *log)
{
    for (char *at = log; (at = strstr(at, "/comgr-"));) {
        char *start = at, *inner = strchr(at + 1, '/'), *end = inner ? strchr(inner + 1, '/') : NULL;
        while (start > log && !strchr(" \n'\"", start[-1]))
            start--;
        if (end && !memchr(at, '\n', (size_t)(end - at)))
            at = memmove(start, end + 1, strlen(end + 1) + 1);
        else
            at++;
    }
}

static ktune_status refuse(const compilation *state, const char *log)
{
    static const char *const signs_of_a_gap[] = {"file not found", "undeclared", "unknown ",
                                                 "no member",      " in asm",    "invalid instruction"};
    bool lacks_something = false;
    for (size_t i = 0; i < COUNT_OF(signs_of_a_gap); i++)
        lacks_something = lacks_something || strstr(log, signs_of_a_gap[i]);
    if (strstr(log, "local memory (") || strstr(log, "local memory limit exceeded") ||
        strstr(log, "stack frame size ("))
        return FAIL(KTUNE_OUT_OF_RESOURCES, "%s", log);
    /* It comes first, since a long log is cut short. */
    const char *hint = "";
    if (lacks_something && strstr(state->source.data, "#define KTUNE_RENAMES_CUDA"))
        hint = "(This CUDA source is compiled as HIP. If it needs more than renaming, as inline PTX and "
               "NVIDIA's libraries do, give the stage a source under \"hip\".)\n";
    else if (strstr(log, "file not found") && !installed.headers)
        hint = "(If that header is one of ROCm's: its headers are not installed, or ROCM_PATH does not lead "
               "to them.)\n";
    return FAIL(KTUNE_COMPILE_FAILED, "%s%s", hint, log);
}

static ktune_status run_compiler(compilation *state)
{
    size_t length = 0;
    hiprtcResult result =
        hiprtc.CompileProgram(state->unit, (int)state->options.words.count, state->options.words.items);
    if (!result)
        return KTUNE_OK;
    hiprtc.GetProgramLogSize(state->unit, &length);
    char *log = text_extend(&state->log, length + 1);
    if (!log || result == HIPRTC_NO_MEMORY)
        return FAIL_MEMORY();
    memset(log, 0, length + 1); /* its copy has no terminator */
    if (length)
        hiprtc.GetProgramLog(state->unit, log);
    remove_folders(log);
    if (*log && (result == HIPRTC_BAD_SOURCE || result == HIPRTC_BAD_OPTION))
        return refuse(state, log);
    return FAIL(KTUNE_DEVICE_FAILED, "hipRTC failed with error %u: %s", result,
                *log ? log : "it gives no reason; it needs a temporary folder that it can write to");
}

/* hipRTC does not tell the lowered name of a static variable. NULL if there is none outside a namespace. */
static const char *find_static(compilation *state, const char *name)
{
    const char *lowered = arena_format(&state->options.memory, "_ZL%zu%s", strlen(name), name);
    return lowered && memmem(state->code.data, state->code.length, lowered, strlen(lowered) + 1) ? lowered
                                                                                                 : NULL;
}

static ktune_status write_binary(compilation *state, text *binary, kernel_usage *used)
{
    size_t length = 0;
    hiprtcResult result = hiprtc.GetCodeSize(state->unit, &length);
    char *room = text_extend(&state->code, length);
    TRY(text_status(&state->code));
    if (result || !length || hiprtc.GetCode(state->unit, room))
        return FAIL(KTUNE_COMPILE_FAILED, "hipRTC produced no code with these options");
    for (size_t i = 0; i <= state->request->symbol_count; i++) {
        const char *name = name_expression(state, i), *lowered = NULL;
        TRY(name ? KTUNE_OK : KTUNE_NO_MEMORY);
        if (hiprtc.GetLoweredName(state->unit, name, &lowered) &&
            !(i && (lowered = find_static(state, name + 1))))
            return FAIL(KTUNE_COMPILE_FAILED, "the source does not define '%s'", name);
        if (i == 0) {
            hip_kernel kernel;
            ktune_status status = comgr_read_kernel(state->device, &state->code, lowered, &kernel);
            TRY(status == KTUNE_NOT_FOUND ? FAIL(KTUNE_COMPILE_FAILED, "'%s' is not a kernel", name)
                                          : status);
            *used = kernel.used;
            text_append(binary, &kernel, sizeof kernel);
        }
        text_append(binary, lowered, strlen(lowered) + 1);
    }
    text_append(binary, room, length);
    return text_status(binary);
}

static ktune_status compile_in(compilation *state, text *binary, kernel_usage *used)
{
    compile_report *report = state->request->report;
    TRY(require_compiler(state->device));
    if (report) {
        report->compiler = installed.version;
        report->read_tree = !state->request->source;
    }
    TRY(hip_options_make(state->device, state->request, installed.headers, &state->options));
    TRY(create_program(state));
    TRY(run_compiler(state));
    TRY(write_binary(state, binary, used));
    return state->asks_signature ? hip_read_signature(&state->code, report) : KTUNE_OK;
}

static ktune_status compile_once(compilation state, text *binary, kernel_usage *used)
{
    *used = (kernel_usage){0};
    ktune_status status = compile_in(&state, binary, used);
    if (state.unit)
        hiprtc.DestroyProgram(&state.unit);
    hip_options_free(&state.options);
    text_free(&state.source);
    text_free(&state.log);
    text_free(&state.code);
    return status;
}

static ktune_status compile(struct backend_session *session, const device_properties *device,
                            const compile_request *request, text *binary, kernel_usage *used)
{
    (void)session;
    compilation fresh = {.device = device, .request = request, .asks_signature = request->report != NULL};
    ktune_status status = compile_once(fresh, binary, used);
    fresh.asks_signature = false;
    return hip_blames_signature(status) ? compile_once(fresh, binary, used) : status;
}

const kernel_compiler compiler_hiprtc = {
    .backend = "hip",
    .version = version,
    .hash_target = hash_target,
    .compile = compile,
};
