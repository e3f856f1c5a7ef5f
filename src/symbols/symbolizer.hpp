// Gives addresses their names, files and lines.
#pragma once

#include "model/stacks.hpp"
#include "symbols/unwinder.hpp"

namespace cs::symbols {

// Reading debug information takes long, so this is made to run on another thread than the one that unwinds.
// It caches what it has worked out, within a bounded amount of memory. A bad file never makes it throw.
class Symbolizer {
 public:
  struct Options {
    bool uses_debuginfod = false;  // unless this is set, nothing goes to the network
  };
  explicit Symbolizer(Options options);
  ~Symbolizer();

  StackRef name(const RawStack& stack);
  // "g_cache", or "g_cache+0x28" within it. Empty if no symbol covers the address.
  std::string name_of_variable(const Address& address);

  // Something that the user should know about a module that was on a stack. Each is given once.
  struct Problem {
    enum class Kind : std::uint8_t {
      no_symbols,  // it is stripped, and has no debug file
      no_lines,
      bad_file,  // it is corrupt, unreadable, gone or replaced
    };
    Kind kind = Kind::no_symbols;
    std::string module;
    // A sentence that names the module, and says what to do, such as which package to install.
    std::string text;
  };
  std::vector<Problem> take_problems();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cs::symbols
