// Work that may take a while, with a dialog that shows its progress and cancels it.
#pragma once

#include "core/worker.hpp"

#include <QWidget>

namespace cs::ui {

class LongTask : public QObject {
  Q_OBJECT
 public:
  // Takes the share that is done, or less than 0 if that is not known. Returns false once the user has
  // cancelled.
  using Progress = std::function<bool(double)>;

  explicit LongTask(QWidget& window);
  // `job` runs on another thread, and may throw Error or Cancelled.
  void run(const QString& label, std::function<Worker::Delivery(const Progress&)> job);

 Q_SIGNALS:
  void failed(const QString& message);

 private:
  QWidget& window_;
  std::atomic<double> share_ = -1;
  Worker worker_;
};

}  // namespace cs::ui
