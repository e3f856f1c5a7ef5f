// metrics.xml and counter_defs.yaml: any bytes give definitions, or a reason.
#include "bytes_file.hpp"
#include "formula/expression.hpp"
#include "import/rocprof/gpu_definitions.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace cs::importing;
  // A path with a slash could include any file of this machine.
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (std::size_t at = 0; (at = text.find("#include", at)) != std::string_view::npos; ++at) {
    if (text.find('/', at) < text.find('\n', at)) return 0;
  }
  cs::test::read_as_file(data, size, [](const std::filesystem::path& path) {
    const GpuDefinitions definitions = read_gpu_definitions(path, "gfx9");
    for (const GpuMetric& metric : gpu_metrics(definitions, hardware_counters(definitions), {})) {
      try {
        if (metric.problem.empty()) cs::formula::parse(metric.formula);
      } catch (const cs::Error&) {
        std::abort();
      }
    }
  });
  return 0;
}
