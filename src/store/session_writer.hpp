#pragma once

#include "store/batch_sink.hpp"
#include "store/name_claim.hpp"
#include "store/session_file.hpp"
#include "store/temporary_file.hpp"

#include <chrono>

namespace cs::store {

class SizeLimit;

enum class IfExists { fail, replace };

// Writes a new session. It can be read while it is written, and after a crash.
class SessionWriter final : public BatchSink {
 public:
  // The session starts as a draft under another name, so that a failure leaves `path` as it was. Only its
  // owner can read it, since it holds a command line. Throws NameTaken, or another Error.
  SessionWriter(const std::filesystem::path& path, IfExists if_exists);
  ~SessionWriter() override;

  // Gives the session its name, if it does not have it yet, and makes it live.
  void publish() override;

  // The file and its WAL stay within this. It comes before the first batch. See SizeLimit.
  void limit_size(std::int64_t bytes);

  // Readers see all of the batch, or none of it.
  void write(Batch batch) override;

  std::int64_t size_bytes() override { return database_.value().size_bytes(); }

  // Records that the session is whole, makes it one file, and publishes it.
  void finish() override;

 private:
  Database& open(const std::filesystem::path& file, Database::Access access);
  void take_name();

  std::filesystem::path path_;
  IfExists if_exists_;
  std::optional<NameClaim> claim_;
  std::optional<TemporaryFile> draft_;
  std::optional<Database> database_;
  std::unique_ptr<SizeLimit> limit_;  // refers to `database_`
  std::int64_t commits_ = 0;
  std::chrono::steady_clock::time_point last_checkpoint_;
};

}  // namespace cs::store
