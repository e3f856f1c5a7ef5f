#include "pages/start_page.hpp"

#include "base/error.hpp"
#include "base/shell_words.hpp"
#include "base/units.hpp"
#include "core/known_hosts.hpp"
#include "core/text.hpp"
#include "counters/request.hpp"
#include "dialogs/counter_picker.hpp"
#include "dialogs/function_picker.hpp"
#include "dialogs/small_dialogs.hpp"
#include "store/size_limit.hpp"
#include "ui_start_form.h"

#include <fmt/ranges.h>

#include <QFileDialog>
#include <QScrollArea>
#include <QSettings>
#include <QShowEvent>

namespace cs::ui {
namespace {

enum class Target : std::uint8_t { command, process, machine };

constexpr std::array<std::pair<Target, const char*>, 3> target_tabs{
    {{Target::command, "&Launch a command"},
     {Target::process, "&Attach to a process"},
     {Target::machine, "The whole &machine"}}};

Target target_in(const QTabBar& tabs) {
  return target_tabs.at(static_cast<std::size_t>(tabs.currentIndex())).first;
}

enum class Stacks : std::uint8_t { late, always, none };

struct StacksChoice {
  Stacks stacks;
  const char* title;
  const char* help;
};

constexpr std::array<StacksChoice, 3> stacks_choices{
    {{Stacks::late, "Of late calls and turns", "a typical call is never interrupted"},
     {Stacks::always, "All the time", "as with -F; each sample delays its thread"},
     {Stacks::none, "None", "as with --no-stacks; no waits either"}}};

const StacksChoice& stacks_in(const QComboBox& box) {
  return stacks_choices.at(static_cast<std::size_t>(box.currentIndex()));
}

// No shell reads the form, but people expect a leading ~ to mean their home folder.
std::string with_home(const std::string& word) {
  return word == "~" || word.starts_with("~/") ? to_path(QDir::homePath()).string() + word.substr(1) : word;
}

// Reads a number of `unit` from a field that is empty for no limit. Throws Error.
std::optional<std::int64_t> limit_in(const QLineEdit& field, std::int64_t unit, std::int64_t least,
                                     const char* what_it_takes) {
  const std::string text = field.text().trimmed().toStdString();
  if (text.empty()) return std::nullopt;
  const auto scale = static_cast<double>(unit);
  const double limit = parse_number(text).value_or(0) * scale;
  if (limit < static_cast<double>(least))
    throw Error("{}, {} or more, not '{}'", what_it_takes, static_cast<double>(least) / scale, text);
  return std::llround(std::min(limit, static_cast<double>(end_of_time)));
}

}  // namespace

StartPage::StartPage()
    : form_(std::make_unique<Ui::StartForm>()),
      targets_(new QTabBar),
      processes_(new SearchTable("Processes", "Search by command or process id")),
      chooser_(new MachineChooser("machine")),
      diagnosis_(make_link("", "accent")) {
  // The form scrolls if it must, so that it never makes the window taller than the screen.
  auto* scroll = new QScrollArea;
  column_in(this)->addWidget(scroll);
  scroll->setWidgetResizable(true);
  scroll->setFocusPolicy(Qt::NoFocus);
  auto* content = new QWidget(scroll->viewport());
  form_->setupUi(content);
  scroll->setWidget(content);
  add_targets();
  add_stacks();
  add_functions();
  form_->column->setFixedWidth(720);
  form_->problem->hide();
  setFocusProxy(form_->command);
  for (QLineEdit* field : {form_->duration, form_->size_limit}) field->setFixedWidth(84);

  const QSettings settings;
  for (QLineEdit* field : remembered_fields())
    field->setText(settings.value("start/" + field->objectName()).toString());
  form_->interval->setValue(settings.value("start/interval", form_->interval->value()).toInt());
  for (QCheckBox* box : {form_->itt, form_->nvtx})
    box->setChecked(settings.value("start/" + box->objectName()).toBool());
  for (const KnownHost& known : known_hosts()) {
    if (known.host.name == settings.value("start/host").toString().toStdString()) choose_host(known.host);
  }
  show_machine();

  connect(chooser_, &MachineChooser::changed, this, &StartPage::show_machine);
  for (const QLineEdit* field : findChildren<QLineEdit*>()) {
    connect(field, &QLineEdit::returnPressed, this, &StartPage::record);
    connect(field, &QLineEdit::textEdited, form_->problem, &QWidget::hide);
  }
  connect(form_->record, &QPushButton::clicked, this, &StartPage::record);
  connect(form_->demo, &QPushButton::clicked, this, &StartPage::record_demo);
  connect(form_->open, &QPushButton::clicked, this, &StartPage::open_wanted);
  connect(form_->browse, &QPushButton::clicked, this, [this] {
    const QString folder =
        QFileDialog::getExistingDirectory(this, "The folder to run in", form_->folder->text());
    if (!folder.isEmpty()) form_->folder->setText(folder);
  });
}

StartPage::~StartPage() = default;

// The environment is not among them, since it often holds secrets.
QList<QLineEdit*> StartPage::remembered_fields() const {
  return {form_->command,  form_->timed,    form_->not_timed,
          form_->counters, form_->duration, form_->size_limit};
}

void StartPage::add_targets() {
  targets_->setObjectName("targets");
  targets_->setAccessibleName("What to record");
  targets_->setDrawBase(false);
  targets_->setExpanding(false);
  for (const auto& [target, title] : target_tabs) targets_->addTab(title);
  processes_->setFixedHeight(235);
  processes_->hide();
  form_->card_layout->setContentsMargins(22, 10, 22, 16);
  QBoxLayout* head = row_in(nullptr);
  head->addWidget(targets_);
  head->addStretch();
  head->addWidget(chooser_);
  form_->card_layout->insertLayout(0, head);
  form_->card_layout->insertWidget(1, processes_);

  auto* choose = new QPushButton("Add…");
  choose->setObjectName("choose_counter");
  choose->setAccessibleName("Add a counter from the catalogue");
  choose->setFixedWidth(form_->browse->sizeHint().width());
  form_->counters_row->addWidget(choose);
  for (QHBoxLayout* row : {form_->counters_row, form_->folder_row}) row->setSpacing(8);
  diagnosis_->setObjectName("machine_diagnosis");
  form_->column_layout->insertWidget(form_->column_layout->indexOf(form_->card) + 1, diagnosis_, 0,
                                     Qt::AlignRight);
  setTabOrder(targets_, chooser_);
  setTabOrder(chooser_, &processes_->search());
  setTabOrder(processes_->findChild<CostTable*>(), form_->command);
  setTabOrder(form_->counters, choose);

  connect(targets_, &QTabBar::currentChanged, this, &StartPage::show_target);
  connect(processes_, &SearchTable::activated, this, &StartPage::record);
  connect(choose, &QPushButton::clicked, this, &StartPage::choose_counter);
  connect(diagnosis_, &QToolButton::clicked, this, [this] { show_diagnosis(this, machine()); });
}

void StartPage::add_stacks() {
  constexpr int usual_hz = 997;
  const QSettings settings;
  for (const StacksChoice& choice : stacks_choices) form_->stacks->addItem(choice.title);
  form_->stacks->setCurrentIndex(
      std::clamp(settings.value("start/stacks").toInt(), 0, form_->stacks->count() - 1));
  form_->rate->setMaximum(record::highest_sample_hz);
  form_->rate->setValue(settings.value("start/rate", usual_hz).toInt());
  connect(form_->stacks, &QComboBox::currentIndexChanged, this, &StartPage::show_stacks);
  show_stacks();
}

void StartPage::add_functions() {
  for (QPushButton* button : {form_->choose_timed, form_->choose_not_timed})
    button->setFixedWidth(form_->browse->sizeHint().width());
  connect(form_->choose_timed, &QPushButton::clicked, this,
          [this] { choose_function(*form_->timed, "Time a function"); });
  connect(form_->choose_not_timed, &QPushButton::clicked, this,
          [this] { choose_function(*form_->not_timed, "Leave out a function"); });
}

void StartPage::show_machine() {
  form_->folder->setText(machine() ? QString::fromStdString(known_host(machine().host().name).folder)
                                   : QSettings().value("start/folder").toString());
  form_->folder->setPlaceholderText(machine() ? "The home folder on " + machine().name()
                                              : "The current folder");
  diagnosis_->setText("What works on " + without_mnemonics(machine().name()) + "?");
  // One machine's process id must never be used on another.
  processes_->pane().cancel();
  processes_->show_table({});
  show_target();
}

// Stacks are of a program's threads, so the whole machine has none.
void StartPage::show_stacks() {
  const bool has_threads = target_in(*targets_) != Target::machine;
  const StacksChoice& choice = stacks_in(*form_->stacks);
  for (QWidget* part :
       std::initializer_list<QWidget*>{form_->stacks_label, form_->stacks, form_->stacks_help})
    part->setVisible(has_threads);
  form_->rate->setVisible(has_threads && choice.stacks == Stacks::always);
  form_->stacks_help->setText(choice.help);
}

void StartPage::show_target() {
  const Target target = target_in(*targets_);
  // With both the list and the fields in it for a moment, the window would grow.
  if (target != Target::process) processes_->hide();
  for (QWidget* part : std::initializer_list<QWidget*>{
           form_->command_label, form_->command, form_->folder_label, form_->folder, form_->environment_label,
           form_->environment, form_->timed_label, form_->timed, form_->choose_timed, form_->not_timed_label,
           form_->not_timed, form_->choose_not_timed, form_->annotations_label, form_->itt, form_->nvtx,
           form_->annotations_help})
    part->setVisible(target == Target::command);
  form_->browse->setVisible(target == Target::command && !machine());
  processes_->setVisible(target == Target::process);
  show_stacks();
  form_->record->setText(target == Target::process ? "Attach" : "Record");
  form_->problem->hide();
  setFocusProxy(target == Target::command   ? form_->command
                : target == Target::process ? &processes_->search()
                                            : form_->counters);
  if (!targets_->hasFocus()) setFocus();
  if (target != Target::process) return;
  processes_->pane().ask(
      machine(), [this](const Machine& asked, const remote::CancelCheck& cancelled) -> Errand::Delivery {
        return [this, table = asked.ask(remote::Question::processes, {}, cancelled)] {
          processes_->show_table(table);
        };
      });
}

void StartPage::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  // A window that is only restored or uncovered must not log in again.
  if (!event->spontaneous() && target_in(*targets_) == Target::process) show_target();
}

// An empty list means the usual counters, so adding to it keeps them.
void StartPage::choose_counter() {
  const std::string counter = ask_for_counter(this, machine());
  if (counter.empty()) return;
  const auto kind =
      target_in(*targets_) == Target::machine ? kernel::TargetKind::machine : kernel::TargetKind::running;
  const QString so_far = form_->counters->text().trimmed();
  form_->counters->setText(
      (so_far.isEmpty() ? shown(fmt::to_string(fmt::join(counters::default_counters(kind), ","))) : so_far) +
      "," + shown(counter));
}

void StartPage::choose_function(QLineEdit& field, const QString& title) {
  record::Options options;
  try {
    read_command(options);
    if (options.command.empty()) throw Error("type a command first, so that its functions can be listed");
  } catch (const Error& error) {
    return show_problem(sentence(error.what()));
  }
  const std::string pattern = ask_for_function(
      this, title, {options.command.front(), options.directory, options.environment}, machine());
  if (pattern.empty()) return;
  field.setText((field.text() + ' ' + QString::fromStdString(join_words(std::span(&pattern, 1)))).trimmed());
  field.setFocus();
  show_problem({});
}

void StartPage::read_command(record::Options& options) const {
  options.command = split_words(form_->command->text().toStdString());
  options.environment = split_words(form_->environment->text().toStdString());
  // A host expands the folder's ~ itself, but takes the command's words exactly as they are.
  options.directory =
      machine() ? to_path(form_->folder->text()).string() : with_home(to_path(form_->folder->text()));
  for (std::string& word : options.command) {
    if (machine() && with_home(word) != word) {
      throw Error(
          "on another machine, ~ works only in the folder. In place of '{}', give a whole path, or one from "
          "the folder",
          word);
    }
    word = with_home(word);
  }
}

void StartPage::show_problem(const QString& message) {
  form_->problem->setText(message);
  form_->problem->setVisible(!message.isEmpty());
}

record::Options StartPage::shared_options() const {
  record::Options options;
  options.host = machine().host();
  options.interval_ns = form_->interval->value() * millisecond;
  const Stacks stacks = form_->stacks->isHidden() ? Stacks::late : stacks_in(*form_->stacks).stacks;
  options.stacks = stacks != Stacks::none;
  if (stacks == Stacks::always) options.sample_hz = form_->rate->value();
  if (const QString counters = form_->counters->text().trimmed(); !counters.isEmpty())
    options.counters = {counters.toStdString()};
  options.duration_ns =
      limit_in(*form_->duration, second, millisecond, "'Stop after' takes a number of seconds");
  options.max_size_bytes = limit_in(*form_->size_limit, 1'000'000, store::smallest_size_limit,
                                    "'Size limit' takes a number of MB");
  return options;
}

record::Options StartPage::demo_options() const {
  record::Options options = shared_options();
  if (machine()) {
    // The command runs in the far side's home folder.
    const std::string& program = machine().host().program;
    options.command = {
        std::filesystem::path(program.starts_with("~/") ? program.substr(1).insert(0, ".") : program)
            .replace_filename("cyclescope-demo")};
    return options;
  }
  const QString beside_us = QCoreApplication::applicationDirPath() + "/cyclescope-demo";
  options.command = {QFile::exists(beside_us) ? to_path(beside_us).string() : "cyclescope-demo"};
  return options;
}

bool StartPage::record_demo() {
  try {
    Q_EMIT record_wanted(demo_options());
    return true;
  } catch (const Error& error) {
    show_problem(sentence(error.what()));
    return false;
  }
}

void StartPage::record() {
  record::Options options;
  try {
    options = shared_options();
    options.all_cpus = target_in(*targets_) == Target::machine;
    if (target_in(*targets_) == Target::process) {
      const auto* pid = std::get_if<std::int64_t>(&processes_->chosen("id"));
      if (pid == nullptr) throw Error("choose a process to attach to");
      options.pid = static_cast<pid_t>(*pid);
    } else if (!options.all_cpus) {
      read_command(options);
      options.timed = split_words(form_->timed->text().toStdString());
      options.not_timed = split_words(form_->not_timed->text().toStdString());
      options.annotations = {form_->itt->isChecked(), form_->nvtx->isChecked()};
      if (options.command.empty()) throw Error("type a command to record, or run the demo");
    }
  } catch (const Error& error) {
    return show_problem(sentence(error.what()));
  }
  QSettings settings;
  settings.setValue("start/host", QString::fromStdString(machine().host().name));
  machine() ? remember_host({machine().host(), form_->folder->text().toStdString()})
            : settings.setValue("start/folder", form_->folder->text());
  for (const QLineEdit* field : remembered_fields())
    settings.setValue("start/" + field->objectName(), field->text());
  for (const QCheckBox* box : {form_->itt, form_->nvtx})
    settings.setValue("start/" + box->objectName(), box->isChecked());
  settings.setValue("start/interval", form_->interval->value());
  settings.setValue("start/stacks", form_->stacks->currentIndex());
  settings.setValue("start/rate", form_->rate->value());
  Q_EMIT record_wanted(options);
}

}  // namespace cs::ui
