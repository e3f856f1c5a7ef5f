#include "core/machine.hpp"

#include "core/errand.hpp"
#include "core/text.hpp"

#include <QCoreApplication>

#include <map>
#include <mutex>
#include <thread>

namespace cs::ui {
namespace {

std::vector<std::string> askpass_environment() {
  std::vector<std::string> settings{"SSH_ASKPASS_REQUIRE=force"};
  if (!qEnvironmentVariableIsEmpty("SSH_ASKPASS")) return settings;
  settings.push_back("SSH_ASKPASS=" +
                     to_path(QCoreApplication::applicationDirPath() + "/cyclescope-gui").string());
  settings.push_back(std::string(askpass_variable) + "=1");
  return settings;
}

}  // namespace

struct Machine::Connection {
  ~Connection() {
    if (link) in_background([left = link.release()] { delete left; });
  }

  std::mutex mutex;
  std::unique_ptr<remote::Link> link;
};

Machine::Machine(record::Host host) : host_(std::move(host)) {
  if (!host_) return;
  host_.ssh_environment = askpass_environment();
  static std::map<std::pair<std::string, std::string>, std::weak_ptr<Connection>> connections;
  std::weak_ptr<Connection>& shared = connections[{host_.name, host_.program}];
  connection_ = shared.lock();
  if (!connection_) shared = connection_ = std::make_shared<Connection>();
}

QString Machine::name() const { return host_ ? shown(host_.name) : "this machine"; }

QString Machine::sentence_of(std::string_view message) const {
  const QString as_given = shown(message);
  QString text = sentence(message);
  if (!host_) return text;
  if (as_given.startsWith(name() + ' ')) text[0] = as_given[0];
  // A full stop would be copied with the command.
  const bool ends_in_command =
      as_given.contains("cyclescope pull ") || as_given.contains(": cyclescope list ");
  return ends_in_command ? text.left(as_given.size()) : text;
}

Table Machine::ask(remote::Question question, const std::vector<std::string>& words,
                   const remote::CancelCheck& cancelled) const {
  if (!host_) return remote::ask(host_, question, words, cancelled);
  std::unique_lock lock(connection_->mutex, std::defer_lock);
  while (!lock.try_lock()) {
    if (cancelled()) throw Cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  // Only a question that was answered hands the link back, so no late answer is taken for the next one's.
  for (std::unique_ptr<remote::Link> link = std::move(connection_->link);; link.reset()) {
    if (cancelled()) {
      connection_->link = std::move(link);
      throw Cancelled();
    }
    const bool is_new = !link;
    if (is_new) link = std::make_unique<remote::Link>(host_, cancelled);
    try {
      Table table = remote::ask_over(*link, question, words, cancelled);
      connection_->link = std::move(link);
      return table;
    } catch (const remote::LinkLost&) {
      if (is_new) throw;
    } catch (const store::Malformed& malformed) {
      throw Error("what came from {} is garbled: {}", host_.name, malformed.what());
    }
  }
}

std::vector<timed::ListedFunction> Machine::list_functions(const timed::Command& command,
                                                           const std::optional<std::string>& pattern,
                                                           const remote::CancelCheck& cancelled) const {
  if (!host_) return timed::list_functions(command, pattern);
  std::vector<std::string> words{command.program, command.directory, pattern.value_or("")};
  words.insert(words.end(), command.environment.begin(), command.environment.end());
  const Table table = ask(remote::Question::command_functions, words, cancelled);
  std::vector<timed::ListedFunction> functions;
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const auto text = [&](const char* column) { return plain_text(table.at(row, column)); };
    const auto* size = std::get_if<std::int64_t>(&table.at(row, "size"));
    functions.push_back({text("name"), text("module"),
                         size == nullptr ? 0 : static_cast<std::uint64_t>(*size), text("why_not"),
                         text("pattern")});
  }
  return functions;
}

}  // namespace cs::ui
