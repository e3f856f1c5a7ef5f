#include "timed/verdicts.hpp"

#include "timed/flow.hpp"

#include <algorithm>
#include <set>

namespace cs::timed {
namespace {

class Judge {
 public:
  explicit Judge(const Binary& binary) : binary_(binary), flow_(binary) {}

  Verdict timed(const Body& body) {
    if (body.is_chooser) return Refusal::chooser;
    for (const std::string_view symbol : body.symbols) {
      if (const std::optional<Refusal> refusal = refusal_by_name(symbol)) return *refusal;
    }
    const Stretch* stretch = flow_.stretch_at(body.address);
    if (stretch == nullptr) return Refusal::no_cfi;
    if (!flow_.starts_like_a_function(body.address)) return Refusal::not_called;
    if (!stretch->is_decodable) return Refusal::undecodable;
    if (changes_how_it_returns(*stretch)) return Refusal::reads_return_address;
    if (leads_to_reader(*stretch)) return Refusal::jumps_to_reader;
    const std::uint64_t size = stretch->bounds.end - body.address;
    return patch(body, *stretch, body.size == 0 ? size : std::min(size, body.size), Padding::kept);
  }

  Verdict guard(const Guard& guard) {
    const Stretch* stretch = flow_.stretch_at(guard.body->address);
    if (stretch == nullptr) return Refusal::no_cfi;
    // The loader's function is a lone return, and the next one starts at a multiple of 16.
    const std::uint64_t end = (stretch->bounds.end + 15) / 16 * 16;
    Verdict verdict = patch(*guard.body, *stretch, end - guard.body->address, Padding::usable);
    if (auto* made = std::get_if<plan::Patch>(&verdict)) made->role = guard.role;
    return verdict;
  }

  // Refuses each patch that would cover an address at which other code arrives.
  void refuse_entered(std::span<Verdict> verdicts) {
    std::vector<std::uint64_t> covered;
    for (const Verdict& verdict : verdicts) {
      const auto* made = std::get_if<plan::Patch>(&verdict);
      for (std::uint64_t offset = 1; made != nullptr && offset < made->moved_bytes; ++offset)
        covered.push_back(made->address + offset);
    }
    std::ranges::sort(covered);
    const std::vector<std::uint64_t> reached = flow_.reached_among(covered);
    for (Verdict& verdict : verdicts) {
      const auto* made = std::get_if<plan::Patch>(&verdict);
      if (made == nullptr) continue;
      const auto next = std::ranges::upper_bound(reached, made->address);
      if (next != reached.end() && *next < made->address + made->moved_bytes)
        verdict = Refusal::jump_into_start;
    }
  }

 private:
  Verdict patch(const Body& body, const Stretch& stretch, std::uint64_t size, Padding padding) {
    const symbols::Bytes code = binary_.bytes_from(body.address);
    Verdict verdict = displace(code.first(std::min(code.size(), size)), body.address, padding);
    const auto* made = std::get_if<plan::Patch>(&verdict);
    if (made == nullptr) return verdict;
    const symbols::Bounds start{body.address, made->address + made->moved_bytes};
    const Body* next = &body + 1;
    if ((next != binary_.bodies().data() + binary_.bodies().size() && start.contains(next->address)) ||
        loops_into(stretch, start))
      return Refusal::jump_into_start;
    return verdict;
  }

  // A loop that went back to the very first byte would do no harm, but would count each round as a call.
  bool loops_into(const Stretch& stretch, symbols::Bounds start) {
    const auto enters = [&](std::uint64_t target) { return start.contains(target); };
    const auto enters_midway = [&](std::uint64_t target) { return target != start.start && enters(target); };
    if (std::ranges::any_of(stretch.jumps, enters) || std::ranges::any_of(stretch.references, enters_midway))
      return true;
    const std::vector<std::uint64_t> cases = flow_.table_targets(stretch);
    if (std::ranges::any_of(cases, enters)) return true;
    // A part that was split off may have a table of its own.
    std::set<const Stretch*> parts;
    for (const std::uint64_t target : stretch.jumps) {
      if (!stretch.bounds.contains(target) && !flow_.slot_of_plt_entry(target))
        parts.insert(flow_.stretch_at(target));
    }
    return std::ranges::any_of(parts, [&](const Stretch* part) {
      return part != nullptr && std::ranges::any_of(flow_.table_targets(*part), enters_midway);
    });
  }

  // A call into its own middle, as in a retpoline, is made for the sake of the return address.
  bool changes_how_it_returns(const Stretch& stretch) const {
    return stretch.reads_return_address || std::ranges::any_of(stretch.calls, [&](std::uint64_t target) {
             return target != stretch.bounds.start && stretch.bounds.contains(target) &&
                    binary_.body_at(target) == nullptr;
           });
  }

  // Whatever a function jumps to gets its return address, and so would get the stub.
  bool leads_to_reader(const Stretch& first) {
    std::set<const Stretch*> seen{&first};
    std::vector<const Stretch*> waiting{&first};
    bool is_found = false;
    const auto follow = [&](std::uint64_t target) {
      const Stretch* next = flow_.stretch_at(target);
      if (next == nullptr || !seen.insert(next).second) return;
      is_found |= next->reads_return_address;
      waiting.push_back(next);
    };
    const auto follow_slot = [&](std::uint64_t slot) {
      const std::string_view symbol = binary_.bound_to(slot);
      is_found |= needs_its_caller(symbol);
      if (const std::optional<std::uint64_t> own = binary_.own_target_of(slot)) follow(*own);
    };
    while (!waiting.empty() && !is_found) {
      const Stretch& stretch = *waiting.back();
      waiting.pop_back();
      std::ranges::for_each(stretch.slots, follow_slot);
      for (const std::uint64_t target : stretch.jumps) {
        if (stretch.bounds.contains(target)) continue;
        const std::optional<std::uint64_t> slot = flow_.slot_of_plt_entry(target);
        slot ? follow_slot(*slot) : follow(target);
      }
    }
    return is_found;
  }

  const Binary& binary_;
  Flow flow_;
};

}  // namespace

Verdicts judge(const Binary& binary, std::span<const Body* const> bodies) {
  const std::vector<Guard> guards = guards_in(binary);
  if (bodies.empty() && guards.empty()) return {};
  const std::optional<Refusal> of_module = refusal_of_module(binary);
  Judge judge(binary);
  Verdicts verdicts;
  std::vector<Verdict>& all = verdicts.of_bodies;
  for (const Body* body : bodies) {
    Verdict& verdict = all.emplace_back(of_module ? *of_module : judge.timed(*body));
    if (std::holds_alternative<plan::Patch>(verdict) && std::ranges::count(guards, body, &Guard::body) > 0)
      verdict = Refusal::needed_by_probe;
  }
  for (const Guard& guard : guards) all.push_back(judge.guard(guard));
  judge.refuse_entered(all);
  for (const Verdict& verdict : std::span(all).subspan(bodies.size())) {
    if (const auto* made = std::get_if<plan::Patch>(&verdict)) verdicts.guards.push_back(*made);
  }
  verdicts.lacks_a_guard = verdicts.guards.size() < guards.size();
  all.resize(bodies.size());
  return verdicts;
}

}  // namespace cs::timed
