// Runs slow work off the GUI thread, and throws away what is no longer wanted.
#pragma once

#include <QObject>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <thread>

namespace cs::ui {

class Worker : public QObject {
  Q_OBJECT

 public:
  // A job runs on the worker's thread, and returns what to do with its result on the GUI thread.
  using Delivery = std::function<void()>;
  using Job = std::function<Delivery()>;

  enum class Earlier : std::uint8_t {
    let_finish,  // the running job's result is delivered, since an old result is better than none
    cancel,
  };

  Worker();
  ~Worker() override;

  // The job replaces any that still waits in the same slot. Slots take turns in the order of their numbers.
  void submit(int slot, Earlier earlier, Job job);
  void cancel(int slot);

  // Whether the running job has been cancelled. A long job asks this now and then.
  [[nodiscard]] bool cancelled() const { return cancel_running_; }

  // Whether any result has yet to be delivered.
  [[nodiscard]] bool busy() const { return undelivered_ > 0; }

 Q_SIGNALS:
  void failed(const QString& message);

 private:
  struct Entry {
    Job job;
    std::uint64_t generation = 0;
  };

  void run();

  std::map<int, std::uint64_t> generations_;  // by slot; a result from an earlier generation is dropped
  int undelivered_ = 0;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<int, Entry> waiting_;
  int latest_slot_ = -1;
  bool stopping_ = false;
  std::atomic<bool> cancel_running_ = false;
  std::thread thread_;
};

}  // namespace cs::ui
