/* A tool that runs a program's kernels, and reports accesses out of bounds and races. */
#ifndef DEVICE_SANITIZER_H
#define DEVICE_SANITIZER_H

#include <stdbool.h>

#include "base/temporary.h"
#include "base/text.h"
#include "device/properties.h"

enum { SANITIZER_MAX_PASSES = 3, SANITIZER_MAX_WORDS = 8 };

typedef struct sanitizer_pass {
    const char *name; /* NULL after the last */
    double slowdown;  /* at least */
    bool is_fallback; /* it runs only if the one before could not */
} sanitizer_pass;

/* How to start a program for one pass. Both lists end with NULL. */
typedef struct sanitizer_command {
    const char *launcher[SANITIZER_MAX_WORDS];      /* the words before the program's own */
    const char *variables[SANITIZER_MAX_WORDS + 1]; /* "NAME=value" */
} sanitizer_command;

typedef struct sanitizer_request {
    const char *path; /* from `find` */
    size_t pass;
    const device_properties *device;
    size_t data_bytes;
    const temporary_folder *folder;
} sanitizer_request;

typedef struct sanitizer {
    const char *name;
    /* The program then sees one simulated device in place of the real ones, with a compiler of its own. */
    bool simulates;
    sanitizer_pass passes[SANITIZER_MAX_PASSES + 1];
    /* KTUNE_NOT_FOUND, with where it looked, if it is not installed. */
    ktune_status (*find)(arena *memory, const char **path);
    ktune_status (*prepare)(const sanitizer_request *request, arena *memory, sanitizer_command *command);
    /* Appends the first finding in what the program printed. KTUNE_UNDECIDED if the tool itself failed. */
    ktune_status (*read)(const char *printed, text *finding);
} sanitizer;

/* The first file that is `name` under one of the folders, which colons separate; else NULL. */
const char *sanitizer_find_under(arena *memory, const char *folders, const char *name);
/* Appends up to `count` lines from `start` on as one, each without `prefix` and its blanks. */
void sanitizer_quote(const char *start, const char *prefix, int count, text *out);

#endif
