// A session at a glance, for headings and lists.
#pragma once

#include "query/axis.hpp"
#include "query/durations.hpp"

namespace cs::query {

struct Digest {
  std::string title;       // the command, or else the imported file's name or the session's
  std::string start_time;  // ISO 8601
  std::string notes;
  store::Progress progress;
  std::optional<std::int64_t> exit_status;
  std::optional<std::int64_t> signal;
  bool stopped = false;  // the user, or -d, ended it
  std::optional<double> clock_hz;
  Nanos interval_ns = 0;
  std::int64_t size_bytes = 0;
  std::vector<Loss> losses;
  bool paused = false;  // the recording is paused at the session's end
  bool imported = false;
  Axis axis{};
  std::int64_t turns = 0;             // counted only in a session with no calls
  std::string folder{};               // in which the command ran
  std::optional<Nanos> lead_in_ns{};  // of an excerpt: how much of it lies before the range that was chosen

  // Returns a text such as "1.38 M calls", or "52 turns" for a program that marks none.
  [[nodiscard]] std::string describe_work() const;
  // Returns a text such as "0 lost" or "12 lost, 3 late samples".
  [[nodiscard]] std::string describe_losses() const;
  [[nodiscard]] bool crashed() const { return signal && !stopped; }

  // Returns a text such as "recording", "imported", "ended", "exited with status 3", "crashed (Aborted)" or
  // "ended early".
  [[nodiscard]] std::string state() const;
};

Digest digest_of(Session& session);

// The scope, or the stall, with the most time, which is the one that a session opens on.
std::optional<NameId> leading_scope(Session& session, NameKind kind = NameKind::scope);

// The session's shape: the worst of its leading scope or turns, or else its first counter. Heights are from 0
// to 1.
std::vector<std::optional<double>> sparkline(Session& session, int columns);

}  // namespace cs::query
