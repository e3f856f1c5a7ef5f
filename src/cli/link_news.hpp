#pragma once

#include "cli/command.hpp"
#include "cli/status_line.hpp"

namespace cs::cli {

// Says once that a connection is gone, and once that it is back.
class LinkNews {
 public:
  explicit LinkNews(StatusLine& line) : line_(line) {}

  // `problem` is empty while there is a connection.
  void tell_of(const std::string& problem) {
    if (std::exchange(is_connected_, problem.empty()) == problem.empty()) return;
    line_.clear();
    tell(is_connected_ ? "connected again"
                       : problem + "; the recording goes on there, and this keeps trying");
  }

 private:
  StatusLine& line_;
  bool is_connected_ = true;
};

}  // namespace cs::cli
