#pragma once

#include "core/live_recording.hpp"

#include <QPlainTextEdit>

namespace cs::ui {

// What the recorded command prints.
class OutputView : public QPlainTextEdit {
 public:
  explicit OutputView(const LiveRecording& live);

 private:
  void add(const QString& text);
};

}  // namespace cs::ui
