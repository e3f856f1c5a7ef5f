// The far side of `pull`: a reader that works out what the copy lacks.
//
// It works in rounds. A round notes the session's state, which is its progress and its other small tables. It
// then adds the growing tables' rows up to that moment. The state, and whatever erases rows, go last and
// together. So the copy is always true as far as its progress says, wherever the link is cut.
//
// A round takes one or more steps. Each is made in memory from one short snapshot, so a slow link never keeps
// the recorder from shortening its WAL.
#pragma once

#include "remote/ledger.hpp"
#include "remote/offer.hpp"
#include "store/session.hpp"
#include "store/stream.hpp"

#include <chrono>
#include <deque>

namespace cs::remote {

class SessionSender {
 public:
  // Unless it follows, it sends one round. Throws Error.
  SessionSender(const std::filesystem::path& path, bool follows);

  // Returns nothing while a recorder has yet to say what it records.
  std::optional<Message> offer();
  void add_holdings(const Message& holdings);

  // The messages of the next step. There are none while nothing is new.
  std::vector<Message> next_step();
  [[nodiscard]] bool is_done() const { return is_done_; }
  [[nodiscard]] bool is_in_round() const { return round_.has_value(); }

 private:
  struct Task {
    Ledger* ledger = nullptr;
    KeyRange range;
  };
  struct Definitions {
    Ledger* ledger = nullptr;
    std::optional<std::int64_t> version;  // the latest that was sent, if the rows have versions
  };
  struct Growing {
    Ledger* ledger = nullptr;
    store::GrowingTable how;
    std::optional<Segment> last_row;  // at the start of the round before
  };
  struct Round {
    std::deque<Task> tasks;
    bool is_last = false;
  };

  void sort_tables();
  Round start_round();
  std::deque<Task> new_parts_of(Growing& growing);
  static std::deque<Task> all_of(Ledger& ledger);
  void send_definitions(std::vector<Message>& messages);
  bool is_overtaken_by_thinning();
  void end_round(std::vector<Message>& messages);
  void sweep();
  static void work_on(std::deque<Task>& tasks, Changes& changes, std::int64_t most_effort);

  store::Session session_;
  Database& database_;
  std::list<KeyedTable> tables_;
  std::list<Ledger> ledgers_;
  std::vector<Definitions> definitions_;  // what rows refer to, and so goes with every step
  std::vector<Growing> growing_;
  std::vector<Ledger*> state_;
  std::vector<Ledger*> thinning_;  // what says where rows were dropped

  bool follows_;
  bool is_new_copy_ = true;
  bool is_done_ = false;
  std::optional<Round> round_;
  Changes for_the_end_;
  std::optional<store::Progress> progress_;  // as the latest round found it
  std::int64_t thinning_total_ = 0;          // and so is this

  std::deque<Task> sweep_;
  std::chrono::steady_clock::time_point swept_ = std::chrono::steady_clock::now();
  bool has_unswept_thinning_ = false;
  bool is_sweep_urgent_ = false;
};

}  // namespace cs::remote
