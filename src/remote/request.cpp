#include "remote/request.hpp"

#include <concepts>
#include <map>

namespace cs::remote {
namespace {

// This stops compiling when Options gains a member, which must then be sent, or stay here like the first few.
template <typename Options, typename Visit>
void for_each_option(Options& options, Visit visit) {
  [[maybe_unused]] auto& [host, output, replace, command, directory, environment, output_fd, error_fd, pid,
                          all_cpus, wait_all, counters, formulas, budgets, timed, not_timed, max_size_bytes,
                          causes, stacks, sample_hz, annotations, uses_debuginfod, hardware_by_thread,
                          interval_ns, duration_ns] = options;
  visit("command", command);
  visit("directory", directory);
  visit("environment", environment);
  visit("--pid", pid);
  visit("--all-cpus", all_cpus);
  visit("--wait-all", wait_all);
  visit("--event", counters);
  visit("--formula", formulas);
  visit("--budget", budgets);
  visit("--time", timed);
  visit("--no-time", not_timed);
  visit("--max-size", max_size_bytes);
  visit("--no-causes", causes);
  visit("--no-stacks", stacks);
  visit("--frequency", sample_hz);
  visit("--annotations itt", annotations.itt);
  visit("--annotations nvtx", annotations.nvtx);
  visit("--debuginfod", uses_debuginfod);
  visit("--per-thread", hardware_by_thread);
  visit("--interval", interval_ns);
  visit("--duration", duration_ns);
}

struct OptionWriter {
  ByteWriter bytes;

  void operator()(std::integral auto number) { bytes.integer(static_cast<std::int64_t>(number)); }
  void operator()(const std::string& text) { write_text(bytes, text); }
  void operator()(const std::filesystem::path& path) { write_text(bytes, path.string()); }
  void operator()(const Formula& formula) {
    write_text(bytes, formula.name);
    write_text(bytes, formula.text);
  }
  template <typename Item>
  void operator()(const std::optional<Item>& item) {
    if (item) (*this)(*item);
  }
  template <typename Item>
  void operator()(const std::vector<Item>& items) {
    for (const Item& item : items) (*this)(item);
  }
};

struct OptionReader {
  ByteReader bytes;

  template <std::integral Integer>
  void operator()(Integer& number) {
    number = static_cast<Integer>(bytes.integer());
  }
  void operator()(std::string& text) { text = read_text(bytes); }
  void operator()(std::filesystem::path& path) { path = read_text(bytes); }
  void operator()(Formula& formula) { formula = {read_text(bytes), read_text(bytes)}; }
  template <typename Item>
  void operator()(std::optional<Item>& item) {
    (*this)(item.emplace());
  }
  template <typename Item>
  void operator()(std::vector<Item>& items) {
    while (!bytes.empty()) (*this)(items.emplace_back());
  }
};

std::map<std::string, Bytes> encoded_options(const record::Options& options) {
  std::map<std::string, Bytes> encoded;
  for_each_option(options, [&](const char* name, const auto& value) {
    OptionWriter writer;
    writer(value);
    encoded[name] = writer.bytes.take();
  });
  return encoded;
}

}  // namespace

void write_options(ByteWriter& writer, const record::Options& options) {
  const std::map<std::string, Bytes> defaults = encoded_options({});
  for (const auto& [name, value] : encoded_options(options)) {
    if (value == defaults.at(name)) continue;
    write_text(writer, name);
    writer.natural(value.size());
    writer.raw(value);
  }
}

record::Options read_options(ByteReader& reader) {
  record::Options options;
  while (!reader.empty()) {
    const std::string name = read_text(reader);
    OptionReader value{ByteReader(reader.raw(reader.length()))};
    bool is_known = false;
    for_each_option(options, [&](const char* known, auto& option) {
      if (name != known) return;
      value(option);
      is_known = true;
    });
    if (!is_known) throw Error("its cyclescope is too old to know {}; upgrade it", name);
  }
  return options;
}

}  // namespace cs::remote
