// Reads whichever session is at a path, again and again.
#pragma once

#include "metrics/tails.hpp"
#include "metrics/totals.hpp"

#include <mutex>

namespace cs::metrics {

// One thread may call `read` while another calls `examine`. Both throw Error.
class FollowedPath {
 public:
  FollowedPath(std::filesystem::path path, std::size_t max_names)
      : path_(std::move(path)), max_names_(max_names), totals_(max_names) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // It has the tails that `examine` last found, if they are of the same recording.
  Reading read();
  void examine();

 private:
  struct Examined {
    std::string recording;
    store::Progress progress;
    Tails tails;
  };

  std::filesystem::path path_;
  std::size_t max_names_;
  Totals totals_;
  std::mutex mutex_;  // for `examined_`, which only `examine` changes
  Examined examined_;
};

}  // namespace cs::metrics
