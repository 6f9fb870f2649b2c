/* nvcc, a program that also reads host code. It runs twice: to PTX, which tells the entry's lowered name, and
 * from there to a cubin of that entry alone. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/name.h"
#include "base/program.h"
#include "base/temporary.h"
#include "device/cuda/binary.h"
#include "device/cuda/compiler.h"
#include "device/cuda/options.h"
#include "device/cuda/ptx.h"
#include "device/cuda/ptxas.h"

/* Deep enough for a header whose name starts with SOURCE_MAX_PARENTS times "../". */
#define HEADERS "1/2/3/4/5/6/7/8/"
#define FRONT_END_SUMMARY "detected in the compilation of"

enum { MAX_OUTPUT_BYTES = 1 << 30 };

static ktune_status open_program(arena *memory, installation *copy)
{
    text said = {0};
    ktune_status status = KTUNE_NO_MEMORY;
    if (!(copy->path = file_absolute(memory, copy->path)) ||
        (status = program_run((const char *[]){copy->path, "--version", NULL}, NULL, &said)) ||
        (status = program_run((const char *[]){copy->path, "--list-gpu-code", NULL}, NULL, &said)))
        goto done;
    char *at = strstr(text_string(&said), "release ");
    if (at) {
        copy->major = (int)strtol(at + strlen("release "), &at, 10);
        copy->minor = *at == '.' ? (int)strtol(at + 1, &at, 10) : 0;
    }
    while (at && (at = strstr(at, "\nsm_")) && copy->architecture_count < MAX_ARCHITECTURES)
        copy->architectures[copy->architecture_count++] = (int)strtol(at + strlen("\nsm_"), &at, 10);
    if (!copy->major || !copy->architecture_count)
        status = FAIL(KTUNE_NO_DEVICE, "%s does not tell its version and architectures", copy->path);
done:
    text_free(&said);
    return status;
}

static toolkit_search search = {
    .title = "nvcc",
    .variable = "KTUNE_NVCC",
    .is_program = true,
    .names = {"nvcc"},
    .absent = "nvcc is not on PATH, under CUDA_PATH, in /usr/local/cuda or in NVIDIA's wheels",
    .open = open_program,
    .lock = PTHREAD_MUTEX_INITIALIZER,
};

static ktune_status choose(const device_properties *device, cuda_target *target)
{
    ktune_status status = toolkit_choose(&search, device, target);
    if (status == KTUNE_NO_DEVICE)
        error_append(". It comes with the CUDA toolkit, or from `pip install 'cuda-toolkit[nvcc,cccl]'`, "
                     "and needs g++ but no GPU");
    return status;
}

static ktune_status version(const device_properties *device, text *out)
{
    cuda_target target;
    TRY(choose(device, &target));
    text_format(out, "nvcc %d.%d", target.compiler->major, target.compiler->minor);
    return text_status(out);
}

typedef struct compilation {
    const compile_request *request;
    cuda_target target;
    temporary_folder folder;
    option_list options;
    arena memory;
    text source, log, ptx, image;
} compilation;

/* nvcc needs "-flag value" as two words. */
static void add_split(option_list *command, const char *option)
{
    size_t flag = strcspn(option, "= ");
    if (*option == '-' && option[flag] == ' ') {
        option_add(command, "%.*s", (int)flag, option);
        option += flag + strspn(option + flag, " ");
    }
    option_add(command, "%s", option);
}

/* Our own files mean nothing to the user, and the temporary folder would make equal errors differ. */
static ktune_status refuse_with_log(const compilation *state)
{
    const char *folder = state->folder.path;
    text shown = {0};
    for (const char *line = text_string(&state->log), *end = NULL; *line; line = end) {
        end = line + strcspn(line, "\n");
        end += *end == '\n';
        const char *ours = memmem(line, (size_t)(end - line), folder, strlen(folder));
        if (ours && (memmem(line, (size_t)(ours - line), "from ", 5) ||
                     memmem(line, (size_t)(ours - line), FRONT_END_SUMMARY, strlen(FRONT_END_SUMMARY))))
            continue;
        if (ours) {
            text_append(&shown, line, (size_t)(ours - line));
            line = MINIMUM(ours + strlen(folder) + 1, end);
        }
        text_append(&shown, line, (size_t)(end - line));
    }
    ktune_status status = ptxas_fail(shown.length ? shown.data : "nvcc produced no code with these options");
    text_free(&shown);
    return status;
}

/* Runs nvcc with the options and the words of `step`, which end with NULL, and reads the file that it makes.
 * KTUNE_NOT_FOUND if it made none. */
static ktune_status run_nvcc(compilation *state, size_t option_count, const char *const *step,
                             const char *name, text *output)
{
    option_list command = {0};
    const char *path = arena_format(&state->memory, "%s/%s", state->folder.path, name);
    const char *variable = arena_format(&state->memory, "TMPDIR=%s", state->folder.path);
    ktune_status status = KTUNE_NO_MEMORY;
    if (!path || !variable)
        goto done;
    option_add(&command, "%s", state->target.compiler->path);
    for (size_t i = 0; i < option_count; i++)
        add_split(&command, state->options.words.items[i]);
    for (; *step; step++)
        option_add(&command, "%s", *step);
    option_add(&command, "--output-file=%s", path);
    text_truncate(&state->log, 0);
    if (command.failed || (status = ARRAY_PUSH(&command.words, NULL)) ||
        (status = program_run(command.words.items, variable, &state->log)))
        goto done;
    text_truncate(output, 0);
    status = file_read(path, MAX_OUTPUT_BYTES, output);
done:
    option_list_free(&command);
    return status;
}

static ktune_status run_step(compilation *state, const char *const *step, const char *name, text *output)
{
    ktune_status status = run_nvcc(state, state->options.words.count, step, name, output);
    return status == KTUNE_NOT_FOUND ? refuse_with_log(state) : status;
}

/* Tells a broken installation, such as one without g++, from an error in the source. The front end names the
 * file that it compiled, so after its errors there is no need. */
static ktune_status check_installation(compilation *state)
{
    if (strstr(text_string(&state->log), FRONT_END_SUMMARY))
        return KTUNE_COMPILE_FAILED;
    const char *empty = NULL, *errors = arena_string(&state->memory, error_message());
    TRY(errors ? temporary_write(&state->folder, &state->memory, "empty.cu", "", &empty) : KTUNE_NO_MEMORY);
    option_list *options = &state->options;
    /* The user's options may be at fault too, but those that choose the host compiler are needed. */
    size_t kept = 1;
    for (size_t i = 1; i < options->words.count; i++) {
        const char *word = options->words.items[i], *before = options->words.items[i - 1];
        if (strstr(word, "-ccbin") || strstr(word, "-compiler-bindir") ||
            strstr(word, "-unsupported-compiler") || strcmp(before, "-ccbin") == 0 ||
            strcmp(before, "--compiler-bindir") == 0)
            options->words.items[kept++] = word;
    }
    ktune_status status =
        run_nvcc(state, kept, (const char *[]){"--ptx", empty, NULL}, "empty.ptx", &state->ptx);
    if (status == KTUNE_NOT_FOUND)
        return FAIL(KTUNE_NO_DEVICE,
                    "%s cannot compile even an empty file; it needs a g++ that it supports:\n%s",
                    state->target.compiler->path, text_string(&state->log));
    return status ? status : FAIL(KTUNE_COMPILE_FAILED, "%s", errors);
}

static ktune_status make_ptx(compilation *state, bool asks_signature)
{
    const compile_request *request = state->request;
    const char *path = NULL,
               *folder = arena_format(&state->memory, "-I\"%s/" HEADERS "\"", state->folder.path);
    for (size_t i = 0; i < request->tree.header_count; i++) {
        const source_header *header = &request->tree.headers[i];
        const char *name = arena_format(&state->memory, HEADERS "%s", header->name);
        if (!header->is_stand_in)
            TRY(name ? temporary_write(&state->folder, &state->memory, name, header->text, &path)
                     : KTUNE_NO_MEMORY);
    }
    text_add(&state->source, request->tree.root ? request->tree.root : request->source);
    ptx_ask_names(request, &state->source);
    if (asks_signature)
        ptx_ask_signature(request->entry, &state->source);
    TRY(folder ? text_status(&state->source) : KTUNE_NO_MEMORY);
    TRY(temporary_write(&state->folder, &state->memory, "kernel.cu", text_string(&state->source), &path));
    ktune_status status =
        run_step(state, (const char *[]){"--ptx", folder, path, NULL}, "whole.ptx", &state->ptx);
    return status == KTUNE_COMPILE_FAILED ? check_installation(state) : status;
}

static bool is_relocatable(const option_list *options)
{
    for (size_t i = 0; i < options->words.count; i++) {
        const char *word = options->words.items[i];
        if (name_starts_with(word, "-rdc") || name_starts_with(word, "--relocatable-device-code"))
            return !strstr(word, "false");
    }
    return false;
}

/* Relocatable code, which may launch kernels itself, is linked with the device runtime. */
static ktune_status make_cubin(compilation *state, const char *lowered, kernel_usage *used)
{
    const char *path = NULL, *only = arena_format(&state->memory, "--ptxas-options=--entry=%s", lowered);
    const char *cubin = arena_format(&state->memory, "%s/kernel.cubin", state->folder.path);
    bool links = is_relocatable(&state->options);
    TRY(only && cubin ? temporary_write(&state->folder, &state->memory, "kernel.ptx", state->ptx.data, &path)
                      : KTUNE_NO_MEMORY);
    TRY(run_step(state, (const char *[]){"--cubin", "--ptxas-options=-v", path, links ? NULL : only, NULL},
                 "kernel.cubin", &state->image));
    ptxas_read_report(text_string(&state->log), lowered, used);
    return links ? run_step(state, (const char *[]){"--device-link", "--cubin", cubin, NULL}, "linked.cubin",
                            &state->image)
                 : KTUNE_OK;
}

static ktune_status write_binary(compilation *state, text *binary, kernel_usage *used)
{
    size_t count = state->request->symbol_count + 1;
    const char **lowered = ARENA_NEW(&state->memory, const char *, count);
    if (!lowered)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        if (!(lowered[i] = ptx_read_name(text_string(&state->ptx), i, &state->memory)))
            return FAIL(KTUNE_COMPILE_FAILED, "the source does not define '%s'",
                        i ? state->request->symbols[i - 1] : state->request->entry);
    const char *entry = arena_format(&state->memory, ".entry %s(", lowered[0]);
    if (!entry || !strstr(state->ptx.data, entry))
        return entry ? FAIL(KTUNE_COMPILE_FAILED, "'%s' is not a __global__ function", state->request->entry)
                     : KTUNE_NO_MEMORY;
    ptx_remove_names(state->ptx.data);
    if (state->target.native)
        TRY(make_cubin(state, lowered[0], used));
    used->max_threads = ptx_max_threads(state->ptx.data, lowered[0]);
    text_append(binary, used, sizeof *used);
    for (size_t i = 0; i < count; i++)
        text_append(binary, lowered[i], strlen(lowered[i]) + 1);
    if (state->target.native)
        text_append(binary, state->image.data, state->image.length);
    return cuda_binary_finish(binary, state->ptx.data);
}

static ktune_status compile_in(compilation *state, const device_properties *device, bool asks_signature,
                               text *binary, kernel_usage *used)
{
    /* These choose what nvcc makes, or how it reads the PTX of the second step. */
    static const char *const unwanted[] = {"-x", "--x", "-o ", "--output-file", "-dlto", "--dlink-time-opt",
                                           NULL};
    const compile_request *request = state->request;
    compile_report *report = request->report;
    TRY(choose(device, &state->target));
    const installation *copy = state->target.compiler;
    if (report) {
        report->read_tree = request->tree.root != NULL;
        if (!(report->compiler = arena_format(report->memory, "nvcc %d.%d", copy->major, copy->minor)))
            return KTUNE_NO_MEMORY;
    }
    option_add_request(&state->options, &state->target, request, request->tree.root != NULL, unwanted);
    TRY(state->options.failed ? FAIL_MEMORY() : temporary_open(&state->memory, &state->folder));
    TRY(make_ptx(state, asks_signature));
    TRY(asks_signature ? ptx_read_signature(text_string(&state->ptx), report) : KTUNE_OK);
    TRY(write_binary(state, binary, used));
    return ptxas_check_shared(device, state->options.asks_for_specific, used);
}

static ktune_status compile_once(const device_properties *device, const compile_request *request,
                                 bool asks_signature, text *binary, kernel_usage *used)
{
    compilation state = {.request = request};
    *used = (kernel_usage){0};
    ktune_status status = compile_in(&state, device, asks_signature, binary, used);
    temporary_close(&state.folder);
    option_list_free(&state.options);
    text_free(&state.source);
    text_free(&state.log);
    text_free(&state.ptx);
    text_free(&state.image);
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

const kernel_compiler compiler_nvcc = {
    .name = "nvcc",
    .backend = "cuda",
    .keeps_host_code = true,
    .version = version,
    .hash_target = cuda_hash_target,
    .compile = compile,
};
