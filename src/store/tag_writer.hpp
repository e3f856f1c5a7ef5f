// Puts tags on the calls that a SessionBuilder's tracks have just ended.
#pragma once

#include "store/batch.hpp"
#include "store/call_track.hpp"
#include "store/chunk_tags.hpp"
#include "store/tag_totals.hpp"

#include <set>

namespace cs::store {

enum class TagKey : std::uint32_t {};

struct KeyedTag {
  TagKey key{};
  TagValue value;
};

// The ways in which a tag may not fit. None of them costs the call.
enum class TagLoss : std::uint8_t { too_many_keys, too_many_on_a_call, too_long, no_call };

class TagWriter {
 public:
  explicit TagWriter(const TrackOutput& calls) : calls_(calls) {}

  // Empty if the session has no room for another key. Each tag that this costs is for the caller to count.
  std::optional<TagKey> key(std::string_view text);
  // Text as a tag's value. If it is too long, it is cut and counted.
  TagValue text_value(std::string_view bytes);
  // The same, but text that `text_value` could have given stays as it is, so an export comes back unchanged.
  TagValue imported_text_value(std::string_view bytes);
  // Sets one among the tags of a call, in place of any with the same key.
  void set(std::vector<KeyedTag>& tags, KeyedTag tag);
  void count_loss(TagLoss loss, std::size_t count = 1) { losses_[loss] += static_cast<std::int64_t>(count); }

  // For the call that has just ended on the track, before anything else is added to it. `tags` were put
  // together with `set`.
  void add(CallTrack& track, std::span<const KeyedTag> tags);
  // The same for any tags. Of two with the same key, the later one counts.
  void add(CallTrack& track, const Tags& tags);

  // Once every track has closed its chunk, and before their output gives its chunks up.
  void move_into(Batch& batch);
  // After that, the totals of the same calls.
  std::map<Bucket, TagTally> take_tallies() { return std::exchange(tallies_, {}); }

 private:
  struct OpenColumn {
    TagKey key{};
    ChunkTags::Column column;
    std::unordered_map<TagValue, std::uint32_t> index_of_value;
    std::optional<NameId> last_scope;
    TagTally::Key* totals = nullptr;  // of that scope
  };
  struct OpenChunk {
    std::vector<OpenColumn> columns;
    std::size_t bytes = 0;  // of its values
  };

  // A scope's worst tagged calls so far, the least slow first.
  struct WorstTagged {
    Outlier call;
    std::vector<KeyedTag> unwritten;
  };

  void note_if_worst(const CallTrack& track, std::span<const KeyedTag> tags);
  void move_worst_into(Batch& batch);
  bool note_key(NameId scope, TagKey key);
  void encode_closed_chunks();

  const TrackOutput& calls_;
  std::size_t chunks_seen_ = 0;
  std::unordered_map<std::int64_t, OpenChunk> open_;
  std::size_t open_bytes_ = 0;
  std::map<Bucket, TagTally> tallies_;

  std::vector<std::string> keys_;
  std::unordered_map<std::string, TagKey> key_of_;
  std::set<std::pair<NameId, TagKey>> keys_of_scopes_;

  std::unordered_map<NameId, std::vector<WorstTagged>> worst_;
  std::vector<TagRow> rows_;
  std::vector<TagKeyRow> key_rows_;
  std::map<TagLoss, std::int64_t> losses_;
};

}  // namespace cs::store
