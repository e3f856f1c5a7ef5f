#include "counters/gpu_meters.hpp"

#include "counters/gpus.hpp"
#include "kernel/unavailable.hpp"

#include <fmt/ranges.h>

#include <condition_variable>
#include <csignal>
#include <future>
#include <thread>

namespace cs::counters {
namespace {

using GpuClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds longest_between_polls(100);
constexpr std::chrono::milliseconds oldest_answer(250);
constexpr const char* driver_is_slow = "the GPU's driver is slow to answer";

// Nothing waits for such a thread, since a driver's call may never return. It takes no signals.
void start_detached(std::function<void()> run) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([run = std::move(run)] {
    pthread_setname_np(pthread_self(), "cs-gpu");
    run();
  }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

std::shared_future<FoundGpus> gpu_search() {
  static const std::shared_future<FoundGpus> search = [] {
    const auto task = std::make_shared<std::packaged_task<FoundGpus()>>(find_gpus);
    std::shared_future<FoundGpus> result = task->get_future().share();
    start_detached([task] { (*task)(); });
    return result;
  }();
  return search;
}

// What a meter shares with its thread.
struct GpuMailbox {
  struct Letter {
    GpuAnswer answer;
    GpuClock::time_point time;
  };

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Letter> letters;  // the latest for each GPU
  bool has_asked_all = false;
  bool wants_more = false;
  bool is_closed = false;

  void keep_filling(const std::vector<Gpu>& gpus, GpuGauge gauge) {
    std::unique_lock lock(mutex);
    letters.resize(gpus.size());
    while (!is_closed) {
      wants_more = false;
      for (std::size_t place = 0; place < gpus.size() && !is_closed; ++place) {
        lock.unlock();
        GpuAnswer answer = gpus[place].read(gauge);
        lock.lock();
        letters[place] = {std::move(answer), GpuClock::now()};
      }
      has_asked_all = true;
      changed.notify_all();
      changed.wait_for(lock, longest_between_polls, [this] { return wants_more || is_closed; });
    }
  }
};

class GpuMeter final : public Meter {
 public:
  explicit GpuMeter(GpuGauge gauge) : gauge_(gauge) {
    start_detached([box = box_, search = search_, gauge] { box->keep_filling(search.get().all, gauge); });
  }
  ~GpuMeter() override {
    const std::lock_guard lock(box_->mutex);
    box_->is_closed = true;
    box_->changed.notify_all();
  }
  GpuMeter(const GpuMeter&) = delete;
  GpuMeter& operator=(const GpuMeter&) = delete;

  std::string get_ready(Nanos most_ns) override {
    const auto deadline = GpuClock::now() + std::chrono::nanoseconds(most_ns);
    if (search_.wait_until(deadline) == std::future_status::ready && search_.get().all.empty())
      throw kernel::Unavailable("{}", search_.get().why_none);
    std::unique_lock lock(box_->mutex);
    if (!box_->changed.wait_until(lock, deadline, [this] { return box_->has_asked_all; }))
      return most_ns > 0 ? driver_is_slow : "";
    std::vector<std::string> lacking;
    for (std::size_t place = 0; place < box_->letters.size(); ++place) {
      if (const GpuAnswer& answer = box_->letters[place].answer; !answer.is_supported)
        lacking.push_back(fmt::format("GPU{} does not give it ({})", place, answer.problem));
    }
    if (lacking.size() == box_->letters.size()) throw kernel::Unavailable("{}", fmt::join(lacking, "; "));
    return fmt::to_string(fmt::join(lacking, "; "));
  }

  // An answer is used once, and only while it is fresh. The whole is missing unless it has all its parts.
  Reading read(const kernel::Target& /*target*/) override {
    const std::lock_guard lock(box_->mutex);
    Reading reading;
    std::vector<Number> values;
    bool is_whole = true;
    for (auto& [answer, time] : box_->letters) {
      std::optional<Number> value = std::exchange(answer.value, std::nullopt);
      if (GpuClock::now() - time > oldest_answer) value.reset();
      reading.parts.push_back({{Instance::Kind::gpu, static_cast<int>(reading.parts.size())}, {value}});
      if (value) values.push_back(*value);
      is_whole &= value || !answer.is_supported;
    }
    if (is_whole && !values.empty()) reading.whole.value = combine(values);
    box_->wants_more = true;
    box_->changed.notify_all();
    return reading;
  }

 private:
  [[nodiscard]] Number combine(const std::vector<Number>& values) const {
    if (gauge_ == GpuGauge::temperature) return std::ranges::max(values);
    Number sum = 0;
    for (const Number value : values) sum += value;
    return gauge_ == GpuGauge::memory || gauge_ == GpuGauge::power ? sum
                                                                   : sum / static_cast<Number>(values.size());
  }

  GpuGauge gauge_;
  std::shared_future<FoundGpus> search_ = gpu_search();
  std::shared_ptr<GpuMailbox> box_ = std::make_shared<GpuMailbox>();
};

template <GpuGauge Gauge>
constexpr ProcCounter gpu_gauge(std::string_view name, std::string_view unit, std::string_view description) {
  return {name, CounterKind::gauge, CounterOrigin::machine, unit, description, [](const kernel::Target&) {
            return OpenCounter{std::make_unique<GpuMeter>(Gauge), ""};
          }};
}

constexpr std::array gpu_gauges{
    gpu_gauge<GpuGauge::busy>("gpu-busy", "%",
                              "The share of the time in which the GPUs were working, on average"),
    gpu_gauge<GpuGauge::memory>("gpu-memory", "bytes", "The GPUs' memory that is in use"),
    gpu_gauge<GpuGauge::power>("gpu-power", "W", "The power that the GPUs draw"),
    gpu_gauge<GpuGauge::clock>("gpu-clock", "MHz", "The clock of the GPUs' cores, on average"),
    gpu_gauge<GpuGauge::temperature>("gpu-temperature", "°C", "The temperature of the hottest GPU")};

}  // namespace

std::span<const ProcCounter> gpu_counters() { return gpu_gauges; }

Finding try_gpus() {
  const std::shared_future<FoundGpus> search = gpu_search();
  if (search.wait_for(std::chrono::seconds(5)) != std::future_status::ready)
    return {"GPU gauges", false, driver_is_slow, "sudo nvidia-smi --persistence-mode=1"};
  const FoundGpus& found = search.get();
  if (found.all.empty()) return {"GPU gauges", false, found.why_none};
  std::vector<std::string> names;
  names.reserve(found.all.size());
  for (const Gpu& gpu : found.all) names.push_back(fmt::format("GPU{} is {}", names.size(), gpu.name));
  return {"GPU gauges", true, fmt::to_string(fmt::join(names, ", "))};
}

}  // namespace cs::counters
