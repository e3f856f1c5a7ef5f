// From the ids of an arena's names to those of the session.
#pragma once

#include "record/arena/shared_arena.hpp"
#include "store/session_builder.hpp"

namespace cs::record {

// The look-ups throw Garbage for an id that is not that of a name of the right kind.
class ProbeNames {
 public:
  static constexpr NameId unknown{UINT32_MAX};

  ProbeNames(const layout::Arena& arena, store::SessionBuilder& builder) : arena_(arena), builder_(builder) {}

  NameId scope(std::uint32_t id) {
    if (id < scopes_.size() && scopes_[id] != unknown) [[likely]] {
      return scopes_[id];
    }
    return learn(scopes_, id, layout::NameKind::scope);
  }
  // The session's id for each of the arena's, or `unknown` if it has not been looked up. The span is valid
  // until the next look-up.
  [[nodiscard]] std::span<const NameId> known_scopes() const { return scopes_; }
  NameId event_type(std::uint32_t id);
  const std::string& value(std::uint32_t id);
  // Empty if the probe or the session had no room for the key.
  std::optional<store::TagKey> tag_key(std::uint32_t id);

  // From now on, an unreadable name gets a placeholder. After a program has written over the arena, it goes
  // on using ids whose entries are gone.
  void tolerate_unreadable() { tolerant_ = true; }

 private:
  NameId learn(std::vector<NameId>& known, std::uint32_t id, layout::NameKind kind);
  [[nodiscard]] Name read(std::uint32_t id, layout::NameKind kind) const;

  const layout::Arena& arena_;
  store::SessionBuilder& builder_;
  std::vector<NameId> scopes_;
  std::vector<NameId> event_types_;
  std::unordered_map<std::uint32_t, std::string> values_;
  std::unordered_map<std::uint32_t, std::optional<store::TagKey>> tag_keys_;
  bool tolerant_ = false;
};

}  // namespace cs::record
