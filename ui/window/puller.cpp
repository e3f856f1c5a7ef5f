#include "window/puller.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "remote/fetch.hpp"
#include "store/library.hpp"
#include "window/link_notices.hpp"

namespace cs::ui {

struct Puller::Shared {
  std::pair<std::filesystem::path, remote::PullStatus> latest() {
    const std::lock_guard lock(mutex);
    return news;
  }
  void tell(const std::filesystem::path& copy, const remote::PullStatus& status) {
    const std::lock_guard lock(mutex);
    news = {copy, status};
  }

  std::mutex mutex;
  std::pair<std::filesystem::path, remote::PullStatus> news;
};

Puller::Puller() : bar_(new LinkBar("pull_link", [this] { end(); })) {
  connect(&timer_, &QTimer::timeout, this, &Puller::look);
}

void Puller::pull(const Machine& machine, const FarSession& session, const std::filesystem::path& recording) {
  if (errand_.running() && machine.host().name == machine_.host().name && session.file == session_.file) {
    if (!followed_.empty()) announce(followed_);
    return;
  }
  machine_ = machine;
  session_ = session;
  followed_.clear();
  shared_ = std::make_shared<Shared>();
  errand_.run(
      [this, host = machine.host(), session, recording, shared = shared_,
       turn = turn_](const remote::CancelCheck& cancelled) -> Errand::Delivery {
        const std::lock_guard lock(*turn);
        if (cancelled()) throw Cancelled();
        const std::filesystem::path copy = path_for_copy(host.name, session);
        bool is_remembered = false;
        const auto go_on = [&](const remote::PullStatus& status) {
          if (status.can_be_opened && !std::exchange(is_remembered, true))
            remember_copy(copy, host.name, session.file);
          shared->tell(copy, status);
          return !cancelled();
        };
        if (!store::is_same_file(copy, recording))
          go_on(remote::pull(host, {.far_path = session.file, .output = copy, .follow = true}, go_on));
        return [this, copy] {
          const bool is_open = !followed_.empty();
          end();
          if (!is_open) announce(copy);
        };
      },
      [this](const std::string& message) {
        const bool has_some = shared_->latest().second.can_be_opened;
        end();
        Q_EMIT failed(
            machine_.sentence_of(message) +
            (has_some ? " The library has what has arrived. Open the session again to go on." : ""));
      });
  timer_.start(100);
  look();
}

void Puller::note_opened(const std::filesystem::path& path) {
  if (!followed_.empty() && !store::is_same_file(path, followed_)) end();
}

void Puller::look() {
  const auto [copy, status] = shared_->latest();
  const bool has_begun = status.far_size_bytes > 0;
  if (followed_.empty() && session_.is_live && has_begun && status.behind_ns <= usual_lag_ns) {
    followed_ = copy;
    announce(copy);
  }
  if (!followed_.empty())
    return bar_->show_notice(
        notice_of_following(machine_, status.link_problem, status.behind_ns + status.delay_ns));
  if (!status.link_problem.empty()) {
    return bar_->show_notice(
        {.text = "Not connected to " + machine_.name() + ". The pull will go on once it is.",
         .is_trouble = true,
         .action = "Cancel",
         .detail = machine_.sentence_of(status.link_problem)});
  }
  if (!has_begun) return bar_->show_notice(notice_of_connecting(machine_));
  const auto bytes = static_cast<double>(status.size_bytes);
  const double all_bytes = std::max(static_cast<double>(status.far_size_bytes), bytes);
  bar_->show_notice({.text = shown(fmt::format(
                         "Pulling {} from {}: {} of {}", std::filesystem::path(session_.file).stem().string(),
                         machine_.host().name, format_bytes(bytes), format_bytes(all_bytes))),
                     .action = "Cancel",
                     .share = bytes / all_bytes});
}

void Puller::end() {
  errand_.cancel();
  timer_.stop();
  followed_.clear();
  bar_->show_notice({});
}

void Puller::announce(const std::filesystem::path& copy) {
  after_dialogs(this, [this, copy] { Q_EMIT ready(copy); });
}

}  // namespace cs::ui
