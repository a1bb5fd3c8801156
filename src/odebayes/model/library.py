"""The functions and records of `native/courses.cpp`, for ctypes."""

from ctypes import CDLL, POINTER, Structure, c_bool, c_double, c_int, c_long, c_void_p
from pathlib import Path


class Courses(Structure):
    _fields_ = [
        ("count", c_long),
        *((name, c_void_p) for name in ("ends", "starts", "times", "needed", "relative")),
    ]


class Tolerances(Structure):
    _fields_ = [
        *((name, c_double) for name in ("rtol", "tangent_rtol", "absolute_share", "drift")),
        ("max_steps", c_long),
    ]


def open_library(path: Path) -> CDLL:
    library = CDLL(str(path))
    shared = [POINTER(Courses), POINTER(Tolerances), c_int, *[c_void_p] * 3]
    library.solve.argtypes = [*shared, c_void_p, c_void_p]
    library.sensitivities.argtypes = [*shared, c_long, *[c_void_p] * 3]
    library.solve.restype = library.sensitivities.restype = c_bool
    return library
