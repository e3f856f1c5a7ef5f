#include "query/subject.hpp"

#include "query/digest.hpp"
#include "query/turns.hpp"

namespace cs::query {

Subject::Kind subject_kind_of(NameKind kind) {
  switch (kind) {
    case NameKind::event_type: return Subject::Kind::event_type;
    case NameKind::stall: return Subject::Kind::stall;
    case NameKind::turn: return Subject::Kind::turn;
    case NameKind::pool: return Subject::Kind::pool;
    case NameKind::scope: break;
  }
  return Subject::Kind::scope;
}

Subject Subject::of(const Name& name) { return {subject_kind_of(name.kind), name.id, name.text}; }

Series Subject::series() const {
  switch (kind) {
    case Kind::event_type: return Series::of(Measure::event_costs, name_id());
    case Kind::stall: return Series::of(Measure::stalls, name_id());
    case Kind::turn: return Series::of(Measure::turns, name_id());
    case Kind::pool: return Series::of(Measure::pools, name_id());
    case Kind::counter: return {Measure::samples, index_of(counter_id())};
    case Kind::scope: break;
  }
  return Series::of(Measure::calls, name_id());
}

std::optional<Subject> first_subject(Session& session) {
  if (Axis::of(session).is_time()) {
    std::optional<NameId> name = leading_scope(session);
    if (!name) name = leading_turns(session);
    if (!name) name = leading_scope(session, NameKind::stall);
    if (name) return Subject::of(session.name(*name));
  }
  for (const Counter& counter : session.counters()) {
    if (counter.problem.empty() && counter.is_listed()) return Subject::of(counter);
  }
  return std::nullopt;
}

}  // namespace cs::query
