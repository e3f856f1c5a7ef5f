// Works out a formula while the user types it.
#pragma once

#include "core/session_readers.hpp"
#include "core/time_window.hpp"

namespace cs::ui {

class FormulaPreview {
 public:
  FormulaPreview(SessionReaders& readers, const TimeWindow& window) : readers_(readers), window_(window) {}

  // Passes the formula's value over the range of the figures, or what is wrong with it, to `use` in words. It
  // does nothing if `receiver` is gone by then.
  void ask(const Formula& formula, QObject& receiver, std::function<void(QString)> use);

 private:
  SessionReaders& readers_;
  const TimeWindow& window_;
};

}  // namespace cs::ui
