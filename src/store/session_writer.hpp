#pragma once

#include "store/batch.hpp"
#include "store/session_file.hpp"
#include "store/size_limit.hpp"

#include <chrono>

namespace cs::store {

enum class IfExists { fail, replace };

// Writes a new session. It can be read while it is written, and after a crash.
class SessionWriter {
 public:
  // The session starts as a draft under another name, so that a failure leaves `path` as it was. Only its
  // owner can read it, since it holds a command line.
  SessionWriter(const std::filesystem::path& path, IfExists if_exists);
  ~SessionWriter();
  SessionWriter(const SessionWriter&) = delete;
  SessionWriter& operator=(const SessionWriter&) = delete;

  // Gives the session its name, if it does not have it yet.
  void publish();

  // From now on, the file and its WAL stay within this. See SizeLimit.
  void limit_size(std::int64_t bytes) { limit_.emplace(bytes); }

  // All of the batch is written, or none of it.
  void write(const Batch& batch);

  std::int64_t size_bytes() { return database_.value().size_bytes(); }

  // Marks the session as whole, makes it one file, and publishes it.
  void finish();

 private:
  void open(const std::filesystem::path& path);
  void commit(const Batch& batch);
  void write_definitions(const Batch& batch);
  void write_stretches(const Batch& batch);
  void write_calls(const Batch& batch);
  void write_outliers(NameId name, const std::vector<Outlier>& outliers);
  void write_summary(const SummaryRow& row);
  void write_events(const std::vector<Event>& events);
  void write_samples(const std::vector<Sample>& samples);

  struct KeptOutliers {
    std::int64_t count = 0;
    Nanos floor_ns = -1;  // the shortest of them, once the list is full
  };

  std::filesystem::path path_;
  IfExists if_exists_;
  std::optional<TemporaryFile> draft_;
  std::optional<Database> database_;
  std::optional<SizeLimit> limit_;
  std::int64_t version_ = 0;        // of the batch: readers fetch only the definitions that are new to them
  std::int64_t last_chunk_id_ = 0;  // never used again after thinning, since readers cache chunks by it
  std::vector<KeptOutliers> kept_outliers_;
  std::chrono::steady_clock::time_point last_checkpoint_;
};

}  // namespace cs::store
