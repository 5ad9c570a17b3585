// Tokens and passwords, which must reach nothing that is shown, saved or posted.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace loadproof {

// Such as HF_TOKEN, --api-key or "password".
[[nodiscard]] bool is_a_secrets_name(std::string_view name);

// A secret is overwritten with x, so that no length changes.
class Secrets {
public:
    // It knows the values of those in this process's environment, and in that command.
    explicit Secrets(std::span<const std::string> command = {});

    // Those values, and whatever has a secret's form: a well-known kind of token, a URL's password and query, and the
    // value of a variable or flag with a secret's name.
    [[nodiscard]] std::string hidden_in(std::string_view text) const;
    [[nodiscard]] std::vector<std::string> hidden_in(std::span<const std::string> command) const;

private:
    void remember(std::string_view value);

    std::vector<std::string> values_;
};

}  // namespace loadproof
