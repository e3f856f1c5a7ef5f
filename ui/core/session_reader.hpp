// A connection to a session, and the one thread that uses it.
#pragma once

#include "core/worker.hpp"
#include "query/timeline.hpp"

namespace cs::ui {

struct SessionReader {
  // Throws Error if the session does not open.
  explicit SessionReader(const std::filesystem::path& path) : session(path) {
    session.keep_more_chunks();
    session.cancel_when([this] { return worker.cancelled(); });
  }

  // Calls `read(SessionReader&)` on its thread, and then `use` with the result on the GUI's.
  template <typename Read, typename Use>
  void ask_without_snapshot(int slot, Worker::Earlier earlier, Read read, Use use) {
    worker.submit(slot, earlier, [this, read, use]() -> Worker::Delivery {
      return
          [use, result = std::make_shared<decltype(read(*this))>(read(*this))] { use(std::move(*result)); };
    });
  }
  template <typename Read, typename Use>
  void ask(int slot, Worker::Earlier earlier, Read read, Use use) {
    ask_without_snapshot(
        slot, earlier,
        [read](SessionReader& reader) {
          const store::Session::Snapshot snapshot(reader.session);
          return read(reader);
        },
        use);
  }

  store::Session session;
  query::Timelines timelines{session};
  Worker worker;
};

}  // namespace cs::ui
