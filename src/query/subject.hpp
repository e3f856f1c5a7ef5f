// The one scope, event type, stall, thread's turns, pool or counter that the dashboard's views follow.
#pragma once

#include "query/durations.hpp"

#include <variant>

namespace cs::query {

struct Subject {
  enum class Kind : std::uint8_t { scope, event_type, stall, turn, pool, counter };

  Kind kind = Kind::scope;
  std::variant<NameId, CounterId> id;
  std::string name;

  static Subject of(const Name& name);
  static Subject of(const Counter& counter) { return {Kind::counter, counter.id, counter.name}; }

  // A counter has samples and a CounterId. All the others have durations and a NameId.
  [[nodiscard]] bool is_timed() const { return kind != Kind::counter; }
  [[nodiscard]] bool is_of_turns() const { return kind == Kind::turn || kind == Kind::pool; }
  [[nodiscard]] NameId name_id() const { return std::get<NameId>(id); }
  [[nodiscard]] CounterId counter_id() const { return std::get<CounterId>(id); }
  [[nodiscard]] Series series() const;
  bool operator==(const Subject&) const = default;
};

Subject::Kind subject_kind_of(NameKind kind);

// The subject that a session opens on: its dearest scope, or else its leading turns, or else its longest
// stall, or else its first counter.
std::optional<Subject> first_subject(Session& session);

}  // namespace cs::query
