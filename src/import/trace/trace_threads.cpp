#include "import/trace/trace_threads.hpp"

#include "base/text.hpp"
#include "import/numbers.hpp"

namespace cs::importing {
namespace {

bool is_word(std::string_view id) { return !id.empty() && !parse_scaled(id, 0); }

}  // namespace

TraceThreads::Process& TraceThreads::process(std::string_view pid) {
  const auto known = processes_.find(pid);
  return known != processes_.end() ? known->second : processes_[std::string(pid)];
}

TraceThreads::Member& TraceThreads::member(std::string_view pid, std::string_view tid) {
  TextMap<Member>& threads = process(pid).threads;
  if (const auto known = threads.find(tid); known != threads.end()) return known->second;
  ++size_;
  return threads[std::string(tid)];
}

ThreadId TraceThreads::find(std::string_view pid, std::string_view tid) {
  if (!used_.empty() && used_[index_of(last_)].second == tid && used_[index_of(last_)].first == pid)
    return last_;
  Member& thread = member(pid, tid);
  if (!thread.id) {
    thread.id = builder_.add_thread(0, 0, "");
    used_.emplace_back(pid, tid);
  }
  return last_ = *thread.id;
}

void TraceThreads::name_thread(std::string_view pid, std::string_view tid, std::string_view name) {
  member(pid, tid).name = trim(name);
}

void TraceThreads::name_process(std::string_view pid, std::string_view name) {
  process(pid).name = trim(name);
}

void TraceThreads::label_process(std::string_view pid, std::string_view label) {
  process(pid).label = trim(label);
}

std::int64_t TraceThreads::number_of(const std::string& id) {
  if (!is_word(id)) return parse_scaled(id, 0).value_or(0);
  return made_up_.try_emplace(id, first_made_up_id + std::ssize(made_up_)).first->second;
}

// A thread with no name takes its process's. A name that several processes use gets its process's in
// brackets.
void TraceThreads::write_names() {
  TextMap<std::string> first_user;
  TextMap<bool> shared;
  for (const auto& [pid, tid] : used_) {
    std::string& name = member(pid, tid).name;
    if (name.empty() && is_word(tid)) name = tid;
    shared[name] |= first_user.try_emplace(name, pid).first->second != pid;
  }
  for (const auto& [pid, tid] : used_) {
    const Process& owner = process(pid);
    const Member& thread = member(pid, tid);
    const std::string owner_name = !owner.name.empty() ? owner.name : is_word(pid) ? pid : owner.label;
    const std::string& distinction = owner.label.empty() ? owner_name : owner.label;
    std::string name = thread.name.empty() ? owner_name : thread.name;
    if (!thread.name.empty() && shared[name] && !distinction.empty()) name += " (" + distinction + ")";
    builder_.update_thread({thread.id.value(), number_of(pid), number_of(tid), name});
  }
}

}  // namespace cs::importing
