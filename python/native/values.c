/* The library's values and statuses as Python's, and back. */
#include "python/native/native.h"

PyObject *string_to_python(const char *string)
{
    if (!string)
        return Py_NewRef(Py_None);
    return PyUnicode_DecodeUTF8(string, (Py_ssize_t)strlen(string), "backslashreplace");
}

PyObject *raise_status(ktune_status status)
{
    /* An import may close a kernel, and so replace the message. */
    PyObject *message = string_to_python(ktune_error_message());
    PyObject *errors = message ? PyImport_ImportModule("ktune.errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_status", "sO", ktune_status_name(status), message) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    Py_XDECREF(message);
    return NULL;
}

PyObject *finish_call(ktune_status status)
{
    if (status)
        return raise_status(status);
    return Py_NewRef(Py_None);
}

PyObject *value_to_python(const ktune_value *value)
{
    if (value->kind == KTUNE_VALUE_STRING)
        return string_to_python(value->string);
    if (value->kind == KTUNE_VALUE_REAL)
        return PyFloat_FromDouble(value->real);
    return value->kind == KTUNE_VALUE_BOOLEAN ? PyBool_FromLong(value->integer)
                                              : PyLong_FromLongLong(value->integer);
}

PyObject *values_to_dict(const ktune_value *values, size_t count)
{
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < count; i++) {
        PyObject *item = value_to_python(&values[i]);
        if (!item || PyDict_SetItemString(dict, values[i].name, item) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(item);
    }
    return dict;
}

PyObject *array_to_list(const void *items, size_t count, size_t stride, PyObject *(*convert)(const void *))
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = convert((const char *)items + i * stride);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *size_to_python(const void *size)
{
    return PyLong_FromLongLong(*(const int64_t *)size);
}

PyObject *sizes_to_tuple(const int64_t *sizes, size_t count)
{
    PyObject *list = array_to_list(sizes, count, sizeof *sizes, size_to_python);
    PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

static Py_ssize_t count_items(PyObject *tuple, Py_ssize_t most)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    if (count > most)
        PyErr_Format(PyExc_ValueError, "%R has more than %zd items", tuple, most);
    return count > most ? -1 : count;
}

int read_sizes(PyObject *tuple, void *sizes)
{
    size_list *out = sizes;
    Py_ssize_t count = count_items(tuple, KTUNE_MAX_SIZES);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        out->items[i] = item == Py_None ? KTUNE_DEFAULT_SIZE : PyLong_AsLongLong(item);
    }
    out->count = (size_t)count;
    return !PyErr_Occurred();
}

int read_address(PyObject *number, void *address)
{
    *(void **)address = PyLong_AsVoidPtr(number);
    return *(void **)address || !PyErr_Occurred();
}

int read_path(PyObject *bytes, void *path)
{
    *(char **)path = NULL;
    return bytes == Py_None || PyBytes_AsStringAndSize(bytes, (char **)path, NULL) == 0;
}

int read_strings(PyObject *tuple, void *strings)
{
    const char **out = (const char **)strings;
    Py_ssize_t count = count_items(tuple, MAX_STRINGS);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "s", out++))
            return 0;
    *out = NULL;
    return count >= 0;
}
