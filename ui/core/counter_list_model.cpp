#include "core/counter_list_model.hpp"

#include "base/units.hpp"
#include "core/text.hpp"
#include "remote/link.hpp"

namespace cs::ui {
namespace {

const char* heading_of(CounterOrigin origin) {
  switch (origin) {
    case CounterOrigin::process: return "PROCESS";
    case CounterOrigin::hardware: return "HARDWARE";
    case CounterOrigin::machine: return "MACHINE";
    case CounterOrigin::formula: return "FORMULAS";
    case CounterOrigin::value: return "VALUES";
  }
  return "";
}

}  // namespace

CounterListModel::CounterListModel(const OutlineFeed& feed, const ReadingsFeed& readings, LaneChoice& lanes,
                                   QObject* parent)
    : QAbstractListModel(parent), outline_(feed.outline()), readings_(readings), lanes_(lanes) {
  const auto refresh = [this] {
    if (!entries_.empty()) Q_EMIT dataChanged(index(0), index(rowCount() - 1));
  };
  connect(&feed, &OutlineFeed::changed, this, &CounterListModel::rebuild);
  connect(&readings, &ReadingsFeed::changed, this, refresh);
  connect(&lanes, &LaneChoice::changed, this, refresh);
  rebuild();
}

void CounterListModel::set_filter(const QString& filter) {
  filter_ = filter;
  rebuild();
}

void CounterListModel::rebuild() {
  std::map<CounterOrigin, std::vector<CounterId>> groups;
  for (const Counter& counter : outline_.counters) {
    if (filter_.isEmpty() ||
        (title_of(counter) + " " + shown(counter.name)).contains(filter_, Qt::CaseInsensitive))
      groups[counter.origin].push_back(counter.id);
  }
  std::vector<Entry> entries;
  for (const auto& [origin, counters] : groups) {
    entries.emplace_back(origin);
    entries.insert(entries.end(), counters.begin(), counters.end());
  }
  if (entries == entries_) return;
  beginResetModel();
  entries_ = std::move(entries);
  endResetModel();
}

const Counter* CounterListModel::counter_at(const QModelIndex& index) const {
  const auto* id =
      index.isValid() ? std::get_if<CounterId>(&entries_.at(static_cast<std::size_t>(index.row()))) : nullptr;
  return id == nullptr ? nullptr : &outline_.counter(*id);
}

QModelIndex CounterListModel::index_for(CounterId counter) const {
  return index(
      static_cast<int>(std::find(entries_.begin(), entries_.end(), Entry(counter)) - entries_.begin()));
}

QString CounterListModel::reading_of(const Counter& counter) const {
  const query::ValuePoint* reading = readings_.of(counter.id);
  if (reading != nullptr && reading->mean)
    return format_reading(counter, reading->mean.value_or(0), reading->estimated);
  return counter.problem.empty() ? "–" : "unavailable";
}

QStringList CounterListModel::footnotes() const {
  QStringList lines;
  double lowest_coverage = 1;
  for (const Counter& counter : outline_.counters) {
    if (!counter.problem.empty())
      lines.append("Unavailable: " + shown(remote::as_said_of(host_, counter.problem)) + ".");
    const query::ValuePoint* reading = readings_.of(counter.id);
    if (reading != nullptr && reading->estimated)
      lowest_coverage = std::min(lowest_coverage, reading->coverage);
  }
  lines.removeDuplicates();
  if (lowest_coverage < 1)
    lines.append(
        shown("~ estimated: counted as little as " + format_share(lowest_coverage) + " of the time."));
  return lines;
}

int CounterListModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(entries_.size());
}

QVariant CounterListModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Counter* counter = counter_at(index);
  if (role == heading_role) return counter == nullptr;
  if (counter == nullptr) {
    return role == Qt::DisplayRole
               ? heading_of(std::get<CounterOrigin>(entries_[static_cast<std::size_t>(index.row())]))
               : QVariant();
  }
  switch (role) {
    case Qt::DisplayRole: return title_of(*counter);
    case reading_role: return reading_of(*counter);
    case colour_role: return static_cast<uint>(outline_.rank_of(counter->id));
    case Qt::AccessibleTextRole: return title_of(*counter) + ", " + reading_of(*counter);
    case Qt::CheckStateRole:
      return static_cast<int>(lanes_.counters().contains(counter->id) ? Qt::Checked : Qt::Unchecked);
    case Qt::ToolTipRole:
      return as_tooltip(
          (shown(counter->name) + "\n" +
           shown(counter->problem.empty() ? counter->note : remote::as_said_of(host_, counter->problem)))
              .trimmed());
    default: return {};
  }
}

bool CounterListModel::setData(const QModelIndex& index, const QVariant& value, int role) {
  if (role != Qt::CheckStateRole || !flags(index).testFlag(Qt::ItemIsUserCheckable)) return false;
  lanes_.show_counter(counter_at(index)->id, value.toInt() == Qt::Checked);
  return true;
}

Qt::ItemFlags CounterListModel::flags(const QModelIndex& index) const {
  const Counter* counter = counter_at(index);
  if (counter == nullptr) return {};
  return Qt::ItemIsEnabled | Qt::ItemIsSelectable |
         (counter->problem.empty() ? Qt::ItemIsUserCheckable : Qt::NoItemFlags);
}

}  // namespace cs::ui
