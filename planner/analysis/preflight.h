/* Compiles each stage and each reference before any configuration is tried, so that an error in the source is
 * reported as the source's, and the user learns which compiler it needs. */
#ifndef PLANNER_ANALYSIS_PREFLIGHT_H
#define PLANNER_ANALYSIS_PREFLIGHT_H

#include "base/log.h"
#include "planner/instance/instance.h"
#include "solver/space.h"

/* A compile_report in a form that can be sent to another process. Empty strings stand for NULL. */
typedef struct stage_notes {
    char compiler[32], passed_over[400], idle_constants[1024];
    bool read_tree;
} stage_notes;

void preflight_take_notes(const compile_report *report, stage_notes *notes);

/* Compiles one stage of one configuration. KTUNE_UNDECIDED if the compiler gave no
 * answer, as when it ran out of time. */
typedef struct stage_compiler {
    ktune_status (*compile)(void *context, kernel_instance *instance, const uint32_t *config, uint32_t stage,
                            stage_notes *notes);
    void *context;
} stage_compiler;

/* Starts with the valid configuration `first`, and tries others only for a stage that it lacks or that fails.
 * KTUNE_COMPILE_FAILED, with the whole log, where a reference fails, or a stage has one error in every
 * configuration that is tried.
 *
 * It appends to `compilers` what results must be stored under; nothing if the kernel's default compiler
 * tells. */
ktune_status preflight_run(kernel_instance *instance, const uint32_t *first, stage_compiler how,
                           const logger *log, text *compilers);
/* Likewise in this process, from the default configuration, with KTUNE_INVALID_INPUT for such an error. An
 * empty space passes. It adds to `compiled` the stages that were not in the cache. */
ktune_status preflight_here(kernel_instance *instance, const logger *log, text *compilers, size_t *compiled);

#endif
