#include "core/errand.hpp"

#include <QCoreApplication>
#include <QThreadPool>

namespace cs::ui {

void in_background(std::function<void()> work) {
  // These threads mostly wait, and one that waits for a passphrase must not hold up the others.
  constexpr int fewest_threads = 16;
  QThreadPool* pool = QThreadPool::globalInstance();
  pool->setMaxThreadCount(std::max(pool->maxThreadCount(), fewest_threads));
  pool->start(std::move(work));
}

void Errand::run(Job job, std::function<void(const std::string&)> failed) {
  cancel();
  is_over_ = std::make_shared<std::atomic<bool>>(false);
  in_background([is_over = is_over_, job = std::move(job), failed = std::move(failed),
                 application = QCoreApplication::instance()] {
    Delivery delivery;
    try {
      delivery = job([&] { return is_over->load(); });
    } catch (const Cancelled&) {
      return;
    } catch (const std::exception& error) {
      delivery = [failed, message = std::string(error.what())] { failed(message); };
    }
    if (*is_over) return;
    QMetaObject::invokeMethod(
        application,
        [is_over, delivery = std::move(delivery)] {
          if (!is_over->exchange(true)) delivery();
        },
        Qt::QueuedConnection);
  });
}

void Errand::cancel() {
  if (is_over_) *is_over_ = true;
}

}  // namespace cs::ui
