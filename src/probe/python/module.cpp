// SPDX-License-Identifier: MIT
//
// cyclescope._probe: the part of the Python package whose speed shows in the numbers. The GIL guards its
// state.
#include "../core/names.hpp"
#include "../core/process.hpp"
#include "values.hpp"

#include <utility>

namespace cyclescope::python {
namespace {

// The functions of the package that `set_helpers` hands over. _probe.pyi describes them.
struct Helpers {
  PyObject* decorate;
  PyObject* open_span;
  PyObject* running_span;
} helpers{};

PyTypeObject* scope_type = nullptr;
PyTypeObject* span_type = nullptr;
std::size_t open_spans = 0;

// This thread's innermost scope of Python's, which decides whether a tag is for a span.
struct Innermost {
  std::uint64_t start;
  PyFrameObject* frame;  // only ever compared; null if no span was open, so that all spans are further in
};
thread_local Innermost innermost{};

struct Call {
  cyclescope_scope scope{};
  Innermost outer{};

  void begin(std::uint32_t name, PyFrameObject* block = nullptr) {
    cyclescope_site site{"", "", 0, name};
    PyFrameObject* frame = open_spans == 0 ? nullptr : block != nullptr ? block : PyEval_GetFrame();
    scope = cyclescope_begin(&site);
    if (scope.nesting != 0) outer = std::exchange(innermost, {scope.start, frame});
  }
  void end() {
    if (scope.nesting == 0) return;
    cyclescope_end(&scope);
    if (innermost.start == scope.start) innermost = outer;
  }
};

std::uint32_t id_of_name(PyObject* name, PyObject* file, long line) {
  layout::Arena* arena = probe::recording_arena();
  if (arena == nullptr) return 0;
  return probe::intern(*arena, layout::NameKind::scope, Text(name).view(),
                       {Text(file).view().data(), static_cast<std::uint32_t>(line)});
}

bool takes(const char* function, PyObject* const* arguments, Py_ssize_t count, Py_ssize_t wanted) {
  if (count != wanted) {
    PyErr_Format(PyExc_TypeError, "%s() takes %zd arguments, not %zd", function, wanted, count);
  } else if (!is_text(arguments[0])) {
    PyErr_Format(PyExc_TypeError, "%s() takes a str first, not %R", function, Py_TYPE(arguments[0]));
  } else {
    return true;
  }
  return false;
}

// Span

struct Span {
  PyObject head;
  cyclescope_span open;
  cyclescope_stretch stretch;
};

PyObject* begin_span(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (!takes("begin_span", arguments, count, 3)) return nullptr;
  const std::uint32_t name = id_of_name(arguments[0], arguments[1], PyLong_AsLong(arguments[2]));
  auto* span = reinterpret_cast<Span*>(PyType_GenericAlloc(span_type, 0));
  if (span == nullptr) return nullptr;
  // This takes the thread's first use of its ring out of the timing.
  detail::span_name(Text(arguments[0]).view());
  const detail::OpenSpan open = detail::begin_span(name, detail::Clock::unread, 0);
  span->open = {open.start, open.name, 0, 0};
  if (open.name != 0) ++open_spans;
  return &span->head;
}

PyObject* enter_span(PyObject* self, PyObject* /*nothing*/) {
  Span& span = *reinterpret_cast<Span*>(self);
  if (span.stretch.span_name == 0) span.stretch = cyclescope_enter(&span.open);
  return share(Py_None);
}

PyObject* leave_span(PyObject* self, PyObject* /*nothing*/) {
  cyclescope_leave(&reinterpret_cast<Span*>(self)->stretch);
  return share(Py_None);
}

PyObject* is_open_span(PyObject* self, PyObject* /*nothing*/) {
  return PyBool_FromLong(reinterpret_cast<Span*>(self)->open.name != 0 ? 1 : 0);
}

PyObject* end_span(PyObject* self, PyObject* /*nothing*/) {
  cyclescope_span& open = reinterpret_cast<Span*>(self)->open;
  if (open.name != 0) --open_spans;
  CYCLESCOPE_SPAN_END(open);
  cyclescope_leave(&reinterpret_cast<Span*>(self)->stretch);
  return share(Py_None);
}

PyObject* is_newer_than_scope(PyObject* self, PyObject* /*nothing*/) {
  return PyBool_FromLong(reinterpret_cast<Span*>(self)->open.start > innermost.start ? 1 : 0);
}

// Scope

// What is known of a name in one function. It keeps both alive, so their addresses identify them.
struct Place {
  PyObject* name;
  PyObject* code;
  std::uint32_t id;
  bool can_be_suspended;
};
std::array<Place, 1024> places{};

// Its id is 0 if it could not be looked up.
Place place_of(PyObject* name, PyFrameObject* frame) {
  if (frame == nullptr) return {nullptr, nullptr, detail::span_name(Text(name).view()), false};
  const Owned code(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  const std::uintptr_t mixed =
      reinterpret_cast<std::uintptr_t>(name) + 31 * reinterpret_cast<std::uintptr_t>(code.get());
  Place& place = places[mixed / 16 % places.size()];
  if (place.name == name && place.code == code.get()) return place;

  constexpr long generator_or_coroutine = 0x20 | 0x80 | 0x200;
  const Owned flags(PyObject_GetAttrString(code.get(), "co_flags"));
  const Owned file(flags.get() == nullptr ? nullptr : PyObject_GetAttrString(code.get(), "co_filename"));
  if (file.get() == nullptr) PyErr_Clear();
  const std::uint32_t id =
      file.get() == nullptr ? 0 : id_of_name(name, file.get(), PyFrame_GetLineNumber(frame));
  if (id == 0) return {};
  const Owned earlier_name(place.name);
  const Owned earlier_code(place.code);
  return place = {share(name), share(code.get()), id,
                  (PyLong_AsLong(flags.get()) & generator_or_coroutine) != 0};
}

// One use of a scope in a with statement. An object is nearly always used once. If it is entered again before
// it has been left, the later uses are a list, and the frames tell which of them is being left.
struct Use {
  const PyFrameObject* frame;  // null while nothing recorded
  pthread_t thread;
  Call call;
  PyObject* end_span;  // what to call in place of ending `call`
  Use* next;
  bool is_open;
};

struct Scope {
  PyObject head;
  PyObject* name;
  Use first;
};

Scope* spare_scope = nullptr;  // the memory of the latest to be freed

PyObject* make_scope(PyObject* /*module*/, PyObject* target) {
  if (!is_text(target)) return PyObject_CallFunctionObjArgs(helpers.decorate, target, nullptr);
  auto* scope = spare_scope != nullptr ? std::exchange(spare_scope, nullptr)
                                       : static_cast<Scope*>(PyObject_Malloc(sizeof(Scope)));
  if (scope == nullptr) return PyErr_NoMemory();
  scope->name = share(target);
  scope->first.end_span = nullptr;
  scope->first.next = nullptr;
  scope->first.is_open = false;
  return PyObject_Init(&scope->head, scope_type);
}

// A call that was never left stays unfinished.
void free_scope(PyObject* self) {
  auto* scope = reinterpret_cast<Scope*>(self);
  const Owned name(scope->name);
  for (Use* use = &scope->first; use != nullptr;) {
    Py_XDECREF(use->end_span);
    Use* const passed = std::exchange(use, use->next);
    if (passed != &scope->first) PyObject_Free(passed);
  }
  if (Scope* earlier = std::exchange(spare_scope, scope)) PyObject_Free(earlier);
  Py_DECREF(scope_type);
}

// An entry is noted even while nothing records, so that its exit cannot end another's call.
PyObject* enter_scope(PyObject* self, PyObject* /*nothing*/) {
  auto* scope = reinterpret_cast<Scope*>(self);
  PyFrameObject* frame = nullptr;
  PyFrameObject* block = nullptr;  // the running frame whose with block is timed, if that may be another
  Place place{};
  PyObject* end_span = nullptr;
  if (cyclescope_is_recording()) {
    frame = PyEval_GetFrame();
    place = place_of(scope->name, frame);
    if (place.can_be_suspended) {
      end_span = PyObject_CallFunctionObjArgs(helpers.open_span, scope->name, frame, nullptr);
      if (end_span == nullptr) return nullptr;
      if (PyCallable_Check(end_span) == 0) {
        block = reinterpret_cast<PyFrameObject*>(end_span);
        Py_CLEAR(end_span);
      }
    }
  }
  Use* use = &scope->first;
  if (use->is_open || use->next != nullptr) {
    use = static_cast<Use*>(PyObject_Malloc(sizeof(Use)));
    if (use == nullptr) {
      Py_XDECREF(end_span);
      return PyErr_NoMemory();
    }
    use->next = std::exchange(scope->first.next, use);
  }
  use->frame = frame;
  use->thread = pthread_self();
  use->call.scope.nesting = 0;
  use->end_span = end_span;
  use->is_open = true;
  if (end_span == nullptr && place.id != 0) use->call.begin(place.id, block);
  return share(self);
}

// The latest use from this frame, or else this thread's latest that was not recorded, or else its latest.
Use& use_being_left(Scope& scope) {
  if (scope.first.next == nullptr) return scope.first;
  constexpr int perfect = 4;
  const auto fit = [frame = PyEval_GetFrame(), thread = pthread_self()](const Use& use) {
    if (!use.is_open) return 0;
    return use.frame == frame ? perfect : use.thread != thread ? 1 : use.frame == nullptr ? 3 : 2;
  };
  Use* best = &scope.first;
  int best_fit = -1;
  for (Use* use = scope.first.next; use != nullptr && best_fit < perfect; use = use->next) {
    if (fit(*use) > best_fit) best_fit = fit(*(best = use));
  }
  return fit(scope.first) > best_fit ? scope.first : *best;
}

PyObject* leave_scope(PyObject* self, PyObject* const* /*exception*/, Py_ssize_t /*count*/) {
  Scope& scope = *reinterpret_cast<Scope*>(self);
  Use& use = use_being_left(scope);
  if (std::exchange(use.is_open, false)) use.call.end();
  const Owned end_span(std::exchange(use.end_span, nullptr));
  if (&use != &scope.first) {
    Use* before = &scope.first;
    while (before->next != &use) before = before->next;
    before->next = use.next;
    PyObject_Free(&use);
  }
  return end_span.get() == nullptr ? share(Py_None) : PyObject_CallNoArgs(end_span.get());
}

PyObject* decorate_with_scope(PyObject* self, PyObject* arguments, PyObject* keywords) {
  if (PyTuple_Size(arguments) != 1 || keywords != nullptr)
    return PyErr_Format(PyExc_TypeError, "a scope decorates one function");
  return PyObject_CallFunctionObjArgs(helpers.decorate, PyTuple_GetItem(arguments, 0),
                                      reinterpret_cast<Scope*>(self)->name, nullptr);
}

// Functions

// Its arguments are a site, which is the list [name, file, line, id], a function, a tuple and a dict.
PyObject* call_in_scope(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 4 || !PyList_Check(arguments[0]) || PyList_Size(arguments[0]) != 4 ||
      !PyTuple_Check(arguments[2]) || !PyDict_Check(arguments[3]))
    return PyErr_Format(PyExc_TypeError, "call() takes a site, a function, a tuple and a dict");
  Call call;
  if (cyclescope_is_recording()) {
    const auto field = [site = arguments[0]](Py_ssize_t index) { return PyList_GetItem(site, index); };
    auto id = static_cast<std::uint32_t>(PyLong_AsLong(field(3)));
    if (id == 0) {
      id = id_of_name(field(0), field(1), PyLong_AsLong(field(2)));
      PyObject* number = PyLong_FromUnsignedLong(id);
      if (number == nullptr) return nullptr;
      PyList_SetItem(arguments[0], 3, number);
    }
    if (id != 0) call.begin(id);
  }
  PyObject* result = PyObject_Call(arguments[1], arguments[2], arguments[3]);
  call.end();
  return result;
}

PyObject* set_tag(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (!takes("tag", arguments, count, 2)) return nullptr;
  if (!cyclescope_is_recording()) return share(Py_None);
  const Owned value(tag_value_of(arguments[1]));
  if (value.get() == nullptr) return nullptr;
  const Owned running(open_spans == 0 ? share(Py_None)
                                      : PyObject_CallFunction(helpers.running_span, "n",
                                                              reinterpret_cast<Py_ssize_t>(innermost.frame)));
  if (running.get() == nullptr) return nullptr;
  auto* span = Py_TYPE(running.get()) == span_type ? reinterpret_cast<Span*>(running.get()) : nullptr;
  const Text key(arguments[0]);
  with_tag_part(value.get(), [&](cyclescope_tag_part part) {
    if (span != nullptr) return cyclescope_span_tag(&span->open, key.part(), part);
    cyclescope_tag_slowly(nullptr, key.view().data(), key.view().size(), part.kind, part.bits, part.text);
  });
  return share(Py_None);
}

PyObject* add_event(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (!takes("event", arguments, count, count == 1 ? 1 : 2)) return nullptr;
  if (count == 2 && !PyUnicode_Check(arguments[1]))
    return PyErr_Format(PyExc_TypeError, "an event's text is a str, not %R", Py_TYPE(arguments[1]));
  if (cyclescope_is_recording())
    detail::write_event(Text(arguments[0]).view(),
                        detail::BoundedText(count == 1 ? "" : Text(arguments[1]).view()));
  return share(Py_None);
}

// The number is converted while nothing records too, so that a mistake does not first show in a recording.
PyObject* add_value(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (!takes("value", arguments, count, 2)) return nullptr;
  const double number = PyFloat_AsDouble(arguments[1]);
  if (PyErr_Occurred() != nullptr) return nullptr;
  CYCLESCOPE_VALUE(Text(arguments[0]).view().data(), number);
  return share(Py_None);
}

PyObject* is_recording(PyObject* /*module*/, PyObject* /*nothing*/) {
  return PyBool_FromLong(cyclescope_is_recording());
}

// For gc.callbacks. Only one collection runs at a time.
PyObject* note_collection(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  static cyclescope_scope collection;
  static std::array<cyclescope_site, 3> sites{
      {{"gc: generation 0", "", 0, 0}, {"gc: generation 1", "", 0, 0}, {"gc: generation 2", "", 0, 0}}};
  if (!takes("note_collection", arguments, count, 2)) return nullptr;
  if (!cyclescope_is_recording() || !PyDict_Check(arguments[1])) {
    collection = {};
    return share(Py_None);
  }
  const auto figure = [info = arguments[1]](const char* key) {
    PyObject* number = PyDict_GetItemString(info, key);
    return number != nullptr && PyLong_Check(number) ? PyLong_AsLong(number) : 0;
  };
  const auto generation = static_cast<std::size_t>(figure("generation"));
  if (PyUnicode_CompareWithASCIIString(arguments[0], "start") == 0) {
    collection = cyclescope_begin(&sites[std::min(generation, sites.size() - 1)]);
  } else if (collection.nesting != 0) {
    CYCLESCOPE_TAG("generation", generation);
    CYCLESCOPE_TAG("collected", figure("collected"));
    cyclescope_end(&collection);
  }
  return share(Py_None);
}

PyObject* set_helpers(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  if (count != 3) return PyErr_Format(PyExc_TypeError, "set_helpers() takes three functions");
  helpers = {share(arguments[0]), share(arguments[1]), share(arguments[2])};
  return share(Py_None);
}

// The module

PyMethodDef method(const char* name, PyObject* (*function)(PyObject*, PyObject* const*, Py_ssize_t),
                   const char* help = nullptr) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)), METH_FASTCALL, help};
}

PyTypeObject* add_type(PyObject* module, const char* name, int bytes, PyType_Slot* slots) {
  PyType_Spec spec{name, bytes, 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, slots};
  auto* type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return type != nullptr && PyModule_AddType(module, type) == 0 ? type : nullptr;
}

std::array<PyMethodDef, 10> functions{
    {{"scope", make_scope, METH_O,
      "scope(name_or_function, /)\n--\n\nTimes a with block, or each call of the function that it "
      "decorates."},
     method("tag", set_tag, "tag(key, value, /)\n--\n\nPuts a number or text on the innermost open scope."),
     method("event", add_event, "event(type, text='', /)\n--\n\nRecords a moment, with a type and a text."),
     method("value", add_value, "value(name, number, /)\n--\n\nRecords a value to plot."),
     {"is_recording", is_recording, METH_NOARGS, "is_recording()\n--\n\nWhether a recorder is listening."},
     method("call", call_in_scope),
     method("begin_span", begin_span),
     method("note_collection", note_collection),
     method("set_helpers", set_helpers)}};

std::array<PyMethodDef, 3> scope_methods{
    {{"__enter__", enter_scope, METH_NOARGS, nullptr}, method("__exit__", leave_scope)}};
std::array<PyMethodDef, 6> span_methods{{{"enter", enter_span, METH_NOARGS, nullptr},
                                         {"leave", leave_span, METH_NOARGS, nullptr},
                                         {"end", end_span, METH_NOARGS, nullptr},
                                         {"is_open", is_open_span, METH_NOARGS, nullptr},
                                         {"is_newer_than_scope", is_newer_than_scope, METH_NOARGS, nullptr}}};

PyModuleDef definition{PyModuleDef_HEAD_INIT, "cyclescope._probe", nullptr, -1, functions.data()};

PyObject* make_module() {
  std::array<PyType_Slot, 4> scope_slots{{{Py_tp_methods, scope_methods.data()},
                                          {Py_tp_dealloc, reinterpret_cast<void*>(free_scope)},
                                          {Py_tp_call, reinterpret_cast<void*>(decorate_with_scope)}}};
  std::array<PyType_Slot, 2> span_slots{{{Py_tp_methods, span_methods.data()}}};
  const Owned module(PyModule_Create(&definition));
  if (module.get() == nullptr) return nullptr;
  scope_type = add_type(module.get(), "cyclescope._probe.Scope", sizeof(Scope), scope_slots.data());
  if (scope_type == nullptr) return nullptr;
  span_type = add_type(module.get(), "cyclescope._probe.Span", sizeof(Span), span_slots.data());
  return span_type != nullptr ? share(module.get()) : nullptr;
}

}  // namespace
}  // namespace cyclescope::python

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python looks for this name
PyMODINIT_FUNC PyInit__probe() { return cyclescope::python::make_module(); }
