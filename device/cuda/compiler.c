#include "device/cuda/compiler.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/name.h"
#include "base/symbols.h"
#include "device/cuda/declarations.h"

typedef struct nvrtc_api {
#define MEMBER(member, name, optional, parameters)                                                           \
    nvrtcResult(*member) parameters; /* NOLINT(bugprone-macro-parentheses) */
    NVRTC_FUNCTIONS(MEMBER)
#undef MEMBER
} nvrtc_api;

enum { PATH_CAPACITY = 4096, MAX_ARCHITECTURES = 128 };

static struct {
    nvrtc_api call;
    int major, minor;
    char include_option[PATH_CAPACITY + 2]; /* for the toolkit's headers; may be empty */
    char library_option[PATH_CAPACITY + 8]; /* from CUDA 13 on, libcu++ and CUB have a folder of their own */
    char failure[512];
} nvrtc;

static bool try_library(const char *path)
{
#define ENTRY(member, name, optional, parameters) {#name, offsetof(nvrtc_api, member), optional},
    static const symbol symbols[] = {NVRTC_FUNCTIONS(ENTRY)};
#undef ENTRY
    void *handle = NULL;
    if (symbols_load(path, symbols, COUNT_OF(symbols), &nvrtc.call, &handle) ||
        nvrtc.call.Version(&nvrtc.major, &nvrtc.minor))
        return false;
    Dl_info found;
    if (!dladdr(dlsym(handle, "nvrtcVersion"), &found))
        return true;
    /* NVRTC loads its built-ins library without a path, which fails outside the loader's path unless that
     * library is loaded already. */
    char sibling[PATH_CAPACITY];
    int folder = (int)(file_base_name(found.dli_fname) - found.dli_fname);
    snprintf(sibling, sizeof sibling, "%.*slibnvrtc-builtins.so.%d.%d", folder, found.dli_fname, nvrtc.major,
             nvrtc.minor);
    (void)dlopen(sibling, RTLD_NOW | RTLD_LOCAL);
    static const char *const headers[] = {"../include", "../../include", "../../cuda_runtime/include"};
    for (size_t i = 0; i < COUNT_OF(headers) && !*nvrtc.include_option; i++) {
        snprintf(sibling, sizeof sibling, "%.*s%s/cuda_fp16.h", folder, found.dli_fname, headers[i]);
        if (file_exists(sibling))
            snprintf(nvrtc.include_option, sizeof nvrtc.include_option, "-I%.*s%s", folder, found.dli_fname,
                     headers[i]);
    }
    if (*nvrtc.include_option && nvrtc.major >= 13)
        snprintf(nvrtc.library_option, sizeof nvrtc.library_option, "%s/cccl", nvrtc.include_option);
    return true;
}

static bool try_toolkits(const char *pattern, const char *name)
{
    char path[PATH_CAPACITY];
    glob_t found = {0};
    bool loaded = false;
    snprintf(path, sizeof path, "%s/lib*/%s", pattern, name);
    if (glob(path, 0, NULL, &found) == 0)
        for (size_t i = found.gl_pathc; i-- > 0 && !loaded;)
            loaded = try_library(found.gl_pathv[i]);
    globfree(&found);
    return loaded;
}

static void load_once(void)
{
    static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2",
                                        "libnvrtc.so"};
    const char *chosen = getenv("KTUNE_NVRTC");
    if (chosen && *chosen) {
        if (!try_library(chosen))
            snprintf(nvrtc.failure, sizeof nvrtc.failure, "KTUNE_NVRTC: %.480s", error_message());
        return;
    }
    /* The empty string means the dynamic loader's search path. */
    const char *const roots[] = {getenv("CUDA_PATH"), getenv("CUDA_HOME"), "",
                                 "/usr/local/cuda",   "/opt/cuda",         "/usr/local/cuda-*"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        for (size_t k = 0; roots[i] && k < COUNT_OF(names); k++)
            if (*roots[i] ? try_toolkits(roots[i], names[k]) : try_library(names[k]))
                return;
    snprintf(nvrtc.failure, sizeof nvrtc.failure,
             "libnvrtc is not on the loader's path, under CUDA_PATH or in /usr/local/cuda");
}

static ktune_status load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return *nvrtc.failure ? FAIL(KTUNE_NO_DEVICE, "no CUDA compiler: %s", nvrtc.failure) : KTUNE_OK;
}

static ktune_status nvrtc_version(text *version)
{
    TRY(load());
    text_format(version, "nvrtc %d.%d", nvrtc.major, nvrtc.minor);
    return text_status(version);
}

/* The first number in [start, end) that `label` follows, or 0. Warnings use the same words without one. */
static int64_t figure_before(const char *start, const char *end, const char *label)
{
    const char *at = strstr(start, label);
    while (at && (at == start || !name_is_digit(at[-1])))
        at = strstr(at + 1, label);
    if (!at || (end && at >= end))
        return 0;
    while (at > start && name_is_digit(at[-1]))
        at--;
    return strtoll(at, NULL, 10);
}

void ptxas_read_report(const char *log, const char *lowered_name, kernel_usage *used)
{
    static const char heading[] = "Compiling entry function '";
    size_t length = strlen(lowered_name);
    for (const char *at = log; (at = strstr(at, heading));) {
        at += strlen(heading);
        if (strncmp(at, lowered_name, length) != 0 || at[length] != '\'')
            continue;
        const char *end = strstr(at, heading);
        used->registers = figure_before(at, end, " registers");
        used->shared_bytes = figure_before(at, end, " bytes smem");
        used->local_bytes = figure_before(at, end, " bytes stack frame");
        used->spill_bytes = figure_before(at, end, " bytes spill stores");
    }
}

/* The device's own architecture if NVRTC knows it; else the newest below it, as PTX. */
static ktune_status choose_architecture(int64_t capability, int *chosen)
{
    int count = 0, known[MAX_ARCHITECTURES] = {0};
    *chosen = 0;
    if (nvrtc.call.GetNumSupportedArchs(&count) || count > MAX_ARCHITECTURES ||
        nvrtc.call.GetSupportedArchs(known))
        return FAIL(KTUNE_DEVICE_FAILED, "NVRTC did not list its architectures");
    for (int i = 0; i < count; i++)
        if (known[i] <= capability)
            *chosen = MAXIMUM(*chosen, known[i]);
    if (!*chosen)
        return FAIL(KTUNE_NO_DEVICE,
                    "NVRTC %d.%d no longer compiles for sm_%lld; set KTUNE_NVRTC to an older one",
                    nvrtc.major, nvrtc.minor, (long long)capability);
    return KTUNE_OK;
}

typedef struct compilation {
    const compile_request *request;
    nvrtcProgram unit;
    arena memory;
    const char **names; /* the entry and the symbols, as expressions */
    text log;
} compilation;

/* NVRTC leaves a zero byte between the report of ptxas and its errors, which would hide them. */
static void join_log_parts(char *log, size_t length)
{
    size_t kept = 0;
    for (size_t i = 0; i < length; i++)
        if (log[i])
            log[kept++] = log[i];
    if (kept < length)
        log[kept] = '\0';
}

static ktune_status run_compiler(compilation *state, const char *architecture)
{
    const compile_request *request = state->request;
    const char **options = ARENA_NEW(&state->memory, const char *, request->option_count + 6);
    const char *cap = arena_format(&state->memory, "--maxrregcount=%lld", (long long)request->max_registers);
    if (!options || !cap || !architecture)
        return KTUNE_NO_MEMORY;
    int count = 0;
    options[count++] = architecture;
    options[count++] = "--ptxas-options=-v";
    if (nvrtc.major * 100 + nvrtc.minor >= 1209)
        options[count++] = "--no-cache"; /* a hit in its cache would print no report */
    if (*nvrtc.include_option)
        options[count++] = nvrtc.include_option;
    if (*nvrtc.library_option)
        options[count++] = nvrtc.library_option;
    if (request->max_registers)
        options[count++] = cap;
    for (size_t i = 0; i < request->option_count; i++)
        options[count++] = request->options[i];

    nvrtcResult result = nvrtc.call.CompileProgram(state->unit, count, options);
    size_t length = 0;
    nvrtc.call.GetProgramLogSize(state->unit, &length);
    char *room = text_extend(&state->log, length);
    if (!room || result == COMPILER_NO_MEMORY)
        return FAIL_MEMORY();
    nvrtc.call.GetProgramLog(state->unit, room);
    join_log_parts(room, length);
    if (result != COMPILER_BAD_SOURCE && result != COMPILER_BAD_OPTION)
        return result ? FAIL(KTUNE_DEVICE_FAILED, "NVRTC failed with error %u: %s", result, room) : KTUNE_OK;
    const char *after_report = strstr(room, "ptxas error");
    return FAIL(strstr(room, "uses too much") ? KTUNE_OUT_OF_RESOURCES : KTUNE_COMPILE_FAILED, "%s",
                after_report ? after_report : room);
}

static ktune_status write_binary(compilation *state, bool native, text *binary, kernel_usage *used)
{
    for (size_t i = 0; i <= state->request->symbol_count; i++) {
        const char *lowered = NULL;
        if (nvrtc.call.GetLoweredName(state->unit, state->names[i], &lowered))
            return FAIL(KTUNE_COMPILE_FAILED, "the source does not define '%s'", state->names[i]);
        if (i == 0) {
            ptxas_read_report(text_string(&state->log), lowered, used);
            text_append(binary, used, sizeof *used);
        }
        text_append(binary, lowered, strlen(lowered) + 1);
    }
    size_t length = 0;
    nvrtcResult result = (native ? nvrtc.call.GetCUBINSize : nvrtc.call.GetPTXSize)(state->unit, &length);
    char *room = text_extend(binary, length);
    TRY(text_status(binary));
    if (result || !length || (native ? nvrtc.call.GetCUBIN : nvrtc.call.GetPTX)(state->unit, room))
        return FAIL(KTUNE_COMPILE_FAILED,
                    "NVRTC produced no code; do the options choose another architecture?");
    return KTUNE_OK;
}

static ktune_status compile_unit(compilation *state, int64_t capability, text *binary, kernel_usage *used)
{
    const compile_request *request = state->request;
    int architecture = 0;
    TRY(choose_architecture(capability, &architecture));
    if (nvrtc.call.CreateProgram(&state->unit, request->source, "kernel.cu", 0, NULL, NULL))
        return FAIL(KTUNE_DEVICE_FAILED, "NVRTC could not create a program");
    if (!(state->names = ARENA_NEW(&state->memory, const char *, request->symbol_count + 1)))
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i <= request->symbol_count; i++) {
        state->names[i] = i ? arena_format(&state->memory, "&%s", request->symbols[i - 1]) : request->entry;
        if (!state->names[i] || nvrtc.call.AddNameExpression(state->unit, state->names[i]))
            return FAIL_MEMORY();
    }
    bool native = architecture == capability;
    TRY(run_compiler(state, arena_format(&state->memory, "--gpu-architecture=%s_%d",
                                         native ? "sm" : "compute", architecture)));
    return write_binary(state, native, binary, used);
}

static ktune_status nvrtc_compile(struct backend_session *session, const device_properties *device,
                                  const compile_request *request, text *binary, kernel_usage *used)
{
    (void)session;
    TRY(load());
    *used = (kernel_usage){0};
    compilation state = {.request = request};
    ktune_status status = compile_unit(&state, device->compute_capability, binary, used);
    if (state.unit)
        nvrtc.call.DestroyProgram(&state.unit);
    text_free(&state.log);
    arena_free(&state.memory);
    return status;
}

const kernel_compiler compiler_nvrtc = {
    .backend = "cuda",
    .version = nvrtc_version,
    .compile = nvrtc_compile,
};
