// Reads /tmp/perf-PID.map, in which a JIT compiler lists the functions that it has generated.
#pragma once

#include "model/stacks.hpp"
#include "symbols/module.hpp"

#include <map>

namespace cs::symbols {

// Call it while the process lives.
PerfMapPlace perf_map_place(pid_t pid);

class PerfMap {
 public:
  explicit PerfMap(PerfMapPlace place) : place_(std::move(place)) {}

  // It first reads what has been added to the file. Returns null if no function covers the address.
  FrameRef frame_at(std::uint64_t address);
  [[nodiscard]] std::size_t weight_bytes() const { return weight_bytes_; }

 private:
  struct Function {
    std::uint64_t end = 0;
    std::string name;
    FrameRef frame;  // made when it is first asked for
  };

  void open_file();
  void read_new_lines();
  void add(std::string_view line);
  void forget_all();

  PerfMapPlace place_;
  FileRef file_;
  std::uint64_t read_bytes_ = 0;
  std::map<std::uint64_t, Function> functions_;
  std::size_t weight_bytes_ = 0;
};

}  // namespace cs::symbols
