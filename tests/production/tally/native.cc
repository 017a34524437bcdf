#include <pybind11/pybind11.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include "tally/factor.pb.h"

PYBIND11_MODULE(_native, module) {
  if (_import_array() < 0) throw pybind11::error_already_set();
  module.def("size", [](pybind11::object array) { return PyArray_Size(array.ptr()); });
  module.def("factor", [](float value) {
    tally::Factor factor;
    factor.set_value(value);
    return pybind11::bytes(factor.SerializeAsString());
  });
}
