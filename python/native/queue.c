/* Queues, and launches on them. */
#include "python/native/native.h"

static const char CAPSULE[] = "ktune.queue";

int read_queue(PyObject *capsule, void *queue)
{
    return (*(ktune_queue **)queue = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static void close_capsule(PyObject *capsule)
{
    ktune_queue *queue = PyCapsule_GetPointer(capsule, CAPSULE);
    WITHOUT_GIL(ktune_queue_close(queue));
}

static PyObject *open_queue(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    ktune_kernel *kernel = NULL;
    ktune_queue *queue = NULL;
    void *native = NULL;
    ktune_status status;
    if (!PyArg_ParseTuple(arguments, "O&O&", read_kernel, &kernel, read_address, &native))
        return NULL;
    WITHOUT_GIL(status = ktune_queue_open(kernel, native, &queue));
    PyObject *capsule = status ? raise_status(status) : PyCapsule_New(queue, CAPSULE, close_capsule);
    if (!capsule)
        ktune_queue_close(queue);
    return capsule;
}

static PyObject *prepare(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    ktune_queue *queue = NULL;
    const ktune_plan *plan = NULL;
    ktune_status status;
    if (!PyArg_ParseTuple(arguments, "O&O&", read_queue, &queue, read_plan, &plan))
        return NULL;
    WITHOUT_GIL(status = ktune_queue_prepare(queue, plan));
    return finish_call(status);
}

/* A buffer is (address or handle, offset, whether it is on the host, what keeps it alive), and a scalar is
 * its bytes. This is on the path of every call, so it parses no format. */
int read_array(PyObject *item, void *array)
{
    ktune_array *out = array;
    *out = (ktune_array){0};
    if (item == Py_None)
        return 1;
    if (!PyTuple_CheckExact(item))
        return (out->data = PyBytes_AsString(item)) != NULL;
    PyObject *on_host = PyTuple_GetItem(item, 2);
    if (!on_host || !read_address(PyTuple_GetItem(item, 0), (void *)&out->data))
        return 0;
    out->on_host = on_host == Py_True;
    out->offset = PyLong_AsUnsignedLongLong(PyTuple_GetItem(item, 1));
    return out->offset != UINT64_MAX || !PyErr_Occurred();
}

static PyObject *launch(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count)
{
    ktune_queue *queue = NULL;
    const ktune_plan *plan = NULL;
    ktune_array arrays[MAX_ARGUMENTS];
    ktune_status status;
    if (count < 2 || count > 2 + MAX_ARGUMENTS)
        return PyErr_Format(PyExc_TypeError, "launch takes a queue, a plan and up to %d arguments",
                            MAX_ARGUMENTS);
    if (!read_queue(arguments[0], (void *)&queue) || !read_plan(arguments[1], (void *)&plan))
        return NULL;
    for (Py_ssize_t i = 2; i < count; i++)
        if (!read_array(arguments[i], &arrays[i - 2]))
            return NULL;
    WITHOUT_GIL(status = ktune_queue_launch(queue, plan, arrays, (size_t)count - 2));
    return finish_call(status);
}

static PyObject *read_buffer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    ktune_queue *queue = NULL;
    ktune_array buffer;
    void *destination = NULL;
    unsigned long long bytes = 0;
    ktune_status status;
    if (!PyArg_ParseTuple(arguments, "O&O&O&K", read_queue, &queue, read_array, &buffer, read_address,
                          &destination, &bytes))
        return NULL;
    WITHOUT_GIL(status = ktune_queue_read(queue, &buffer, destination, bytes));
    return finish_call(status);
}

static PyObject *wait_for(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    ktune_queue *queue = NULL;
    ktune_status status;
    if (!read_queue(capsule, (void *)&queue))
        return NULL;
    WITHOUT_GIL(status = ktune_queue_wait(queue));
    return finish_call(status);
}

static PyObject *is_capturing(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    ktune_queue *queue = NULL;
    return read_queue(capsule, (void *)&queue) ? PyBool_FromLong(ktune_queue_is_capturing(queue)) : NULL;
}

PyMethodDef queue_functions[] = {{"open_queue", open_queue, METH_VARARGS, NULL},
                                 {"prepare", prepare, METH_VARARGS, NULL},
                                 {"launch", (PyCFunction)(void (*)(void))launch, METH_FASTCALL, NULL},
                                 {"read", read_buffer, METH_VARARGS, NULL},
                                 {"wait", wait_for, METH_O, NULL},
                                 {"is_capturing", is_capturing, METH_O, NULL},
                                 {0}};
