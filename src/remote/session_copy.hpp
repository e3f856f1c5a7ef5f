// The near side of `pull`: a session that is written from what another machine sends. That is trusted no more
// than a file from anyone would be.
#pragma once

#include "remote/offer.hpp"
#include "store/name_claim.hpp"
#include "store/session_file.hpp"
#include "store/temporary_file.hpp"

#include <functional>

namespace cs::remote {

struct CopyState {
  bool can_be_opened = false;
  bool is_complete = false;  // the far side has no more to send
  Nanos end_ns = 0;
  Nanos behind_ns = 0;
  std::int64_t calls = 0;
  std::int64_t losses = 0;
  std::int64_t size_bytes = 0;
  std::int64_t far_size_bytes = 0;
};

class SessionCopy {
 public:
  // A file at `path` is taken up where it stopped if it is a copy of this session. Any other is an error
  // unless `replace` is set. A new copy gets its name once the first step has arrived. Throws Error.
  SessionCopy(std::filesystem::path path, Offer offer, bool replace);
  ~SessionCopy();
  SessionCopy(const SessionCopy&) = delete;
  SessionCopy& operator=(const SessionCopy&) = delete;

  [[nodiscard]] const Offer& offer() const { return offer_; }
  [[nodiscard]] const CopyState& state() const { return state_; }

  // For each new connection. It drops a step that was cut short, and tells the far side what the copy has.
  void resume(const std::function<void(const Message&)>& send);
  // A step is written in one transaction, when its end has come. Throws Malformed, or Error.
  void take(Message message);

 private:
  bool take_up_existing();
  void create();
  void open(const std::filesystem::path& path);
  void write_step(const StepEnd& end);
  void apply(const Message& message);
  void note_what_is_lacking(const StepEnd& end);
  void take_over_as_writer();

  std::filesystem::path path_;
  store::NameClaim claim_{path_};
  Offer offer_;
  bool replace_;
  std::optional<store::TemporaryFile> draft_;
  std::unique_ptr<Database> database_;
  std::list<KeyedTable> tables_;

  std::vector<Message> step_;
  std::size_t step_bytes_ = 0;
  // While we write, the copy names us as its writer, so that readers take it to be live.
  std::string own_writer_;
  std::vector<Value> far_writer_{Value()};
  bool has_noted_lack_ = false;
  CopyState state_;
};

}  // namespace cs::remote
