// The far side of `pull`: a reader that works out what the copy lacks.
//
// It works in rounds. A round notes the session's state, which is its progress and its other small tables.
// It then brings the growing tables up to that moment, and sends the state last. So the copy never claims
// more than it has. A round takes one or more steps. Each is made in memory from one short snapshot, so a
// slow link never keeps the recorder from shortening its WAL.
#pragma once

#include "remote/ledger.hpp"
#include "remote/offer.hpp"
#include "store/session.hpp"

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
    const char* keys_since = nullptr;
    std::optional<Key> last_key;  // at the start of the round before
  };
  struct Round {
    Changes state;
    std::deque<Task> tasks;
    bool is_last = false;
  };

  void sort_tables();
  Round start_round();
  void add_new_parts(Growing& growing, std::deque<Task>& tasks);
  [[nodiscard]] std::deque<Task> all_of_the_growing() const;
  void compare_definitions(Changes& changes);
  void sweep(Changes& changes);
  static void work_on(std::deque<Task>& tasks, Changes& changes, std::int64_t most_effort);

  store::Session session_;
  Database& database_;
  std::list<KeyedTable> tables_;
  std::list<Ledger> ledgers_;
  std::vector<Definitions> definitions_;  // what rows refer to, and so goes with every step
  std::vector<Growing> growing_;
  std::vector<Ledger*> state_;

  bool follows_;
  bool is_done_ = false;
  std::optional<Round> round_;
  std::optional<store::Progress> progress_;  // as the latest round found it
  std::int64_t thinned_total_ = 0;
  std::deque<Task> sweep_;
  std::chrono::steady_clock::time_point swept_;
};

}  // namespace cs::remote
