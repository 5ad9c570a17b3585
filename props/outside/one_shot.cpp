#include <sys/wait.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "outside/child.hpp"
#include "outside/estimator.hpp"
#include "runner/worker.hpp"

namespace loadproof::outside {
namespace {

// Where a word is just {}, the others are left alone: `python -c` may well have braces of its own.
std::vector<std::string> with_path(std::vector<std::string> command, const std::string& path) {
    const bool has_whole_word = std::ranges::count(command, "{}") > 0;
    for (std::string& word : command) {
        if (has_whole_word && word != "{}") continue;
        for (std::size_t at = word.find("{}"); at != std::string::npos; at = word.find("{}", at + path.size()))
            word.replace(at, 2, path);
    }
    return command;
}

class OneShot final : public Estimator {
public:
    explicit OneShot(Invocation invocation) : invocation_(std::move(invocation)) {}

    std::expected<Reply, laws::Failure> ask(const Question& question) override {
        Child child(with_path(invocation_.command, question.path), Child::Input::none);
        std::set<std::uint64_t> counts;
        std::string noise;
        const auto listen = [&](std::string_view line) {
            const auto count = read_printed_count(line);
            if (count && counts.size() < 2) counts.insert(*count);
            if (!count && !trimmed(line).empty()) noise = excerpt(line);
            return false;
        };
        const int status = TRY(child.wait(invocation_.timeout, listen)).value_or(0);

        if (WIFEXITED(status) && WEXITSTATUS(status) == invocation_.refusal_exit)
            return Reply{.refusal = child.last_line_of_errors()};
        if (status != 0)
            return laws::fail(laws::Fault::crash, "it {}{}", runner::described_end(status), child.last_words());
        if (counts.size() == 1) return Reply{.count = *counts.begin()};
        if (counts.empty())
            return laws::fail(laws::Fault::crash, "it exited 0, but printed {}",
                              noise.empty() ? "nothing" : noise + " and no count on a line of its own");
        return laws::fail(laws::Fault::crash, "it printed more than one count");
    }

private:
    Invocation invocation_;
};

}  // namespace

std::shared_ptr<Estimator> one_shot_estimator(Invocation invocation) {
    return std::make_shared<OneShot>(std::move(invocation));
}

}  // namespace loadproof::outside
