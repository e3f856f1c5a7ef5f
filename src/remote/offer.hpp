// What the far side says about a session, apart from its rows.
#pragma once

#include "base/time.hpp"
#include "remote/keyed_table.hpp"

namespace cs::remote {

// It comes before any rows.
struct Offer {
  std::string path;  // with no symbolic links, so that a new connection finds the same session
  std::int64_t format_version = 0;
  std::vector<std::string> schema;    // the statements that made its tables, indexes and views
  std::vector<std::string> identity;  // facts that no other session shares
  Nanos end_ns = 0;

  static Offer of(Database& session);
  // Whether `later` is this session, with at least as much in it.
  [[nodiscard]] bool is_continued_by(const Offer& later) const {
    return format_version == later.format_version && schema == later.schema && identity == later.identity &&
           end_ns <= later.end_ns;
  }

  [[nodiscard]] Message message() const;
  static Offer read(const Message& message);
};

// The changes since the last of these are to be applied together.
struct StepEnd {
  bool ends_round = false;  // the copy now has all that the session had when the round began
  bool is_last = false;
  Nanos far_end_ns = 0;
  std::int64_t far_size_bytes = 0;

  [[nodiscard]] Message message() const;
  static StepEnd read(const Message& message);
};

}  // namespace cs::remote
