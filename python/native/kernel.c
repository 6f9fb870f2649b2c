/* Opening and describing kernels. Each has a library handle of its own, which its capsule closes. */
#include "python/native/native.h"

static const char CAPSULE[] = "ktune.kernel";

typedef struct kernel_request {
    const char *name, *json, *device;
    void *cl_device;
    const char *settings[MAX_STRINGS + 1];
    ktune_options options;
    ktune_view view;
    const char *objective, *require;
} kernel_request;

int read_kernel(PyObject *capsule, void *kernel)
{
    return (*(ktune_kernel **)kernel = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static void close_capsule(PyObject *capsule)
{
    ktune *root = PyCapsule_GetContext(capsule);
    WITHOUT_GIL(ktune_close(root));
}

static ktune_status open_requested(const kernel_request *request, ktune **root, ktune_kernel **kernel)
{
    ktune_device *device = NULL;
    ktune_status status = ktune_open(&request->options, root);
    if (!status && request->cl_device)
        status = ktune_device_from_opencl(*root, request->cl_device, &device);
    else if (!status && request->device)
        status = ktune_device_open(*root, request->device, &device);
    if (!status)
        status =
            ktune_kernel_open_text(*root, device, request->name, request->json, request->settings, kernel);
    ktune_kernel *parent = *kernel;
    if (!status && (request->view.where || request->view.tag || request->view.cold_cache) &&
        !(status = ktune_kernel_view(parent, &request->view, kernel)))
        ktune_kernel_close(parent);
    parent = *kernel;
    if (!status && (request->objective || request->require) &&
        !(status = ktune_kernel_for_goal(parent, request->objective, request->require, kernel)))
        ktune_kernel_close(parent);
    return status;
}

static PyObject *open_kernel(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"name",  "json", "settings",   "device",    "cl_device", "database",
                            "where", "tag",  "cold_cache", "objective", "require",   NULL};
    kernel_request request = {.options = {.struct_size = sizeof(ktune_options), .log = messages_add},
                              .view.struct_size = sizeof(ktune_view)};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&zO&zO&O&zzpzz", names, read_path, &request.name,
                                     &request.json, read_strings, request.settings, &request.device,
                                     read_address, &request.cl_device, read_path, &request.options.database,
                                     &request.view.where, &request.view.tag, &request.view.cold_cache,
                                     &request.objective, &request.require))
        return NULL;
    ktune *root = NULL;
    ktune_kernel *kernel = NULL;
    ktune_status status;
    WITHOUT_GIL(status = open_requested(&request, &root, &kernel));
    PyObject *capsule = status ? raise_status(status) : PyCapsule_New(kernel, CAPSULE, close_capsule);
    if (capsule)
        PyCapsule_SetContext(capsule, root);
    else
        WITHOUT_GIL(ktune_close(root));
    return capsule;
}

static PyObject *refresh(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    ktune_kernel *kernel = NULL;
    if (!read_kernel(capsule, (void *)&kernel))
        return NULL;
    ktune *root = PyCapsule_GetContext(capsule);
    ktune_status status;
    WITHOUT_GIL(status = ktune_refresh(root));
    return finish_call(status == KTUNE_NOT_FOUND ? KTUNE_OK : status); /* nothing is tuned yet */
}

static PyObject *describe_size(const void *item)
{
    const ktune_size_description *size = item;
    return Py_BuildValue("sLLN", size->name, (long long)size->min, (long long)size->max,
                         PyBool_FromLong(size->is_key));
}

static PyObject *describe_argument(const void *item)
{
    const ktune_argument_description *argument = item;
    return Py_BuildValue("ssIINNNN", argument->name, argument->scalar_type, argument->lanes,
                         argument->element_bytes, PyBool_FromLong(argument->is_buffer),
                         PyBool_FromLong(argument->is_read), PyBool_FromLong(argument->is_written),
                         PyBool_FromLong(argument->has_fill));
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    ktune_kernel *kernel = NULL;
    const ktune_description *about = NULL;
    ktune_status status;
    if (!read_kernel(capsule, (void *)&kernel))
        return NULL;
    WITHOUT_GIL(status = ktune_kernel_describe(kernel, &about));
    if (status)
        return raise_status(status);
    return Py_BuildValue(
        "NNyNNN", string_to_python(about->name), string_to_python(about->device), about->database,
        array_to_list(about->sizes, about->size_count, sizeof *about->sizes, describe_size),
        array_to_list(about->arguments, about->argument_count, sizeof *about->arguments, describe_argument),
        values_to_dict(about->properties, about->property_count));
}

PyMethodDef kernel_functions[] = {
    {"open_kernel", (PyCFunction)(void (*)(void))open_kernel, METH_VARARGS | METH_KEYWORDS, NULL},
    {"refresh", refresh, METH_O, NULL},
    {"describe", describe, METH_O, NULL},
    {0}};
