/* A constraint as a user reads it. */
#ifndef PLANNER_INSTANCE_CONSTRAINT_TEXT_H
#define PLANNER_INSTANCE_CONSTRAINT_TEXT_H

#include "solver/system.h"

/* Its condition as written. A limit that the device adds is spelled out, with the device's value. May append
 * nothing. */
void constraint_print_condition(const constraint_system *system, const constraint *rule, text *out);

#endif
