#include "remote/link.hpp"

#include "base/environment.hpp"
#include "base/text.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace cs::remote {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::milliseconds tick(100);
// The agent sends two heartbeats a second.
constexpr std::chrono::seconds longest_silence(10);

Nanos steady_ns() { return std::chrono::nanoseconds(steady_clock::now().time_since_epoch()).count(); }

// Single quotes mean the same in every shell that the far side may have.
std::string quoted_for_shell(std::string_view path) {
  std::string quoted = path.starts_with("~/") ? "~/" : "";
  path.remove_prefix(quoted.size());
  return fmt::format("{}'{}'", quoted, fmt::join(split(path, '\''), R"('\'')"));
}

std::vector<std::string> ssh_command(const Host& host) {
  const auto is_odd = [](unsigned char character) { return character <= ' ' || character == 0x7F; };
  if (host.name.empty() || host.name.starts_with('-') || host.name.find("@-") != std::string::npos ||
      std::ranges::any_of(host.name, is_odd))
    throw Error("'{}' is not a machine's name; give [USER@]HOST, and put ssh's options in CYCLESCOPE_SSH",
                host.name);
  const char* chosen = std::getenv("CYCLESCOPE_SSH");
  std::string ssh = chosen == nullptr || *chosen == '\0' ? "ssh" : chosen;
  // The shell would stay as the parent of ssh, and take the signal that is meant to end it.
  if (ssh.find_first_of(";&|(\n") == std::string::npos) ssh.insert(0, "exec env ");
  return {"sh", "-c", ssh + R"( "$@")", "sh",
          "-T", "--", host.name,        quoted_for_shell(host.program) + " agent"};
}

std::pair<FileDescriptor, FileDescriptor> pipe_for_ssh() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot start ssh: {}", describe_errno(errno));
  return {FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

}  // namespace

std::string as_said_of(const Host& host, std::string reason) {
  constexpr std::string_view here = "this machine";
  if (const std::size_t at = reason.find(here); host && at != std::string::npos)
    reason.replace(at, here.size(), host.name);
  return reason;
}

Link::Ssh::Ssh(const Host& host) : errors_(memfd_create("ssh-errors", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  std::vector<std::string> words = ssh_command(host);
  std::vector<std::string> variables = environment_with(host.ssh_environment);
  const std::vector<char*> arguments = pointers_to(words);
  const std::vector<char*> environment = pointers_to(variables);
  // A file that cannot grow never blocks ssh, and never fills our memory.
  if (ftruncate(errors_.get(), 1 << 20) != 0 || fcntl(errors_.get(), F_ADD_SEALS, F_SEAL_GROW) != 0)
    throw Error("cannot start ssh: {}", describe_errno(errno));
  FileDescriptor output_writer;
  std::tie(input_reader_, input) = pipe_for_ssh();
  std::tie(output, output_writer) = pipe_for_ssh();
  pid_ = fork();
  if (pid_ < 0) throw Error("cannot start ssh: {}", describe_errno(errno));
  if (pid_ > 0) return;

  dup2(input_reader_.get(), STDIN_FILENO);
  dup2(output_writer.get(), STDOUT_FILENO);
  dup2(errors_.get(), STDERR_FILENO);
  // ssh stays in our process group, so that it can ask for a passphrase. The keyboard's signals are for us.
  for (const int number : {SIGINT, SIGQUIT}) signal(number, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execve("/bin/sh", arguments.data(), environment.data());
  _exit(127);
}

Link::Ssh::~Ssh() {
  input = {};
  output = {};
  if (exit_status_) return;
  kill(pid_, SIGTERM);  // so that it can give the terminal its echo back
  if (exit_status()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

std::optional<int> Link::Ssh::exit_status() {
  for (int tries = 0; !exit_status_ && tries < 500; ++tries) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == 0) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    } else {
      exit_status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
  }
  return exit_status_;
}

std::string Link::Ssh::last_words() const {
  const off_t end = lseek(errors_.get(), 0, SEEK_CUR);
  const off_t from = std::max<off_t>(end - 1000, 0);
  std::string text(static_cast<std::size_t>(end - from), '\0');
  if (pread(errors_.get(), text.data(), text.size(), from) < 0) return {};
  std::vector<std::string_view> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) lines.push_back(trim(line));
  }
  return fmt::to_string(fmt::join(std::span(lines).last(std::min<std::size_t>(lines.size(), 2)), " "));
}

Link::Link(const Host& host, const CancelCheck& cancelled, std::optional<Nanos> patience_ns)
    : host_(host), ssh_(host) {
  await_greeting(cancelled, patience_ns);
  channel_.emplace(ssh_.output.get(), ssh_.input.get());
}

// There is no limit before the login, since ssh may be asking the user something. The agent is silent after
// its greeting until we speak.
void Link::await_greeting(const CancelCheck& cancelled, std::optional<Nanos> patience_ns) {
  auto deadline = steady_clock::now() + std::chrono::nanoseconds(patience_ns.value_or(end_of_time));
  std::string printed;
  while (printed.find(greeting) == std::string::npos) {
    if (cancelled()) throw Cancelled();
    if (steady_clock::now() > deadline || printed.size() > 1 << 20) {
      if (printed.empty()) throw LinkLost("{} does not answer", host_.name);
      throw Error(
          "the login on {} printed something, but did not run cyclescope; see whether 'ssh {} true' returns",
          host_.name, host_.name);
    }
    if (pollfd output{ssh_.output.get(), POLLIN, 0}; poll(&output, 1, static_cast<int>(tick.count())) <= 0)
      continue;
    std::array<char, 4096> bytes{};
    const ssize_t count = read(ssh_.output.get(), bytes.data(), bytes.size());
    if (count <= 0) explain_early_end();
    if (printed.empty()) deadline = steady_clock::now() + 3 * longest_silence;
    printed.append(bytes.data(), static_cast<std::size_t>(count));
  }
}

void Link::explain_early_end() {
  const int status = ssh_.exit_status().value_or(0);
  const std::string words = ssh_.last_words();
  const auto has = [&](std::string_view part) { return words.find(part) != std::string::npos; };
  const std::string cause = words.empty() ? fmt::format("ssh ended with status {}", status) : words;
  if (has("there is no command 'agent'")) {
    throw Error(
        "the cyclescope on {} is too old to work over ssh; upgrade it, or name a newer one with "
        "--remote-path",
        host_.name);
  }
  if (status == 126 || status == 127) {
    if (!has(std::filesystem::path(host_.program).filename().string()))
      throw Error("cannot run ssh: {}", cause);
    throw Error(
        "cannot run '{}' on {} ({}); install the cyclescope package there, or give its path with "
        "--remote-path",
        host_.program, host_.name, cause);
  }
  // To try these again would only ask the user again, or lock the account.
  if (has("Permission denied") || has("verification failed") || has("authentication failures"))
    throw Error("cannot log in to {}: {}", host_.name, cause);
  throw LinkLost("cannot connect to {}: {}", host_.name, cause);
}

std::optional<Message> Link::receive(std::span<const pollfd> others) {
  std::optional<Message> message = channel_->next();
  if (!message) {
    const std::int64_t bytes_before = received_bytes();
    const auto started = steady_clock::now();
    if (!channel_->exchange(std::chrono::nanoseconds(tick).count(), others)) {
      const std::string words = ssh_.exit_status() ? ssh_.last_words() : "";
      throw LinkLost("the connection to {} was lost{}", host_.name, words.empty() ? "" : " (" + words + ")");
    }
    // Only the time spent waiting counts, and not a time in which this process was stopped.
    silence_ += std::min<std::chrono::nanoseconds>(steady_clock::now() - started, tick);
    if (received_bytes() > bytes_before) silence_ = {};
    if (silence_ > longest_silence)
      throw LinkLost("{} has sent nothing for {} seconds", host_.name, longest_silence.count());
    message = channel_->next();
  }
  if (message && message->kind == Kind::refusal) {
    ByteReader reader(message->body);
    throw Error("on {}: {}", host_.name, read_text(reader));
  }
  if (message && message->kind == Kind::heartbeat && !message->body.empty()) {
    ByteReader reader(message->body);
    delay_.note_heartbeat(std::min<Nanos>(reader.count(), end_of_time), steady_ns());
  }
  return message;
}

Nanos Link::delay_ns() const { return delay_.delay_ns(steady_ns()); }

void Link::await_end() {
  const auto deadline = steady_clock::now() + std::chrono::seconds(1);
  while (steady_clock::now() < deadline && channel_->exchange(std::chrono::nanoseconds(tick).count())) {
  }
}

void converse(const Host& host, const Conversation& conversation) {
  constexpr Nanos patience_to_reconnect_ns = 60 * second;
  constexpr std::chrono::seconds longest_pause(5);
  std::chrono::milliseconds pause{};
  for (bool is_first = true;; is_first = false) {
    try {
      Link link(host, conversation.cancelled,
                is_first ? std::nullopt : std::optional(patience_to_reconnect_ns));
      pause = {};
      return conversation.talk(link);
    } catch (const LinkLost& lost) {
      if (!conversation.may_reconnect(lost.what())) throw;
    } catch (const Malformed& malformed) {
      throw Error("what came from {} is garbled: {}", host.name, malformed.what());
    }
    pause = std::clamp<std::chrono::milliseconds>(2 * pause, tick, longest_pause);
    for (auto left = pause; left.count() > 0; left -= tick) {
      if (conversation.cancelled()) throw Cancelled();
      std::this_thread::sleep_for(tick);
    }
  }
}

}  // namespace cs::remote
