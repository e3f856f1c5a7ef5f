// cyclescope-gui as ssh's SSH_ASKPASS, for a user who has set none.
#pragma once

#include <QString>

#include <optional>

namespace cs::ui {

// `hint` is ssh's SSH_ASKPASS_PROMPT. Returns the line that ssh is to read, or nothing if the user refuses.
std::optional<QString> ask_for_ssh(const QString& prompt, const QString& hint);

}  // namespace cs::ui
