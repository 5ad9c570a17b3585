// The programs that do not end by themselves, and whose memory grows until their context is full.
#pragma once

#include <algorithm>
#include <atomic>
#include <expected>
#include <functional>
#include <memory>
#include <stop_token>

#include "core/immovable.hpp"
#include "rehearse/twin.hpp"
#include "subjects/children.hpp"

namespace loadproof::rehearse {

// One thread fills, and another shows how far that is.
struct Filling {
    std::atomic<std::uint64_t> tokens = 0;
    std::atomic<std::uint64_t> context = 0;  // Zero until the model is loaded.
    std::atomic<std::uint64_t> image_side = 0;
    std::atomic<std::uint64_t> turns = 0;  // Of a chat in each slot.
    std::optional<std::uint64_t> most_turns;
    bool may_cut_the_chat_short = true;
    std::atomic<bool> is_near_its_limit = false;  // That on the real machine's memory.
};

class Server : public Immovable {
public:
    // Returns once the context is full. Throws a std::exception that says why it is not.
    virtual void fill(Filling& filling, const std::stop_token& stop) const = 0;
};

// A projector takes its memory when it meets an image, and more for a larger one. `send` is given a square one, in
// Base64, and throws if the server fails. The largest that the context can hold is tried.
void show_an_image(Filling& filling, const std::function<void(const std::string& image)>& send);

// A square one of that many pixels, in Base64.
[[nodiscard]] std::string black_image(std::uint32_t side);

// Each gives null for any other program. It puts its own on a free loopback port.
[[nodiscard]] std::unique_ptr<Server> as_llama_server(subjects::Program& program);
[[nodiscard]] std::unique_ptr<Server> as_an_openai_server(subjects::Program& program);

// A process that a script has started, and that listens.
struct Listener {
    std::vector<std::string> words;  // Its variables, and then its command.
    unsigned port = 0;
};

// The same for one that runs already, where it is.
[[nodiscard]] std::unique_ptr<Server> llama_server_in(const Listener& listener);
[[nodiscard]] std::unique_ptr<Server> openai_server_in(const Listener& listener);

// Whether it is `vllm serve` or `ft serve`.
[[nodiscard]] bool serves_with_torch(const std::vector<std::string>& command);

// It gets a home and a store of its own in `scratch`, with the twin as its one model. The error is the user's.
[[nodiscard]] std::expected<std::unique_ptr<Server>, std::string> as_ollama(subjects::Program& program,
                                                                            const std::optional<Twin>& twin,
                                                                            const std::filesystem::path& scratch);

// Where the command names that program, be it after a wrapper such as `env` or `nice`.
[[nodiscard]] inline auto word_naming(const std::vector<std::string>& command, std::string_view program) {
    return std::ranges::find_if(command, [program](const std::string& word) {
        const bool sets_a_variable = word.find('=') < word.find('/');
        return !sets_a_variable && std::filesystem::path(word).filename() == program;
    });
}

[[nodiscard]] inline bool is_ollama_serve(const std::vector<std::string>& command) {
    const auto program = word_naming(command, "ollama");
    return command.end() - program > 1 && (program[1] == "serve" || program[1] == "start");
}

}  // namespace loadproof::rehearse
