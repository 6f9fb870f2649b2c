/* NVIDIA's compute-sanitizer. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/backend.h"

#define PROGRAM "compute-sanitizer"
#define PREFIX "========="

static ktune_status find(arena *memory, const char **path)
{
    const char *chosen = getenv("KTUNE_COMPUTE_SANITIZER");
    const char *const toolkits[] = {getenv("CUDA_PATH"), getenv("CUDA_HOME"), "/usr/local/cuda:/opt/cuda"};
    if (chosen && *chosen) {
        *path = chosen;
        return file_exists(chosen) ? KTUNE_OK
                                   : FAIL(KTUNE_NOT_FOUND, "KTUNE_COMPUTE_SANITIZER names no file");
    }
    *path = sanitizer_find_under(memory, getenv("PATH"), PROGRAM);
    for (size_t i = 0; i < COUNT_OF(toolkits) && !*path; i++)
        *path = sanitizer_find_under(memory, toolkits[i], "bin/" PROGRAM);
    return *path ? KTUNE_OK
                 : FAIL(KTUNE_NOT_FOUND, PROGRAM " is not on PATH, under CUDA_PATH or in /usr/local/cuda");
}

/* ktune makes some of the driver's calls fail on purpose, as when it counts a kernel's parameters. */
static ktune_status prepare(const sanitizer_request *request, arena *memory, sanitizer_command *command)
{
    (void)memory;
    *command =
        (sanitizer_command){.launcher = {request->path, "--tool", sanitizer_cuda.passes[request->pass].name,
                                         "--report-api-errors", "no", "--print-limit", "3"}};
    return KTUNE_OK;
}

/* Its own troubles, such as a device that it does not know, count as errors in its summary too. */
static ktune_status read_report(const char *printed, text *finding)
{
    static const char *const findings[] = {"Invalid ",           "Race reported", "Barrier error",
                                           "Stack overflow",     "Misaligned ",   "Out-of-range",
                                           "Illegal instruction"};
    const char *trouble = NULL;
    for (const char *line = printed; (line = strstr(line, PREFIX " ")); line += strcspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        for (size_t i = 0; i < COUNT_OF(findings); i++) {
            if (memmem(line, length, findings[i], strlen(findings[i]))) {
                sanitizer_quote(line, PREFIX, 4, finding);
                return text_status(finding);
            }
        }
        if (memmem(line, length, "SUMMARY: 0 ", strlen("SUMMARY: 0 ")))
            return KTUNE_OK;
        if (!trouble && !memmem(line, length, "COMPUTE-SANITIZER", strlen("COMPUTE-SANITIZER")))
            trouble = line + strlen(PREFIX " ");
    }
    trouble = trouble ? trouble : "it printed no summary";
    return FAIL(KTUNE_UNDECIDED, "%.*s", (int)strcspn(trouble, "\n"), trouble);
}

const sanitizer sanitizer_cuda = {
    .name = PROGRAM,
    .passes = {{"memcheck", 2, false}, {"racecheck", 2, false}, {"synccheck", 2, false}},
    .find = find,
    .prepare = prepare,
    .read = read_report,
};
