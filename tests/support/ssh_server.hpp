// Another machine, played by the distribution's sshd on a loopback port, with keys of its own. Its
// connections pass through this process, so that a test can count, slow and cut them.
#pragma once

#include "base/file_descriptor.hpp"
#include "support/sandbox.hpp"

#include <atomic>
#include <thread>

namespace cs::test {

class SshServer {
 public:
  static constexpr const char* host = "far";

  // Empty if this machine can have one.
  static QString why_not();

  // The key that logs in has this passphrase.
  explicit SshServer(const QString& passphrase = {});
  ~SshServer();
  SshServer(const SshServer&) = delete;
  SshServer& operator=(const SshServer&) = delete;

  // For CYCLESCOPE_SSH.
  [[nodiscard]] QString ssh_command() const { return "ssh -F " + far.file("ssh/config"); }
  // The sessions in the far side's library.
  [[nodiscard]] QStringList sessions() const;

  // Ends the connections that are open.
  void cut() { ++cuts_; }
  // Until `restore`, new connections end at once too.
  void unplug();
  void restore() { is_unplugged_ = false; }
  // Ends each new connection once it has carried this much from the far side.
  void cut_after(std::int64_t bytes) { most_bytes_ = bytes; }
  // At 0 nothing arrives from the far side, though the connection stays open.
  void limit_rate(std::int64_t bytes_a_second) { bytes_a_second_ = bytes_a_second; }

  // From the far side, with ssh's own bytes.
  [[nodiscard]] std::int64_t sent_bytes() const { return sent_bytes_; }
  [[nodiscard]] int connections() const { return connections_; }

  // The home and the working folder of its commands.
  Sandbox far;

 private:
  void accept_connections();
  void relay(const FileDescriptor& client);

  FileDescriptor listener_;
  std::atomic<int> cuts_ = 0;
  std::atomic<bool> is_unplugged_ = false;
  std::atomic<bool> is_closing_ = false;
  std::atomic<std::int64_t> most_bytes_ = INT64_MAX;
  std::atomic<std::int64_t> bytes_a_second_ = INT64_MAX;
  std::atomic<std::int64_t> sent_bytes_ = 0;
  std::atomic<int> connections_ = 0;
  std::thread thread_;
};

// The first line in which the sqlite3 shell's dumps of two sessions differ, or nothing. It leaves out which
// process is writing each.
QString first_difference(const std::filesystem::path& one, const std::filesystem::path& other);

}  // namespace cs::test

#define SKIP_WITHOUT_SSHD() \
  if (const QString why = cs::test::SshServer::why_not(); !why.isEmpty()) QSKIP(qPrintable(why))
