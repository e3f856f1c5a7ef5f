// A server whose requests take 40 µs, apart from COUNT planted stalls of one KIND:
//   known_planted KIND COUNT [scopes]
// The main thread is the client, and plays the other part in a stall. For each stall it prints the start on
// CLOCK_MONOTONIC_RAW, the length, the function and the line, and the function of the lock's holder or "-".
// It is built with -O2 -g and without frame pointers.
#include <cyclescope/cyclescope.hpp>

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

std::mutex g_outer;
std::mutex g_inner;
pthread_rwlock_t g_table = PTHREAD_RWLOCK_INITIALIZER;

namespace planted {

struct Place {
  const char* function = "-";
  int line = 0;
};
struct Stall {
  long start_ns = 0;
  long length_ns = 0;
  Place place;
  Place holder;
};

Place g_place;
Place g_holder;
std::atomic<long> g_length_ns;
std::array<int, 2> g_requests;
std::array<int, 2> g_pipe;
std::array<int, 2> g_sockets;
int g_file;
sem_t g_answered;

// What follows the statement keeps it from being a tail call.
#define NOTE(place, ...) \
  __VA_ARGS__;           \
  (place) = Place { __func__, __LINE__ }

[[gnu::always_inline]] inline void must(bool holds) {
  if (!holds) std::abort();
}

long now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// These two are macros, so that their time belongs to the line that uses them.
#define COMPUTE_FOR(ns)                                                                          \
  timespec now{};                                                                                \
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);                                                      \
  for (const long end = now.tv_sec * 1'000'000'000 + now.tv_nsec + (ns);                         \
       now.tv_sec * 1'000'000'000 + now.tv_nsec < end; clock_gettime(CLOCK_MONOTONIC_RAW, &now)) \
    for (int left = 2000; left > 0; --left) asm volatile("")
#define SLEEP_FOR(ns)             \
  const timespec length{0, (ns)}; \
  const int failed = nanosleep(&length, nullptr)

void send_byte(int fd, char byte) { must(write(fd, &byte, 1) == 1); }
void ask_for_a_stall() { send_byte(g_requests[1], 's'); }

// The worker's parts.

[[gnu::noinline]] void usual_work() { COMPUTE_FOR(40'000); }
[[gnu::noinline]] void compute() { NOTE(g_place, COMPUTE_FOR(g_length_ns)); }

[[gnu::noinline]] void back_off() {
  NOTE(g_place, SLEEP_FOR(g_length_ns));
  must(failed == 0);
}

[[gnu::noinline]] void lock_outer() { NOTE(g_place, const std::lock_guard lock(g_outer)); }

[[gnu::noinline]] void read_table() {
  NOTE(g_place, pthread_rwlock_rdlock(&g_table));
  pthread_rwlock_unlock(&g_table);
}

[[gnu::noinline]] void hold_asleep() {
  NOTE(g_holder, SLEEP_FOR(g_length_ns));
  must(failed == 0);
}

[[gnu::noinline]] void await_helper() {
  std::thread helper(hold_asleep);
  NOTE(g_place, helper.join());
}

[[gnu::noinline]] void sync_log() { NOTE(g_place, fsync(g_file)); }

[[gnu::noinline]] void read_pipe() {
  char byte = 0;
  NOTE(g_place, const ssize_t got = read(g_pipe[0], &byte, 1));
  must(got == 1);
}

[[gnu::noinline]] void read_socket() {
  char byte = 0;
  NOTE(g_place, const ssize_t got = recv(g_sockets[0], &byte, 1, 0));
  must(got == 1);
}

// The client's parts.

[[gnu::noinline]] void hold_busily() { NOTE(g_holder, COMPUTE_FOR(g_length_ns)); }

template <void (*Hold)()>
void keep_outer() {
  const std::lock_guard lock(g_outer);
  ask_for_a_stall();
  Hold();
}

[[gnu::noinline]] void lock_both() {
  const std::lock_guard outer(g_outer);
  ask_for_a_stall();
  NOTE(g_holder, const std::lock_guard inner(g_inner));
}

void keep_a_chain() {
  g_inner.lock();
  std::thread middle(lock_both);
  hold_asleep();
  g_inner.unlock();
  middle.join();
}

void keep_table() {
  pthread_rwlock_wrlock(&g_table);
  ask_for_a_stall();
  hold_asleep();
  pthread_rwlock_unlock(&g_table);
}

// Disks differ, so it writes more until the sync takes long enough.
std::size_t g_megabytes = 2;
void fill_log() {
  static const std::vector<char> megabyte(1 << 20, 'x');
  for (std::size_t done = 0; done < g_megabytes; ++done)
    must(pwrite(g_file, megabyte.data(), megabyte.size(), static_cast<off_t>(done << 20)) > 0);
  ask_for_a_stall();
}

void answer_late(int fd) {
  ask_for_a_stall();
  usleep(static_cast<useconds_t>(g_length_ns / 1000));
  send_byte(fd, 'a');
}

struct Kind {
  void (*worker)();
  void (*client)();
};
const std::map<std::string, Kind> kinds{
    {"compute", {compute, ask_for_a_stall}},
    {"sleep", {back_off, ask_for_a_stall}},
    {"busy-holder", {lock_outer, keep_outer<hold_busily>}},
    {"sleeping-holder", {lock_outer, keep_outer<hold_asleep>}},
    {"chain", {lock_outer, keep_a_chain}},
    {"rwlock", {read_table, keep_table}},
    {"join", {await_helper, ask_for_a_stall}},
    {"fsync", {sync_log, fill_log}},
    {"pipe", {read_pipe, [] { answer_late(g_pipe[1]); }}},
    {"socket", {read_socket, [] { answer_late(g_sockets[1]); }}},
};

void connect_sockets() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  must(bind(listener, any, size) == 0 && listen(listener, 1) == 0 && getsockname(listener, any, &size) == 0);
  g_sockets[0] = socket(AF_INET, SOCK_STREAM, 0);
  must(connect(g_sockets[0], any, size) == 0);
  g_sockets[1] = accept(listener, nullptr, nullptr);
  const int on = 1;
  setsockopt(g_sockets[1], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Stall g_latest;

[[gnu::noinline]] void handle(char request, const Kind& kind) {
  g_latest.start_ns = now_ns();
  if (request == 's') kind.worker();
  g_latest.length_ns = now_ns() - g_latest.start_ns;
  usual_work();
}

void serve(const Kind& kind, bool has_scopes) {
  pthread_setname_np(pthread_self(), "worker");
  const int poller = epoll_create1(0);
  epoll_event event{EPOLLIN, {}};
  epoll_ctl(poller, EPOLL_CTL_ADD, g_requests[0], &event);
  for (char request = 0;; sem_post(&g_answered)) {
    must(epoll_wait(poller, &event, 1, -1) == 1);
    if (read(g_requests[0], &request, 1) != 1) return;
    if (has_scopes) {
      CYCLESCOPE("request");
      handle(request, kind);
    } else {
      handle(request, kind);
    }
  }
}

void ask_as_usual(int requests) {
  for (; requests > 0; --requests) {
    send_byte(g_requests[1], 'u');
    must(sem_wait(&g_answered) == 0);
    usleep(500);
  }
}

}  // namespace planted

int main(int argc, char** argv) {
  using namespace planted;
  must(argc > 2 && pipe(g_requests.data()) == 0 && pipe(g_pipe.data()) == 0);
  const Kind& kind = kinds.at(argv[1]);
  if (kind.worker == read_socket) connect_sockets();
  if (kind.worker == sync_log) g_file = open("planted.log", O_WRONLY | O_CREAT, 0666);
  sem_init(&g_answered, 0, 0);
  std::thread worker(serve, kind, argc > 3);

  constexpr long shortest_ns = 5'000'000;
  constexpr std::size_t most_megabytes = 64;
  const std::size_t wanted = std::strtoul(argv[2], nullptr, 10);
  std::vector<Stall> stalls;
  ask_as_usual(300);
  for (std::size_t tries = 0; stalls.size() < wanted && tries < 3 * wanted + 10; ++tries) {
    g_length_ns = shortest_ns + 300'000 + static_cast<long>(tries * 7 % 10) * 1'000'000;
    kind.client();
    must(sem_wait(&g_answered) == 0);
    if (kind.client == keep_a_chain) g_holder.function = "lock_both";
    if (g_latest.length_ns >= shortest_ns) {
      stalls.push_back({g_latest.start_ns, g_latest.length_ns, g_place, g_holder});
    } else if (g_megabytes < most_megabytes) {
      g_megabytes *= 2;
    }
    usleep(500);
    ask_as_usual(30);
  }
  close(g_requests[1]);
  worker.join();
  for (const Stall& stall : stalls)
    std::printf("%ld %ld %s %d %s\n", stall.start_ns, stall.length_ns, stall.place.function, stall.place.line,
                stall.holder.function);
}
