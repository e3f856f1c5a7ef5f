// SPDX-License-Identifier: MIT
//
// Begins and ends the calls of timed functions. It runs between any two functions, so it takes no lock, and
// touches neither errno nor a vector register.

// The probe's inline code is sent to slow paths that keep the vector registers.
#define cyclescope_begin_slowly cyclescope_timed_begin_slowly
#define cyclescope_end_slowly cyclescope_timed_end_slowly
#include <cyclescope/detail/fast_path.h>
#undef cyclescope_begin_slowly
#undef cyclescope_end_slowly

#include "../core/ring.hpp"
#include "open_calls.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unwind.h>

#include <csignal>

extern "C" cyclescope_scope cyclescope_begin_slowly(cyclescope_site* site);
extern "C" void cyclescope_end_slowly(uint64_t nesting, uint64_t start, uint64_t covered, uint32_t name);

alignas(4096) std::uintptr_t cyclescope_timed_return_addresses[1U << STUB_BITS];

namespace cyclescope::timed {

// As stubs.S pushes them.
struct SavedRegisters {
  std::uintptr_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, flags, rax;
};
struct EntryFrame {
  SavedRegisters registers;
  std::uintptr_t stub;
  std::uintptr_t site_then_body;
  std::uintptr_t return_address;
};
struct ReturnFrame {
  SavedRegisters registers;
  std::uintptr_t return_address;
};

namespace {

using plan::Loss;
using plan::Role;

constexpr std::uintptr_t stub_count = 1U << STUB_BITS;

alignas(4096) OpenCalls open_calls;

template <typename Work>
void slowly(Work work) {
  ++this_thread.slow_depth;
  cyclescope_timed_keeping_vectors([](void* given) { (*static_cast<Work*>(given))(); }, &work);
  --this_thread.slow_depth;
}

bool is_stub(std::uintptr_t address) {
  return address - address_of(cyclescope_timed_stubs) < stub_count * STUB_BYTES;
}

std::uintptr_t behind_stub(std::uintptr_t stub) {
  return cyclescope_timed_return_addresses[(stub - address_of(cyclescope_timed_stubs)) / STUB_BYTES];
}

// A runtime that generates code finds its way around the stack by the return addresses into that code. Such
// an address is in the table with this bit set, and gets no stub.
constexpr std::uintptr_t generated_bit = std::uintptr_t{1} << 63U;

__attribute__((noinline)) std::uintptr_t take_if_free(std::uintptr_t& entry, std::uintptr_t return_address) {
  bool is_known = false;
  slowly([&] { is_known = is_in_module(return_address); });
  const std::uintptr_t wanted = is_known ? return_address : return_address | generated_bit;
  std::uintptr_t seen = 0;
  return __atomic_compare_exchange_n(&entry, &seen, wanted, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
             ? wanted
             : seen;
}

std::uintptr_t first_stub_index(std::uintptr_t return_address) {
  return spread(return_address) >> (64 - STUB_BITS);
}

// Returns 0, and counts the loss, if there is none.
std::uintptr_t stub_for(std::uintptr_t return_address) {
  const std::uintptr_t first = first_stub_index(return_address);
  for (std::uintptr_t step = 0; step < 64; ++step) {
    const std::uintptr_t index = (first + step) % stub_count;
    std::uintptr_t& entry = cyclescope_timed_return_addresses[index];
    std::uintptr_t seen = __atomic_load_n(&entry, __ATOMIC_RELAXED);
    if (seen == 0) seen = take_if_free(entry, return_address);
    if (CYCLESCOPE_LIKELY_(seen == return_address))
      return address_of(cyclescope_timed_stubs) + index * STUB_BYTES;
    if (seen == (return_address | generated_bit)) {
      count_loss(Loss::generated_caller);
      return 0;
    }
  }
  count_loss(Loss::no_stub);
  return 0;
}

__attribute__((noinline)) bool prepare_slowly(Site* site) {
  bool is_prepared = false;
  slowly([&] { is_prepared = prepare(site); });
  return is_prepared;
}

std::uint32_t open_gate() { return __atomic_load_n(cyclescope_gate, __ATOMIC_RELAXED); }

bool is_prepared(std::uint32_t gate) {
  return since_fork.prepared_gate == gate && cyclescope_thread_writer->state != 0;
}

// A thread that has its ring calls the C library only to read the slower clock.
template <typename Work>
void in_probe(Work work) {
  if (process.has_cycle_clock && is_prepared(open_gate())) return work();
  slowly(work);
}

bool may_begin(Site& site) {
  const std::uint32_t gate = open_gate();
  if (gate == 0 || this_thread.is_in_own_work || process.is_stopped) return false;
  // A signal handler may interrupt a slow path, but only a replaced clock_gettime nests them without end.
  constexpr int max_slow_depth = 4;
  if (CYCLESCOPE_LIKELY_(this_thread.slow_depth < max_slow_depth &&
                         ((is_prepared(gate) && site.scope.id != 0) || prepare_slowly(&site))))
    return true;
  count_loss(Loss::unprepared);
  return false;
}

bool may_end() {
  const std::uint32_t gate = open_gate();
  return CYCLESCOPE_LIKELY_(is_prepared(gate)) || (gate != 0 && prepare_slowly(nullptr));
}

enum class Fate : std::uint8_t { ended, unfinished };

// Closes the tail calls that were made from the call.
__attribute__((noinline)) void close_tail_calls(OpenCall& first, Fate fate) {
  for (; first.tail_calls > 0; --first.tail_calls) {
    OpenCall* call = open_calls.find(first.key + first.tail_calls);
    if (call == nullptr) continue;
    if (fate == Fate::ended) cyclescope_end(&call->scope);
    OpenCalls::release(*call);
  }
}

__attribute__((always_inline)) inline void end(OpenCall& call) {
  const Fate fate = may_end() ? Fate::ended : Fate::unfinished;
  if (call.tail_calls != 0) close_tail_calls(call, fate);
  if (fate == Fate::ended) cyclescope_end(&call.scope);
  OpenCalls::release(call);
}

__attribute__((noinline)) void end_call_at(std::uintptr_t word) {
  if (OpenCall* call = open_calls.find(word)) end(*call);
}

// The call was left without a return. When that was is known only in a thread that has just been unwound.
__attribute__((noinline)) void close_stale(OpenCall& call) {
  close_tail_calls(call, this_thread.is_exiting ? Fate::ended : Fate::unfinished);
  if (this_thread.is_exiting) cyclescope_end(&call.scope);
}

// A timed function has jumped to this one, so both will end with one return.
__attribute__((noinline)) void begin_tail_call(Site& site, std::uintptr_t word) {
  OpenCall* first = open_calls.find(word);
  OpenCall* last = first == nullptr ? nullptr : open_calls.find(word + first->tail_calls);
  if (last == nullptr) return count_loss(Loss::no_room);
  // A function that jumps to a copy of itself is still one call.
  if (last->site != &site && last->scope.name % (1U << CYCLESCOPE_NAME_BITS_) == site.scope.id) return;
  // A chain may go on for ever, so its last place goes to each new call in turn.
  if (first->tail_calls == max_tail_calls) {
    cyclescope_end(&last->scope);
  } else {
    last = open_calls.claim(word + first->tail_calls + 1);
    if (last == nullptr) return count_loss(Loss::no_room);
    ++first->tail_calls;
  }
  last->site = &site;
  last->scope = cyclescope_begin(&site.scope);
}

// Ends the call early, and puts its real return address back.
void take_stub_out(std::uintptr_t& word) {
  end_call_at(address_of(&word));
  word = behind_stub(word);
}

// Whether the address may be on the stack that the thread started with. glibc keeps a thread's pointer at its
// top. Its size is not known, so the stacks below a small one pass too.
bool is_on_own_stack(std::uintptr_t address) {
  const std::uintptr_t top =
      thread_pointer() == process.main_thread ? process.main_stack_top : thread_pointer();
  return top - address < process.stack_bytes;
}

bool began_on_another_thread(const OpenCall& call) {
  const std::uint64_t nesting = __atomic_load_n(&call.scope.nesting, __ATOMIC_RELAXED);
  return (nesting ^ cyclescope_thread_writer->nesting) >> probe::nesting_slot_shift != 0;
}

void end_own_calls_between(std::uintptr_t from, std::uintptr_t to) {
  for (std::uintptr_t word = from; word < to; word += 8) {
    OpenCall* call = open_calls.find(word);
    if (call != nullptr && !began_on_another_thread(*call)) end_call_at(word);
  }
}

// glibc keeps the stack pointer of a jmp_buf scrambled.
std::uintptr_t stack_pointer_in(std::uintptr_t jump_buffer) {
  std::uintptr_t value = pointer_to<const std::uintptr_t>(jump_buffer)[6];
  asm("ror $17, %0\n\txor %%fs:0x30, %0" : "+r"(value));
  return value;
}

// A jump from one stack to another may be a switch of fibers, whose calls go on later, so it ends none.
void end_calls_jumped_over(std::uintptr_t from, std::uintptr_t to) {
  if (!is_on_own_stack(to)) return;
  this_thread.slow_depth = 0;
  if (cyclescope_thread_writer->nesting == 0) return;  // The thread has no ring, and so no call in one.
  stack_t handlers{};
  if (!is_on_own_stack(from) || from > to) {
    if (system_call(SYS_sigaltstack, nullptr, &handlers) != 0 || (handlers.ss_flags & SS_ONSTACK) == 0)
      return;
    end_own_calls_between(from, address_of(handlers.ss_sp) + handlers.ss_size);
    from = to;
    for (const OpenCall& call : open_calls.usual) {
      const std::uintptr_t key = OpenCalls::key_of(call);
      if (key < from && key % 8 == 0 && is_on_own_stack(key) && !began_on_another_thread(call)) from = key;
    }
  }
  end_own_calls_between(from, to);
}

__attribute__((noinline)) void guard(Role role, EntryFrame& frame) {
  if (this_thread.is_in_own_work) return;
  if (role == Role::loader) return slowly(follow_modules);
  if (!process.is_connected) return;
  const std::uintptr_t word = address_of(&frame.return_address);
  if (role == Role::long_jump) end_calls_jumped_over(word, stack_pointer_in(frame.registers.rdi));
  if (role == Role::forced_unwind) this_thread.is_exiting = true;
  if (role == Role::after_forced_unwind && this_thread.is_exiting && !is_stub(frame.return_address))
    end_call_at(word);
  if (role != Role::needs_caller) return;
  may_end();  // The child of a vfork writes to this thread's ring, and cannot set one up.
  if (is_stub(frame.return_address)) {
    take_stub_out(frame.return_address);
    count_loss(Loss::cut_short);
  }
}

__attribute__((noinline)) std::uintptr_t enter_in_any_state(EntryFrame* frame) {
  Site& site = *pointer_to<Site>(frame->site_then_body);
  frame->site_then_body = site.body;
  if (site.role != Role::timed) {
    guard(site.role, *frame);
    return 0;
  }
  if (!may_begin(site)) return 0;
  const std::uintptr_t word = address_of(&frame->return_address);
  if (is_stub(frame->return_address)) {
    begin_tail_call(site, word);
    return 0;
  }
  const std::uintptr_t stub = stub_for(frame->return_address);
  if (stub == 0) return 0;
  OpenCall* call = open_calls.claim(word);
  if (call == nullptr) {
    count_loss(Loss::no_room);
    return 0;
  }
  if (call->scope.nesting != 0 || call->tail_calls != 0) close_stale(*call);
  call->returns_to = frame->return_address;
  call->site = &site;
  call->scope = cyclescope_begin(&site.scope);
  return stub;
}

__attribute__((noinline)) void return_in_any_state(ReturnFrame* frame) {
  OpenCall* call = open_calls.find(address_of(&frame->return_address));
  if (CYCLESCOPE_LIKELY_(call != nullptr && call->returns_to == frame->return_address)) return end(*call);
  count_loss(Loss::unmatched);
}

bool may_write_inline(const cyclescope_writer& writer, std::uint32_t gate) {
  return gate != 0 && writer.state == gate && since_fork.prepared_gate == gate;
}

}  // namespace

void fault_in_tables() {
  constexpr int populate_read = 22;  // MADV_POPULATE_READ and _WRITE, from Linux 5.14
  constexpr int populate_write = 23;
  system_call(SYS_madvise, cyclescope_timed_stubs, stub_count * STUB_BYTES, populate_read);
  system_call(SYS_madvise, cyclescope_timed_return_addresses, sizeof cyclescope_timed_return_addresses,
              populate_write);
  system_call(SYS_madvise, open_calls.usual, sizeof open_calls.usual, populate_write);
}

extern "C" {

// Returns the stub through which to call the function, or 0 to go straight on. These two hooks do by
// themselves what nearly every call needs, and so have no registers of their own to save.
std::uintptr_t cyclescope_timed_on_entry(EntryFrame* frame) {
  const Site& site = *pointer_to<Site>(frame->site_then_body);
  cyclescope_writer& writer = *cyclescope_thread_writer;
  const std::uintptr_t index = first_stub_index(frame->return_address);
  const std::uintptr_t word = address_of(&frame->return_address);
  OpenCall& call = open_calls.home_of(word);
  const std::uint32_t gate = open_gate();
  std::uint32_t position = 0;
  if (!CYCLESCOPE_LIKELY_(may_write_inline(writer, gate) && !this_thread.is_in_own_work &&
                          !process.is_stopped && site.scope.id != 0 && frame->return_address != 0 &&
                          cyclescope_timed_return_addresses[index] == frame->return_address &&
                          cyclescope_take_writer(&writer, gate, &position)))
    return enter_in_any_state(frame);
  if (!CYCLESCOPE_LIKELY_(OpenCalls::claim_if_free(call, word))) {
    __atomic_store_n(&writer.state, gate, __ATOMIC_RELAXED);
    return enter_in_any_state(frame);
  }
  frame->site_then_body = site.body;
  call.returns_to = frame->return_address;
  call.site = &site;
  call.scope.name = site.scope.id;
  call.scope.covered = writer.covered;
  call.scope.start = cyclescope_read_cycle_clock();
  call.scope.nesting = ++writer.nesting;
  cyclescope_publish(cyclescope_gate, &writer, gate, position,
                     cyclescope_boundary(CYCLESCOPE_RECORD_BEGIN_, call.scope.name, call.scope.start));
  return address_of(cyclescope_timed_stubs) + index * STUB_BYTES;
}

void cyclescope_timed_on_return(ReturnFrame* frame) {
  cyclescope_writer& writer = *cyclescope_thread_writer;
  const std::uintptr_t word = address_of(&frame->return_address);
  OpenCall& call = open_calls.home_of(word);
  const std::uint32_t gate = open_gate();
  std::uint32_t position = 0;
  if (!CYCLESCOPE_LIKELY_(may_write_inline(writer, gate) && OpenCalls::key_of(call) == word &&
                          call.returns_to == frame->return_address && call.tail_calls == 0 &&
                          call.scope.nesting == writer.nesting &&
                          cyclescope_take_writer(&writer, gate, &position)))
    return return_in_any_state(frame);
  const std::uint64_t end = cyclescope_read_cycle_clock();
  --writer.nesting;
  writer.covered = call.scope.covered + (end - call.scope.start);
  cyclescope_publish(cyclescope_gate, &writer, gate, position,
                     cyclescope_boundary(CYCLESCOPE_RECORD_END_, call.scope.name, end));
  OpenCalls::release(call);
}

// Ends a call that an exception or a cancellation leaves. The unwinder may be linked into any module, so its
// functions cannot be called, and the frame's registers are read from its context.
_Unwind_Reason_Code cyclescope_timed_personality(int /*version*/, _Unwind_Action actions,
                                                 std::uint64_t /*exception_class*/, void* /*exception*/,
                                                 const std::uintptr_t* context) {
  constexpr int llvm_sp = 9;
  constexpr int llvm_pc = 18;
  constexpr int gcc_sp = 18;
  constexpr int gcc_pc = 19;
  if (is_stub(context[llvm_pc])) {
    // LLVM's unwinder tells frames apart by their stack pointers, and the stub has its caller's. It would
    // abort if it met the stub again on its way to that caller's handler.
    std::uintptr_t& word = *pointer_to<std::uintptr_t>(context[llvm_sp] - 8);
    if (word == context[llvm_pc]) take_stub_out(word);
  } else if (is_stub(context[gcc_pc]) && (actions & _UA_CLEANUP_PHASE) != 0) {
    end_call_at(context[gcc_sp] - 8);
  }
  return _URC_CONTINUE_UNWIND;
}

__attribute__((noinline)) cyclescope_scope cyclescope_timed_begin_slowly(cyclescope_site* site) {
  cyclescope_scope scope{};
  in_probe([&] { scope = cyclescope_begin_slowly(site); });
  return scope;
}

__attribute__((noinline)) void cyclescope_timed_end_slowly(uint64_t nesting, uint64_t start, uint64_t covered,
                                                           uint32_t name) {
  in_probe([&] { cyclescope_end_slowly(nesting, start, covered, name); });
}
}

}  // namespace cyclescope::timed
