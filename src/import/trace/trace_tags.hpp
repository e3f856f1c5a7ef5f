// Turns the 'args' of a call's events into tags.
#pragma once

#include "import/text_map.hpp"
#include "import/trace/trace_arguments.hpp"
#include "store/tag_writer.hpp"

namespace cs::importing {

class TraceTags {
 public:
  explicit TraceTags(store::TagWriter& writer) : writer_(writer) {}

  // The result is good until the next call. The writer counts what does not fit as a loss.
  std::span<const store::KeyedTag> of(TraceArguments arguments);

 private:
  std::optional<store::TagKey> key_of(std::string_view text);
  TagValue value_of(const TraceArgument& argument);

  store::TagWriter& writer_;
  TextMap<store::TagKey> known_keys_;  // saves the writer checking and copying a key for every event
  std::vector<store::KeyedTag> tags_;
};

}  // namespace cs::importing
