/* Oclgrind, as the only OpenCL driver. Its own launcher has no effect on a program that uses dlopen. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/name.h"
#include "device/backend.h"

#define LIBRARY "liboclgrind-rt-icd.so"

/* It keeps some 50 bytes for each byte in which it looks for races. */
enum { MOST_BYTES_FOR_RACES = 32 << 20, PASS_QUICK = 1 };

static ktune_status find(arena *memory, const char **path)
{
    static const char *const beside_programs[] = {"../lib/oclgrind/" LIBRARY, "../lib/" LIBRARY,
                                                  "../lib64/" LIBRARY};
    const char *chosen = getenv("KTUNE_OCLGRIND");
    if (chosen && *chosen) {
        *path = file_absolute(memory, chosen);
        return *path && file_exists(chosen) ? KTUNE_OK
                                            : FAIL(KTUNE_NOT_FOUND, "KTUNE_OCLGRIND names no file");
    }
    *path = NULL;
    for (size_t i = 0; i < COUNT_OF(beside_programs) && !*path; i++)
        *path = sanitizer_find_under(memory, getenv("PATH"), beside_programs[i]);
    return *path ? KTUNE_OK : FAIL(KTUNE_NOT_FOUND, "no folder beside those on PATH has Oclgrind's " LIBRARY);
}

/* It gets the limits of the real device. */
static ktune_status prepare(const sanitizer_request *request, arena *memory, sanitizer_command *command)
{
    const device_properties *device = request->device;
    const char *listing = NULL;
    TRY(temporary_write(request->folder, memory, "oclgrind.icd", request->path, &listing));
    *command = (sanitizer_command){
        .variables = {
            arena_format(memory, "OCL_ICD_VENDORS=%s", request->folder->path), "OCL_ICD_FILENAMES=",
            arena_format(memory, "OCLGRIND_DATA_RACES=%d", request->data_bytes <= MOST_BYTES_FOR_RACES),
            arena_format(memory, "OCLGRIND_QUICK=%d", request->pass == PASS_QUICK),
            arena_format(memory, "OCLGRIND_MAX_WGSIZE=%lld", (long long)device->max_threads),
            arena_format(memory, "OCLGRIND_LOCAL_MEM_SIZE=%lld", (long long)device->shared_bytes),
            arena_format(memory, "OCLGRIND_GLOBAL_MEM_SIZE=%u", UINT32_MAX), "OCLGRIND_MAX_ERRORS=10000"}};
    for (size_t i = 0; i < SANITIZER_MAX_WORDS; i++)
        if (!command->variables[i])
            return KTUNE_NO_MEMORY;
    return KTUNE_OK;
}

/* The instruction stands on the line after `entity`. */
static bool is_volatile_or_atomic(const char *finding, const char *entity)
{
    const char *line = strstr(finding, entity);
    if (!line || !(line = strchr(line, '\n')))
        return false;
    size_t length = strcspn(++line, "\n");
    const char *call = memchr(line, '@', length);
    return memmem(line, length, " volatile ", strlen(" volatile ")) ||
           (call && memmem(call, strcspn(call, "(\n"), "atom", strlen("atom")));
}

/* That is how work-groups exchange flags, and how a loop of compare-and-swap starts. */
static bool is_meant(const char *finding)
{
    static const char words[] = "data race at global memory";
    return memmem(finding, strcspn(finding, "\n"), words, strlen(words)) &&
           is_volatile_or_atomic(finding, "First entity:") &&
           is_volatile_or_atomic(finding, "Second entity:");
}

/* A finding is a line, and then indented ones, among them one with the place in the source. */
static ktune_status read_report(const char *printed, text *finding)
{
    static const char *const starts[] = {
        "Invalid read",          "Invalid write",         "Invalid memory", "Read-write data race",
        "Write-write data race", "Work-group divergence", "Index ("};
    for (const char *line = printed; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        if (name_starts_with(line, "OCLGRIND FATAL ERROR")) {
            const char *cause = line + strcspn(line, "\n") + 1;
            return FAIL(KTUNE_UNDECIDED, "%.*s", cause[-1] ? (int)strcspn(cause, "\n") : 0, cause);
        }
        for (size_t i = 0; i < COUNT_OF(starts); i++) {
            if (!name_starts_with(line, starts[i]) || is_meant(line))
                continue;
            const char *place = strstr(line, "At line ");
            sanitizer_quote(line, "", 1, finding);
            text_add(finding, place ? "; " : "");
            sanitizer_quote(place ? place : "", "", 1, finding);
            return text_status(finding);
        }
    }
    return strstr(printed, "suppressing further errors")
               ? FAIL(KTUNE_UNDECIDED, "it stopped reporting after too many exchanges between work-groups")
               : KTUNE_OK;
}

const sanitizer sanitizer_opencl = {
    .name = "Oclgrind",
    .simulates = true,
    .passes =
        {{"all work-groups", 1000, false}, [PASS_QUICK] = {"the first and the last work-group", 0, true}},
    .find = find,
    .prepare = prepare,
    .read = read_report,
};
