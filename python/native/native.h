/* The extension module ktune._native: the two public headers, as functions on plain Python values. The
 * package builds its classes on these, and python/ktune/_native.pyi has their types. */
#ifndef PYTHON_NATIVE_NATIVE_H
#define PYTHON_NATIVE_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>

#include "ktune_tune.h"

/* Lets other threads run during a call of the library. */
#define WITHOUT_GIL(statement)                                                                               \
    do {                                                                                                     \
        PyThreadState *saved_ = PyEval_SaveThread();                                                         \
        statement;                                                                                           \
        PyEval_RestoreThread(saved_);                                                                        \
    } while (0)

enum { MAX_ARGUMENTS = 64 }; /* of a template */

/* Each file's functions. */
extern PyMethodDef kernel_functions[], plan_functions[], queue_functions[], repeat_functions[],
    tune_functions[], dlpack_functions[];

/* Py_RETURN_NONE is not used: from Python 3.12's headers, it takes no reference, which earlier versions need.
 * As in Python's own API, a function that fails sets an exception, and gives NULL, false or 0. */

/* ---- values.c ---- */

/* Raises the package's exception for a status, with the library's message. */
PyObject *raise_status(ktune_status status);
/* None, or raises. */
PyObject *finish_call(ktune_status status);
/* None for NULL. The library's messages may quote bytes that are not UTF-8. */
PyObject *string_to_python(const char *string);
PyObject *value_to_python(const ktune_value *value);
PyObject *values_to_dict(const ktune_value *values, size_t count);
PyObject *sizes_to_tuple(const int64_t *sizes, size_t count);
/* A list of `count` items, each of which `convert` makes from one of `stride` bytes. */
PyObject *array_to_list(const void *items, size_t count, size_t stride, PyObject *(*convert)(const void *));

/* The rest are converters for "O&". What they give lasts as long as the object. */

typedef struct size_list {
    int64_t items[KTUNE_MAX_SIZES];
    size_t count;
} size_list;

int read_sizes(PyObject *tuple, void *sizes);      /* None is KTUNE_DEFAULT_SIZE */
int read_address(PyObject *number, void *address); /* to a pointer */
int read_path(PyObject *bytes, void *path);        /* None is NULL */

enum { MAX_STRINGS = 256 };
int read_strings(PyObject *tuple, void *strings); /* to MAX_STRINGS + 1 pointers, which end with NULL */

/* ---- messages.c ---- */

/* The library logs while it holds locks, and must not wait for the GIL there. So messages are kept until the
 * package asks for them. All zeros is empty. */
typedef struct message_list {
    struct message *first, *last;
} message_list;

/* A ktune_log_function. A NULL context is the list of the calling thread. */
void messages_add(void *list, ktune_log_level level, const char *text);
/* Empties it into a list of (level, text). */
PyObject *messages_take(message_list *list);

/* ---- Handles, each of which is a capsule ---- */

int read_kernel(PyObject *capsule, void *kernel); /* to a ktune_kernel * */
int read_plan(PyObject *capsule, void *plan);     /* to a const ktune_plan * */
int read_queue(PyObject *capsule, void *queue);   /* to a ktune_queue * */
int read_array(PyObject *item, void *array);      /* one argument of a launch, to a ktune_array */

#endif
