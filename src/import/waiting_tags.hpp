// Keeps the tags of calls on disk while the calls are sorted, so that a call carries only their place.
#pragma once

#include "import/imported_session.hpp"
#include "import/spill_file.hpp"

namespace cs::importing {

// Where a call's tags wait. It fits in `tags_place_bits`.
enum class TagsPlace : std::uint64_t { none };
inline constexpr int tags_place_bits = 48;

class WaitingTags {
 public:
  explicit WaitingTags(ImportedSession& session)
      : session_(session), writer_(session.builder().tags()), file_(session.path()) {}

  // `tags` were put together with TagWriter::set, which bounds their size.
  TagsPlace keep(std::span<const store::KeyedTag> tags);
  // The tags of both places. Where both have a key, the value in `later` wins.
  TagsPlace merge(TagsPlace earlier, TagsPlace later);
  // Puts the tags on the call that has just ended on the track.
  void give(TagsPlace place, store::CallTrack& track);

 private:
  // Sets the place's tags among `tags_`, and returns the bytes that they take.
  std::size_t load(TagsPlace place);

  ImportedSession& session_;
  store::TagWriter& writer_;
  SpillFile file_;

  // These are members only so that their memory is used again.
  std::vector<store::KeyedTag> tags_;
  std::string record_;
};

}  // namespace cs::importing
