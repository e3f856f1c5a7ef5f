#include "remote/fetch.hpp"

namespace cs::remote {

void Fetch::ask(Link& link) const {
  ByteWriter writer;
  write_text(writer, copy_ ? copy_->offer().path : options_.far_path);
  write_flag(writer, options_.follow);
  link.send({Kind::fetch, writer.take()});
}

void Fetch::take(Link& link, Message message) {
  if (message.kind == Kind::offer) {
    Offer offer = Offer::read(message);
    if (!copy_) {
      copy_.emplace(options_.output, std::move(offer), options_.replace);
    } else if (!copy_->offer().is_continued_by(offer)) {
      throw Error("another session has taken the place of '{}'", offer.path);
    }
    copy_->resume([&](const Message& holdings) {
      if (cancelled_()) throw Cancelled();
      link.send(holdings);
    });
  } else if (message.kind == Kind::erase || message.kind == Kind::rows || message.kind == Kind::step_end) {
    if (!copy_) throw Malformed("rows came before their session");
    copy_->take(std::move(message));
  }
}

PullStatus pull(const Host& host, const FetchOptions& options,
                const std::function<bool(const PullStatus&)>& go_on) {
  PullStatus status;
  const CancelCheck cancelled = [&] { return !go_on(status); };
  Fetch fetch(options, cancelled);
  const auto talk = [&](Link& link) {
    const std::int64_t bytes_before = status.received_bytes;
    fetch.ask(link);
    while (!status.is_complete) {
      if (cancelled()) throw Cancelled();
      if (std::optional<Message> message = link.receive()) fetch.take(link, std::move(*message));
      status = {fetch.state(), bytes_before + link.received_bytes(), link.delay_ns()};
    }
  };
  const auto may_reconnect = [&](const std::string& problem) {
    status.link_problem = problem;
    return options.follow && status.can_be_opened;
  };
  converse(host, {talk, may_reconnect, cancelled});
  return status;
}

std::pair<std::string, std::string> split_host_and_path(std::string_view text) {
  const std::size_t bracket = text.find("]:");
  const std::size_t colon =
      text.find('[') < text.find(':') && bracket != std::string_view::npos ? bracket + 1 : text.find(':');
  if (colon == std::string_view::npos || colon == 0 || colon + 1 == text.size())
    throw Error("'{}' does not name a session on another machine; give [USER@]HOST:FILE", text);
  std::string host(text.substr(0, colon));
  std::erase_if(host, [](char character) { return character == '[' || character == ']'; });
  return {host, std::string(text.substr(colon + 1))};
}

std::string join_host_and_path(std::string_view host, std::string_view path) {
  const std::size_t machine = host.rfind('@') + 1;
  if (host.find(':') == std::string_view::npos) return fmt::format("{}:{}", host, path);
  return fmt::format("{}[{}]:{}", host.substr(0, machine), host.substr(machine), path);
}

}  // namespace cs::remote
