// Short calls with the tags that the mode says.
#include "../programs/modes.hpp"

#include <cyclescope/cyclescope.hpp>

#include <random>

namespace {

// `tag` gets the call's number, and one of 20 sizes at random. It returns whether the call is slow.
void work(long calls, const std::function<bool(long call, long size)>& tag) {
  using namespace known;
  std::minstd_rand random(static_cast<unsigned>(getpid()));
  for (long call = 0; call < calls; ++call) {
    CYCLESCOPE("work");
    spin_for(tag(call, 1000 * (static_cast<long>(random() % 20) + 1)) ? 100us : 1us);
  }
}

void with_size(long calls, long slow_size) {
  work(calls, [=](long call, long size) {
    CYCLESCOPE_TAG("size", size);
    CYCLESCOPE_TAG("id", call);
    CYCLESCOPE_TAG("parity", call % 2 == 0 ? "even" : "odd");
    return size == slow_size;
  });
}

}  // namespace

int main(int argc, char** argv) {
  return known::run({{"none", [](long calls) { work(calls, [](long, long) { return false; }); }},
                     {"few",
                      [](long calls) {
                        work(calls, [](long, long size) {
                          CYCLESCOPE_TAG("size", size);
                          return false;
                        });
                      }},
                     {"values",
                      [](long calls) {
                        work(calls, [](long call, long) {
                          CYCLESCOPE_TAG("id", "request " + std::to_string(call));
                          return false;
                        });
                      }},
                     {"keys",
                      [](long calls) {
                        work(calls, [](long call, long size) {
                          CYCLESCOPE_TAG(std::to_string(call % 1000), size);
                          return false;
                        });
                      }},
                     {"planted", [](long calls) { with_size(calls, 13'000); }},
                     {"no-effect", [](long calls) { with_size(calls, 0); }}},
                    argc, argv);
}
