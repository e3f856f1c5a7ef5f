#pragma once

#include <string_view>

namespace cs::cli {

// One line at the foot of the terminal on stderr, below whatever a recorded command prints. Anywhere else,
// and in a background job, it writes nothing.
class StatusLine {
 public:
  StatusLine() = default;
  ~StatusLine() { clear(); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  void show(std::string_view text);
  // As a percentage, whenever that changes.
  void show_progress(std::string_view work, double share);
  void clear();

 private:
  bool shown_ = false;
  int percent_ = 0;
  int rows_ = 0;  // of the terminal, or 0 if it does not say
};

}  // namespace cs::cli
