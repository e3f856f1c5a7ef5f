// What the unwinder's thread and the symbolizer's both know of a module.
#pragma once

#include "kernel/mappings.hpp"
#include "symbols/elf_image.hpp"

#include <atomic>
#include <mutex>
#include <optional>

namespace cs::symbols {

// Where a JIT compiler would list its functions.
struct PerfMapPlace {
  std::vector<std::string> paths;  // none if the process had gone
  uid_t owner = 0;
  std::int64_t process_start_s = 0;  // an older file is that of an earlier process with the same id
};

class Module {
 public:
  enum class Kind : std::uint8_t { file, vdso, generated };
  enum class Fault : std::uint8_t { none, missing, corrupt, changed };
  struct Segment {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t file_offset = 0;
    std::uint64_t file_size = 0;
    bool is_code = false;
  };

  // `file` is null if it was not found.
  Module(Kind kind, std::string path, FileRef file);
  explicit Module(PerfMapPlace perf_map);

  // No other module ever has it.
  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string_view file_name() const;
  [[nodiscard]] const PerfMapPlace& perf_map() const { return perf_map_; }
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] std::uint64_t entry() const { return entry_; }
  // It is for this machine, and not a 32-bit program.
  [[nodiscard]] bool is_native() const { return is_native_; }
  // It asks for no dynamic loader, so a C library may be part of it.
  [[nodiscard]] bool lacks_loader() const { return lacks_loader_; }
  // Whether the address is among the stubs through which timed functions return.
  [[nodiscard]] bool has_timing_stub_at(std::uint64_t address) const {
    return address - stubs_address_ < stubs_size_;
  }
  [[nodiscard]] bool has_timing_stubs() const { return stubs_size_ != 0; }
  // What to take from an address in the mapping to get the file's own. Empty if it maps none of the code.
  [[nodiscard]] std::optional<std::uint64_t> bias(const kernel::Mapping& mapping) const;

  // A module with a fault is never read again.
  [[nodiscard]] Fault fault() const { return fault_; }
  void set_fault(Fault fault) { fault_ = fault; }

  // After `close`, the file is sought again through the process that was last seen to map it.
  void set_user(pid_t pid, const kernel::Mapping& mapping);
  [[nodiscard]] pid_t user() const;
  // Returns null if the module has a fault, or turns out to have one.
  FileRef file();
  void close();

 private:
  void read_headers();

  std::uint64_t id_;
  Kind kind_;
  std::string path_;
  PerfMapPlace perf_map_;
  FileVersion version_;
  std::vector<Segment> segments_;
  std::uint64_t entry_ = 0;
  std::uint64_t stubs_address_ = 0;
  std::uint64_t stubs_size_ = 0;
  bool is_native_ = false;
  bool lacks_loader_ = true;
  std::atomic<Fault> fault_ = Fault::none;

  mutable std::mutex mutex_;  // for the members below
  FileRef file_;
  pid_t user_ = 0;
  kernel::Mapping users_mapping_;
};

}  // namespace cs::symbols
