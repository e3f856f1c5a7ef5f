#include "record/diagnosis.hpp"

#include "base/error.hpp"
#include "kernel/inner_ids.hpp"
#include "record/add_ons.hpp"
#include "record/folder_diagnosis.hpp"
#include "timed/preload.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <filesystem>

namespace cs::record {
namespace {

counters::Finding try_containers() {
  constexpr const char* topic = "Containers";
  if (kernel::our_pid_namespace() == kernel::PidNamespace::unknown)
    return {topic, false, "/proc does not give PID namespaces, so calls in one have no causes or stacks", ""};
  std::error_code ignored;
  if (std::filesystem::read_symlink("/proc/self", ignored) != std::to_string(getpid())) {
    return {topic, false, "/proc belongs to another PID namespace, so no process can be found by its id",
            "Give this namespace a /proc of its own, as 'unshare --mount-proc' does."};
  }
  return {topic, true,
          geteuid() == 0
              ? "processes in PID namespaces below this one get causes and stacks"
              : "this user's processes in them get causes and stacks; those of other users need root"};
}

counters::Finding try_daemons() {
  constexpr const char* topic = "Daemons (--wait-all)";
  if (int adopts = 0; prctl(PR_GET_CHILD_SUBREAPER, &adopts) == 0)
    return {topic, true, "a command's orphans can be adopted, and so followed"};
  return {topic, false, "a process may not adopt orphans here: " + describe_errno(errno),
          "Run the program in the foreground, or attach to it with -p."};
}

}  // namespace

std::vector<counters::Finding> diagnose() {
  std::vector<counters::Finding> findings = counters::diagnose();
  const std::optional<timed::Obstacle> obstacle = timed::obstacle();
  findings.push_back({"Timing (--time)", !obstacle,
                      obstacle ? obstacle->reason : "the functions of an unchanged program can be timed",
                      obstacle ? obstacle->fix : ""});
  findings.push_back(try_daemons());
  findings.push_back(try_containers());
  std::ranges::move(diagnose_folders(), std::back_inserter(findings));
  std::ranges::move(diagnose_add_ons(), std::back_inserter(findings));
  return findings;
}

}  // namespace cs::record
