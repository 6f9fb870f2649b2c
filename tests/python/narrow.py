"""Arrays of the reals that NumPy lacks."""

import ctypes

E4M3, E5M2 = "float8_e4m3fn", "float8_e5m2"
DLPACK_CODES = {"bfloat16": 4, E4M3: 10, E5M2: 12}


class Narrow:
    """NumPy's capsule of the bits, changed to have DLPack's code for their format."""

    def __init__(self, name, bits):
        self.name, self.bits = name, bits
        self.__dlpack_device__ = bits.__dlpack_device__

    def __dlpack__(self):
        capsule = self.bits.__dlpack__()
        get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        ctypes.c_uint8.from_address(get_pointer(capsule, b"dltensor") + 20).value = DLPACK_CODES[self.name]
        return capsule
