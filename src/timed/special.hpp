// The functions and modules that need care, and are known by their names.
#pragma once

#include "probe/timed/plan.hpp"
#include "timed/binary.hpp"
#include "timed/refusal.hpp"

namespace cs::timed {

namespace plan = cyclescope::plan;

// Why no function of the module can be timed.
std::optional<Refusal> refusal_of_module(const Binary& binary);
std::optional<Refusal> refusal_by_name(std::string_view symbol);
// Whether the C library's function of this name acts on its return address.
bool needs_its_caller(std::string_view symbol);

struct Guard {
  const Body* body = nullptr;
  plan::Role role = plan::Role::timed;
};
// The functions of the module that the library has to see called, whatever is timed.
std::vector<Guard> guards_in(const Binary& binary);

// Why nothing can be timed in a process that has this module. It reads on from "since".
std::optional<std::string> why_unsafe_with(const Binary& binary);

}  // namespace cs::timed
