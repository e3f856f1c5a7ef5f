#include "widgets/thread_chooser.hpp"

#include "core/text.hpp"
#include "widgets/parts.hpp"
#include "widgets/search_table.hpp"

namespace cs::ui {

std::optional<query::ThreadFilter> ask_for_threads(QWidget* parent, const query::Outline& outline) {
  std::map<std::int64_t, std::map<std::int64_t, Thread>> processes;
  for (const Thread& thread : outline.definitions->threads) {
    Thread& known = processes[thread.pid].try_emplace(thread.tid, thread).first->second;
    if (thread.watched && !thread.name.empty()) known = thread;
  }
  Table table({{"what", Style::text, "Thread or process"}, {"pid"}, {"tid"}});
  table.add({"All threads", {}, {}});
  for (const auto& [pid, threads] : processes) {
    if (processes.size() > 1)
      table.add({fmt::format("Process {}: {}", pid, threads.begin()->second.name), pid, {}});
    for (const auto& [tid, thread] : threads) table.add({"    " + title_of(thread).toStdString(), pid, tid});
  }

  QDialog dialog(parent);
  auto* rows = new SearchTable("Threads", "Search threads");
  lay_out_dialog(dialog, "Filter by thread or process", {rows}, "Show");
  rows->show_table(std::move(table));
  QObject::connect(rows, &SearchTable::activated, &dialog, &QDialog::accept);
  dialog.resize(420, 420);
  if (dialog.exec() != QDialog::Accepted) return std::nullopt;
  const auto id = [&](const char* column) {
    const auto* number = std::get_if<std::int64_t>(&rows->chosen(column));
    return number == nullptr ? std::nullopt : std::optional(*number);
  };
  return query::ThreadFilter{id("pid"), id("tid")};
}

}  // namespace cs::ui
