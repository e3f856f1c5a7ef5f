// Takes calls, events and samples in any order and on any clock, and writes them in order of time, from 0.
#pragma once

#include "import/external_sort.hpp"
#include "import/imported_session.hpp"
#include "import/time_spread.hpp"
#include "import/waiting_tags.hpp"

namespace cs::importing {

enum class Nesting : std::uint8_t {
  nests,      // inside the call that covers it on its thread
  flat,       // never inside another: one that overlaps another is unnested
  unnested,   // on no thread's stack
  recursive,  // unnested, and inside another unnested call of its scope
};

struct TimedCall {
  NameId name{};
  ThreadId thread{};
  Nanos start_ns = 0;
  std::optional<Nanos> duration_ns;  // empty if it never ended
  Nesting nesting = Nesting::nests;
  std::int64_t rank = 0;  // of calls with the same start and end, the lowest is the outermost
  TagsPlace tags = TagsPlace::none;
  Nanos inner_ns = 0;  // of an unnested call: the time in the unnested calls inside it

  [[nodiscard]] bool is_span() const { return nesting == Nesting::unnested || nesting == Nesting::recursive; }
};

class TimeSorter {
 public:
  static constexpr std::size_t max_text_bytes = 4096;

  explicit TimeSorter(ImportedSession& session)
      : session_(session), items_(session.path()), texts_(session.path()), tags_(session) {}

  // Where the tags of the calls that are added have to wait.
  WaitingTags& tags() { return tags_; }

  // `line` is where the file has the record. It is 0 for a sample that only goes with a call.
  void add(const TimedCall& call, std::int64_t line);
  void add(const Sample& sample, std::int64_t line);
  void add(const Fold& fold, std::int64_t line);
  void add_event(Nanos time_ns, NameId type, ThreadId thread, std::string_view text, std::int64_t line);

  // For an importer whose ids of names were stand-ins: the session's id for each.
  void rename(std::vector<NameId> names) { names_ = std::move(names); }

  [[nodiscard]] bool empty() const { return items_.size() == 0 && folds_.empty(); }

  // Writes everything to the session, and reports progress from `first_share` up to 1.
  void write(double first_share);

 private:
  enum class Kind : std::uint8_t { call, event, whole_sample, real_sample, missing_sample };

  struct Item {
    Nanos time_ns = 0;
    Nanos length_ns = 0;
    std::int64_t payload =
        0;  // a call's rank or inner time, the place of an event's text, or a sample's value
    std::uint32_t id = 0;
    ThreadId thread{};
    std::uint64_t detail : tags_place_bits =
                               0;  // the place of a call's tags, or a sample's coverage as a float
    Kind kind : 8 = Kind::call;
    Nesting nesting : 7 = Nesting::nests;
    bool split : 1 = false;

    bool operator<(const Item& other) const {
      if (time_ns != other.time_ns) return time_ns < other.time_ns;
      if (length_ns != other.length_ns) return length_ns > other.length_ns;
      return (kind == Kind::call ? payload : 0) < (other.kind == Kind::call ? other.payload : 0);
    }
  };

  static_assert(sizeof(Item) == 40, "the sort's time, memory and disk space all grow with this");

  void add_to_total(NameId name, Nanos duration_ns);
  [[nodiscard]] NameId name_of(NameId added) const {
    return names_.empty() ? added : names_[index_of(added)];
  }
  [[nodiscard]] Nanos rounding_ns(const TimeSpread::Group& kept) const;
  void write_event(const Item& item, Nanos time_ns);
  void write_sample(const Item& item, Nanos time_ns);

  ImportedSession& session_;
  ExternalSort<Item> items_;
  SpillFile texts_;
  WaitingTags tags_;
  std::vector<Fold> folds_;
  std::vector<Nanos> totals_ns_;  // by name
  std::vector<NameId> names_;
  TimeSpread spread_;
  Nanos unit_ns_ = microsecond;  // the largest power of ten of which all the calls' times are multiples
};

}  // namespace cs::importing
