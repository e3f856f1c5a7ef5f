#include "timed/plan_server.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "symbols/mapped_file.hpp"
#include "timed/preload.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <random>

namespace cs::timed {
namespace {

struct LossText {
  const char* kind;
  const char* detail;
};

constexpr const char* untimed_modules = "untimed-modules";
constexpr const char* untimed_processes = "untimed-processes";

// In the order of plan::Loss.
constexpr std::array<LossText, static_cast<std::size_t>(plan::Loss::kinds)> loss_texts{{
    {"timed-no-stub",
     "calls that were not timed, because their process had used up its 65,536 stubs, one for each "
     "place from which a timed function is called"},
    {"timed-too-deep",
     "calls that were not timed, because several hundred thousand were open in their process"},
    {"timed-from-jit",
     "calls that were not timed, because generated code made them, whose runtime may need to find "
     "its own return addresses"},
    {"timed-no-ring",
     "calls that were not timed, because they came from the child of a vfork or from within the probe"},
    {"timed-unmatched",
     "returns that matched no open call, as when coroutines share a stack; their durations may be "
     "wrong or missing"},
    {"timed-cut-short",
     "calls that were ended early, as they jumped to dlopen or dlsym, which need the real return "
     "address"},
    {"untimed-changed-code",
     "functions that were not patched, because their code in memory differs from their "
     "file's, as under a breakpoint"},
    {"untimed-locked-code",
     "functions that were not patched, because their process had no descriptor to spare for /proc/self/mem, "
     "or may not change its own code"},
    {untimed_modules,
     "programs and libraries in which nothing was timed, because their files could not be read, their "
     "process could not reach the recorder, or there was no memory near them"},
}};

Planner checked_planner(const Command& command, Selection selection) {
  if (const std::optional<Obstacle> found = obstacle())
    throw Error("cannot time functions: {}. {}", found->reason, found->fix);
  return {command, std::move(selection)};
}

std::uint64_t random_word() {
  std::random_device device;
  return std::uint64_t{device()} << 32U | device();
}

// Its name is in no file system, so nothing is left behind.
FileDescriptor listen_at(const std::string& name) {
  FileDescriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  if (!listener || bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    throw Error("cannot time functions: cannot open a socket: {}", describe_errno(errno));
  return listener;
}

template <typename Item>
bool receive_all(int connection, std::span<Item> items) {
  return items.empty() ||
         recv(connection, items.data(), items.size_bytes(), MSG_WAITALL) == std::ssize(as_bytes(items));
}

template <typename Item>
bool send_all(int connection, std::span<const Item> items) {
  return items.empty() ||
         send(connection, items.data(), items.size_bytes(), MSG_NOSIGNAL) == std::ssize(as_bytes(items));
}

bool send_with_descriptor(int connection, plan::Reply reply, int descriptor) {
  iovec bytes{&reply, sizeof reply};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptor)> control{};
  msghdr message{
      .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof descriptor);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  return sendmsg(connection, &message, MSG_NOSIGNAL) == sizeof reply;
}

std::string joined(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : ":") + second;
}

}  // namespace

PlanServer::PlanServer(const Command& command, Selection selection)
    : planner_(checked_planner(command, std::move(selection))),
      token_(random_word()),
      stop_(eventfd(0, EFD_CLOEXEC)),
      tally_file_(memfd_create("cyclescope-tally", MFD_CLOEXEC | MFD_ALLOW_SEALING)),
      outcome_(planner_.outcome()) {
  const std::string name = fmt::format("cyclescope-{:016x}", random_word());
  listener_ = listen_at(name);
  std::string library = library_path();
  // LD_PRELOAD has no quoting.
  if (library.find_first_of(" :$") != std::string::npos) {
    library_ = FileDescriptor(open(library.c_str(), O_RDONLY | O_CLOEXEC));
    library = fmt::format("/proc/{}/fd/{}", getpid(), library_.get());
  }
  // AddressSanitizer ends a program in which a library is loaded before its own.
  settings_ = {"LD_PRELOAD=" + joined(command.variable("LD_PRELOAD"), library),
               "ASAN_OPTIONS=" + joined("verify_asan_link_order=0", command.variable("ASAN_OPTIONS")),
               fmt::format("{}={}:{}:{}", plan::locator_variable, name, geteuid(), token_)};

  void* tally = MAP_FAILED;
  if (stop_ && ftruncate(tally_file_.get(), sizeof *tally_) == 0 &&
      fcntl(tally_file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
    tally = mmap(nullptr, sizeof *tally_, PROT_READ | PROT_WRITE, MAP_SHARED, tally_file_.get(), 0);
  if (tally == MAP_FAILED)
    throw Error("cannot time functions: cannot share memory: {}", describe_errno(errno));
  tally_ = static_cast<plan::Tally*>(tally);
}

PlanServer::~PlanServer() { munmap(tally_, sizeof *tally_); }

void PlanServer::stop() { eventfd_write(stop_.get(), 1); }

void PlanServer::serve() {
  std::array<pollfd, 2> fds{{{stop_.get(), POLLIN, 0}, {listener_.get(), POLLIN, 0}}};
  while (poll(fds.data(), fds.size(), -1) < 0 || fds[0].revents == 0) {
    const FileDescriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection) {
      poll(fds.data(), 1, 10);  // There may be no descriptor to spare.
      continue;
    }
    try {
      answer(connection.get());
    } catch (const std::exception& error) {
      add_loss(untimed_processes, fmt::format("processes for which no plan could be made: {}", error.what()));
    }
  }
  listener_ = {};
  if (!was_asked_)
    add_loss(untimed_processes,
             fmt::format("the command, which did not load {} or could not reach the recorder", library_name));
}

void PlanServer::answer(int connection) {
  constexpr timeval patience{5, 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(connection, SOL_SOCKET, option, &patience, sizeof patience);
  ucred peer{};
  socklen_t size = sizeof peer;
  plan::Request request{};
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      (peer.uid != geteuid() && geteuid() != 0) || !receive_all(connection, std::span(&request, 1)) ||
      request.token != token_)
    return;
  was_asked_ = true;
  if (request.version != plan::version || request.modules > plan::max_modules)
    throw Error("{} is of another release", library_name);
  std::vector<plan::Module> modules(request.modules);
  if (!receive_all(connection, std::span(modules))) return;

  const std::vector<const Plan*> plans = plans_for(peer.pid, modules);
  std::optional<std::string> unsafe;
  if (request.has_shadow_stack) unsafe = "it has a shadow stack, which forbids a changed return address";
  if (request.is_running) unsafe = "a library had started a thread before the functions could be patched";
  for (const Plan* one : plans) unsafe = unsafe ? unsafe : one->why_unsafe;
  // A process that has had no reply has no tally in which to count the loss itself.
  const plan::Reply reply = unsafe ? plan::Reply::stop : plan::Reply::plans_follow;
  if (!send_with_descriptor(connection, reply, tally_file_.get()) && !unsafe)
    unsafe = "it had stopped waiting for the recorder";
  if (unsafe)
    return add_loss(untimed_processes,
                    "processes in which timing was refused or stopped, the first since " + *unsafe);
  for (const Plan* one : plans) {
    const plan::PlanSize sizes{static_cast<std::uint32_t>(one->patches.size()),
                               static_cast<std::uint32_t>(one->text.size())};
    if (!send_all(connection, std::span(&sizes, 1)) ||
        (sizes.patches > 0 &&
         !(send_all(connection, std::span(one->patches)) && send_all(connection, std::span(one->text)))))
      return;
  }
}

std::vector<const Plan*> PlanServer::plans_for(pid_t pid, std::span<const plan::Module> modules) {
  static const Plan nothing;
  const std::vector<kernel::Mapping> mappings = kernel::code_mappings(pid);
  std::vector<const Plan*> plans;
  for (const plan::Module& module : modules) {
    plans.push_back(&nothing);
    const auto mapping = std::ranges::find_if(mappings, [&](const kernel::Mapping& one) {
      return module.code >= one.start && module.code < one.end;
    });
    const bool is_mapped = mapping != mappings.end();
    const std::string path = is_mapped ? symbols::plain_path(*mapping) : "";
    if (module.code == 0 || path == "[vdso]" || path.ends_with(library_name)) continue;
    const std::optional<symbols::FoundFile> found =
        is_mapped ? symbols::find_mapped_file(pid, *mapping) : std::nullopt;
    const std::string name(module.name.data(), strnlen(module.name.data(), module.name.size()));
    if (const symbols::FileRef file = found ? symbols::OpenFile::open(found->path) : nullptr) {
      plans.back() = &planner_.plan_for(path, file, pid, name);
      if (plans.back()->is_unreadable) add_loss(untimed_modules, loss_texts.back().detail);
    } else {
      planner_.note_unread(name);
      add_loss(
          untimed_modules,
          fmt::format(
              "programs and libraries in which nothing was timed, such as {}, because {}",
              to_valid_utf8(name),
              mappings.empty()
                  ? "the recorder may not look into its process, as after PR_SET_DUMPABLE or a change of user"
                  : "its file could not be read"));
    }
  }
  Outcome outcome = planner_.outcome();
  const std::lock_guard lock(mutex_);
  outcome_ = std::move(outcome);
  return plans;
}

void PlanServer::add_loss(const char* kind, std::string detail) {
  const std::lock_guard lock(mutex_);
  losses_.push_back({kind, 1, std::move(detail)});
}

Outcome PlanServer::outcome() const {
  const std::lock_guard lock(mutex_);
  return outcome_;
}

std::vector<std::string> PlanServer::first_notices() const {
  Outcome first = outcome();
  for (const std::string& miss : first.unmatched)
    first.notices.push_back(
        fmt::format("so far, {} Libraries and programs that come later will be searched too.", miss));
  for (const std::string& idle : first.idle) first.notices.push_back("so far, " + idle);
  return first.notices;
}

std::vector<Loss> PlanServer::take_losses() {
  const std::lock_guard lock(mutex_);
  std::vector<Loss> losses = std::exchange(losses_, {});
  for (std::size_t kind = 0; kind < loss_texts.size(); ++kind) {
    // The program can write anything here.
    constexpr std::uint64_t most = std::uint64_t{1} << 40U;
    const std::uint64_t count =
        std::min(__atomic_exchange_n(&tally_->losses.at(kind), 0, __ATOMIC_RELAXED), most);
    if (count > 0)
      losses.push_back(
          {loss_texts.at(kind).kind, static_cast<std::int64_t>(count), loss_texts.at(kind).detail});
  }
  return losses;
}

}  // namespace cs::timed
