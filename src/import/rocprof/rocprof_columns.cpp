#include "import/rocprof/rocprof_columns.hpp"

#include "base/text.hpp"
#include "import/csv_fields.hpp"
#include "import/numbers.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace cs::importing {
namespace {

using Role = RocprofColumns::Role;

// A title without its case and punctuation, in which rocprof's versions differ.
std::string key_of(std::string_view title) {
  std::string key = lower_case(title);
  std::erase_if(key, [](char letter) { return !is_digit(letter) && (letter < 'a' || letter > 'z'); });
  return key;
}

// Empty for a counter. A column about the launch, such as the grid's size, has the role `none`.
std::optional<Role> role_of(const std::string& key) {
  static const std::map<std::string, Role> roles = [] {
    const std::map<Role, std::string_view> keys{
        {Role::kernel, "kernelname"},
        {Role::function, "function"},
        {Role::dispatch, "index dispatchid"},
        {Role::gpu, "gpuid agentid"},
        {Role::queue, "queueid"},
        {Role::pid, "pid processid"},
        {Role::tid, "tid threadid"},
        {Role::start, "beginns starttimestamp"},
        {Role::end, "endns endtimestamp"},
        {Role::counter_name, "countername"},
        {Role::counter_value, "countervalue"},
        {Role::none,
         "queueindex grd wgr lds scr vgpr sgpr archvgpr accumvgpr fbar wavesize sig obj dispatchns "
         "completens "
         "durationns duration gridsize gridsizex gridsizey gridsizez workgroupsize workgroupsizex "
         "workgroupsizey "
         "workgroupsizez ldsperworkgroup scratchperworkitem correlationid kind domain streamid kernelid "
         "ldsblocksize scratchsize vgprcount accumvgprcount sgprcount privatesegmentsize groupsegmentsize "
         "guid "
         "node unnamed"}};
    std::map<std::string, Role> all{{"", Role::none}};
    for (const auto& [role, words] : keys) {
      for (const std::string_view word : split(words, ' ')) all.emplace(word, role);
    }
    return all;
  }();
  if (const auto found = roles.find(key); found != roles.end()) return found->second;
  // A file that joins several runs repeats these columns, with a number after each title.
  const bool repeats = roles.contains(key.substr(0, key.find_last_not_of("0123456789") + 1));
  return repeats ? std::optional(Role::none) : std::nullopt;
}

// Each version adds identifiers, such as Graph_Exec_Id and Graph_Node_Id. No counter's name is like theirs.
bool is_identifier(std::string_view title) {
  const std::string lower = lower_case(title);
  return lower.starts_with("graph_") || lower.ends_with("_id") || lower.ends_with("-id") ||
         lower.ends_with(" id");
}

// Restores the case of a name such as TCC_HIT_sum, since formulas know the counter by that spelling.
std::string as_rocprof_spells(std::string_view title) {
  std::string name(trim(title));
  if (name.find('_') == std::string::npos) return name;
  const std::string ending = lower_case(name.substr(name.rfind('_')));
  const bool reduces = ending == "_sum" || ending == "_avr" || ending == "_min" || ending == "_max";
  std::transform(name.begin(), name.end(), name.begin(), [](char letter) {
    return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  });
  return reduces ? name.replace(name.rfind('_'), ending.size(), ending) : name;
}

std::optional<RocprofColumns> parse_header_with(std::string_view line, const char* separator) {
  RocprofColumns columns{separator};
  if (!split_fields(line, separator, columns.titles)) return std::nullopt;
  std::set<std::string> keys;
  for (std::size_t column = 0; column < columns.titles.size(); ++column) {
    const std::optional<Role> role = role_of(*keys.insert(key_of(columns.titles[column])).first);
    if (!role) {
      if (is_identifier(columns.titles[column])) continue;
      columns.others.push_back(split_instance(columns.titles[column]));
      columns.others.back().column = column;
    } else if (*role != Role::none && !columns[*role]) {
      columns.places.at(static_cast<std::size_t>(*role)) = column;
    }
  }
  columns.only_totals = keys.contains("calls") && keys.contains("totaldurationns");
  const bool timed = columns[Role::start] && columns[Role::end];
  const bool dispatches = columns[Role::kernel] && (timed || columns[Role::dispatch] || columns[Role::gpu] ||
                                                    columns[Role::counter_name]);
  if (!columns.only_totals && !dispatches && !(columns[Role::function] && timed)) return std::nullopt;
  return columns;
}

}  // namespace

std::optional<RocprofColumns> parse_rocprof_header(std::string_view line) {
  for (const char* separator : {",", ";", "\t", "|"}) {
    if (std::optional<RocprofColumns> columns = parse_header_with(line, separator)) return columns;
  }
  return std::nullopt;
}

RocprofColumns::Other split_instance(std::string_view title) {
  const std::size_t open = title.rfind('[');
  if (open != std::string_view::npos && open > 0 && title.ends_with(']')) {
    const std::string_view index = title.substr(open + 1, title.size() - open - 2);
    constexpr std::size_t most_digits = 4;
    if (is_all_digits(index) && index.size() <= most_digits)
      return {0, as_rocprof_spells(title.substr(0, open)), std::stoul(std::string(index))};
  }
  return {0, as_rocprof_spells(title), std::nullopt};
}

// A name with an underscore is a hardware count. A one-word name is a share or a mean, with a few exceptions.
bool looks_additive(std::string_view counter) {
  const std::string name = lower_case(counter);
  for (const char* ending : {"_avr", "_min", "_max", "_util", "_percent"}) {
    if (name.ends_with(ending)) return false;
  }
  static const std::set<std::string> totals{"fetchsize", "writesize", "wavefronts", "memwrites32b",
                                            "aggsyscycles"};
  return name.find('_') != std::string::npos || totals.contains(name);
}

std::string unit_of_gpu_counter(std::string_view counter) {
  const std::string key = key_of(counter);
  return key == "fetchsize" || key == "writesize" ? "KB" : "";
}

}  // namespace cs::importing
