#include "report/secrets.hpp"

#include "draw.hpp"

namespace loadproof::properties {
namespace {

std::string any_secret(std::size_t least = 6, std::size_t most = 9) { return text_of("QRSTU789", least, most); }

std::string a_secrets_name() {
    const std::string ending =
        any_text({"token", "secret", "password", "passwd", "apikey", "accesskey", "credentials"});
    const std::string word = any_text({"key", "pass", "pw", "auth", "hft"});
    return in_any_case(one_in(2) ? any_text({"", "hf", "hf_", "my-"}) + ending : any_text({"a_", "x-api-"}) + word);
}

// Text with {} for a secret.
std::string a_place_for_a_secret() {
    if (one_in(4)) {
        return any_text({"Authorization: Basic {}", "Authorization:  Token {}", "-H Bearer {}", "https://me:{}@host/a",
                         "https://{}@host", "https://host/a@b?{}"});
    }
    if (one_in(4)) return "--" + a_secrets_name() + any_text({" {}", "={}"});
    return a_secrets_name() + any_text({"={}", "=\"{}\"", "='{}'", ": {}", ":{}", "\": \"{}\"", "': '{}'"});
}

RC_GTEST_PROP(Secret, IsOverwrittenAndNothingElseIs, ()) {
    std::string place = a_place_for_a_secret();
    std::string secret = any_secret();
    if (place.ends_with('"')) secret += " 9";
    if (one_in(4)) {
        place = "{}";
        secret =
            one_in(3) ? "sk-" + any_secret(28, 29) : any_text({"hf_", "ghp_", "github_pat_1_"}) + any_secret(30, 31);
    }
    const std::string line = any_text({"", "ran ", "\""}) + place + any_text({"", " then", "\n", "<b>"});
    HOLDS(Secrets().hidden_in(fmt::format(fmt::runtime(line), secret)) ==
          fmt::format(fmt::runtime(line), std::string(secret.size(), 'x')));
}

RC_GTEST_PROP(Secret, IsNotSeenInOtherText, ()) {
    const std::string other = any_text({"tokens", "key", "--key", "cache-key", "sort_key", "monkey", "bypass", "name"});
    const std::string text = any_of<std::string>(
        {other + any_text({"=", ": ", " "}) + any_secret(), a_secrets_name() + ": " + any_secret(1, 5),
         a_secrets_name() + any_text({"=$", " ", ". "}) + any_secret(), "hf_" + any_secret(29, 29),
         "sk-" + any_secret(27, 27), "other_" + any_secret(30, 40), "https://host:8080/a@" + any_secret(),
         "Bearers x"});
    HOLDS(Secrets().hidden_in(text) == text);
}

RC_GTEST_PROP(Secret, OfACommandOrTheEnvironmentIsKnownWhereverItTurnsUp, ()) {
    const std::string secret = any_text({"", "", "/"}) + any_secret(5, 7);
    const std::string hidden(secret.size(), 'x');
    const auto [flag, start] = any_of<std::pair<std::string, std::string>>(
        {{"--" + a_secrets_name(), ""}, {"-u", "me:"}, {"--user", "me:"}, {"env", a_secrets_name() + '='}});
    const std::vector<std::string> command{flag, start + secret, "--token", one_in(2) ? "--verbose" : "{}", "a:b"};
    std::vector<std::string> shown = command;
    shown[1] = start + hidden;
    const Secrets secrets(command);
    HOLDS(secrets.hidden_in(command) == shown);

    // A short one would be met by chance, and a path only says where one is kept.
    const std::string said = secret.size() < 6 || secret.starts_with('/') ? secret : hidden;
    HOLDS(secrets.hidden_in(secret + " and " + secret) == said + " and " + said);
    const Environment environment({{"A_TEST_TOKEN", secret}});
    HOLDS(Secrets().hidden_in("for " + secret) == "for " + said);
}

}  // namespace
}  // namespace loadproof::properties
