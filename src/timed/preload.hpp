// The library that does the patching, and how a command comes to load it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cs::timed {

inline constexpr std::string_view library_name = "libcyclescope-timed.so";

struct Obstacle {
  std::string reason;
  std::string fix;  // empty if there is none
};

// Why no function can be timed on this machine. Finding out changes nothing.
std::optional<Obstacle> obstacle();

// It lies beside the programs in a build tree, and with the libraries in an installation.
std::string library_path();

}  // namespace cs::timed
