#include "metrics/scraper.hpp"

#include "base/clocks.hpp"
#include "metrics/families.hpp"
#include "store/library.hpp"

#include <pthread.h>

#include <condition_variable>

namespace cs::metrics {
namespace {

// The examiner rests for long enough to take about 2% of a CPU at most.
constexpr std::chrono::seconds shortest_rest(5);
constexpr int rest_for_each_unit_of_work = 50;

void refuse_repeats(std::span<const std::filesystem::path> files) {
  for (auto file = files.begin(); file != files.end(); ++file) {
    for (auto earlier = files.begin(); earlier != file; ++earlier) {
      if (*earlier == *file || store::is_same_file(*earlier, *file)) {
        throw Error("'{}' and '{}' are one session, whose calls would count twice; give only one",
                    earlier->string(), file->string());
      }
    }
  }
}

}  // namespace

std::string scrape_once(const Options& options, Format format) {
  refuse_repeats(options.files);
  std::vector<LabelledReading> readings;
  for (const std::filesystem::path& file : options.files) {
    FollowedPath path(file, options.max_names);
    if (options.causes) path.examine();
    readings.push_back({file, path.read()});
  }
  return write_families(readings, format);
}

Scraper::Scraper(const Options& options, Tell tell)
    : tell_(std::move(tell)), problems_(options.files.size()) {
  refuse_repeats(options.files);
  for (const std::filesystem::path& file : options.files) {
    FollowedPath& path = paths_.emplace_back(file, options.max_names);
    if (std::error_code error; !std::filesystem::exists(file, error) && !error) continue;
    if (options.causes) path.examine();
    // The first reading of a long session is the slow one.
    path.read();
  }
  scrape(Format::prometheus);
  if (options.causes) examiner_ = std::jthread([this](const std::stop_token& stop) { keep_examining(stop); });
}

void Scraper::report(const std::string& problem, std::string& previous) const {
  if (std::exchange(previous, problem) != problem && !problem.empty()) tell_(problem);
}

std::string Scraper::scrape(Format format) {
  const std::lock_guard lock(mutex_);
  std::vector<LabelledReading> readings;
  for (std::size_t place = 0; place < paths_.size(); ++place) {
    LabelledReading& one = readings.emplace_back(LabelledReading{paths_[place].path()});
    try {
      one.reading = paths_[place].read();
      report("", problems_[place]);
    } catch (const Error& error) {
      report(error.what(), problems_[place]);
    }
  }
  return write_families(readings, format);
}

void Scraper::keep_examining(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "cs-tails");
  std::vector<std::string> problems(paths_.size());
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any rest;
  for (std::chrono::nanoseconds work{}; !rest.wait_for(
           lock, stop, std::max<std::chrono::nanoseconds>(shortest_rest, rest_for_each_unit_of_work * work),
           [&] { return stop.stop_requested(); });) {
    const Nanos before_ns = cpu_time_of_thread();
    for (std::size_t place = 0; place < paths_.size() && !stop.stop_requested(); ++place) {
      try {
        paths_[place].examine();
        report("", problems[place]);
      } catch (const std::exception& error) {
        report(fmt::format("there are no causes: {}", error.what()), problems[place]);
      }
    }
    work = std::chrono::nanoseconds(cpu_time_of_thread() - before_ns);
  }
}

}  // namespace cs::metrics
