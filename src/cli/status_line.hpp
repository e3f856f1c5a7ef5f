#pragma once

#include <string_view>

namespace cs::cli {

// One line at the foot of the terminal on stderr, below whatever a recorded command prints. It writes
// nothing if stderr is not a terminal, or in a background job.
class StatusLine {
 public:
  // At the cursor it needs no setting of the terminal's, but nothing else may be printed while it shows.
  enum class Place : bool { foot, cursor };

  explicit StatusLine(Place place = Place::foot) : place_(place) {}
  ~StatusLine() { clear(); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  void show(std::string_view text);
  // Shows `share` as a percentage, and redraws only when that changes.
  void show_progress(std::string_view work, double share);
  void clear();

 private:
  Place place_;
  bool shown_ = false;
  int percent_ = 0;
  int rows_ = 0;  // The terminal's height, or 0 if that is unknown.
};

}  // namespace cs::cli
