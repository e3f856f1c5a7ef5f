// SPDX-License-Identifier: MIT
#include "thread_events.hpp"

#include "arena_file.hpp"
#include "pmus.hpp"
#include "refusals.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace cyclescope::perf {
namespace {

std::atomic<unsigned> forks{0};
std::atomic<std::uint64_t> open_descriptors{0};

// Software events are in a group of their own, so that they never wait for a register.
constexpr std::uint32_t software_pmu = 0;
constexpr std::uint32_t only_hardware_pmu = 1;
// Top-down events are in one too, since `slots` has to lead it.
constexpr std::uint32_t top_down_pmu = ~0U;

// An event that joins a running group starts counting only when the group is next put on the CPU.
void restart(int leader) {
  ioctl(leader, PERF_EVENT_IOC_DISABLE, 0);
  ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
}

// Opens an event in `leader`'s group, or in a new one, unless that would not leave room for others.
int open_leaving_room(const perf_event_attr& attributes, int leader, bool twice) {
  const int fd = open_event(attributes, 0, -1, leader);
  if (fd < 0 || leaves_room(attributes, 0, -1, leader < 0 ? fd : leader, twice)) return fd;
  ::close(fd);
  if (leader >= 0) restart(leader);
  return -1;
}

void watch_for_forks() {
  static std::atomic<bool> watching{false};
  if (!watching.exchange(true)) pthread_atfork(nullptr, nullptr, [] { ++forks; });
}

// The probe takes at most a quarter of the process's descriptors, since the program needs them more.
bool may_take_descriptor() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && open_descriptors.load() < limit.rlim_cur / 4;
}

Usage substitute_for(const Event& event) {
  if (event.is(PERF_COUNT_SW_TASK_CLOCK) || event.is(PERF_COUNT_SW_CPU_CLOCK)) return Usage::cpu_ns;
  if (event.is(PERF_COUNT_SW_CONTEXT_SWITCHES)) return Usage::switches;
  if (event.levels == Levels::user || event.levels == Levels::kernel) return Usage::none;
  return event.is(PERF_COUNT_SW_PAGE_FAULTS)       ? Usage::faults
         : event.is(PERF_COUNT_SW_PAGE_FAULTS_MIN) ? Usage::minor_faults
         : event.is(PERF_COUNT_SW_PAGE_FAULTS_MAJ) ? Usage::major_faults
                                                   : Usage::none;
}

long figure_in(const rusage& usage, Usage which) {
  switch (which) {
    case Usage::faults: return usage.ru_minflt + usage.ru_majflt;
    case Usage::minor_faults: return usage.ru_minflt;
    case Usage::major_faults: return usage.ru_majflt;
    case Usage::waits: return usage.ru_nvcsw;
    case Usage::preemptions: return usage.ru_nivcsw;
    default: return usage.ru_nvcsw + usage.ru_nivcsw;
  }
}

}  // namespace

__attribute__((noinline)) void touch_stack() noexcept {
  std::array<volatile char, 4096> room;
  room.front() = 0;
  room.back() = 0;
}

bool ThreadEvents::is_from_parent() const noexcept {
  return size_ > 0 && forks_ != forks.load(std::memory_order_relaxed);
}

bool ThreadEvents::is_ours(const Group& group) const noexcept {
  const int error = errno;
  std::uint64_t id = 0;
  const bool ours = parts_[group.leader].id == 0 ||
                    (ioctl(group.fd, PERF_EVENT_IOC_ID, &id) == 0 && id == parts_[group.leader].id);
  errno = error;
  return ours;
}

bool ThreadEvents::has_lost_a_descriptor() const noexcept {
  return std::any_of(groups_.begin(), groups_.begin() + group_count_,
                     [this](const Group& group) { return !group.may_read_directly && !is_ours(group); });
}

std::uint32_t ThreadEvents::take_place() noexcept {
  watch_for_forks();
  owner_ = pthread_self();
  forks_ = forks.load();
  usages_[size_] = Usage::none;
  return size_++;
}

void ThreadEvents::add(Usage usage) noexcept {
  const std::uint32_t place = take_place();
  usages_[place] = usage;
  if (usage != Usage::none) usage_places_ |= 1U << place;
}

void ThreadEvents::add(const Event& event, Reason& reason) noexcept {
  const std::uint32_t place = take_place();
  const Levels levels = event.happens_only_in_kernel()   ? Levels::both
                        : event.levels == Levels::unsaid ? Levels::user
                                                         : event.levels;
  if (open_parts(place, event, levels, reason)) {
    if (event.part_count() > 1) split_places_ |= 1U << place;
  } else if (usages_[place] = substitute_for(event); usages_[place] != Usage::none) {
    usage_places_ |= 1U << place;
    reason = {};
  }
  find_groups();
  if (split_places_ != 0) start_shortfalls();
}

bool ThreadEvents::open_parts(std::uint32_t place, const Event& event, Levels levels,
                              Reason& reason) noexcept {
  const std::uint32_t parts_before = part_count_;
  for (std::uint32_t i = 0; i < event.part_count(); ++i) {
    const Encoding& encoding = event.encodings[i];
    const std::uint32_t pmu = event.is_software()      ? software_pmu
                              : encoding.is_top_down() ? top_down_pmu
                              : event.part_count() > 1 ? encoding.pmu()
                                                       : only_hardware_pmu;
    const bool is_timer = i >= event.encoding_count;
    // Any part that is on that type of core already will do as the timer.
    std::uint32_t part = is_timer ? 0 : part_count_;
    while (part < part_count_ && parts_[part].pmu != pmu) ++part;
    if (part == part_count_ && !open_part(is_timer ? no_place : place, encoding, levels, pmu)) {
      const int error = errno;
      while (part_count_ > parts_before) close_part(parts_[--part_count_]);
      for (Part& other : parts_) other.timed_places &= ~(1U << place);
      reason = explain_refusal(error, attributes_for(encoding, levels), 0);
      return false;
    }
    if (is_timer) parts_[part].timed_places |= 1U << place;
  }
  return true;
}

void ThreadEvents::find_groups() noexcept {
  group_count_ = event_places_ = 0;
  for (std::uint32_t leader = 0; leader < part_count_; ++leader) {
    if (parts_[leader].leader != leader) continue;
    Group& group = groups_[group_count_++] = {parts_[leader].fd, leader, 0, 0, 0, true, {}};
    for (std::uint32_t i = leader; i < part_count_; ++i) {
      const Part& part = parts_[i];
      if (part.leader != leader) continue;
      group.place_of[group.size++] = static_cast<std::uint8_t>(part.place);
      group.timed_places |= part.timed_places;
      group.places |= part.timed_places | (part.place == no_place ? 0 : 1U << part.place);
      // The times of a split place are set against each other, so none of them may be stale.
      group.may_read_directly &= part.pmu != software_pmu && part.page != nullptr &&
                                 part.page->cap_user_rdpmc != 0 &&
                                 (part.page->cap_user_time != 0 || (group.places & split_places_) == 0);
    }
    event_places_ |= group.places;
  }
}

// The parts started at different moments, so they fall short by some amount from the first. A time enabled
// that is read after the running times gives an upper bound on that.
void ThreadEvents::start_shortfalls() noexcept {
  constexpr std::int64_t rounding_ns = 100;
  std::array<Reading, capacity> earlier{};
  std::array<Reading, capacity> later{};
  read_parts(earlier.data());
  read_parts(later.data());
  for (std::uint32_t place = 0; place < size_; ++place) {
    const auto most_ns = static_cast<std::int64_t>(later[place].enabled_ns - earlier[place].running_ns);
    shortfalls_[place] = {most_ns + rounding_ns, most_ns + rounding_ns};
  }
}

// A thread is on one type of core at a time, so the parts' running times add up to the time enabled, unless
// they had to share registers. The parts are read one after another, which can only make the sum seem longer.
// So only a shortfall beyond any before it is time in which nothing counted.
void ThreadEvents::settle_times(Reading* readings, std::uint32_t good) noexcept {
  for (std::uint32_t left = split_places_ & good; left != 0; left &= left - 1) {
    Reading& sum = readings[__builtin_ctz(left)];
    Shortfall& shortfall = shortfalls_[static_cast<std::size_t>(__builtin_ctz(left))];
    shortfall.most_ns =
        std::max(shortfall.most_ns, static_cast<std::int64_t>(sum.enabled_ns - sum.running_ns));
    sum.enabled_ns = sum.running_ns + static_cast<std::uint64_t>(shortfall.most_ns - shortfall.at_first_ns);
  }
}

// A pinned group that has once found no registers stays off until it is enabled again.
void ThreadEvents::revive(const Group& group) const noexcept {
  const int error = errno;
  if (parts_[group.leader].is_pinned && is_ours(group)) ioctl(group.fd, PERF_EVENT_IOC_ENABLE, 0);
  errno = error;
}

bool ThreadEvents::open_part(std::uint32_t place, const Encoding& encoding, Levels levels,
                             std::uint32_t pmu) noexcept {
  if (part_count_ == parts_.size() || !may_take_descriptor()) {
    errno = EMFILE;
    return false;
  }
  perf_event_attr attributes = attributes_for(encoding, levels);
  attributes.read_format |= PERF_FORMAT_GROUP;
#if defined(__aarch64__)
  if (encoding.is_generic() || encoding.type == PERF_TYPE_RAW)
    attributes.config1 |= 2U;  // asks to read it from user space
#endif
  const bool takes_register = pmu != software_pmu && pmu != top_down_pmu;
  // A pinned group may leave just one register, so an event that it has no room for stays by itself.
  const bool pins = keeps_registers_ && takes_register;
  std::uint32_t leader = part_count_;
  for (std::uint32_t other = 0; other < part_count_; ++other) {
    if (parts_[other].pmu == pmu && parts_[other].is_pinned == pins) leader = parts_[other].leader;
  }
  int fd = -1;
  if (leader < part_count_) {
    fd = takes_register ? open_leaving_room(attributes, parts_[leader].fd, pins)
                        : open_event(attributes, 0, -1, parts_[leader].fd);
  } else if (pins) {
    attributes.pinned = 1;
    fd = open_leaving_room(attributes, -1, true);
    attributes.pinned = 0;
  }
  const bool is_pinned = pins && fd >= 0;
  if (fd < 0) {
    // There is no group yet, or it is full or another PMU's, so the event leads a new one. Groups take turns
    // on the registers.
    leader = part_count_;
    fd = open_event(attributes, 0, -1, -1);
  }
  if (fd >= 0) fd = layout::move_out_of_the_way(fd);
  if (fd < 0) return false;
  ++open_descriptors;

  Part& part = parts_[part_count_] = {fd, 0, place, leader, pmu, nullptr, is_pinned, 0};
  ioctl(fd, PERF_EVENT_IOC_ID, &part.id);
  if (pmu != software_pmu || leader == part_count_) {
    void* page = mmap(nullptr, page_bytes(), PROT_READ, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED) part.page = static_cast<perf_event_mmap_page*>(page);
  }
  restart(parts_[leader].fd);
  ++part_count_;
  return true;
}

void ThreadEvents::close_part(const Part& part) const noexcept {
  // A fork does not copy the page's mapping, so a child has none to remove.
  if (part.page != nullptr && !is_from_parent()) munmap(part.page, page_bytes());
  // The program may have closed the descriptor, and opened something else under its number.
  std::uint64_t id = 0;
  if (ioctl(part.fd, PERF_EVENT_IOC_ID, &id) == 0 && id == part.id) ::close(part.fd);
  --open_descriptors;
}

void ThreadEvents::close() noexcept {
  while (part_count_ > 0) close_part(parts_[--part_count_]);
  size_ = group_count_ = event_places_ = split_places_ = usage_places_ = usage_sequence_ = 0;
}

bool ThreadEvents::read_directly(const Group& group, Reading* readings) const noexcept {
  if (!is_callers()) return false;
  std::array<Reading, capacity> direct;
  for (std::uint32_t i = group.leader, member = 0; member < group.size; ++i) {
    if (parts_[i].leader == group.leader &&
        !read_in_user_space(*parts_[i].page, direct[member++], read_register))
      return false;
  }
  for (std::uint32_t member = 0; member < group.size; ++member)
    store(group, member, readings, direct[member]);
  return true;
}

std::uint32_t ThreadEvents::read_usage(Reading* readings) noexcept {
  // The kernel raises a mapped event's sequence whenever its thread comes back on a CPU. If the sequence is
  // unchanged, there has been no context switch, and the switch counts from the last getrusage still hold.
  const Part* witness =
      part_count_ > 0 && parts_[0].pmu == software_pmu && parts_[0].page != nullptr ? parts_.data() : nullptr;
  const std::uint32_t sequence =
      witness == nullptr ? 0 : __atomic_load_n(&witness->page->lock, __ATOMIC_ACQUIRE);
  const bool switches_are_current = sequence != 0 && sequence == usage_sequence_;
  bool is_fresh = false;
  timespec cpu{0, -1};
  for (std::uint32_t place = 0; place < size_; ++place) {
    const Usage which = usages_[place];
    if (which == Usage::cpu_ns) {
      if (cpu.tv_nsec < 0) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
      readings[place] = {
          static_cast<std::uint64_t>(cpu.tv_sec) * 1'000'000'000U + static_cast<std::uint64_t>(cpu.tv_nsec),
          0, 0};
    } else if (which != Usage::none) {
      if (!is_fresh && !(which >= Usage::switches && switches_are_current)) {
        if (getrusage(RUSAGE_THREAD, &usage_) != 0) return 0;
        usage_sequence_ = sequence;
        is_fresh = true;
      }
      readings[place] = {static_cast<std::uint64_t>(figure_in(usage_, which)), 0, 0};
    }
  }
  return usage_places_;
}

}  // namespace cyclescope::perf
