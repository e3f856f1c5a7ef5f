// Answers the processes that ask for their modules' plans.
#pragma once

#include "model/records.hpp"
#include "timed/planner.hpp"

#include <mutex>

namespace cs::timed {

class PlanServer {
 public:
  // Throws Error if the command's functions cannot be timed, as the Planner does.
  PlanServer(const Command& command, Selection selection);
  ~PlanServer();
  PlanServer(const PlanServer&) = delete;
  PlanServer& operator=(const PlanServer&) = delete;

  // What the command's environment needs, as NAME=VALUE.
  [[nodiscard]] const std::vector<std::string>& settings() const { return settings_; }

  // Answers until `stop` is called. Any other thread may use the rest meanwhile.
  void serve();
  void stop();

  [[nodiscard]] Outcome outcome() const;
  // The functions that are left alone, and the patterns that wait for a later module.
  [[nodiscard]] std::vector<std::string> first_notices() const;
  // Those since the last call.
  std::vector<Loss> take_losses();

 private:
  void answer(int connection);
  std::vector<const Plan*> plans_for(pid_t pid, std::span<const plan::Module> modules);
  void add_loss(const char* kind, std::string detail);

  Planner planner_;
  std::uint64_t token_ = 0;
  FileDescriptor listener_;
  FileDescriptor stop_;
  FileDescriptor library_;
  FileDescriptor tally_file_;
  plan::Tally* tally_ = nullptr;
  std::vector<std::string> settings_;
  bool was_asked_ = false;

  mutable std::mutex mutex_;  // for the members below
  Outcome outcome_;
  std::vector<Loss> losses_;
};

}  // namespace cs::timed
