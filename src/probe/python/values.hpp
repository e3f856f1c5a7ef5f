// SPDX-License-Identifier: MIT
//
// Turns Python's objects into the probe's text and numbers.
#pragma once

#define Py_LIMITED_API 0x030A0000
#include <Python.h>
#include <cyclescope/detail/tag.hpp>

namespace cyclescope::python {

// Py_NewRef, inline. Py_RETURN_NONE is no substitute, since some of 3.12's headers take no reference for it.
inline PyObject* share(PyObject* object) {
  Py_INCREF(object);
  return object;
}

inline bool is_text(PyObject* object) {
  return Py_IS_TYPE(object, &PyUnicode_Type) || PyUnicode_Check(object);
}

// Owns one reference, or none.
class Owned {
 public:
  explicit Owned(PyObject* object = nullptr) : object_(object) {}
  ~Owned() { Py_XDECREF(object_); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  [[nodiscard]] PyObject* get() const { return object_; }
  PyObject* reset(PyObject* object) {
    const Owned earlier(object_);
    return object_ = object;
  }

 private:
  PyObject* object_;
};

// A str as UTF-8, with a null after it. What UTF-8 cannot hold, such as a lone surrogate, is escaped.
class Text {
 public:
  explicit Text(PyObject* text) {
    Py_ssize_t size = 0;
    const char* bytes = PyUnicode_AsUTF8AndSize(text, &size);
    if (bytes == nullptr) {
      PyErr_Clear();
      if (escaped_.reset(PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace")) == nullptr) {
        PyErr_Clear();
        return;
      }
      bytes = PyBytes_AsString(escaped_.get());
      size = PyBytes_Size(escaped_.get());
    }
    view_ = {bytes, static_cast<std::size_t>(size)};
  }

  [[nodiscard]] std::string_view view() const { return view_; }
  [[nodiscard]] cyclescope_tag_part part() const { return detail::tag_text(view_); }

 private:
  Owned escaped_;
  std::string_view view_ = "";  // never null
};

// Returns an int of 64 bits, a float or a str. An object that fails to be any of them is shown as its type,
// since a program must not fail only while it is recorded. Null is for the likes of KeyboardInterrupt.
inline PyObject* tag_value_of(PyObject* value) {
  if (PyUnicode_Check(value) || PyFloat_Check(value)) return share(value);
  const auto is_forgiven = [] {
    const bool is_ordinary = PyErr_ExceptionMatches(PyExc_Exception) != 0;
    if (is_ordinary) PyErr_Clear();
    return is_ordinary;
  };
  if (PyIndex_Check(value) != 0) {
    const Owned integer(PyNumber_Index(value));
    if (integer.get() != nullptr) {
      int overflow = 0;
      PyLong_AsLongLongAndOverflow(integer.get(), &overflow);
      if (overflow == 0) return share(integer.get());
      if (PyObject* digits = PyObject_Str(integer.get())) return digits;
    }
    if (!is_forgiven()) return nullptr;
  }
  if (PyNumber_Check(value) != 0) {
    if (PyObject* number = PyNumber_Float(value)) return number;
    if (!is_forgiven()) return nullptr;
  }
  if (PyObject* text = PyObject_Str(value)) return text;
  return is_forgiven() ? PyObject_Repr(reinterpret_cast<PyObject*>(Py_TYPE(value))) : nullptr;
}

// Calls `use` with what `tag_value_of` gave.
template <typename Use>
void with_tag_part(PyObject* value, Use use) {
  if (PyUnicode_Check(value)) return use(Text(value).part());
  use(PyFloat_Check(value) ? cyclescope_tag_double(PyFloat_AsDouble(value))
                           : cyclescope_tag_signed(PyLong_AsLongLong(value)));
}

}  // namespace cyclescope::python
