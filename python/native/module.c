/* The module, and its functions that take no handle. */
#include "python/native/native.h"

#include <dlfcn.h>

static PyObject *take_messages(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return messages_take(NULL);
}

static PyObject *library_path(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    Dl_info library;
    if (!dladdr(ktune_version(), &library))
        return PyErr_Format(PyExc_OSError, "the loader does not know where libktune is");
    return PyUnicode_DecodeFSDefault(library.dli_fname);
}

static PyObject *device_of(PyObject *number, ktune_status (*find)(const void *, int *))
{
    void *address = NULL;
    int device = 0;
    if (!read_address(number, (void *)&address))
        return NULL;
    ktune_status status = find(address, &device);
    return status ? raise_status(status) : PyLong_FromLong(device);
}

static PyObject *cuda_device_of(PyObject *Py_UNUSED(module), PyObject *number)
{
    return device_of(number, ktune_cuda_device_of);
}

static PyObject *hip_device_of(PyObject *Py_UNUSED(module), PyObject *number)
{
    return device_of(number, ktune_hip_device_of);
}

static PyMethodDef functions[] = {{"take_messages", take_messages, METH_NOARGS, NULL},
                                  {"library_path", library_path, METH_NOARGS, NULL},
                                  {"cuda_device_of", cuda_device_of, METH_O, NULL},
                                  {"hip_device_of", hip_device_of, METH_O, NULL},
                                  {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ktune._native", .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyMethodDef *groups[] = {kernel_functions,
                             plan_functions,
                             queue_functions,
                             repeat_functions,
                             tune_functions,
                             dlpack_functions,
                             NULL};
    PyObject *module = PyModule_Create(&definition);
    for (PyMethodDef **next = groups; module && *next; next++)
        if (PyModule_AddFunctions(module, *next) < 0)
            Py_CLEAR(module);
    if (module && PyModule_AddStringConstant(module, "version", ktune_version()) < 0)
        Py_CLEAR(module);
    return module;
}
