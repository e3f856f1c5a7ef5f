// Gives each thread the names that its turns go by: its own, and its pool's.
#pragma once

#include "store/session_builder.hpp"

#include <set>

namespace cs::record {

class TurnNames {
 public:
  // So many threads of a session get names of their own. Later ones share them by pool, up to as many again,
  // and the rest are 'other threads'.
  static constexpr std::size_t max_threads_told_apart = 256;

  struct Names {
    NameId turn{};
    NameId pool{};
    bool is_own = false;
  };

  explicit TurnNames(store::SessionBuilder& builder) : builder_(builder) {}

  // `before` is what a thread that has been renamed had.
  Names names_for(const Thread& thread, const std::optional<Names>& before);

 private:
  store::SessionBuilder& builder_;
  std::size_t told_apart_ = 0;
  std::set<std::string> pools_;
};

}  // namespace cs::record
