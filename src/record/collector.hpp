// Reads a list of sources, and writes what they give as batches.
#pragma once

#include "record/source.hpp"
#include "record/totals.hpp"
#include "store/batch_sink.hpp"

namespace cs::record {

// The functions that read or write throw Error if the session cannot be written.
class Collector {
 public:
  // Writes what the sources have said of themselves. `sink` outlives this.
  Collector(Sources sources, store::BatchSink& sink);

  // For when the program has started. It throws no Error, since a failure must now leave the program running:
  // the next function that reads reports it.
  void start();
  // Waits until a source has to be read, one of `fds` is readable, or `most_ns` have passed. Meanwhile
  // sources may glance. It throws no Error either.
  void wait(std::span<const int> fds, Nanos most_ns);
  // Reads the sources, and writes a batch if one is due.
  void collect();
  void set_paused(bool paused);
  // `exit` is that of a recorded command that has ended.
  void finish(const std::optional<Exit>& exit, const char* ended_by);

  [[nodiscard]] Nanos now_ns() const { return context_.now_ns(); }
  [[nodiscard]] bool has_failed() const { return failure_ != nullptr; }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] const std::set<pid_t>& processes() const { return context_.processes; }

 private:
  [[nodiscard]] bool is_busy() const;
  void check_clock();
  [[nodiscard]] Nanos next_glance_ns() const;
  void glance();
  void read_sources(Nanos now_ns);
  void note_pause(Nanos until_ns);
  void write_batch(Nanos now_ns);
  void write(store::Batch batch);

  Sources sources_;
  SourceContext& context_;
  store::BatchSink& sink_;
  std::exception_ptr failure_;
  std::optional<Nanos> paused_at_ns_;
  std::optional<Nanos> end_ns_;  // once the sources have finished
  Totals totals_;
  Nanos next_batch_ns_ = 0;
};

}  // namespace cs::record
