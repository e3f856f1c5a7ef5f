// Runs one read that may take many seconds, on a thread and a connection of its own, so that no other view
// waits for it.
#pragma once

#include "core/worker.hpp"
#include "store/session.hpp"

#include <QTimer>

namespace cs::ui {

class LongRead : public QObject {
  Q_OBJECT
 public:
  // It runs on the read's thread, and returns what to do with its result on the GUI thread.
  using Read = std::function<Worker::Delivery(store::Session&)>;

  LongRead();

  // It takes the place of any that is under way.
  void start(const std::filesystem::path& session, Read read);
  void cancel();

  // The share that is done. It is empty while there is no read.
  [[nodiscard]] std::optional<double> progress() const;

 Q_SIGNALS:
  void progressed();
  void failed(const QString& message);

 private:
  void stop();

  std::shared_ptr<std::atomic<double>> share_;  // null while there is no read
  QTimer timer_;
  std::optional<Worker> worker_;  // most sessions never need one
};

}  // namespace cs::ui
