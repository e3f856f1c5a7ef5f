// Reads the tags of a session.
#pragma once

#include "store/chunk_tags.hpp"
#include "store/session.hpp"

namespace cs::store {

// The keys that the calls of each scope have, in order. It is empty if the session has no tags.
std::map<NameId, std::vector<std::string>> tag_keys(Session& session);

// For a call whose chunk is gone. They are known only for about the 20 worst of each scope.
Tags tags_of_worst_call(Session& session, NameId scope, const Outlier& call);
// Those calls, of every scope, with their tags.
void for_each_worst_tagged(Session& session,
                           const std::function<void(NameId, const Outlier&, const Tags&)>& visit);

// For one snapshot. It keeps what it has decoded, so a reader of many chunks calls `forget` now and then.
class TagReader {
 public:
  explicit TagReader(Session& session);

  [[nodiscard]] bool any() const { return any_; }
  const ChunkTags& of_chunk(std::int64_t chunk);
  Tags of(CallPlace place) { return of_chunk(place.chunk).of(place.index); }
  void forget() { decoded_.clear(); }

 private:
  Session& session_;
  bool any_;
  std::map<std::int64_t, ChunkTags> decoded_;
};

}  // namespace cs::store
