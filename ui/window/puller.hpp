// The window's one pull, which copies a host's session into the library, and keeps up with a live one.
#pragma once

#include "core/copies.hpp"
#include "core/errand.hpp"
#include "core/machine.hpp"
#include "window/link_bar.hpp"

#include <QTimer>

#include <mutex>

namespace cs::ui {

class Puller : public QObject {
  Q_OBJECT

 public:
  Puller();

  [[nodiscard]] LinkBar* bar() const { return bar_; }
  // This ends the pull before. The window's own `recording`, if it has one, needs no pull and is only opened.
  void pull(const Machine& machine, const FarSession& session, const std::filesystem::path& recording);
  // A live session is followed only for as long as it is open.
  void note_opened(const std::filesystem::path& path);

 Q_SIGNALS:
  // The copy is whole, or has caught up with a live session.
  void ready(const std::filesystem::path& copy);
  void failed(const QString& message);

 private:
  struct Shared;

  void look();
  void end();
  void announce(const std::filesystem::path& copy);

  LinkBar* bar_;
  Machine machine_;
  FarSession session_;
  std::filesystem::path followed_;
  std::shared_ptr<Shared> shared_;
  // A cancelled pull takes a moment to let go of its copy, and the next one waits for that.
  std::shared_ptr<std::mutex> turn_ = std::make_shared<std::mutex>();
  Errand errand_;
  QTimer timer_;
};

}  // namespace cs::ui
