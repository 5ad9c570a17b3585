#include "report/secrets.hpp"

#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "os/system.hpp"

namespace loadproof {
namespace {

using Pieces = std::vector<std::string_view>;

constexpr std::string_view ends_of_a_word = " \t\r\n\"'`<>";

bool is_part_of_a_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-'; }

std::string_view up_to_any_of(std::string_view text, std::string_view ends) {
    return text.substr(0, text.find_first_of(ends));
}

// The Hub's, GitHub's, and the keys of OpenAI's kind.
bool has_a_tokens_form(std::string_view name) {
    constexpr std::size_t fewest_random_letters = 30;
    const std::string_view last = name.substr(name.find_last_of("_-") + 1);
    const bool is_of_a_known_kind =
        name.starts_with("hf_") || name.starts_with("ghp_") || name.starts_with("github_pat_");
    return (is_of_a_known_kind && last.size() >= fewest_random_letters) ||
           (name.starts_with("sk-") && name.size() > fewest_random_letters);
}

// A value that starts with a dollar sign only names a variable.
void add_value_at(Pieces& found, std::string_view text) {
    const bool is_quoted = text.starts_with('"') || text.starts_with('\'');
    const std::string_view value =
        is_quoted ? up_to_any_of(text.substr(1), text.substr(0, 1)) : up_to_any_of(text, ends_of_a_word);
    if (!value.starts_with('$')) found.push_back(value);
}

// As in a header, YAML or JSON. In "Authorization: Basic …" the secret is the second word.
void add_value_after_a_colon(Pieces& found, std::string_view text) {
    constexpr std::size_t shortest = 6;  // A log has such lines as "EOS token: 2".
    if (text.starts_with('"') || text.starts_with('\'')) text.remove_prefix(1);
    if (!text.starts_with(':')) return;
    text.remove_prefix(std::min(text.find_first_not_of(' ', 1), text.size()));
    const std::string_view first = up_to_any_of(text, ends_of_a_word);
    if (has_word("Basic Bearer Token", first)) text.remove_prefix(std::min(first.size() + 1, text.size()));
    Pieces value;
    add_value_at(value, text);
    if (!value.empty() && value.front().size() >= shortest) found.push_back(value.front());
}

// `url` is what follows the scheme. A user's name with no password may itself be a token.
void add_secrets_of_url(Pieces& found, std::string_view url) {
    const std::string_view authority = up_to_any_of(url, "/?");
    if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
        const std::string_view user = authority.substr(0, at);
        found.push_back(user.substr(user.find(':') + 1));
    }
    if (const std::size_t query = url.find('?'); query != std::string_view::npos)
        found.push_back(url.substr(query + 1));
}

Pieces secrets_by_their_form(std::string_view text) {
    Pieces found;
    while (!text.empty()) {
        const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_part_of_a_name));
        text.remove_prefix(std::max<std::size_t>(name.size(), 1));
        if (name.empty()) continue;
        if (has_a_tokens_form(name)) found.push_back(name);
        if (text.starts_with("://")) add_secrets_of_url(found, up_to_any_of(text.substr(3), ends_of_a_word));
        if (is_a_secrets_name(name)) add_value_after_a_colon(found, text);
        const bool has_a_value = text.starts_with('=') || (text.starts_with(' ') && name.starts_with("--"));
        if ((has_a_value && is_a_secrets_name(name)) || (name == "Bearer" && text.starts_with(' ')))
            add_value_at(found, text.substr(1));
    }
    return found;
}

// Where a word of a command is NAME=VALUE or follows a flag, all the rest of it is the value, blanks too.
std::string_view secret_value_in(std::span<const std::string> command, std::size_t number) {
    const std::string_view word = command[number];
    const auto is_a_name = [](std::string_view name) {
        return std::ranges::all_of(name, is_part_of_a_name) && is_a_secrets_name(name);
    };
    if (number > 0 && command[number - 1].starts_with('-') && is_a_name(command[number - 1]) && !word.starts_with("--"))
        return word.contains("{}") ? "" : word;
    if (number > 0 && has_word("-u --user", command[number - 1]) && word.contains(':') && !word.contains(' '))
        return word.substr(word.find(':') + 1);
    const std::size_t equals = word.find('=');
    return equals != std::string_view::npos && is_a_name(word.substr(0, equals)) ? word.substr(equals + 1) : "";
}

}  // namespace

bool is_a_secrets_name(std::string_view name) {
    const std::string lower = lower_case(name);
    const std::string_view last = std::string_view(lower).substr(lower.find_last_of("_-") + 1);
    const auto ends_so = [last](std::string_view ending) { return last.ends_with(ending); };
    if (last == "key")
        return lower.find_first_not_of('-') + last.size() < lower.size() && !contains_any(lower, "cache sort");
    return has_word("pass pw auth hft", last) ||
           std::ranges::any_of(split("token secret password passwd apikey accesskey authorization credentials", ' '),
                               ends_so);
}

Secrets::Secrets(std::span<const std::string> command) {
    for (const auto& [name, value] : environment()) {
        const std::string variable = fmt::format("{}={}", name, value);
        remember(secret_value_in({&variable, 1}, 0));
    }
    for (std::size_t number = 0; number < command.size(); ++number) {
        remember(secret_value_in(command, number));
        for (const std::string_view secret : secrets_by_their_form(command[number])) remember(secret);
    }
}

void Secrets::remember(std::string_view value) {
    constexpr std::size_t shortest = 6;  // A shorter one would be met by chance.
    if (value.size() >= shortest && !value.starts_with('/')) values_.emplace_back(value);
}

std::string Secrets::hidden_in(std::string_view text) const {
    std::string hidden(text);
    const auto overwrite = [&hidden](std::size_t at, std::size_t length) { hidden.replace(at, length, length, 'x'); };
    for (const std::string_view secret : secrets_by_their_form(text))
        overwrite(static_cast<std::size_t>(secret.data() - text.data()), secret.size());
    for (const std::string& value : values_) {
        for (std::size_t at = text.find(value); at != std::string_view::npos; at = text.find(value, at + 1))
            overwrite(at, value.size());
    }
    return hidden;
}

std::vector<std::string> Secrets::hidden_in(std::span<const std::string> command) const {
    std::vector<std::string> words;
    for (std::size_t number = 0; number < command.size(); ++number) {
        std::string& word = words.emplace_back(hidden_in(command[number]));
        const std::size_t length = secret_value_in(command, number).size();
        word.replace(word.size() - length, length, length, 'x');
    }
    return words;
}

}  // namespace loadproof
