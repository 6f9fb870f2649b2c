#include "device/vulkan/compiler.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/name.h"
#include "base/program.h"
#include "base/temporary.h"
#include "device/vulkan/pipeline.h"
#include "device/vulkan/probe.h"
#include "device/vulkan/probe_module.h"
#include "device/vulkan/reflect.h"
#include "device/vulkan/signature.h"
#include "device/vulkan/specialize.h"

enum { MAX_MODULE_BYTES = 256 << 20 };

/* ---- Finding glslc. It is run, since not every distribution's libshaderc can be loaded. ---- */

static char program[PATH_MAX], program_version[128], failure[PATH_MAX + 256];

static bool find_in(const char *folders, const char *name)
{
    for (size_t length = 0; folders && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        snprintf(program, sizeof program, "%.*s/%s", (int)length, folders, name);
        if (length && file_exists(program) && access(program, X_OK) == 0)
            return true;
    }
    return false;
}

static ktune_status find_program(text *output)
{
    const char *chosen = getenv("KTUNE_GLSLC");
    if (chosen && *chosen)
        snprintf(program, sizeof program, "%s", chosen);
    else if (!find_in(getenv("PATH"), "glslc") && !find_in(getenv("VULKAN_SDK"), "bin/glslc"))
        return FAIL(KTUNE_NO_DEVICE,
                    "glslc is not on PATH; install it (Debian: glslc; conda-forge: shaderc; or the "
                    "Vulkan SDK), or name it in KTUNE_GLSLC");
    TRY(program_run((const char *[]){program, "--version", NULL}, NULL, output));
    const char *first = strstr(text_string(output), "shaderc ");
    if (!first)
        return FAIL(KTUNE_NO_DEVICE, "%s does not answer as glslc does: %.100s", program,
                    text_string(output));
    first += strlen("shaderc ");
    snprintf(program_version, sizeof program_version, "glslc %.*s", (int)strcspn(first, " \n"), first);
    return KTUNE_OK;
}

static void find_once(void)
{
    text output = {0};
    if (find_program(&output))
        snprintf(failure, sizeof failure, "%.*s", (int)sizeof failure - 1, error_message());
    text_free(&output);
}

static ktune_status need_program(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_once);
    return *failure ? FAIL(KTUNE_NO_DEVICE, "%s", failure) : KTUNE_OK;
}

static ktune_status version(const device_properties *device, text *out)
{
    (void)device;
    TRY(need_program());
    text_add(out, program_version);
    return text_status(out);
}

/* A module is the same for every device. */
static void hash_target(const device_properties *device, const compile_request *request, hash *state)
{
    (void)device;
    hash_integer(state, request->module != NULL);
}

/* ---- Compiling ---- */

typedef struct compilation {
    arena memory;
    temporary_folder folder;
    ARRAY(const char *) words;
    text log;
} compilation;

static ktune_status add_options(compilation *state, const compile_request *request)
{
    for (size_t i = 0; i < request->option_count; i++) {
        char *rest = arena_string(&state->memory, request->options[i]);
        if (!rest)
            return KTUNE_NO_MEMORY;
        /* The optimiser would remove what one configuration does not use, be it a binding, a constant or a
         * name. */
        for (const char *word; (word = strsep(&rest, " \t"));)
            TRY(*word && !name_starts_with(word, "-O") ? ARRAY_PUSH(&state->words, word) : KTUNE_OK);
    }
    return KTUNE_OK;
}

static ktune_status run_glslc(compilation *state, const compile_request *request, text *binary)
{
    const char *source =
        strcmp(request->entry, "main") == 0
            ? request->source
            : arena_format(&state->memory, "%s\nvoid main() { %s(); }\n", request->source, request->entry);
    const char *input = NULL, *output = NULL;
    TRY(source ? temporary_open(&state->memory, &state->folder) : KTUNE_NO_MEMORY);
    TRY(temporary_write(&state->folder, &state->memory, "shader.comp", source, &input));
    if (!(output = arena_format(&state->memory, "%s/shader.spv", state->folder.path)))
        return KTUNE_NO_MEMORY;
    TRY(ARRAY_PUSH(&state->words, program));
    TRY(ARRAY_PUSH(&state->words, "--target-env=vulkan1.2")); /* a later one goes before it */
    TRY(add_options(state, request));
    const char *const last[] = {input, "-o", output, NULL};
    for (size_t i = 0; i < COUNT_OF(last); i++)
        TRY(ARRAY_PUSH(&state->words, last[i]));
    TRY(program_run(state->words.items, NULL, &state->log));
    if (file_length(output))
        return file_read(output, MAX_MODULE_BYTES, binary);
    if (!strstr(text_string(&state->log), "error"))
        return FAIL(KTUNE_COMPILE_FAILED,
                    "error: %s wrote no module and no error, so it has probably crashed\n%s", program,
                    text_string(&state->log));
    /* The folder's name differs from run to run, and errors are compared by their text. */
    error_set("%s", "");
    const char *rest = state->log.data;
    for (const char *at; (at = strstr(rest, state->folder.path)); rest = at + strlen(state->folder.path))
        error_append("%.*s.", (int)(at - rest), rest);
    error_append("%s", rest);
    return KTUNE_COMPILE_FAILED;
}

static ktune_status compile(struct backend_session *session, const device_properties *device,
                            const compile_request *request, text *binary, kernel_usage *used)
{
    (void)session;
    (void)device;
    *used = (kernel_usage){0};
    if (request->module) {
        text_append(binary, request->module, request->module_bytes);
        return text_status(binary);
    }
    TRY(need_program());
    if (request->report)
        request->report->compiler = program_version;
    compilation state = {0};
    ktune_status status = run_glslc(&state, request, binary);
    temporary_close(&state.folder);
    free((void *)state.words.items);
    text_free(&state.log);
    arena_free(&state.memory);
    return status;
}

/* ---- Specializing ---- */

ktune_status vulkan_check_request(const compile_request *request)
{
    if (request->symbol_count)
        return FAIL(KTUNE_INVALID_INPUT, "Vulkan cannot set a symbol; pass the buffer to a uniform block");
    if (request->dynamic_shared)
        return FAIL(KTUNE_INVALID_INPUT,
                    "Vulkan has no dynamic shared memory; give a shared array a macro or a "
                    "specialization constant as its length, and state its size as \"shared_bytes\"");
    return KTUNE_OK;
}

/* This also leaves the machine code in the driver's cache, for the process that runs it. */
static ktune_status ask_driver(const device_properties *device, const shader *subject, kernel_usage *used)
{
    const vulkan_hardware *hardware =
        device->is_cpu || !*device->driver ? NULL : vulkan_find_hardware(device);
    ktune_vulkan_queue own;
    vulkan_pipeline pipeline;
    if (!hardware || !hardware->has_statistics || hardware_open(hardware, &own))
        return KTUNE_OK;
    TRY(pipeline_create(hardware, own.device, subject, true, &pipeline, used));
    pipeline_destroy(own.device, &pipeline);
    return KTUNE_OK;
}

static ktune_status specialize_in(arena *memory, bool is_loaded_next, const device_properties *device,
                                  const compile_request *request, const text *binary, kernel_usage *used)
{
    shader subject;
    TRY(vulkan_check_request(request));
    TRY(shader_read(binary, request, memory, &subject));
    shader_fix_subgroups(&subject, device);
    if (request->report) {
        TRY(shader_report_parameters(&subject, request->report));
        TRY(spirv_report_constants(&subject.module, &subject.description, request, request->report));
    }
    *used = (kernel_usage){.shared_bytes = subject.shared_bytes};
    TRY(shader_check_limits(&subject, device, request->block));
    return is_loaded_next || !request->block ? KTUNE_OK : ask_driver(device, &subject, used);
}

static ktune_status specialize(struct backend_session *session, const device_properties *device,
                               const compile_request *request, const text *binary, kernel_usage *used)
{
    arena memory = {0};
    ktune_status status =
        specialize_in(&memory, session || request->is_for_caller, device, request, binary, used);
    arena_free(&memory);
    return status;
}

static ktune_status describe_module(const device_properties *device, const compile_request *request,
                                    const text *binary, arena *memory, ktune_module *module)
{
    shader subject;
    TRY(shader_read(binary, request, memory, &subject));
    shader_fix_subgroups(&subject, device);
    ktune_module_parameter *places = ARENA_NEW(memory, ktune_module_parameter, subject.parameter_count);
    if (!places)
        return KTUNE_NO_MEMORY;
    for (size_t i = 0; i < subject.parameter_count; i++)
        places[i] = subject.parameters[i].place;
    *module = subject.description;
    module->parameters = places;
    module->parameter_count = subject.parameter_count;
    return KTUNE_OK;
}

const kernel_compiler compiler_glslc = {
    .backend = "vulkan",
    .splits_options = true,
    .opens_gpu = true,
    .probe_module = (const char *)vulkan_probe_module,
    .probe_module_bytes = sizeof vulkan_probe_module,
    .version = version,
    .hash_target = hash_target,
    .compile = compile,
    .specialize = specialize,
    .describe_module = describe_module,
    .reflect = shader_reflect,
};
