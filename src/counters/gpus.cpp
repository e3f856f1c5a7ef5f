#include "counters/gpus.hpp"

#include "kernel/proc_file.hpp"
#include "kernel/unavailable.hpp"

#include <dlfcn.h>

#include <array>
#include <filesystem>
#include <map>

namespace cs::counters {
namespace {

// The library is never unloaded or shut down, since a thread may be stuck in it.
class Nvml {
 public:
  using Device = void*;

  Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL)) {
    if (library_ == nullptr) throw kernel::Unavailable("NVIDIA's libnvidia-ml.so.1 is not installed");
    if (const int status = call("nvmlInit_v2"); status != success)
      throw kernel::Unavailable("NVIDIA's NVML does not start ({})", words_for(status));
  }

  // A GPU that may not be used keeps its place, so that the numbers are those of nvidia-smi.
  [[nodiscard]] std::vector<Gpu> gpus() const {
    unsigned count = 0;
    if (const int status = call("nvmlDeviceGetCount_v2", &count); status != success || count == 0)
      throw kernel::Unavailable("NVIDIA's NVML finds none{}",
                                status == success ? "" : " (" + words_for(status) + ")");
    std::vector<Gpu> found;
    for (unsigned index = 0; index < count; ++index) {
      Device device = nullptr;
      if (const int status = call("nvmlDeviceGetHandleByIndex_v2", index, &device); status != success) {
        found.push_back({"NVIDIA", [why = words_for(status)](GpuGauge) {
                           return GpuAnswer{{}, false, why};
                         }});
        continue;
      }
      std::array<char, 97> name{};
      const bool has_name =
          call("nvmlDeviceGetName", device, name.data(), unsigned{name.size() - 1}) == success;
      found.push_back({has_name ? name.data() : "NVIDIA",
                       [*this, device](GpuGauge gauge) { return read(device, gauge); }});
    }
    return found;
  }

 private:
  static constexpr int success = 0;
  static constexpr int not_supported = 3;
  static constexpr int no_permission = 4;
  static constexpr int function_not_found = 13;

  template <typename... Arguments>
  [[nodiscard]] int call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    return function != nullptr ? function(arguments...) : function_not_found;
  }

  [[nodiscard]] std::string words_for(int status) const {
    const auto describe = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    const char* words = describe != nullptr ? describe(status) : nullptr;
    return words != nullptr ? words : fmt::format("error {}", status);
  }

  [[nodiscard]] GpuAnswer read(Device device, GpuGauge gauge) const {
    constexpr int multiprocessor_clock = 1;
    constexpr int die_sensor = 0;
    std::array<unsigned, 2> small{};
    struct {
      unsigned long long total, free, used;
    } memory{};
    int status = success;
    switch (gauge) {
      case GpuGauge::busy: status = call("nvmlDeviceGetUtilizationRates", device, small.data()); break;
      case GpuGauge::memory: status = call("nvmlDeviceGetMemoryInfo", device, &memory); break;
      case GpuGauge::power: status = call("nvmlDeviceGetPowerUsage", device, small.data()); break;
      case GpuGauge::clock:
        status = call("nvmlDeviceGetClockInfo", device, multiprocessor_clock, small.data());
        break;
      case GpuGauge::temperature:
        status = call("nvmlDeviceGetTemperature", device, die_sensor, small.data());
        break;
    }
    if (status != success)
      return {{},
              status != not_supported && status != no_permission && status != function_not_found,
              words_for(status)};
    const auto number = static_cast<Number>(gauge == GpuGauge::memory ? memory.used : small[0]);
    return {gauge == GpuGauge::power ? number / 1000 : number};
  }

  void* library_;
};

GpuAnswer read_amd(const std::filesystem::path& device, GpuGauge gauge) {
  std::error_code ignored;
  const std::filesystem::directory_iterator monitors(device / "hwmon", ignored);
  const std::filesystem::path monitor = monitors == end(monitors) ? device / "hwmon" : monitors->path();
  const auto first_of = [&](std::initializer_list<std::filesystem::path> files,
                            Number per_unit) -> GpuAnswer {
    GpuAnswer answer{{}, false, fmt::format("amdgpu has no {}", files.begin()->filename().string())};
    for (const std::filesystem::path& file : files) {
      if (!exists(file, ignored)) continue;
      if (const auto number = kernel::number_at(kernel::read_file(file), 0))
        return {static_cast<Number>(*number) / per_unit};
      answer = {{}, true, fmt::format("{} gives no number", file.string())};
    }
    return answer;
  };
  switch (gauge) {
    case GpuGauge::busy: return first_of({device / "gpu_busy_percent"}, 1);
    case GpuGauge::memory: return first_of({device / "mem_info_vram_used"}, 1);
    case GpuGauge::power: return first_of({monitor / "power1_average", monitor / "power1_input"}, 1e6);
    case GpuGauge::clock: return first_of({monitor / "freq1_input"}, 1e6);
    // Some of the data centre's GPUs have no sensor at the edge, and only that at the junction.
    default: return first_of({monitor / "temp1_input", monitor / "temp2_input"}, 1e3);
  }
}

std::vector<Gpu> amd_gpus() {
  const char* other_folder = std::getenv("CYCLESCOPE_DRM_FOLDER");
  std::error_code ignored;
  std::map<std::uint64_t, std::filesystem::path> cards;
  for (const auto& entry : std::filesystem::directory_iterator(
           other_folder != nullptr ? other_folder : "/sys/class/drm", ignored)) {
    const std::string name = entry.path().filename();
    const std::filesystem::path device = entry.path() / "device";
    if (name.starts_with("card") && name.find_first_not_of("0123456789", 4) == std::string::npos &&
        read_symlink(device / "driver", ignored).filename() == "amdgpu")
      cards[kernel::number_at(name.substr(4), 0).value_or(0)] = device;
  }
  std::vector<Gpu> found;
  found.reserve(cards.size());
  for (const auto& card : cards)
    found.push_back({fmt::format("AMD card{}", card.first),
                     [device = card.second](GpuGauge gauge) { return read_amd(device, gauge); }});
  return found;
}

}  // namespace

FoundGpus find_gpus() {
  FoundGpus found;
  try {
    found.all = Nvml().gpus();
  } catch (const kernel::Unavailable& why) {
    found.why_none = fmt::format("there is no GPU: {}, and no card uses amdgpu", why.what());
  }
  std::ranges::move(amd_gpus(), std::back_inserter(found.all));
  return found;
}

}  // namespace cs::counters
