#include "window/picture_commands.hpp"

#include "core/text.hpp"
#include "window/caption.hpp"

namespace cs::ui {

void connect_pictures(const Actions& actions, Exporter& exporter, ComparePage& comparison,
                      const std::function<DashboardPage&()>& dashboard) {
  const auto offer = [&](const QAction* save, const QAction* copy, const QString& what, QWidget* compared,
                         std::optional<DashboardPage::Part> part) {
    const auto act = [&exporter, &comparison, dashboard, what, compared, part](bool saves) {
      try {
        const bool compares = comparison.isVisible();
        const QPixmap picture = compares ? with_caption(caption_of(comparison), compared->grab())
                                         : captioned_picture(dashboard(), part);
        const std::filesystem::path session =
            compares ? comparison.sides()[1].path : dashboard().session().path();
        saves ? exporter.save_picture({from_path(session.stem()) + (compares ? "-compared-" : "-") + what},
                                      picture)
              : exporter.copy_picture(picture);
      } catch (const Error& error) {
        Q_EMIT exporter.failed(sentence(error.what()));
      }
    };
    QObject::connect(save, &QAction::triggered, &exporter, [act] { act(true); });
    QObject::connect(copy, &QAction::triggered, &exporter, [act] { act(false); });
  };
  offer(actions.export_dashboard_picture, actions.copy_dashboard_picture, "dashboard", &comparison,
        std::nullopt);
  offer(actions.export_flame_picture, actions.copy_flame_picture, "flame", &comparison.flame(),
        DashboardPage::Part::flame);
  offer(actions.export_chart_picture, actions.copy_chart_picture, "chart", &comparison.chart(), std::nullopt);
  comparison.flame().add_to_menu({actions.copy_flame_picture, actions.export_flame_picture});
  comparison.chart().addActions({actions.copy_chart_picture, actions.export_chart_picture});
  comparison.chart().setContextMenuPolicy(Qt::ActionsContextMenu);
}

}  // namespace cs::ui
