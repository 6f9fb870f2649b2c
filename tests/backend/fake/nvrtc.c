/* An NVRTC for tests, to go with the test-only libcuda. It compiles nothing: its cubin is the source under a
 * heading. It fails on an #error that is unconditional or directly under `#if NAME == NUMBER`.
 *
 * It is version 13, but a copy named libnvrtc.so.12 or libnvrtc.so.11.2 acts as 12.8 or 11.8 do. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "device/cuda/declarations.h"

#define PROTOTYPE(member, name, optional, parameters)                                                        \
    __attribute__((visibility("default"))) nvrtcResult name parameters;
NVRTC_FUNCTIONS(PROTOTYPE)
#undef PROTOTYPE

enum { INVALID_INPUT = 3, NAME_NOT_VALID = 10, MAX_NAMES = 8, NAME_CAPACITY = 128 };

struct nvrtc_program {
    char *source, *code;
    bool is_cubin;
    char names[MAX_NAMES][NAME_CAPACITY];
    int name_count;
    char log[1024];
};

static const int architectures[] = {70, 75, 80, 86, 89, 90, 100};

static int major_version(void)
{
    Dl_info self;
    const char *ending = dladdr(architectures, &self) ? strstr(self.dli_fname, "libnvrtc.so.") : NULL;
    return ending ? (int)strtol(ending + strlen("libnvrtc.so."), NULL, 10) : 13;
}

nvrtcResult nvrtcVersion(int *major, int *minor)
{
    *major = major_version();
    *minor = *major == 13 ? 0 : 8;
    return 0;
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count)
{
    *count = (int)(sizeof architectures / sizeof *architectures) - (major_version() != 12);
    return 0;
}

nvrtcResult nvrtcGetSupportedArchs(int *supported)
{
    int count = 0;
    nvrtcGetNumSupportedArchs(&count);
    memcpy(supported, architectures + (major_version() == 13), (size_t)count * sizeof *supported);
    return 0;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name, int header_count,
                               const char *const *headers, const char *const *header_names)
{
    if (!name || header_count || headers || header_names)
        return INVALID_INPUT;
    *program = calloc(1, sizeof **program);
    return *program && ((*program)->source = strdup(source)) ? 0 : COMPILER_NO_MEMORY;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program)
{
    free((*program)->source);
    free((*program)->code);
    free(*program);
    *program = NULL;
    return 0;
}

static const char *lower(const char *expression)
{
    return expression + (*expression == '&');
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char *expression)
{
    if (program->code || program->name_count == MAX_NAMES)
        return INVALID_INPUT;
    snprintf(program->names[program->name_count++], NAME_CAPACITY, "%s", expression);
    return 0;
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char *expression, const char **lowered)
{
    for (int i = 0; program->code && i < program->name_count; i++) {
        if (strcmp(program->names[i], expression) == 0) {
            *lowered = lower(program->names[i]);
            return 0;
        }
    }
    return NAME_NOT_VALID;
}

static bool is_active(const char *source, const char *line_before)
{
    char name[64], number[32], definition[128];
    if (sscanf(line_before, "#if %63s == %31s", name, number) != 2)
        return true;
    snprintf(definition, sizeof definition, "#define %s %s\n", name, number);
    return strstr(source, definition);
}

static bool find_error(nvrtcProgram program)
{
    for (const char *before = "", *line = program->source; *line;) {
        int length = (int)strcspn(line, "\n");
        if (strncmp(line, "#error", 6) == 0 && is_active(program->source, before))
            return snprintf(program->log, sizeof program->log, "kernel.cu: error: %.*s\n", length, line);
        before = line;
        line += length + (line[length] != '\0');
    }
    /* The declarations that ask for the signature name the entry too. */
    const char *end = strstr(program->source, "ktune-signature");
    size_t length = end ? (size_t)(end - program->source) : strlen(program->source);
    for (int i = 0; i < program->name_count; i++)
        if (!memmem(program->source, length, lower(program->names[i]), strlen(lower(program->names[i]))))
            return snprintf(program->log, sizeof program->log, "error: identifier \"%s\" is undefined\n",
                            lower(program->names[i]));
    return false;
}

static void take_time(nvrtcProgram program)
{
    static const char definition[] = "#define COMPILE_MS ";
    const char *stated = strstr(program->source, definition), *path = getenv("FAKE_NVRTC_LOG");
    double milliseconds = stated ? strtod(stated + strlen(definition), NULL) : 0;
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s %.3f\n", program->names[0], milliseconds);
        fclose(log);
    }
    clock_sleep(milliseconds / 1000);
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count, const char *const *options)
{
    static const char flag[] = "--gpu-architecture=";
    const char *architecture = "compute_75";
    int major = major_version(), targets = 0;
    bool verbose = false, uncached = major<13, has_dialect = major> 11;
    for (int i = 0; i < option_count; i++) {
        if (strncmp(options[i], flag, strlen(flag)) == 0)
            architecture = options[i] + strlen(flag);
        targets += strstr(options[i], "-arch") != NULL;
        verbose |= strcmp(options[i], "--ptxas-options=-v") == 0;
        uncached |= strcmp(options[i], "--no-cache") == 0;
        has_dialect |= strstr(options[i], "-std=c++1") != NULL;
    }
    if (targets > 1 || (major == 11 && strchr(architecture, 'a'))) {
        snprintf(program->log, sizeof program->log, "nvrtc: error: invalid value for --gpu-architecture\n");
        return COMPILER_BAD_OPTION;
    }
    if (!has_dialect && strstr(program->source, "alignas")) {
        snprintf(program->log, sizeof program->log,
                 "kernel.cu: error: identifier \"alignas\" is undefined\n");
        return COMPILER_BAD_SOURCE;
    }
    take_time(program);
    if (find_error(program))
        return COMPILER_BAD_SOURCE;
    program->is_cubin = strncmp(architecture, "sm_", 3) == 0;
    /* With a driver present, the real NVRTC uses a cache unless told not to, and then reports nothing. */
    if (program->is_cubin && verbose && uncached)
        snprintf(
            program->log, sizeof program->log,
            "ptxas info    : Compiling entry function '%s' for '%s'\nptxas info    : Used 16 registers\n",
            program->names[0], architecture);
    return asprintf(&program->code, "%s %s\n%s", program->is_cubin ? "//" : ".target", architecture,
                    program->source) < 0
               ? COMPILER_NO_MEMORY
               : 0;
}

static nvrtcResult size_of(const char *string, size_t *bytes)
{
    *bytes = string ? strlen(string) + 1 : 0;
    return 0;
}

static nvrtcResult copy_out(const char *string, char *out)
{
    if (!string)
        return INVALID_INPUT;
    memcpy(out, string, strlen(string) + 1);
    return 0;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes)
{
    return size_of(program->log, bytes);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *out)
{
    return copy_out(program->log, out);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes)
{
    return size_of(program->is_cubin ? program->code : NULL, bytes);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *out)
{
    return copy_out(program->is_cubin ? program->code : NULL, out);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *bytes)
{
    return size_of(program->code, bytes);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *out)
{
    return copy_out(program->code, out);
}
