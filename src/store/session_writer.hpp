#pragma once

#include "store/batch_sink.hpp"
#include "store/session_file.hpp"
#include "store/size_limit.hpp"

#include <chrono>

namespace cs::store {

enum class IfExists { fail, replace };

// Writes a new session. It can be read while it is written, and after a crash.
class SessionWriter final : public BatchSink {
 public:
  // The session starts as a draft under another name, so that a failure leaves `path` as it was. Only its
  // owner can read it, since it holds a command line.
  SessionWriter(const std::filesystem::path& path, IfExists if_exists);
  ~SessionWriter() override;

  // Gives the session its name, if it does not have it yet.
  void publish() override;

  // From now on, the file and its WAL stay within this. See SizeLimit.
  void limit_size(std::int64_t bytes) { limit_.emplace(bytes); }

  // All of the batch is written, or none of it.
  void write(Batch batch) override;

  std::int64_t size_bytes() override { return database_.value().size_bytes(); }

  // Records that the session is whole, makes it one file, and publishes it.
  void finish() override;

 private:
  void open(const std::filesystem::path& path);
  void commit(const Batch& batch);

  std::filesystem::path path_;
  IfExists if_exists_;
  std::optional<TemporaryFile> draft_;
  std::optional<Database> database_;
  std::optional<SizeLimit> limit_;
  std::int64_t commits_ = 0;
  std::chrono::steady_clock::time_point last_checkpoint_;
};

}  // namespace cs::store
