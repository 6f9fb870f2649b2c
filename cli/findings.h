/* The solver's findings as text and as JSON, for `explain` and `check`. */
#ifndef CLI_FINDINGS_H
#define CLI_FINDINGS_H

#include "base/json_writer.h"
#include "kernels/template/template.h"
#include "solver/audit.h"
#include "solver/explain.h"

void findings_print_explanation(const constraint_system *question, const explanation *told, text *out);
void findings_write_explanation(const constraint_system *question, const explanation *told, json_writer *out);

/* `question` has the template's sizes as ranges, and the template's own constraints first. JSON goes into the
 * open object. */
void findings_print_audit(const kernel_template *template, const constraint_system *question,
                          const audit *result, text *out);
void findings_write_audit(const kernel_template *template, const constraint_system *question,
                          const audit *result, json_writer *out);

#endif
