#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "core/interface.hpp"
#include "laws/law.hpp"
#include "outside/protocol.hpp"

namespace loadproof::outside {

struct Invocation {
    std::vector<std::string> command;
    std::chrono::milliseconds timeout{10'000};
    int refusal_exit = 3;

    // Importing a framework can take far longer than any answer.
    [[nodiscard]] std::chrono::milliseconds time_to_start() const { return 6 * timeout; }
};

// Someone else's estimator. The error is its crash or time-out. If it cannot be started, `ask` throws
// std::system_error.
class Estimator : public Interface {
public:
    [[nodiscard]] virtual std::expected<Reply, laws::Failure> ask(const Question& question) = 0;
};

// Runs the command once for each question, with the path in the place of {}.
[[nodiscard]] std::shared_ptr<Estimator> one_shot_estimator(Invocation invocation);

struct Lasting {
    std::shared_ptr<Estimator> estimator;
    Hello hello;
};

// Starts the command and hears its hello. Each process that asks gets a child of its own, and a new one after a crash.
[[nodiscard]] Lasting lasting_estimator(Invocation invocation);

}  // namespace loadproof::outside
