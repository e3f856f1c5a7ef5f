// A server with an acceptor, a queue, four workers, a locked cache and a log. Each request is a span,
// which its worker enters.
//   known_server [requests=2000] [stalls=queue,lock,fsync] [every=50] [idlers=0] [fixed] [no-stretches]
// One request in `every` meets a stall of 5 ms or more, of each of the kinds in turn:
//   queue  every worker is busy with a report when it comes
//   lock   the janitor holds the cache's lock in `evict`
//   fsync  `write_log` syncs a large backlog, into server.log in the working folder
// `idlers` are more threads, which sleep for random times and have nothing to do with the requests.
// With `fixed` the same things happen, but no request waits for them. For each stall the server prints its
// kind, the request's start on CLOCK_MONOTONIC_RAW, the stall's length and the request's, in nanoseconds.
// It is built with -O2 -g and without frame pointers.
#include <cyclescope/cyclescope.hpp>

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <fstream>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

std::mutex g_cache_mutex;

namespace server {

constexpr long shortest_stall_ns = 5'000'000;
constexpr int worker_count = 4;

long now_ns() { return static_cast<long>(cyclescope::detail::monotonic_ns()); }

void must(bool holds) {
  if (!holds) std::abort();
}

[[gnu::always_inline]] inline void compute_for(long ns) {
  for (const long end_ns = now_ns() + ns; now_ns() < end_ns;) {
    for (int left = 500; left > 0; --left) asm volatile("");
  }
}

// Where one request's time went, by the server's own clock.
struct Times {
  long start_ns = 0;
  long whole_ns = 0;
  std::map<std::string, long> waits_ns{{"queue", 0}, {"lock", 0}, {"fsync", 0}};
};

struct Job {
  cyclescope::Span span;
  long key = 0;
  long report_ns = 0;  // if it is not 0, the job is a report and no request
  bool syncs = false;
  Times* times = nullptr;
};

class Queue {
 public:
  void push(Job job) {
    {
      const std::lock_guard lock(mutex_);
      jobs_.push_back(std::move(job));
      ++unfinished_;
    }
    filled_.notify_one();
  }

  // Returns false once the queue is closed.
  [[gnu::noinline]] bool pop(Job& job) {
    std::unique_lock lock(mutex_);
    filled_.wait(lock, [this] { return is_closed_ || !jobs_.empty(); });
    if (jobs_.empty()) return false;
    job = std::move(jobs_.front());
    jobs_.pop_front();
    return true;
  }

  void finish_one() {
    std::unique_lock lock(mutex_);
    if (--unfinished_ > 0) return;
    lock.unlock();
    emptied_.notify_one();
  }

  [[gnu::noinline]] void await_all() {
    std::unique_lock lock(mutex_);
    emptied_.wait(lock, [this] { return unfinished_ == 0; });
  }

  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    filled_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable filled_;
  std::condition_variable emptied_;
  std::deque<Job> jobs_;
  int unfinished_ = 0;
  bool is_closed_ = false;
};

Queue g_queue;
std::map<long, long> g_cache;
int g_log = -1;
bool g_enters = true;

[[gnu::noinline]] void parse(long key) {
  CYCLESCOPE("parse");
  compute_for(40'000 + key * 7 % 20 * 1000);
}

[[gnu::noinline]] void look_up(long key, Times& times) {
  CYCLESCOPE("look up");
  const long asked_ns = now_ns();
  const std::lock_guard lock(g_cache_mutex);
  times.waits_ns["lock"] = now_ns() - asked_ns;
  ++g_cache[key % 64];
}

// The thread's time on a CPU or in the run queue.
long awake_ns() {
  long running_ns = 0;
  long queued_ns = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running_ns >> queued_ns;
  return running_ns + queued_ns;
}

[[gnu::noinline]] void write_log(bool syncs, Times& times) {
  CYCLESCOPE("log");
  compute_for(5000);
  if (!syncs) return;
  const long awake_before_ns = awake_ns();
  const long asked_ns = now_ns();
  must(fsync(g_log) == 0);
  const long length_ns = now_ns() - asked_ns;
  // A sync that mostly worked, or waited for a CPU, is no wait for the disk.
  if (2 * (awake_ns() - awake_before_ns) < length_ns) times.waits_ns["fsync"] = length_ns;
}

[[gnu::noinline]] void handle(const Job& job) {
  CYCLESCOPE("handle");
  parse(job.key);
  look_up(job.key, *job.times);
  write_log(job.syncs, *job.times);
}

[[gnu::noinline]] void make_report(long length_ns) {
  CYCLESCOPE("report");
  std::this_thread::sleep_for(std::chrono::nanoseconds(length_ns));
}

void work(int number) {
  pthread_setname_np(pthread_self(), ("worker" + std::to_string(number)).c_str());
  for (Job job; g_queue.pop(job); g_queue.finish_one()) {
    if (job.report_ns != 0) {
      make_report(job.report_ns);
      continue;
    }
    const std::optional<cyclescope::Stretch> stretch =
        g_enters ? std::optional(job.span.enter()) : std::nullopt;
    job.times->waits_ns["queue"] = now_ns() - job.times->start_ns;
    handle(job);
    job.times->whole_ns = now_ns() - job.times->start_ns;
    job.span.end();
  }
}

void idle(unsigned seed) {
  std::minstd_rand random(seed);
  for (std::exponential_distribution<double> microseconds(1.0 / 4000);;)
    usleep(static_cast<useconds_t>(microseconds(random)));
}

[[gnu::noinline]] void evict(long length_ns, bool is_fixed, std::promise<void>& begun) {
  CYCLESCOPE("evict");
  std::unique_lock lock(g_cache_mutex);
  g_cache.clear();
  if (is_fixed) lock.unlock();
  begun.set_value();
  std::this_thread::sleep_for(std::chrono::nanoseconds(length_ns));
}

void accept_request(long key, Times& times, bool syncs = false) {
  Job job{cyclescope::Span("request"), key, 0, syncs, &times};
  times.start_ns = now_ns();
  g_queue.push(std::move(job));
}

// Disks differ, so the backlog grows until a sync takes long enough.
std::size_t g_backlog_megabytes = 2;

void write_backlog() {
  static const std::vector<char> megabyte(1 << 20, 'x');
  if (g_log < 0) g_log = open("server.log", O_WRONLY | O_CREAT, 0666);
  for (std::size_t done = 0; done < g_backlog_megabytes; ++done)
    must(pwrite(g_log, megabyte.data(), megabyte.size(), static_cast<off_t>(done << 20)) > 0);
}

// Nothing else is under way meanwhile, so only this request is held up.
void accept_into_stall(const std::string& kind, long key, bool is_fixed, Times& times) {
  const long length_ns = shortest_stall_ns + 700'000 + key * 7 % 9 * 1'000'000;
  std::thread janitor;
  std::promise<void> begun;
  if (kind == "queue") {
    for (int worker = is_fixed ? 1 : 0; worker < worker_count; ++worker) g_queue.push({{}, 0, length_ns});
  } else if (kind == "lock") {
    std::future<void> has_begun = begun.get_future();
    janitor = std::thread([&] {
      pthread_setname_np(pthread_self(), "janitor");
      evict(length_ns, is_fixed, begun);
    });
    has_begun.wait();
  } else {
    write_backlog();
  }
  accept_request(key, times, kind == "fsync" && !is_fixed);
  g_queue.await_all();
  if (janitor.joinable()) janitor.join();
  constexpr std::size_t most_megabytes = 64;
  if (kind == "fsync" && !is_fixed && times.waits_ns[kind] < shortest_stall_ns &&
      g_backlog_megabytes < most_megabytes)
    g_backlog_megabytes *= 2;
}

}  // namespace server

int main(int argc, char** argv) {
  using namespace server;
  std::map<std::string, std::string> options{
      {"requests", "2000"}, {"stalls", "queue,lock,fsync"}, {"every", "50"}, {"idlers", "0"}};
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc))
    options[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  std::vector<std::string> kinds;
  std::istringstream list(options["stalls"]);
  for (std::string kind; std::getline(list, kind, ',');) kinds.push_back(kind);
  g_enters = options.count("no-stretches") == 0;
  const long every = std::stol(options["every"]);

  pthread_setname_np(pthread_self(), "acceptor");
  std::vector<std::thread> workers;
  workers.reserve(worker_count);
  for (int number = 1; number <= worker_count; ++number) workers.emplace_back(work, number);
  for (unsigned number = 1; number <= std::stoul(options["idlers"]); ++number)
    std::thread(idle, number).detach();

  // Requests come in threes, so their spans overlap.
  std::array<Times, 3> usual;
  std::size_t under_way = 0;
  std::ostringstream stalls;
  for (long key = 1, requests = std::stol(options["requests"]); key <= requests; ++key) {
    const bool is_planted = !kinds.empty() && key % every == 0;
    if (is_planted || under_way == usual.size()) {
      g_queue.await_all();
      under_way = 0;
      usleep(1000);
    }
    if (!is_planted) {
      accept_request(key, usual.at(under_way++));
      continue;
    }
    const std::string& kind = kinds[static_cast<std::size_t>(key / every - 1) % kinds.size()];
    Times times;
    accept_into_stall(kind, key, options.count("fixed") != 0, times);
    if (const long length_ns = times.waits_ns.at(kind); length_ns >= shortest_stall_ns)
      stalls << kind << ' ' << times.start_ns << ' ' << length_ns << ' ' << times.whole_ns << '\n';
  }
  g_queue.await_all();
  g_queue.close();
  for (std::thread& worker : workers) worker.join();
  std::fputs(stalls.str().c_str(), stdout);
}
