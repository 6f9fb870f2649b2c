/* NVRTC, a library that compiles device code alone. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/symbols.h"
#include "device/cuda/binary.h"
#include "device/cuda/compiler.h"
#include "device/cuda/declarations.h"
#include "device/cuda/options.h"
#include "device/cuda/ptx.h"
#include "device/cuda/ptxas.h"

typedef struct nvrtc_library {
#define MEMBER(member, name, optional, parameters)                                                           \
    nvrtcResult(*member) parameters; /* NOLINT(bugprone-macro-parentheses) */
    NVRTC_FUNCTIONS(MEMBER)
#undef MEMBER
    const char *folders[5]; /* of the toolkit's headers; ends with NULL */
} nvrtc_library;

static ktune_status find_headers(arena *memory, const char *path, nvrtc_library *library)
{
    static const char *const homes[] = {"../include", "../../include", "../../cuda_runtime/include",
                                        "../targets/x86_64-linux/include", "../targets/sbsa-linux/include"};
    /* CUDA 13 has a folder for libcu++ and CUB. CUDA 12 has a wheel for those, and another for crt/. */
    static const char *const others[][2] = {{"cccl", "cuda/std/version"},
                                            {"../../cuda_cccl/include", "cuda/std/version"},
                                            {"../../cuda_nvcc/include", "crt/mma.h"}};
    const char **next = library->folders;
    for (size_t i = 0; i < COUNT_OF(homes) && next == library->folders; i++) {
        const char *folder = file_beside(memory, path, homes[i]);
        const char *marker = folder ? arena_format(memory, "%s/cuda_fp16.h", folder) : NULL;
        if (!marker)
            return KTUNE_NO_MEMORY;
        if (file_exists(marker))
            *next++ = folder;
    }
    for (size_t i = 0; i < COUNT_OF(others) && *library->folders; i++) {
        const char *folder = arena_format(memory, "%s/%s", *library->folders, others[i][0]);
        const char *marker = folder ? arena_format(memory, "%s/%s", folder, others[i][1]) : NULL;
        if (!marker)
            return KTUNE_NO_MEMORY;
        if (file_exists(marker))
            *next++ = folder;
    }
    return KTUNE_OK;
}

static ktune_status open_library(arena *memory, installation *copy)
{
#define ENTRY(member, name, optional, parameters) {#name, offsetof(nvrtc_library, member), optional},
    static const symbol symbols[] = {NVRTC_FUNCTIONS(ENTRY)};
#undef ENTRY
    void *handle = NULL;
    nvrtc_library *library = copy->details = ARENA_NEW(memory, nvrtc_library, 1);
    TRY(library ? symbols_load(copy->path, symbols, COUNT_OF(symbols), library, &handle) : KTUNE_NO_MEMORY);
    if (library->Version(&copy->major, &copy->minor) ||
        library->GetNumSupportedArchs(&copy->architecture_count) ||
        copy->architecture_count > MAX_ARCHITECTURES || library->GetSupportedArchs(copy->architectures))
        return FAIL(KTUNE_NO_DEVICE, "%s does not tell its version and architectures", copy->path);
    Dl_info found;
    if (!dladdr(dlsym(handle, "nvrtcVersion"), &found))
        return KTUNE_OK;
    /* NVRTC loads its built-ins library without a path, which fails outside the loader's path unless that
     * library is loaded already. */
    const char *name = arena_format(memory, "libnvrtc-builtins.so.%d.%d", copy->major, copy->minor);
    const char *builtins = name ? file_beside(memory, found.dli_fname, name) : NULL;
    if (!builtins)
        return KTUNE_NO_MEMORY;
    (void)dlopen(builtins, RTLD_NOW | RTLD_LOCAL);
    return find_headers(memory, found.dli_fname, library);
}

static toolkit_search search = {
    .title = "NVRTC",
    .variable = "KTUNE_NVRTC",
    .names = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"},
    .absent = "libnvrtc is not on the loader's path, under CUDA_PATH, in /usr/local/cuda or in NVIDIA's "
              "wheels; install the CUDA toolkit, or `pip install 'cuda-toolkit[nvrtc]'`",
    .open = open_library,
    .lock = PTHREAD_MUTEX_INITIALIZER,
};

static ktune_status version(const device_properties *device, text *out)
{
    cuda_target target;
    TRY(toolkit_choose(&search, device, &target));
    text_format(out, "nvrtc %d.%d", target.compiler->major, target.compiler->minor);
    return text_status(out);
}

typedef struct compilation {
    const compile_request *request;
    cuda_target target;
    const nvrtc_library *call;
    nvrtcProgram unit;
    option_list options;
    arena memory;
    const char **names; /* the entry and the symbols, as expressions */
    text source, log, ptx;
} compilation;

static ktune_status create_program(compilation *state, bool asks_signature)
{
    const compile_request *request = state->request;
    size_t count = request->source ? 0 : request->tree.header_count;
    const char **texts = ARENA_NEW(&state->memory, const char *, 2 * count + 1);
    state->names = ARENA_NEW(&state->memory, const char *, request->symbol_count + 1);
    text_add(&state->source, request->source ? request->source : request->tree.root);
    if (asks_signature)
        ptx_ask_signature(request->entry, &state->source);
    TRY(texts && state->names ? text_status(&state->source) : KTUNE_NO_MEMORY);
    for (size_t i = 0; i < count; i++) {
        texts[i] = request->tree.headers[i].text;
        texts[count + i] = request->tree.headers[i].name;
    }
    if (state->call->CreateProgram(&state->unit, text_string(&state->source), "kernel.cu", (int)count,
                                   count ? texts : NULL, count ? texts + count : NULL))
        return FAIL(KTUNE_DEVICE_FAILED, "NVRTC could not create a program");
    for (size_t i = 0; i <= request->symbol_count; i++) {
        state->names[i] = i ? arena_format(&state->memory, "&%s", request->symbols[i - 1]) : request->entry;
        if (!state->names[i] || state->call->AddNameExpression(state->unit, state->names[i]))
            return FAIL_MEMORY();
    }
    return KTUNE_OK;
}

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

static ktune_status run_compiler(compilation *state)
{
    /* These are for host code, and NVRTC always optimises. */
    static const char *const unwanted[] = {"-O", "--optimize", NULL};
    option_list *options = &state->options;
    option_add(options, "--ptxas-options=-v");
    if (state->target.compiler->major * 100 + state->target.compiler->minor >= 1209)
        option_add(options, "--no-cache"); /* a hit in its cache would print no report */
    for (const char *const *folder = state->call->folders; *folder; folder++)
        option_add(options, "-I%s", *folder);
    option_add_request(options, &state->target, state->request, !state->request->source, unwanted);
    if (options->failed)
        return FAIL_MEMORY();

    nvrtcResult result =
        state->call->CompileProgram(state->unit, (int)options->words.count, options->words.items);
    size_t length = 0;
    state->call->GetProgramLogSize(state->unit, &length);
    char *room = text_extend(&state->log, length);
    if (!room || result == COMPILER_NO_MEMORY)
        return FAIL_MEMORY();
    state->call->GetProgramLog(state->unit, room);
    join_log_parts(room, length);
    if (result == COMPILER_BAD_SOURCE || result == COMPILER_BAD_OPTION)
        return ptxas_fail(room);
    return result ? FAIL(KTUNE_DEVICE_FAILED, "NVRTC failed with error %u: %s", result, room) : KTUNE_OK;
}

static ktune_status append_code(const compilation *state, bool native, text *out)
{
    size_t length = 0;
    nvrtcResult result = (native ? state->call->GetCUBINSize : state->call->GetPTXSize)(state->unit, &length);
    char *room = text_extend(out, length);
    TRY(text_status(out));
    if (result || !length || (native ? state->call->GetCUBIN : state->call->GetPTX)(state->unit, room))
        return FAIL(KTUNE_COMPILE_FAILED, "NVRTC produced no code with these options");
    return KTUNE_OK;
}

static ktune_status write_binary(compilation *state, text *binary, kernel_usage *used)
{
    TRY(append_code(state, false, &state->ptx));
    ptx_restore_file_names(&state->ptx);
    for (size_t i = 0; i <= state->request->symbol_count; i++) {
        const char *lowered = NULL;
        if (state->call->GetLoweredName(state->unit, state->names[i], &lowered))
            return FAIL(KTUNE_COMPILE_FAILED, "the source does not define '%s'", state->names[i]);
        if (i == 0) {
            ptxas_read_report(text_string(&state->log), lowered, used);
            used->max_threads = ptx_max_threads(text_string(&state->ptx), lowered);
            text_append(binary, used, sizeof *used);
        }
        text_append(binary, lowered, strlen(lowered) + 1);
    }
    TRY(state->target.native ? append_code(state, true, binary) : KTUNE_OK);
    return cuda_binary_finish(binary, text_string(&state->ptx));
}

static ktune_status compile_in(compilation *state, const device_properties *device, bool asks_signature,
                               text *binary, kernel_usage *used)
{
    compile_report *report = state->request->report;
    TRY(toolkit_choose(&search, device, &state->target));
    const installation *copy = state->target.compiler;
    state->call = copy->details;
    if (report) {
        report->read_tree = !state->request->source;
        if (!(report->compiler = arena_format(report->memory, "nvrtc %d.%d", copy->major, copy->minor)))
            return KTUNE_NO_MEMORY;
    }
    TRY(create_program(state, asks_signature));
    TRY(run_compiler(state));
    TRY(write_binary(state, binary, used));
    TRY(asks_signature ? ptx_read_signature(text_string(&state->ptx), report) : KTUNE_OK);
    return ptxas_check_shared(device, state->options.asks_for_specific, used);
}

static ktune_status compile_once(const device_properties *device, const compile_request *request,
                                 bool asks_signature, text *binary, kernel_usage *used)
{
    compilation state = {.request = request};
    *used = (kernel_usage){0};
    ktune_status status = compile_in(&state, device, asks_signature, binary, used);
    if (state.unit)
        state.call->DestroyProgram(&state.unit);
    option_list_free(&state.options);
    text_free(&state.source);
    text_free(&state.log);
    text_free(&state.ptx);
    arena_free(&state.memory);
    return status;
}

static ktune_status compile(struct backend_session *session, const device_properties *device,
                            const compile_request *request, text *binary, kernel_usage *used)
{
    (void)session;
    ktune_status status = compile_once(device, request, request->report != NULL, binary, used);
    return ptx_blames_signature(status) ? compile_once(device, request, false, binary, used) : status;
}

const kernel_compiler compiler_nvrtc = {
    .name = "nvrtc",
    .backend = "cuda",
    .version = version,
    .hash_target = cuda_hash_target,
    .compile = compile,
};
