/* Output that several commands share. Results go to standard output, and messages to standard error. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdio.h>

#include "base/json_writer.h"
#include "cli/messages.h"
#include "planner/instance/instance.h"
#include "solver/conflict.h"

/* These print the text, the first with a line feed, and free it. */
ktune_status output_json(json_writer *writer);
ktune_status output_text(text *content, FILE *stream);

/* Writes stored "name=value" pairs as an object. */
void write_pairs(json_writer *json, const char *key, const char *pairs);
void write_config(json_writer *writer, const char *key, const bound_kernel *kernel, const uint32_t *config);
/* The members "kernel", "device", "device_name", "settings" and "problem". */
void write_subject(json_writer *writer, const kernel_instance *instance);
/* The members of one stage's object. */
void write_stage(json_writer *writer, const bound_kernel *kernel, const ktune_stage *shape);
void write_conflict(json_writer *writer, const char *key, const constraint_system *system,
                    const conflict *found);
/* The member "excluded". */
void write_exclusions(json_writer *writer, const constraint_system *system, const exclusion_list *list);

/* "gemm on DEVICE at m=1, n=2" */
void describe_subject(const kernel_instance *instance, text *out);
void describe_stage(const bound_kernel *kernel, const ktune_stage *shape, text *out);
/* One indented line for each member: its name and its condition. */
void describe_conflict(const constraint_system *system, const conflict *found, text *out);

#endif
