/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/template/load.h"
#include "kernels/template/template.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(truth)                                                                                       \
    ((truth) ? (void)0                                                                                       \
             : (fprintf(stderr, "%s:%d: %s is false; %s\n", __FILE__, __LINE__, #truth, error_message()),    \
                abort()))

/* The input and a zero byte, with no slack behind them that could hide an overrun. The caller frees it. */
static inline char *fuzz_string(const uint8_t *data, size_t size)
{
    char *copy = calloc(size + 1, 1);
    REQUIRE(copy);
    return memcpy(copy, data, size);
}

/* The path of a file that holds the input, until the next call. */
static inline const char *fuzz_file(const uint8_t *data, size_t size)
{
    static char path[32];
    static int file = -1;
    if (file < 0) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    return path;
}

/* A sound template with the sizes m and n, the parameters A and S, and one stage from k.cl. Takes `files`
 * over, which may be NULL. */
static inline kernel_template *fuzz_template(file_set *files)
{
    static const char source[] =
        "{\"ktune\": 1, \"name\": \"k\", \"problem\": {\"m\": 1, \"n\": {\"default\": 1, \"max\": 5000}},"
        "\"parameters\": {\"A\": [1, 2, 2.5], \"S\": [\"x\", \"a,'b\"]}, \"stages\": [{\"source\": \"k.cl\","
        "\"entry\": \"k\", \"block\": 1, \"grid\": 1, \"options\": [\"-I.\"]}]}";
    file_set none = {0};
    kernel_template *template = NULL;
    files = files ? files : &none;
    files->sealed = true;
    REQUIRE(!file_set_add(files, "t.json", source, sizeof source - 1));
    REQUIRE(!template_load("t.json", files, &template));
    return template;
}

#endif
