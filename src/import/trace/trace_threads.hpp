// The threads of a trace, whose ids may be any text, and whose names may come at any point.
#pragma once

#include "import/text_map.hpp"
#include "store/session_builder.hpp"

namespace cs::importing {

class TraceThreads {
 public:
  // Ids that are words get numbers from here on, above any that Linux gives.
  static constexpr std::int64_t first_made_up_id = 1'000'000'000;

  explicit TraceThreads(store::SessionBuilder& builder) : builder_(builder) {}

  ThreadId find(std::string_view pid, std::string_view tid);

  void name_thread(std::string_view pid, std::string_view tid, std::string_view name);
  void name_process(std::string_view pid, std::string_view name);
  void label_process(std::string_view pid, std::string_view label);

  // The number of threads and processes, including those that were only named.
  [[nodiscard]] std::size_t size() const { return size_ + processes_.size(); }

  void write_names();

 private:
  struct Member {
    std::optional<ThreadId> id;  // once something has happened on it
    std::string name;
  };
  struct Process {
    std::string name;
    std::string label;
    TextMap<Member> threads;
  };

  Process& process(std::string_view pid);
  Member& member(std::string_view pid, std::string_view tid);
  std::int64_t number_of(const std::string& id);

  store::SessionBuilder& builder_;
  TextMap<Process> processes_;
  std::vector<std::pair<std::string, std::string>> used_;  // by id
  TextMap<std::int64_t> made_up_;
  std::size_t size_ = 0;
  ThreadId last_{};
};

}  // namespace cs::importing
