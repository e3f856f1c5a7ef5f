// The input is what another machine sends for `pull`: as frames, and also as bare messages, which no checksum
// keeps from the rest of the code. It is refused or copied, and nothing but the copy is ever written.
#include "remote/frames.hpp"
#include "remote/news.hpp"
#include "remote/questions.hpp"
#include "remote/request.hpp"
#include "remote/session_copy.hpp"

#include <cstdlib>

namespace {

using namespace cs::remote;
namespace fs = std::filesystem;

void take_all(FrameReader& frames, const fs::path& path) {
  std::optional<SessionCopy> copy;
  while (std::optional<Message> message = frames.next()) {
    ByteReader body(message->body);
    switch (message->kind) {
      case Kind::answer: table_in(*message); break;
      case Kind::news: News::read(body); break;
      case Kind::start: read_options(body); break;
      case Kind::offer:
        copy.emplace(path, Offer::read(*message), false).resume([](const Message& /*holdings*/) {});
        break;
      default:
        if (copy) copy->take(std::move(*message));
    }
  }
}

void copy_from(ByteView stream) {
  std::string folder = fs::temp_directory_path() / "cyclescope-fuzz-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) std::abort();
  const fs::path path = fs::path(folder) / "copy";
  try {
    FrameReader frames;
    frames.add(stream);
    take_all(frames, path);
  } catch (const cs::Error& error) {
    if (*error.what() == '\0') std::abort();
  }
  for (const char* suffix : {"", "-wal", "-shm"}) fs::remove(path.string() + suffix);
  if (!fs::is_empty(folder)) std::abort();
  fs::remove(folder);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  copy_from({data, size});
  FrameWriter frames;
  try {
    for (ByteReader bare({data, size}); !bare.empty();) {
      const auto kind = static_cast<Kind>(bare.natural_up_to(UINT8_MAX));
      const ByteView body = bare.raw(bare.length());
      frames.add({kind, {body.begin(), body.end()}});
    }
  } catch (const Malformed&) {
    // The messages before that one are enough.
  }
  copy_from(frames.take());
  return 0;
}
