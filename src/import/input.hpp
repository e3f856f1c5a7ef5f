// Reads a file of text piece by piece. It unpacks gzip, and turns UTF-16 that has a BOM into UTF-8.
#pragma once

#include "base/error.hpp"

#include <iconv.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

struct gzFile_s;

namespace cs::importing {

struct Line {
  std::string_view text;  // good until the input is next read
  std::int64_t number = 0;
  bool ended = true;  // false if the file stops before the line break
};

class Input {
 public:
  static constexpr std::size_t max_line_bytes = 16U << 20U;
  static constexpr std::int64_t max_unpacked_bytes = std::int64_t{256} << 30U;
  // Real files shrink 10 to 50 times, and a run of one byte 1,000 times.
  static constexpr std::int64_t max_expansion = 400;

  // `on_progress` gets the share of the file that has been read, and may throw.
  explicit Input(const std::filesystem::path& path, std::function<void(double)> on_progress = {});

  // What has been read and not yet consumed. A NUL follows it.
  [[nodiscard]] std::string_view window() const { return std::string_view(buffer_).substr(start_); }
  // Lengthens the window, to about double if it is long. Returns false at the end of the file.
  bool extend();
  // The window, lengthened to at least `bytes` unless the file ends first.
  std::string_view peek(std::size_t bytes);
  void consume(std::size_t bytes) { start_ += bytes; }

  std::optional<Line> next_line();

  // The number of the line on which the window starts.
  std::int64_t line_number();
  // Whether the gzip data stopped before its end.
  [[nodiscard]] bool cut_off() const { return cut_off_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  [[noreturn]] void fail(std::int64_t line, std::string_view problem) const;

 private:
  bool append_bytes(std::string& to, std::size_t count);
  void read_bom();
  void decode();

  std::string name_;
  std::function<void(double)> on_progress_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_;
  std::int64_t file_bytes_ = 0;  // 0 for a pipe
  std::int64_t unpacked_bytes_ = 0;
  bool ended_ = false;
  bool cut_off_ = false;

  std::string undecoded_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t counted_ = 0;  // how far into the buffer `line_` has counted line breaks
  std::int64_t line_ = 1;
};

}  // namespace cs::importing
