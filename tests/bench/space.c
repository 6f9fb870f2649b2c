/* Times building a space inside one process: `bench_space FILE` prints one JSON object. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "kernels/template/load.h"
#include "planner/instance/instance.h"
#include "solver/space.h"

enum { ROUNDS = 21 };

typedef struct round_figures {
    double built_ms, listed_ms, valid, diagram_bytes;
} round_figures;

static ktune_status count_one(void *context, const uint32_t *config)
{
    *(double *)context += config != NULL;
    return KTUNE_OK;
}

/* From the file on disk to the space, and then through every configuration of it. */
static ktune_status run_round(const char *path, round_figures *figures)
{
    double start = clock_seconds();
    device_info device;
    kernel_template *template = NULL;
    bound_kernel *kernel = NULL;
    space *valid = NULL;
    kernel_instance instance;
    TRY(device_open("none", &device));
    TRY(template_load(path, NULL, &template));
    TRY(kernel_open(template, &device, NULL, &kernel));
    ktune_status status = instance_open(&instance, kernel, kernel->constraints, NULL, 0);
    if (status || (status = space_open(&instance.hard, &(solver_options){0}, &valid)))
        goto done;
    *figures = (round_figures){.built_ms = 1000 * (clock_seconds() - start)};
    status = space_each(valid, count_one, &figures->valid);
    figures->listed_ms = 1000 * (clock_seconds() - start);
    figures->diagram_bytes = space_diagram(valid) ? (double)diagram_bytes(space_diagram(valid)) : 0;
done:
    space_close(valid);
    instance_close(&instance);
    kernel_close(kernel);
    return status;
}

static int by_time(const void *left, const void *right)
{
    return THREE_WAY(((const round_figures *)left)->built_ms, ((const round_figures *)right)->built_ms);
}

/* The peak of this process alone: getrusage would count what its parent held before the exec. */
static long peak_kibibytes(void)
{
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        peak = strncmp(line, "VmHWM:", 6) == 0 ? strtol(line + 6, NULL, 10) : peak;
    if (status)
        fclose(status);
    return peak;
}

int main(int count, char **arguments)
{
    round_figures rounds[ROUNDS];
    long before = peak_kibibytes();
    for (size_t i = 0; i < ROUNDS; i++) {
        if (count != 2 || run_round(arguments[1], &rounds[i])) {
            fprintf(stderr, "%s\n", count != 2 ? "usage: bench_space FILE" : error_message());
            return 1;
        }
    }
    array_sort(rounds, ROUNDS, sizeof *rounds, by_time);
    const round_figures *median = &rounds[ROUNDS / 2];
    printf("{\"built_ms\": %g, \"listed_ms\": %g, \"valid\": %.0f, \"diagram_bytes\": %.0f, \"peak_bytes\": "
           "%ld}\n",
           median->built_ms, median->listed_ms, median->valid, median->diagram_bytes,
           1024 * (peak_kibibytes() - before));
    return 0;
}
