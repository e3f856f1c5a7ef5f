#include "store/liveness.hpp"

#include "base/text.hpp"
#include "store/file_system.hpp"

#include <sys/stat.h>

#include <chrono>
#include <fstream>

namespace cs::store {
namespace {

namespace fs = std::filesystem;

std::string first_line_of(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

std::string link_at(const char* path) {
  std::error_code ignored;
  return fs::read_symlink(path, ignored);
}

// Identifies the boot, the file, and the PID namespace in which the writer's process id means something.
std::string place_of(const fs::path& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return {};
  return fmt::format("{} {} {}", first_line_of("/proc/sys/kernel/random/boot_id"), file.st_ino,
                     link_at("/proc/self/ns/pid"));
}

// Identifies a process. Its id may be used again, but not with the same start time in the same boot.
std::string signature_of(std::string_view pid, std::string_view place) {
  const std::string stat_line = first_line_of(fmt::format("/proc/{}/stat", pid));
  const auto fields = split(std::string_view(stat_line).substr(stat_line.rfind(')') + 1), ' ');
  constexpr std::size_t state = 1;
  constexpr std::size_t start_time = 20;
  if (fields.size() <= start_time || fields[state] == "Z") return {};
  return fmt::format("{} {} {}", pid, fields[start_time], place);
}

bool was_written_within(const fs::path& file, std::chrono::nanoseconds age) {
  std::error_code error;
  const fs::file_time_type written = fs::last_write_time(file, error);
  return !error && std::chrono::abs(fs::file_time_type::clock::now() - written) < age;
}

// An empty WAL does not count, since a reader may leave one.
bool has_fresh_wal(const fs::path& path, std::chrono::nanoseconds age) {
  return wal_bytes_of(path) > 0 && was_written_within(wal_of(path), age);
}

// A live writer commits ten times a second. Under --max-size it may just have emptied its WAL into the file.
bool was_written_just_now(const fs::path& path) {
  constexpr std::chrono::seconds longest_silence(3);
  std::error_code ignored;
  return has_fresh_wal(path, longest_silence) ||
         (fs::exists(wal_of(path), ignored) && was_written_within(path, longest_silence));
}

}  // namespace

std::string writer_signature(const fs::path& path) {
  return signature_of(link_at("/proc/self"), place_of(path));
}

bool writer_is_alive(const fs::path& path, std::string_view signature) {
  const std::string_view pid = signature.substr(0, signature.find_first_not_of("0123456789"));
  const std::string place = place_of(path);
  if (pid.empty() || place.empty()) return false;
  if (signature.ends_with(place)) return signature_of(pid, place) == signature;
  const std::string_view boot_and_file = std::string_view(place).substr(0, place.rfind(' ') + 1);
  return signature.find(boot_and_file) != std::string_view::npos && was_written_just_now(path);
}

std::optional<std::int64_t> writing_process(Database& database) {
  Query progress = database.query("SELECT writer, CAST(writer AS INTEGER) FROM progress");
  if (!progress.next() || !progress.text(0).ends_with(place_of(database.path())) ||
      !writer_is_alive(database.path(), progress.text(0)))
    return std::nullopt;
  return progress.integer(1);
}

bool has_live_writer(Database& database) {
  Query progress = database.query("SELECT writer FROM progress");
  return progress.next() && writer_is_alive(database.path(), progress.text(0));
}

ForeignWriter foreign_writer_of(const fs::path& path, std::string_view signature) {
  const std::vector<std::string_view> theirs = split(signature, ' ');
  const std::string place = place_of(path);
  const std::vector<std::string_view> ours = split(place, ' ');
  // A signature is the process's id and start, and then its place: the boot, the inode and the namespace.
  if (theirs.size() < 4 || ours.size() < 2 || theirs[2] == ours[0]) return ForeignWriter::none;
  // A minute allows for the machines' clocks and caches. What came before our own boot may be this machine's.
  const std::chrono::nanoseconds uptime = std::chrono::steady_clock::now().time_since_epoch();
  const bool is_fresh =
      has_fresh_wal(path, std::min<std::chrono::nanoseconds>(uptime, std::chrono::minutes(1)));
  if (shared_file_system_of(path)) return is_fresh ? ForeignWriter::active : ForeignWriter::silent;
  // This machine may be the file server. Otherwise the file is a copy, or is from before a restart.
  return is_fresh && theirs[3] == ours[1] ? ForeignWriter::active : ForeignWriter::none;
}

}  // namespace cs::store
