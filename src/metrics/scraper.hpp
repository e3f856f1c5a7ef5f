// Gives the metrics of several sessions, once or for as long as a server asks.
#pragma once

#include "metrics/followed_path.hpp"
#include "metrics/text_writer.hpp"

#include <deque>
#include <thread>

namespace cs::metrics {

struct Options {
  std::vector<std::filesystem::path> files;
  std::size_t max_names = default_max_names;
  bool causes = true;
};

// Throws Error if any session cannot be read.
std::string scrape_once(const Options& options, Format format);

// It examines the tails on a thread of its own. A session that cannot be read is said to be so in the
// scrape, and `tell` hears why, once.
class Scraper {
 public:
  using Tell = std::function<void(std::string_view)>;

  // Throws Error for a file that exists and cannot be read. One that is missing may yet be recorded.
  Scraper(const Options& options, Tell tell);

  // For any thread. Scrapes take turns.
  std::string scrape(Format format);

 private:
  // What went wrong last is kept for each path.
  void report(const std::string& problem, std::string& previous) const;
  void keep_examining(const std::stop_token& stop);

  Tell tell_;
  std::deque<FollowedPath> paths_;
  std::vector<std::string> problems_;
  std::mutex mutex_;
  std::jthread examiner_;
};

}  // namespace cs::metrics
