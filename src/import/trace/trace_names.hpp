// The names of a trace's scopes and events. Only at the end is it known which of them stand for two things.
#pragma once

#include "import/text_map.hpp"
#include "store/session_builder.hpp"

namespace cs::importing {

class TraceNames {
 public:
  enum class Use : std::uint8_t { scope, gpu_scope, event_type };

  // The use of the name of a call in this category.
  static Use of_call(std::string_view category);

  // The id is a stand-in, and not yet the session's.
  NameId find(Use use, std::string_view text);

  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  // Adds the names to the session, and returns the session's id for each stand-in.
  std::vector<NameId> write(store::SessionBuilder& builder);

 private:
  TextMap<NameId>& known(Use use) { return known_.at(static_cast<std::size_t>(use)); }

  std::array<TextMap<NameId>, 3> known_;                 // by use
  std::vector<std::pair<Use, std::string_view>> names_;  // by stand-in; the text is a key of `known_`
  std::size_t bytes_ = 0;
};

}  // namespace cs::importing
