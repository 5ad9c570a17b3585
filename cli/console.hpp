#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <functional>
#include <string>
#include <string_view>

#include "core/result.hpp"
#include "report/colour.hpp"
#include "report/json_writer.hpp"
#include "report/secrets.hpp"

namespace loadproof::cli {

enum class Exit : std::uint8_t { yes = 0, no = 1, usage = 2, refused = 3, undecided = 4 };

[[nodiscard]] inline Exit exit_for(Tone tone) {
    return std::array{Exit::yes, Exit::undecided, Exit::no}.at(std::to_underlying(tone));
}

// Ends a command before it has an answer.
struct Stop {
    Stop(Refusal why) : exit(Exit::refused), message(why.message), refusal(std::move(why)) {}
    Stop(Exit code, std::string why) : exit(code), message(std::move(why)) {}

    Exit exit;
    std::string message;
    std::optional<Refusal> refusal;
};

using Ending = std::expected<Exit, Stop>;

[[nodiscard]] inline std::unexpected<Stop> usage_error(std::string message) {
    return std::unexpected(Stop(Exit::usage, std::move(message)));
}

// For what can fail only by the user's flags.
template <class T>
[[nodiscard]] std::expected<T, Stop> as_usage(std::expected<T, std::string> result) {
    if (!result) return usage_error(std::move(result.error()));
    if constexpr (std::is_void_v<T>) {
        return {};
    } else {
        return *std::move(result);
    }
}

// Stdout gets one report, as text or as one JSON object. Everything else goes to stderr.
class Console {
public:
    Console(std::string program, bool wants_json, Secrets secrets);

    // How to run this program again, as a word for a shell.
    [[nodiscard]] const std::string& program() const { return program_; }

    [[nodiscard]] Palette palette() const { return palette_; }

    // Those of this process's words and environment.
    [[nodiscard]] const Secrets& secrets() const { return secrets_; }

    // What a report in text starts with.
    void open_with(std::string text) { opening_ = std::move(text); }

    // Gives `exit`, unless the report could not be written.
    [[nodiscard]] Exit report(Exit exit, const std::function<std::string()>& text,
                              const std::function<void(JsonWriter&)>& fields);
    [[nodiscard]] Exit report(Stop stop);
    [[nodiscard]] Exit print(Exit exit, std::string_view text);

    // A line on stderr, at once.
    static void note(const std::string& text);

    // A line that a terminal overwrites, and that nothing else gets. `line` is only called when it is due.
    void progress(const std::function<std::string()>& line);

    // The same, and a log gets one such line each minute.
    void progress_of_a_long_run(const std::function<std::string()>& line);

private:
    void clear_progress();

    std::string program_;
    bool wants_json_;
    Secrets secrets_;
    std::string opening_;
    bool is_terminal_;
    Palette palette_;
    bool shows_progress_ = false;
    std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();
};

}  // namespace loadproof::cli
