// The folder through which a recorder that runs by itself and each connection's agent reach each other. It
// has a journal of news, which waits there for as long as nobody is connected, and a named pipe for orders.
#pragma once

#include "base/file_descriptor.hpp"
#include "remote/news.hpp"

namespace cs::remote {

bool has_spool(const std::string& id);

// The recorder's side. The journal is locked for as long as this lives, in any process.
class SpoolWriter {
 public:
  // Throws Error.
  explicit SpoolWriter(const std::string& id);

  // It never waits for a reader. Output that there is no room for is counted, and left out.
  void add(const News& news);

  // It is readable when there are orders.
  [[nodiscard]] int orders_fd() const { return orders_.get(); }
  // Returns each order once, however often it was sent.
  std::vector<Order> take_orders();

 private:
  bool has_room_for(std::size_t bytes);
  bool append(const News& news);

  FileDescriptor journal_;
  FileDescriptor orders_;
  off_t journal_end_ = 0;
  std::int64_t lost_bytes_ = 0;
  std::int64_t last_order_ = 0;
};

// The agent's side.
class SpoolReader {
 public:
  // Throws Error.
  SpoolReader(const std::string& id, std::int64_t offset);

  // Messages with the journal's next entries. A recorder that was killed is said to have failed and ended.
  std::vector<Message> take_news();
  void pass_on(const Message& order);
  // Frees the room of the entries before `offset`. `take_news` goes only a few megabytes beyond this.
  void drop_before(std::int64_t offset);
  void remove();

 private:
  std::filesystem::path folder_;
  FileDescriptor journal_;
  FileDescriptor orders_;
  off_t offset_;
  off_t seen_;
  bool has_ended_ = false;
};

}  // namespace cs::remote
