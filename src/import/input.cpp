#include "import/input.hpp"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

namespace cs::importing {
namespace {

constexpr std::size_t block_bytes = 256U << 10U;
constexpr std::string_view utf8_bom = "\xEF\xBB\xBF";

}  // namespace

Input::Input(const std::filesystem::path& path, std::function<void(double)> on_progress)
    : name_(path.string()),
      on_progress_(std::move(on_progress)),
      file_(gzopen(path.c_str(), "rbe"), gzclose),
      decoder_(nullptr, iconv_close) {
  if (!file_) throw Error("cannot open '{}': {}", name_, describe_errno(errno));
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) throw Error("'{}' is a folder; name a file in it", name_);
  if (const std::uintmax_t size = std::filesystem::file_size(path, error); !error)
    file_bytes_ = static_cast<std::int64_t>(size);
  gzbuffer(file_.get(), block_bytes / 4);
  append_bytes(buffer_, block_bytes);
  read_bom();
}

void Input::read_bom() {
  // RapidJSON looks at four bytes, which a file that holds only a BOM does not have.
  const std::string head = buffer_.substr(0, 4) + "    ";
  rapidjson::MemoryStream bytes(head.data(), head.size());
  const rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> text(bytes);
  if (!text.HasBOM()) return;
  if (text.GetType() == rapidjson::kUTF8) return consume(utf8_bom.size());
  if (text.GetType() == rapidjson::kUTF32LE || text.GetType() == rapidjson::kUTF32BE)
    throw Error("'{}' is in UTF-32, which cannot be imported; save it as UTF-8", name_);
  iconv_t decoder = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(decoder) == -1)
    throw Error("'{}' is in UTF-16, which this system cannot convert; save it as UTF-8", name_);
  decoder_.reset(decoder);
  undecoded_ = std::exchange(buffer_, {});
  decode();
}

bool Input::append_bytes(std::string& to, std::size_t count) {
  if (ended_) return false;
  const std::size_t before = to.size();
  to.resize(before + count);
  const int got = gzread(file_.get(), to.data() + before, static_cast<unsigned>(count));
  const int read_errno = errno;
  to.resize(before + static_cast<std::size_t>(std::max(got, 0)));
  const std::int64_t packed_bytes = gzoffset(file_.get());
  if (on_progress_) {
    on_progress_(
        file_bytes_ == 0
            ? 0
            : std::clamp(static_cast<double>(packed_bytes) / static_cast<double>(file_bytes_), 0.0, 1.0));
  }
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) throw Error("cannot read '{}': {}", name_, describe_errno(read_errno));
  if (got < 0) throw Error("'{}' is damaged: its gzip data does not unpack", name_);
  cut_off_ = status == Z_BUF_ERROR;
  ended_ = static_cast<std::size_t>(got) < count;

  unpacked_bytes_ += got;
  constexpr std::int64_t always_allowed_bytes = 64 << 20;
  if (unpacked_bytes_ > max_unpacked_bytes)
    throw Error("'{}' holds more than {} GiB, which is the limit", name_, max_unpacked_bytes >> 30U);
  if (packed_bytes > 0 && unpacked_bytes_ > std::max(always_allowed_bytes, packed_bytes * max_expansion)) {
    throw Error(
        "'{}' unpacks to more than {} times its size, which is the limit; if it is real, gunzip it first",
        name_, max_expansion);
  }
  return got > 0;
}

// A character that the end of a block cuts in two stays in `undecoded_` until the next block is read.
void Input::decode() {
  char* from = undecoded_.data();
  std::size_t from_left = undecoded_.size();
  std::size_t room = 2 * from_left;
  buffer_.resize(buffer_.size() + room);
  char* to = buffer_.data() + buffer_.size() - room;
  const bool invalid =
      iconv(decoder_.get(), &from, &from_left, &to, &room) == static_cast<std::size_t>(-1) && errno == EILSEQ;
  buffer_.resize(buffer_.size() - room);
  undecoded_.erase(0, undecoded_.size() - from_left);
  if (!invalid) return;
  start_ = buffer_.size();
  fail(line_number(), "the file's BOM says UTF-16, but this is not UTF-16");
}

bool Input::extend() {
  if (ended_) return false;
  line_number();
  buffer_.erase(0, start_);
  start_ = counted_ = 0;
  const bool got_any = append_bytes(decoder_ ? undecoded_ : buffer_, std::max(block_bytes, buffer_.size()));
  if (decoder_) decode();
  return got_any;
}

std::string_view Input::peek(std::size_t bytes) {
  while (window().size() < bytes && extend()) {
  }
  return window();
}

std::int64_t Input::line_number() {
  // `find` uses memchr, which is several times as fast as std::count.
  const std::string_view passed(buffer_.data(), start_);
  for (std::size_t at = counted_; (at = passed.find('\n', at)) != std::string_view::npos; ++at) ++line_;
  counted_ = start_;
  return line_;
}

std::optional<Line> Input::next_line() {
  const std::int64_t number = line_number();
  std::size_t length = 0;
  // The window has to reach one byte past the line break, to tell CR from CR LF.
  do {
    const std::string_view rest = window().substr(length);
    length += static_cast<std::size_t>(
        std::find_if(rest.begin(), rest.end(), [](char byte) { return byte == '\n' || byte == '\r'; }) -
        rest.begin());
    if (length > max_line_bytes)
      fail(number, fmt::format("the line is longer than {} MiB, which is the limit", max_line_bytes >> 20U));
  } while (length + 1 >= window().size() && extend());
  if (window().empty()) return std::nullopt;

  Line line{window().substr(0, length), number, length < window().size()};
  const std::string_view ending = window().substr(length, 2);
  if (ending.starts_with('\r') && ending != "\r\n") ++line_;
  consume(length + (ending == "\r\n" ? 2 : line.ended ? 1 : 0));
  // Files that were joined with cat have a BOM at the start of each part.
  if (line.text.starts_with(utf8_bom)) line.text.remove_prefix(utf8_bom.size());
  return line;
}

void Input::fail(std::int64_t line, std::string_view problem) const {
  throw Error("'{}', line {}: {}", name_, line, problem);
}

}  // namespace cs::importing
