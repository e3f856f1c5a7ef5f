#include "remote/spool.hpp"

#include "store/library.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <climits>

namespace cs::remote {
namespace {

constexpr std::int64_t most_unread_bytes = 256 << 20;
// This much is set aside, so that a full disk cannot keep the news of itself from the user.
constexpr off_t room_for_last_words = 64 << 10;

std::filesystem::path folder_of_spools() { return store::library_folder().parent_path() / "running"; }

std::filesystem::path spool_folder(const std::string& id) {
  if (id.empty() || id.find_first_not_of("0123456789abcdef") != std::string::npos)
    throw Malformed("a recording's id is not valid");
  return folder_of_spools() / id;
}

FileDescriptor open_in_spool(const std::filesystem::path& path, int flags) {
  FileDescriptor file(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) throw Error("cannot open '{}': {}", path.string(), describe_errno(errno));
  return file;
}

bool is_locked(const FileDescriptor& journal) {
  return flock(journal.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// Those of recordings that ended with nobody connected, and that nobody came back for.
void remove_old_spools() {
  constexpr std::chrono::days longest_wait(14);
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of_spools(), error)) {
    const std::filesystem::path journal = entry.path() / "journal";
    const auto written = std::filesystem::last_write_time(journal, error);
    if (!error && written < std::filesystem::file_time_type::clock::now() - longest_wait &&
        !is_locked(FileDescriptor(open(journal.c_str(), O_RDONLY | O_CLOEXEC))))
      std::filesystem::remove_all(entry.path(), error);
  }
}

}  // namespace

bool has_spool(const std::string& id) { return access(spool_folder(id).c_str(), F_OK) == 0; }

SpoolWriter::SpoolWriter(const std::string& id) {
  remove_old_spools();
  const std::filesystem::path folder = spool_folder(id);
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  if (mkdir(folder.c_str(), S_IRWXU) != 0 || mkfifo((folder / "orders").c_str(), S_IRUSR | S_IWUSR) != 0)
    throw Error("cannot create '{}': {}", folder.string(), describe_errno(errno));
  // A pipe that is open for writing too never reads as ended.
  orders_ = open_in_spool(folder / "orders", O_RDWR | O_NONBLOCK);
  journal_ = open_in_spool(folder / "journal", O_WRONLY | O_CREAT);
  flock(journal_.get(), LOCK_EX);
  has_room_for(0);
}

bool SpoolWriter::has_room_for(std::size_t bytes) {
  constexpr std::int64_t block_bytes = 512;
  struct stat file {};
  if (fstat(journal_.get(), &file) != 0 || file.st_blocks * block_bytes > most_unread_bytes) return false;
  return fallocate(journal_.get(), FALLOC_FL_KEEP_SIZE, journal_end_,
                   static_cast<off_t>(bytes) + room_for_last_words) == 0 ||
         errno == EOPNOTSUPP;
}

bool SpoolWriter::append(const News& news) {
  ByteWriter entry;
  news.write(entry);
  const Bytes& bytes = entry.bytes();
  if (pwrite(journal_.get(), bytes.data(), bytes.size(), journal_end_) != std::ssize(bytes)) {
    [[maybe_unused]] const int ignored = ftruncate(journal_.get(), journal_end_);
    return false;
  }
  journal_end_ += std::ssize(bytes);
  return true;
}

void SpoolWriter::add(const News& news) {
  const bool is_output = news.type == News::Type::output;
  const bool has_room = !is_output || has_room_for(news.text.size());
  if (has_room && lost_bytes_ > 0 && append({News::Type::output_lost, lost_bytes_})) lost_bytes_ = 0;
  if (!(has_room && append(news)) && is_output) lost_bytes_ += std::ssize(news.text);
}

// The kernel writes each order whole, and one read empties the pipe.
std::vector<Order> SpoolWriter::take_orders() {
  Bytes bytes(static_cast<std::size_t>(fcntl(orders_.get(), F_GETPIPE_SZ)));
  bytes.resize(
      static_cast<std::size_t>(std::max<ssize_t>(read(orders_.get(), bytes.data(), bytes.size()), 0)));
  std::vector<Order> orders;
  for (ByteReader reader(bytes); !reader.empty();) {
    Order order = Order::read(reader);
    if (order.number <= last_order_) continue;
    last_order_ = order.number;
    orders.push_back(std::move(order));
  }
  return orders;
}

SpoolReader::SpoolReader(const std::string& id, std::int64_t offset)
    : folder_(spool_folder(id)),
      journal_(open_in_spool(folder_ / "journal", O_RDWR)),
      orders_(open_in_spool(folder_ / "orders", O_RDWR | O_NONBLOCK)),
      offset_(offset),
      seen_(offset) {}

std::vector<Message> SpoolReader::take_news() {
  if (has_ended_ || offset_ - seen_ > 4 << 20) return {};
  const bool had_gone = !is_locked(journal_);
  struct stat file {};
  fstat(journal_.get(), &file);
  Bytes bytes(static_cast<std::size_t>(std::clamp<off_t>(file.st_size - offset_, 0, 1 << 20)));
  bytes.resize(static_cast<std::size_t>(
      std::max<ssize_t>(pread(journal_.get(), bytes.data(), bytes.size(), offset_), 0)));
  const off_t end = offset_ + std::ssize(bytes);
  std::vector<Message> messages;
  const auto add = [&](const News& news) {
    has_ended_ = news.is_last();
    ByteWriter body;
    body.count(offset_);
    news.write(body);
    messages.push_back({Kind::news, body.take()});
  };
  try {
    for (ByteReader reader(bytes); !reader.empty();) {
      const News news = News::read(reader);
      offset_ = end - std::ssize(reader.rest());
      add(news);
    }
  } catch (const Malformed&) {
    // The rest of this entry comes with the next read.
  }
  if (had_gone && messages.empty()) {
    add({News::Type::failed, 0, "its recorder was killed"});
    add({News::Type::ended, -1});
  }
  return messages;
}

void SpoolReader::pass_on(const Message& order) {
  ByteReader reader(order.body);
  const Bytes known = Order::read(reader).message().body;
  if (known.size() > PIPE_BUF) throw Error("a list of counters is too long");
  // The pipe is full only if the recorder has gone, and the journal tells of that.
  [[maybe_unused]] const ssize_t ignored = write(orders_.get(), known.data(), known.size());
}

void SpoolReader::drop_before(std::int64_t offset) {
  seen_ = std::clamp<off_t>(offset, seen_, offset_);
  fallocate(journal_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, seen_);
}

void SpoolReader::remove() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace cs::remote
