// What 'cyclescope metrics --listen' becomes:  cyclescope-listen ENDPOINT MAX_NAMES causes|no-causes FILE...
// It is a program of its own so that no other command, and no recorder, loads the libraries of HTTP and TLS.
#include "base/error.hpp"
#include "base/text.hpp"
#include "listen/server.hpp"
#include "metrics/scraper.hpp"

#include <csignal>
#include <iostream>

namespace cs::metrics {
namespace {

void tell(std::string_view message) { std::cerr << "cyclescope: " + escape_controls(message) + "\n"; }

void serve_until_stopped(const std::vector<std::string>& words) {
  if (words.size() < 4) throw Error("this program is a part of 'cyclescope metrics --listen'; run that");
  Options options;
  options.max_names = std::stoul(words[1]);
  options.causes = words[2] == "causes";
  options.files.assign(words.begin() + 3, words.end());

  // The threads inherit this mask, so the signals come to `sigwait`.
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&stops, signal);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  Scraper scraper(options, tell);
  const Server server(Endpoint::parse(words[0]), [&](Format format) { return scraper.scrape(format); });
  tell(fmt::format("serving http://{}/metrics", server.endpoint().text()));
  int signal = 0;
  sigwait(&stops, &signal);
}

}  // namespace
}  // namespace cs::metrics

int main(int argc, char** argv) {
  try {
    cs::metrics::serve_until_stopped({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    cs::metrics::tell(error.what());
    return 2;
  }
}
