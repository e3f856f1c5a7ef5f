// Seeded property tests, with RapidCheck.
#pragma once

#include "support/failure.hpp"

#include <rapidcheck.h>

#include <cstdlib>

namespace cs::test {

// RC_PARAMS in the environment chooses another seed, or more cases.
template <typename Property>
bool holds(Property property) {
  setenv("RC_PARAMS", "seed=1 max_success=60", 0);
  return rc::check(property);
}

// From `low` up to, but not including, `high`, whatever the size of the case.
template <typename T>
T any_in(T low, T high) {
  return *rc::gen::resize(100, rc::gen::inRange<T>(low, high));
}

// The message of the exception that `act` throws, or nothing.
template <typename Act>
QString error_of(Act act) {
  try {
    act();
  } catch (const Failure&) {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

}  // namespace cs::test
