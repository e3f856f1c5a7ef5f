// The session that an import writes, and the account of what went into it.
#pragma once

#include "import/import.hpp"
#include "model/axis_kind.hpp"
#include "store/session_builder.hpp"
#include "store/session_writer.hpp"

namespace cs::importing {

// A reason to leave something out. It is stored as a loss.
struct Skip {
  std::string_view kind;
  std::string_view detail;
};

inline constexpr Skip cut_off_end{"cut-off", "an unfinished record at the end of a file that stops short"};

struct GpuDefinitions;

class ImportedSession {
 public:
  // The share of the progress bar that reading the file fills. Sorting and writing fill the rest.
  static constexpr double reading_share = 0.7;
  static constexpr std::size_t max_listed_counters = 20'000;
  static constexpr std::size_t max_counters = 500'000;  // with their instances

  // The arguments outlive this.
  ImportedSession(const ImportRequest& request, const GpuDefinitions& definitions);

  store::SessionBuilder& builder() { return builder_; }
  [[nodiscard]] const std::filesystem::path& path() const { return request_.output; }
  // Those of --definitions, which may be none.
  [[nodiscard]] const GpuDefinitions& definitions() const { return definitions_; }

  // These throw Error beyond the limits.
  CounterId add_counter(const Counter& counter);
  CounterId add_instance(CounterId whole, std::string instance);

  // Counts what is left out. `line` is that of the first, or 0 if it is not known.
  void skip(const Skip& reason, std::int64_t line = 0, std::int64_t count = 1);
  // Adds a remark to the account that the user gets. A remark that is repeated appears once.
  void note(const std::string& text);
  // Says what the times stand for, where that is not time itself.
  void set_axis(AxisKind kind);

  // Throws Cancelled.
  void report_progress(double share) const;

  // Counts items that are about to be added at this time, and says whether a batch should be written first.
  bool batch_is_due(Nanos now_ns, std::size_t items = 1);
  void write_batch(Nanos now_ns) { write(builder_.take_batch(written_until_ns_ = now_ns)); }
  // Counts tags that have just been added, and writes a batch if they take much memory. Many calls can end
  // between two items, so this does not wait for the next.
  void count_tag_bytes(std::size_t bytes);

  // Publishes the session, and returns the account. `format` is the kind of file, in words.
  std::string finish(std::string_view format);

 private:
  struct Skipped {
    Skip reason;
    std::int64_t count = 0;
    std::int64_t first_line = 0;
  };

  void write(store::Batch batch);
  [[nodiscard]] std::string taken() const;

  const ImportRequest& request_;
  const GpuDefinitions& definitions_;
  store::SessionWriter writer_;
  store::SessionBuilder builder_;
  std::vector<Skipped> skipped_;
  std::vector<Loss> losses_;  // all that have been written: the skips, and the tags that did not fit
  std::vector<std::string> notes_;

  std::size_t waiting_items_ = 0;
  std::size_t waiting_buckets_ = 0;
  std::size_t waiting_tag_bytes_ = 0;
  store::Bucket bucket_;
  Nanos written_until_ns_ = 0;

  std::size_t listed_counters_ = 0;
  std::int64_t scopes_ = 0;
  std::int64_t calls_ = 0;
  std::int64_t events_ = 0;
  std::int64_t samples_ = 0;
};

}  // namespace cs::importing
