/* Reads a DLPack capsule. It is left unconsumed, so its producer frees the tensor when the capsule goes. */
#include "python/native/native.h"

/* These two have the layout of DLPack's ABI, version 1. */
typedef struct dlpack_tensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t type_code, bits;
    uint16_t lanes;
    int64_t *extents, *strides; /* the second may be NULL */
    uint64_t offset;
} dlpack_tensor;

typedef struct dlpack_versioned {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    dlpack_tensor tensor;
} dlpack_versioned;

enum { FLAG_READ_ONLY = 1, FLAG_COPIED = 2 };

static PyObject *describe_tensor(const dlpack_tensor *tensor, uint64_t flags)
{
    size_t rank = (size_t)tensor->rank;
    return Py_BuildValue("NK(ii)(iii)NNN", PyLong_FromVoidPtr(tensor->data),
                         (unsigned long long)tensor->offset, tensor->device_type, tensor->device_id,
                         tensor->type_code, tensor->bits, tensor->lanes,
                         sizes_to_tuple(tensor->extents, rank),
                         tensor->strides ? sizes_to_tuple(tensor->strides, rank) : Py_NewRef(Py_None),
                         PyBool_FromLong(!(flags & (FLAG_READ_ONLY | FLAG_COPIED))));
}

static PyObject *read_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const dlpack_tensor *tensor = PyCapsule_GetPointer(capsule, "dltensor");
        return tensor ? describe_tensor(tensor, 0) : NULL;
    }
    const dlpack_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (managed->major != 1)
        return PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", managed->major);
    return describe_tensor(&managed->tensor, managed->flags);
}

PyMethodDef dlpack_functions[] = {{"read_dlpack", read_dlpack, METH_O, NULL}, {0}};
