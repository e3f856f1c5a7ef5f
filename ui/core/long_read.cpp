#include "core/long_read.hpp"

namespace cs::ui {

LongRead::LongRead() {
  timer_.setInterval(100);
  connect(&timer_, &QTimer::timeout, this, &LongRead::progressed);
}

void LongRead::start(const std::filesystem::path& session, Read read) {
  if (!worker_) {
    connect(&worker_.emplace(), &Worker::failed, this, [this](const QString& message) {
      stop();
      Q_EMIT failed(message);
    });
  }
  share_ = std::make_shared<std::atomic<double>>(0);
  worker_->submit(0, Worker::Earlier::cancel,
                  [this, worker = &*worker_, session, share = share_, read = std::move(read)] {
                    store::Session reader(session);
                    reader.cancel_when([worker] { return worker->cancelled(); });
                    reader.tell_progress_to([&share](double done) { *share = done; });
                    return Worker::Delivery([this, use = read(reader)] {
                      stop();
                      use();
                    });
                  });
  timer_.start();
  Q_EMIT progressed();
}

void LongRead::cancel() {
  if (!worker_ || !share_) return;
  worker_->cancel(0);
  stop();
}

void LongRead::stop() {
  share_.reset();
  timer_.stop();
  Q_EMIT progressed();
}

std::optional<double> LongRead::progress() const {
  return share_ ? std::optional(share_->load()) : std::nullopt;
}

}  // namespace cs::ui
