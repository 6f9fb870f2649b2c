/* Repeats a kernel's last launch if the arguments are like the last ones, without the package's own checks.
 */
#include "python/native/native.h"

#include <float.h>
#include <math.h>

/* The fields of `Expected` in _binding.py. */
enum {
    EXPECTED_TYPE,
    EXPECTED_READER,
    EXPECTED_LAYOUT,
    EXPECTED_NUMBER,
    EXPECTED_ATTRIBUTES,
    EXPECTED_HANDLE,
    EXPECTED_OFFSET,
    EXPECTED_BUFFER_ATTRIBUTES
};

/* `pairs` is a name, its value, the next name, and so on. */
static bool has_attributes(PyObject *argument, PyObject *pairs)
{
    bool matches = true;
    for (Py_ssize_t i = 0, count = PyTuple_Size(pairs); i < count && matches; i += 2) {
        PyObject *found = PyObject_GetAttr(argument, PyTuple_GetItem(pairs, i));
        matches = found && PyObject_RichCompareBool(found, PyTuple_GetItem(pairs, i + 1), Py_EQ) == 1;
        Py_XDECREF(found);
    }
    return matches;
}

/* `path` has the two attributes that lead to its handle. */
static bool read_handle(PyObject *argument, PyObject *path, PyObject **kept, ktune_array *array)
{
    *kept = PyObject_GetAttr(argument, PyTuple_GetItem(path, 0));
    PyObject *handle = *kept ? PyObject_GetAttr(*kept, PyTuple_GetItem(path, 1)) : NULL;
    bool is_read = handle && read_address(handle, (void *)&array->data);
    Py_XDECREF(handle);
    return is_read;
}

typedef union number {
    float single;
    double real;
    int32_t narrow;
    int64_t wide;
} number;

/* `code` is as in the module `struct`. */
static bool read_number(PyObject *argument, char code, number *out)
{
    bool fits = true;
    if (code == 'f' || code == 'd') {
        double real = out->real = PyFloat_AsDouble(argument);
        if (code == 'f' && (fits = fabs(real) <= FLT_MAX))
            out->single = (float)real;
    } else {
        int64_t whole = out->wide = PyLong_AsLongLong(argument);
        if (code == 'i' && (fits = whole >= INT32_MIN && whole <= INT32_MAX))
            out->narrow = (int32_t)whole;
    }
    return fits && !PyErr_Occurred();
}

/* `kept` gets what the array points into, or stays NULL. */
static bool read_as_expected(PyObject *argument, PyObject *expected, PyObject **kept, number *room,
                             ktune_array *array)
{
    PyObject *attributes = PyTuple_GetItem(expected, EXPECTED_ATTRIBUTES), *code = NULL;
    if ((PyObject *)Py_TYPE(argument) != PyTuple_GetItem(expected, EXPECTED_TYPE))
        return false;
    if (attributes != Py_None) {
        *array =
            (ktune_array){.offset = PyLong_AsUnsignedLongLong(PyTuple_GetItem(expected, EXPECTED_OFFSET))};
        return has_attributes(argument, attributes) &&
               read_handle(argument, PyTuple_GetItem(expected, EXPECTED_HANDLE), kept, array) &&
               has_attributes(*kept, PyTuple_GetItem(expected, EXPECTED_BUFFER_ATTRIBUTES));
    }
    if ((code = PyTuple_GetItem(expected, EXPECTED_NUMBER)) != Py_None) {
        *array = (ktune_array){.data = room};
        return read_number(argument, *PyBytes_AsString(code), room);
    }
    *kept = PyObject_CallFunctionObjArgs(PyTuple_GetItem(expected, EXPECTED_READER), argument, NULL);
    return *kept &&
           PyObject_RichCompareBool(PyTuple_GetItem(*kept, 1), PyTuple_GetItem(expected, EXPECTED_LAYOUT),
                                    Py_EQ) == 1 &&
           read_array(PyTuple_GetItem(*kept, 0), array);
}

/* Takes (queue, plan, what each argument must be like) and the arguments. False if they are not like that, or
 * cannot be read: the package then finds out why. */
static PyObject *repeat(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t given_count)
{
    ktune_queue *queue = NULL;
    const ktune_plan *plan = NULL;
    ktune_array arrays[MAX_ARGUMENTS];
    PyObject *kept[MAX_ARGUMENTS];
    number numbers[MAX_ARGUMENTS];
    ktune_status status = KTUNE_OK;
    if (given_count != 2 || given[0] == Py_None)
        return Py_NewRef(Py_False);
    PyObject *last = given[0], *arguments = given[1], *expected = PyTuple_GetItem(last, 2);
    Py_ssize_t count = PyTuple_Size(arguments), next = 0;
    bool matches = expected && count == PyTuple_Size(expected) && count <= MAX_ARGUMENTS &&
                   read_queue(PyTuple_GetItem(last, 0), (void *)&queue) &&
                   read_plan(PyTuple_GetItem(last, 1), (void *)&plan);
    for (; matches && next < count; next++) {
        kept[next] = NULL;
        matches = read_as_expected(PyTuple_GetItem(arguments, next), PyTuple_GetItem(expected, next),
                                   &kept[next], &numbers[next], &arrays[next]);
    }
    if (matches)
        WITHOUT_GIL(status = ktune_queue_launch(queue, plan, arrays, (size_t)count));
    else if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception))
        PyErr_Clear();
    PyObject *answer = status ? raise_status(status) : PyErr_Occurred() ? NULL : PyBool_FromLong(matches);
    while (next > 0)
        Py_DecRef(kept[--next]);
    return answer;
}

PyMethodDef repeat_functions[] = {{"repeat", (PyCFunction)(void (*)(void))repeat, METH_FASTCALL, NULL}, {0}};
