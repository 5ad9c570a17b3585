#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "subjects/children.hpp"
#include "subjects/protocol.hpp"

namespace loadproof::subjects {

struct Invocation {
    std::vector<std::string> command;
    std::chrono::milliseconds timeout{10'000};
    int refusal_exit = 3;

    // Importing a framework can take far longer than any answer.
    [[nodiscard]] std::chrono::milliseconds time_to_start() const { return 6 * timeout; }
};

// Writes each question's case to a fresh path, since estimators may cache by path, and asks about that.
[[nodiscard]] Ask by_path(std::function<std::expected<Reply, Failure>(const Question&, const std::string& path)> ask);

// What is passed for {}: the folder for safetensors, the first part of a GGUF, the file of a table.
[[nodiscard]] std::string path_within(const cases::Case& example);

// Fills in {context} and the other settings that the question has.
[[nodiscard]] std::vector<std::string> with_settings(std::vector<std::string> command, const Question& question,
                                                     const std::string& path);

// Runs the command once for each question, with the path in the place of {}.
[[nodiscard]] Ask ask_command(Invocation invocation);

// Each starts the program for this one question, which it answers as a command does, or as an adapter.
[[nodiscard]] std::expected<Reply, Failure> ask_command_once(Program program, const Invocation& invocation,
                                                             const Question& question);
[[nodiscard]] std::expected<Reply, Failure> ask_adapter_once(Program program, const Invocation& invocation,
                                                             const Question& question);

struct Adapter {
    Ask ask;
    Hello hello;
};

// Starts the command and hears its hello. Each process that asks gets a child of its own, and a new one after a crash.
[[nodiscard]] Adapter start_adapter(const Invocation& invocation);

}  // namespace loadproof::subjects
