// The kernel's own account of a target's threads: each context switch and page fault, and the code that they
// map. It needs no root.
#pragma once

#include "kernel/detachments.hpp"
#include "kernel/other_cpus.hpp"

#include <mutex>
#include <unordered_map>

namespace cs::kernel {

// Any thread may call its functions.
class PerfRecords {
 public:
  enum class Keep : std::uint8_t {
    execs_only,   // enough to find detachments
    counts_only,  // also the context switches, for their counters
    records,
  };

  struct Options {
    Keep keep = Keep::records;
    bool spares_memory = false;  // part of the locked memory is left for a ring of stack samples on each CPU
    // How often the target may be interrupted, to see whether it has moved to a CPU that has no ring.
    Nanos check_every_ns = 100 * millisecond;
  };

  // Throws Unavailable.
  PerfRecords(const Target& target, Options options);
  ~PerfRecords();
  PerfRecords(const PerfRecords&) = delete;
  PerfRecords& operator=(const PerfRecords&) = delete;

  [[nodiscard]] Keep keeps() const { return keep_; }
  struct Size {
    std::size_t rings = 0;
    std::size_t ring_bytes = 0;
  };
  Size size();

  // Empties the kernel's rings. The records are in order of time, except that a loss may end later than the
  // records that follow it.
  struct Taken {
    std::vector<PerfRecord> records;
    Nanos until_ns = 0;  // no record from before this is still to come
    // It is set if the target has run on CPUs that had no ring, and which have one now. That time is among
    // the records as a loss.
    std::optional<Reach> wider_reach;
  };
  Taken take();
  // Becomes readable when a quarter of a ring has been written, and stays so until it is reset.
  [[nodiscard]] int filling_fd() const { return rings_.fd(); }
  void reset_filling_fd() const { rings_.reset_fd(); }

  // Hears each record as it is read, on whichever thread reads it, and before `take` returns it.
  class Listener {
   public:
    virtual void hear(const PerfRecord& record) = 0;

   protected:
    ~Listener() = default;
  };
  void add_listener(Listener& listener);
  void remove_listener(Listener& listener);

  // While a Hold lives, the listeners have heard every record up to `until_ns`, and hear no more.
  struct Hold {
    std::unique_lock<std::mutex> lock;
    Nanos until_ns = 0;
  };
  Hold catch_up();

  // As of now.
  Detachments::State detachments(const Target& target);
  // Makes sure now that the target has stayed on the CPUs that have rings, as is otherwise done now and then.
  void check_cpus();

 private:
  // Moves the rings' records to `kept_`, and tells the listeners of each. Returns the time that it has read
  // up to.
  Nanos collect();
  void look_at_other_cpus();

  Keep keep_;

  std::mutex mutex_;
  InheritedRings rings_;
  Detachments detachments_;
  std::optional<OtherCpus> other_cpus_;  // empty if every CPU has a ring
  std::optional<Reach> wider_reach_;
  std::vector<PerfRecord> kept_;
  std::size_t kept_bytes_ = 0;
  std::unordered_map<pid_t, int> last_cpu_;
  std::vector<Listener*> listeners_;
};

}  // namespace cs::kernel
