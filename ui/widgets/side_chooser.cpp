#include "widgets/side_chooser.hpp"

#include "core/text.hpp"
#include "record/arguments.hpp"
#include "store/library.hpp"
#include "widgets/parts.hpp"

#include <QFileDialog>
#include <QPushButton>

namespace cs::ui {

SideChooser::SideChooser(const QString& name)
    : name_(name), sessions_(new QComboBox), from_(make_filter("the start")), to_(make_filter("the end")) {
  auto* title = new Label(name, "", "muted");
  auto* browse = new QPushButton("Browse…");
  title->setFixedWidth(48);
  sessions_->setObjectName(name.toLower() + "_session");
  sessions_->setAccessibleName("The session " + name.toLower());
  sessions_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  browse->setAccessibleName("Browse for the session " + name.toLower());
  QBoxLayout* layout = row_in(this, {}, 8);
  layout->addWidget(title);
  layout->addWidget(sessions_, 1);
  layout->addWidget(browse);
  for (const auto& [words, field] : {std::pair{"from", from_}, {"to", to_}}) {
    field->setObjectName(name.toLower() + "_" + words);
    field->setAccessibleName(name + ", " + words + ", in seconds");
    field->setFixedWidth(130);
    layout->addWidget(new Label(words, "", "muted"));
    layout->addWidget(field);
    connect(field, &QLineEdit::editingFinished, this, &SideChooser::take_choice);
  }
  layout->addWidget(new Label("seconds", "", "muted"));

  connect(sessions_, &QComboBox::activated, this, [this] {
    set_side({to_path(sessions_->currentData().toString())});
    Q_EMIT changed();
  });
  connect(browse, &QPushButton::clicked, this, [this] {
    const QString path =
        QFileDialog::getOpenFileName(this, "Compare with", {}, "Sessions (*.cyclescope);;All files (*)");
    if (path.isEmpty()) return;
    set_side({to_path(path)});
    Q_EMIT changed();
  });
}

void SideChooser::set_side(const ComparedSide& side) {
  side_ = side;
  std::vector<std::filesystem::path> paths = store::library_sessions();
  if (!side.path.empty() && std::find(paths.begin(), paths.end(), side.path) == paths.end())
    paths.insert(paths.begin(), side.path);
  sessions_->clear();
  for (const std::filesystem::path& path : paths)
    sessions_->addItem(shown(path.stem().string()), from_path(path));
  sessions_->setCurrentIndex(sessions_->findData(from_path(side.path)));
  const auto seconds = [](Nanos time_ns) {
    return without_trailing_zeros(fmt::format("{}.{:09}", time_ns / second, time_ns % second));
  };
  from_->setText(side.range.from == 0 ? "" : seconds(side.range.from));
  to_->setText(side.range.to == end_of_time ? "" : seconds(side.range.to));
}

ComparedSide SideChooser::checked_side() const {
  const std::string name = name_.toLower().toStdString();
  if (side_.path.empty()) throw Error("choose the session {}", name);
  const auto time_in = [&](const QLineEdit* field, Nanos otherwise) {
    const std::string text = field->text().trimmed().toStdString();
    return text.empty() ? otherwise : record::parse_time_argument("the range " + name, text, second);
  };
  const TimeRange range{time_in(from_, 0), time_in(to_, end_of_time)};
  if (range.empty()) throw Error("the range {} has to start before it ends", name);
  return {side_.path, range};
}

void SideChooser::take_choice() {
  try {
    if (std::exchange(side_.range, checked_side().range) == side_.range) return;
  } catch (const Error&) {
    side_.range = {0, 0};  // The page says what is wrong, when it asks for the side.
  }
  Q_EMIT changed();
}

}  // namespace cs::ui
