#include "record/watch/turn_names.hpp"

#include "model/waits.hpp"

namespace cs::record {

TurnNames::Names TurnNames::names_for(const Thread& thread, const std::optional<Names>& before) {
  std::string pool = pool_text(thread.name);
  if (pools_.size() < max_threads_told_apart) pools_.insert(pool);
  if (!pools_.contains(pool)) pool = pool_text(other_threads);
  Names names{.pool = builder_.name(NameKind::pool, pool),
              .is_own = before ? before->is_own : told_apart_++ < max_threads_told_apart};
  if (!names.is_own) {
    names.turn = builder_.name(NameKind::turn, pool.replace(pool.rfind('*'), 1, "others"));
    return names;
  }
  const Name own{.id = before ? before->turn : NameId{},
                 .kind = NameKind::turn,
                 .text = turn_text(thread.name, thread.tid),
                 .thread = thread.id};
  names.turn = before ? own.id : builder_.add_name(own);
  if (before) builder_.update_name(own);
  return names;
}

}  // namespace cs::record
