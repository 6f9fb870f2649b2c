/* Sizes from shapes, and plans for those sizes. A plan's capsule keeps its kernel's alive. */
#include "python/native/native.h"

static const char CAPSULE[] = "ktune.plan";

typedef struct shape_list {
    ktune_shape shapes[MAX_ARGUMENTS];
    const ktune_shape *given[MAX_ARGUMENTS];
} shape_list;

/* Each item is None or (extents, strides). The list must start zeroed. */
static int read_shapes(PyObject *tuple, void *shapes)
{
    shape_list *out = shapes;
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple) && i < MAX_ARGUMENTS; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        size_list extents, strides = {0};
        if (item == Py_None)
            continue;
        if (!PyArg_ParseTuple(item, "O&O&", read_sizes, &extents, read_sizes, &strides))
            return 0;
        out->shapes[i].rank = extents.count;
        for (size_t axis = 0; axis < extents.count && axis < KTUNE_MAX_RANK; axis++) {
            out->shapes[i].extents[axis] = extents.items[axis];
            out->shapes[i].strides[axis] = strides.items[axis];
        }
        out->given[i] = &out->shapes[i];
    }
    return !PyErr_Occurred();
}

static PyObject *infer_sizes(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    ktune_kernel *kernel = NULL;
    shape_list shapes = {0};
    size_list sizes = {0};
    ktune_status status;
    if (!PyArg_ParseTuple(arguments, "O&O&O&", read_kernel, &kernel, read_shapes, &shapes, read_sizes,
                          &sizes))
        return NULL;
    WITHOUT_GIL(status = ktune_infer_sizes(kernel, shapes.given, sizes.items));
    return status ? raise_status(status) : sizes_to_tuple(sizes.items, sizes.count);
}

static PyObject *check_shapes(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const ktune_plan *plan = NULL;
    shape_list shapes = {0};
    if (!PyArg_ParseTuple(arguments, "O&O&", read_plan, &plan, read_shapes, &shapes))
        return NULL;
    return finish_call(ktune_plan_check_shapes(plan, shapes.given));
}

int read_plan(PyObject *capsule, void *plan)
{
    return (*(const ktune_plan **)plan = PyCapsule_GetPointer(capsule, CAPSULE)) != NULL;
}

static void free_capsule(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, CAPSULE));
    Py_DecRef(PyCapsule_GetContext(capsule));
}

static PyObject *wrap_plan(const ktune_plan *plan, PyObject *kernel_capsule)
{
    ktune_plan *copy = malloc(sizeof *copy);
    PyObject *capsule = copy ? PyCapsule_New(copy, CAPSULE, free_capsule) : PyErr_NoMemory();
    if (!copy || !capsule) {
        free(copy);
        return NULL;
    }
    *copy = *plan;
    PyCapsule_SetContext(capsule, Py_NewRef(kernel_capsule));
    return capsule;
}

static PyObject *best(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    ktune_kernel *kernel = NULL;
    size_list sizes;
    ktune_plan plan;
    ktune_status status;
    if (!PyArg_ParseTuple(arguments, "O&O&", read_kernel, &kernel, read_sizes, &sizes))
        return NULL;
    WITHOUT_GIL(status = ktune_best(kernel, sizes.items, sizes.count, &plan));
    return status ? raise_status(status) : wrap_plan(&plan, PyTuple_GetItem(arguments, 0));
}

static PyObject *next_plan(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const ktune_plan *plan = NULL;
    ktune_plan next;
    ktune_status status;
    if (!read_plan(capsule, (void *)&plan))
        return NULL;
    WITHOUT_GIL(status = ktune_next(plan, &next));
    return status ? raise_status(status) : wrap_plan(&next, PyCapsule_GetContext(capsule));
}

static PyObject *describe_stage(const void *item)
{
    const ktune_stage *stage = item;
    return Py_BuildValue("(III)(III)I", stage->grid[0], stage->grid[1], stage->grid[2], stage->block[0],
                         stage->block[1], stage->block[2], stage->dynamic_shared_bytes);
}

static PyObject *describe_plan(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const ktune_plan *plan = NULL;
    ktune_value config[KTUNE_MAX_PARAMETERS];
    size_t count = 0;
    if (!read_plan(capsule, (void *)&plan))
        return NULL;
    for (const char *name; (name = ktune_kernel_parameter_name(plan->kernel, count)); count++) {
        ktune_status status = ktune_plan_value(plan, name, &config[count]);
        if (status)
            return raise_status(status);
    }
    return Py_BuildValue(
        "NsNdKN", values_to_dict(config, count), ktune_origin_name(plan->origin),
        PyBool_FromLong(plan->partial), plan->time_ms, (unsigned long long)plan->workspace_bytes,
        array_to_list(plan->stages, plan->stage_count, sizeof *plan->stages, describe_stage));
}

static PyObject *plan_value(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const ktune_plan *plan = NULL;
    const char *name = NULL;
    ktune_value found;
    if (!PyArg_ParseTuple(arguments, "O&s", read_plan, &plan, &name))
        return NULL;
    ktune_status status = ktune_plan_value(plan, name, &found);
    return status ? raise_status(status) : value_to_python(&found);
}

static PyObject *buffer_bytes(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const ktune_plan *plan = NULL;
    const char *name = NULL;
    uint64_t bytes = 0;
    if (!PyArg_ParseTuple(arguments, "O&s", read_plan, &plan, &name))
        return NULL;
    ktune_status status = ktune_plan_buffer_bytes(plan, name, &bytes);
    return status ? raise_status(status) : PyLong_FromUnsignedLongLong(bytes);
}

PyMethodDef plan_functions[] = {{"infer_sizes", infer_sizes, METH_VARARGS, NULL},
                                {"check_shapes", check_shapes, METH_VARARGS, NULL},
                                {"best", best, METH_VARARGS, NULL},
                                {"next_plan", next_plan, METH_O, NULL},
                                {"describe_plan", describe_plan, METH_O, NULL},
                                {"plan_value", plan_value, METH_VARARGS, NULL},
                                {"buffer_bytes", buffer_bytes, METH_VARARGS, NULL},
                                {0}};
