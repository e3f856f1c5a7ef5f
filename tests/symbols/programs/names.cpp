// Waits under functions of the kinds that C++ has. Some are inlined.
#include "ready.h"

#define INLINED inline __attribute__((always_inline))

namespace store {
namespace {

INLINED void read_a_byte() {
  char byte = 0;
  if (read(0, &byte, 1) < 0) _exit(1);  // line: read
}

}  // namespace

template <typename Key>
struct Cache {
  INLINED void fill() const {
    read_a_byte();  // line: fill
  }
  KEPT Key get(Key key) const {
    say_ready();
    fill();  // line: get
    return key;
  }
};

struct Server {
  KEPT explicit Server(int port) {
    Cache<int>().get(port);  // line: server
    STAY();
  }
};

}  // namespace store

int main(int count, char** /*arguments*/) {
  const store::Server server(count);  // line: main
  return 0;
}
