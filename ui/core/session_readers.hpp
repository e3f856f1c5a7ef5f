// The dashboard's connections to a session, each used by one thread of its own.
#pragma once

#include "core/worker.hpp"
#include "query/tag_cache.hpp"
#include "query/timeline.hpp"

namespace cs::ui {

// What a reader can be asked for. A new question replaces a waiting one about the same topic. Topics take
// turns in this order, so refining, which is slow, comes after every part of the first look at a view.
enum class Topic : std::uint8_t {
  outline,
  first_subject,
  timeline,
  call_lanes,
  overview,
  refined_timeline,
  table,
  flame,
  distribution,
  readings,
  tail,
  inspection,
  brief,
  budgets,
  timing,
  formula_preview
};

class SessionReader {
 public:
  // Throws Error if the session does not open.
  explicit SessionReader(const std::filesystem::path& path) : session(path) {
    session.keep_more_chunks();
    session.cancel_when([this] { return worker.cancelled(); });
  }

  // Calls `read(SessionReader&)` on the reader's thread, and then `use` with the result on the GUI thread.
  template <typename Read, typename Use>
  void ask_without_snapshot(Topic topic, Worker::Earlier earlier, Read read, Use use) {
    worker.submit(slot_of(topic), earlier, [this, read, use]() -> Worker::Delivery {
      return
          [use, result = std::make_shared<decltype(read(*this))>(read(*this))] { use(std::move(*result)); };
    });
  }
  // The same, with the session held still while `read` runs.
  template <typename Read, typename Use>
  void ask(Topic topic, Worker::Earlier earlier, Read read, Use use) {
    ask_without_snapshot(
        topic, earlier,
        [read](SessionReader& reader) {
          const store::Session::Snapshot snapshot(reader.session);
          return read(reader);
        },
        use);
  }
  void cancel(Topic topic) { worker.cancel(slot_of(topic)); }

  store::Session session;
  query::Timelines timelines{session};
  query::TagCache tag_cache;
  Worker worker;  // declared last, so that its thread stops before the session closes

 private:
  static int slot_of(Topic topic) { return static_cast<int>(topic); }
};

// There are three, so that a slow table never holds up the plots, and the causes of the tail hold up nothing.
struct SessionReaders {
  explicit SessionReaders(const std::filesystem::path& path) : plots(path), figures(path), tail(path) {}

  // Whether any answer is still on its way.
  [[nodiscard]] bool busy() const {
    return plots.worker.busy() || figures.worker.busy() || tail.worker.busy();
  }

  SessionReader plots;
  SessionReader figures;
  SessionReader tail;
};

}  // namespace cs::ui
