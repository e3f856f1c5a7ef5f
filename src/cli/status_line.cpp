#include "cli/status_line.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <utility>

namespace cs::cli {
namespace {

constexpr std::string_view save_cursor = "\0337";
constexpr std::string_view restore_cursor = "\0338";
constexpr std::string_view erase_line = "\033[2K";

bool may_draw() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || (terminal != nullptr && std::string_view(terminal) == "dumb"))
    return false;
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground <= 0 || foreground == getpgrp();
}

}  // namespace

void StatusLine::show(std::string_view text) {
  if (!may_draw()) return clear();
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const int rows = size.ws_row < 3 || place_ == Place::cursor ? 0 : size.ws_row;
  shown_ = true;
  if (rows == 0) {
    std::cerr << fmt::format("\r{}{}\r", erase_line, text);
    return;
  }
  // Scroll if the cursor is on the last row, and then keep that row out of all scrolling.
  if (std::exchange(rows_, rows) != rows)
    std::cerr << fmt::format("\033D\033[A{}\033[1;{}r{}", save_cursor, rows - 1, restore_cursor);
  std::cerr << fmt::format("{}\033[{};1H{}\033[?7l\033[7m {} \033[0m\033[?7h{}", save_cursor, rows,
                           erase_line, text, restore_cursor);
}

void StatusLine::show_progress(std::string_view work, double share) {
  if (const auto percent = static_cast<int>(share * 100); std::exchange(percent_, percent) != percent)
    show(fmt::format("{}: {}%", work, percent));
}

void StatusLine::clear() {
  if (!std::exchange(shown_, false)) return;
  const int rows = std::exchange(rows_, 0);
  std::cerr << (rows == 0
                    ? std::string(erase_line)
                    : fmt::format("{}\033[r\033[{};1H{}{}", save_cursor, rows, erase_line, restore_cursor));
}

}  // namespace cs::cli
