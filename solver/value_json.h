#ifndef SOLVER_VALUE_JSON_H
#define SOLVER_VALUE_JSON_H

#include "base/json_writer.h"
#include "solver/value.h"

/* A list or a fault gives null. */
static inline void value_write_json(json_writer *writer, const char *key, value item)
{
    if (item.kind == VALUE_BOOLEAN)
        json_write_boolean(writer, key, item.integer);
    else if (item.kind == VALUE_INTEGER)
        json_write_integer(writer, key, item.integer);
    else if (item.kind == VALUE_REAL)
        json_write_real(writer, key, item.real);
    else
        json_write_string(writer, key, item.kind == VALUE_STRING ? item.string : NULL);
}

#endif
