#include "api/hub_users.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/log.hpp"
#include "input/names.hpp"
#include "io/pending.hpp"

namespace podpool::api {
namespace {

// A token that was revoked works for no longer than this.
constexpr Duration memory_of_user = 30s;
constexpr Duration memory_of_stranger = 5s;
constexpr Duration memory_of_failure = 1s;
constexpr Duration hub_timeout = 5s;
constexpr std::size_t max_remembered = 10'000;
constexpr std::size_t max_token_length = 1024;
constexpr Duration cost_of_refusal = 200ms;

HubUsers::Answer read_user(const net::Response& response) {
  std::optional<User> nobody;
  if (response.status == 401 || response.status == 403) return nobody;
  const auto model = parse_json(response.body);
  if (response.status != 200 || !model || text_at(*model, "/kind").empty()) {
    return Error{fmt::format("it answered {}, and not as its API does", response.status)};
  }
  const std::string name = text_at(*model, "/name");
  // A notebook's own token has this scope, and one that a visitor leaves there lacks it.
  const auto is_own = [&](const Json& scope) {
    return scope == "users:activity" || scope == "users:activity!user=" + name;
  };
  const bool acts_for_user = std::ranges::any_of(value_at(*model, "/scopes"), is_own);
  if (text_at(*model, "/kind") != "user" || !is_user_name(name) || !acts_for_user) return nobody;
  User user{name};
  for (const Json& group : value_at(*model, "/groups")) user.groups.insert(text_at(group, ""));
  return std::optional(std::move(user));
}

Duration memory_of(const HubUsers::Answer& answer) {
  if (!answer) return memory_of_failure;
  return answer->has_value() ? memory_of_user : memory_of_stranger;
}

}  // namespace

void HubUsers::configure(const std::string& url) {
  if (std::exchange(url_, url) == url) return;
  hub_.reset();
  if (url.empty()) return;
  const auto parsed = net::Url::parse(url, "http");
  const auto client = parsed ? net::HttpClient::create({*parsed}) : parsed.error();
  if (!client) return log::error("JupyterHub is out of use", {{"error", client.error().message}});
  hub_ = std::make_shared<Hub>(Hub{*client});
}

bool HubUsers::could_know(std::string_view token) const {
  return hub_ && !token.empty() && token.size() <= max_token_length &&
         std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
}

void HubUsers::Hub::make_room() {
  if (questions.size() < max_remembered) return;
  // Strangers' tokens must not push out the users'.
  std::erase_if(questions, [](const auto& entry) {
    return entry.second->answer && entry.second->last_user.empty();
  });
  if (questions.size() > max_remembered * 9 / 10) questions.clear();
}

Async<HubUsers::Answer> HubUsers::user_of(std::string token, std::string peer,
                                          std::function<bool()> given_up) {
  const std::shared_ptr<Hub> hub = hub_;
  if (!hub) co_return std::optional<User>();
  hub->make_room();
  std::shared_ptr<Question>& known = hub->questions[sha256(token)];
  const bool is_new = !known || known->good_until <= real_now();
  // Should the asker be cancelled, the question lapses.
  if (is_new) {
    known = std::make_shared<Question>(Question{.last_user = known ? known->last_user : "",
                                                .good_until = real_now() + 3 * hub_timeout});
  }
  const std::shared_ptr<Question> question = known;
  if (is_new) {
    std::string flow =
        question->last_user.empty() ? std::move(peer) : "user " + question->last_user;
    const Answer answer = co_await ask(hub, token, std::move(flow), std::move(given_up));
    if (answer && *answer) hub->tokens[(*answer)->name] = token;
    if (answer && !*answer && hub->tokens[question->last_user] == token)
      hub->tokens.erase(question->last_user);
    if (answer) question->last_user = answer->value_or(User()).name;
    question->answer = answer;
    question->good_until = real_now() + memory_of(answer);
    question->answered.notify_all();
    if (!std::exchange(hub->is_failing, !answer) && !answer) {
      log::warn("cannot ask JupyterHub", {{"error", answer.error().message}});
    }
  }
  if (!question->answer) co_await question->answered.wait_until(question->good_until);
  co_return question->answer.value_or(Error{"it is slow to answer"});
}

std::optional<std::string> HubUsers::token_to_refresh(const std::string& user) const {
  if (!hub_) return std::nullopt;
  const auto token = hub_->tokens.find(user);
  if (token == hub_->tokens.end() || token->second.empty()) return std::nullopt;
  const auto asked = hub_->questions.find(sha256(token->second));
  const bool is_fresh = asked != hub_->questions.end() && real_now() < asked->second->good_until;
  return is_fresh ? std::nullopt : std::optional(token->second);
}

Duration HubUsers::on_refused(const std::string& peer) {
  refusals_.charge(peer, cost_of_refusal, decltype(refusals_)::longest_wait);
  return refusals_.wait_for(peer);
}

Async<HubUsers::Answer> HubUsers::ask(std::shared_ptr<Hub> hub, std::string token, std::string flow,
                                      std::function<bool()> given_up) {
  const Pending<FairQueue::Turn> pending;
  turns_.wait(flow, real_now() + hub_timeout, pending.callback());
  const auto turn = co_await pending.take_by(never);
  if (!turn || !*turn || (given_up && given_up()))
    co_return Error{"too many tokens are waiting to be checked"};

  net::Request request{.target = "/user"};
  request.headers.add("Authorization", "token " + token);
  const net::SendOptions options{hub_timeout};
  const auto response = co_await hub->client->send(std::move(request), options);
  if (!response) co_return Error{response.error().message};
  co_return read_user(*response);
}

}  // namespace podpool::api
