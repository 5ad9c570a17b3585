#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/bytes.hpp"

namespace loadproof::cli {

// A command's flags as plain data. Only main.cpp hands them to CLI11, which is slow to compile.
class Flags {
public:
    using Taken = std::expected<void, std::string>;

    struct Flag {
        std::string name;        // Without dashes, it is positional.
        std::string value_name;  // Empty for a switch.
        std::string help;
        std::function<Taken(const std::string&)> take;
        bool repeats = false;
    };

    void add(Flag flag) { flags_.push_back(std::move(flag)); }
    void toggle(std::string name, bool& target, std::string help);
    void text(std::string name, std::string value_name, std::string& target, std::string help);
    void texts(std::string name, std::string value_name, std::vector<std::string>& target, std::string help);
    void size(std::string name, std::optional<Bytes>& target, std::string help);
    void number(std::string name, std::optional<std::uint64_t>& target, std::pair<std::uint64_t, std::uint64_t> range,
                std::string help);
    void seconds(std::string name, std::optional<std::chrono::milliseconds>& target, std::string help);

    // The words after "--" are a command of the user's, which no flag parser may look at.
    void trailing_command(std::optional<std::vector<std::string>>& target) { trailing_command_ = &target; }
    [[nodiscard]] std::optional<std::vector<std::string>>* trailing_command() const { return trailing_command_; }

    template <class Value>
    using Choices = std::vector<std::pair<std::string_view, Value>>;

    template <class Target, class Value>
    void choice(const std::string& name, Target& target, const Choices<Value>& choices, const std::string& help) {
        std::string words;
        for (const auto& [word, value] : choices) words.append(words.empty() ? "" : "|").append(word);
        const auto take = [&target, words, choices](const std::string& typed) -> Taken {
            for (const auto& [word, value] : choices) {
                if (word != typed) continue;
                target = value;
                return {};
            }
            return std::unexpected(fmt::format("\"{}\" is not one of {}", typed, words));
        };
        add({.name = name, .value_name = words, .help = help, .take = take});
    }

    [[nodiscard]] const std::vector<Flag>& all() const { return flags_; }

private:
    std::vector<Flag> flags_;
    std::optional<std::vector<std::string>>* trailing_command_ = nullptr;
};

}  // namespace loadproof::cli
