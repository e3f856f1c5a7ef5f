#pragma once

#include "base/error.hpp"

namespace cs::kernel {

// This machine cannot give something, or does not let us have it. The message is the reason.
struct Unavailable : Error {
  using Error::Error;
};

}  // namespace cs::kernel
