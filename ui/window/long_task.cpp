#include "window/long_task.hpp"

#include "widgets/parts.hpp"

#include <QPointer>
#include <QProgressDialog>
#include <QTimer>

namespace cs::ui {

LongTask::LongTask(QWidget& window) : window_(window) {
  connect(&worker_, &Worker::failed, this, &LongTask::failed);
}

void LongTask::run(const QString& label, std::function<Worker::Delivery(const Progress&)> job) {
  constexpr int full_bar = 1000;
  share_ = -1;
  // The dialog shows itself only if the work takes a while.
  const QPointer dialog = new QProgressDialog("", "Cancel", 0, 0, &window_);
  dialog->setLabel(new Label(label));
  dialog->setWindowTitle("cyclescope");
  dialog->setWindowModality(Qt::WindowModal);
  dialog->setAutoReset(false);
  dialog->setMinimumWidth(380);
  dialog->setMinimumDuration(400);
  dialog->setValue(0);
  auto* timer = new QTimer(dialog);
  connect(timer, &QTimer::timeout, dialog, [this, dialog] {
    if (share_ < 0) return;
    dialog->setMaximum(full_bar);
    dialog->setValue(static_cast<int>(std::min<double>(share_, 1) * full_bar));
  });
  timer->start(100);
  connect(dialog, &QProgressDialog::canceled, this, [this, dialog] {
    worker_.cancel(0);
    dialog->deleteLater();
  });
  connect(this, &LongTask::failed, dialog, &QObject::deleteLater);

  worker_.submit(0, Worker::Earlier::let_finish, [this, dialog, job = std::move(job)]() -> Worker::Delivery {
    return [dialog, deliver = job([this](double share) {
                      if (share >= 0) share_ = share;
                      return !worker_.cancelled();
                    })] {
      if (dialog) {
        dialog->reset();  // The delivery may open a dialog of its own, which holds up the deletion.
        dialog->deleteLater();
      }
      deliver();
    };
  });
}

}  // namespace cs::ui
