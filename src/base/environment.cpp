#include "base/environment.hpp"

#include "base/error.hpp"

#include <unistd.h>

namespace cs {

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) all.emplace_back(*entry);
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw Error("'{}' does not set a variable; write NAME=VALUE", setting);
    std::erase_if(all, [&](const std::string& entry) {
      return entry.compare(0, equals + 1, setting, 0, equals + 1) == 0;
    });
    all.push_back(setting);
  }
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace cs
