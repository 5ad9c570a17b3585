#include "core/text.hpp"
#include "subjects/child.hpp"
#include "subjects/children.hpp"
#include "subjects/other_process.hpp"

namespace loadproof::subjects {
namespace {

class Session {
public:
    Session(Program program, Invocation invocation)
        : program_(std::move(program)), invocation_(std::move(invocation)) {}

    std::expected<Hello, Failure> try_to_start() {
        // A forked copy of another process's child is not ours to stop, nor its folder ours to remove.
        if (child_ && !child_->is_ours()) inherited_.push_back(child_.release());
        child_ = std::make_unique<Child>(program_, Child::Input::lines);
        return hear<Hello>(invocation_.time_to_start(), read_hello);
    }

    Hello start() {
        auto hello = try_to_start();
        if (hello) return std::move(*hello);
        throw std::system_error(
            EPROTO, std::generic_category(),
            fmt::format("{} gave no hello ({})", excerpt(invocation_.command.front()), hello.error().detail));
    }

    std::expected<Reply, Failure> ask(const Question& question, const std::string& path) {
        if (!child_ || !child_->is_ours()) start();
        child_->send(request_line(++requests_, question, path));
        Reply reply = TRY(hear<Reply>(invocation_.timeout, [&](std::string_view line) {
            return read_reply(line, requests_, question.quantity);
        }));
        reply.refusal = secrets_.hidden_in(reply.refusal);
        return reply;
    }

private:
    // After any failure the child goes, since what it says next could belong to either request.
    template <class T, class Reader>
    std::expected<T, Failure> hear(std::chrono::milliseconds patience, const Reader& read) {
        Heard<T> heard;
        const auto ended = child_->wait(patience, [&](std::string_view line) {
            heard = read(line);
            if (heard && !*heard) heard = read(secrets_.hidden_in(line));  // The error quotes it.
            return heard.has_value();
        });
        const std::string last_words = child_->last_words();
        if (!heard || !*heard || child_->has_stopped()) child_.reset();

        if (heard && *heard) return std::move(**heard);
        if (heard) return fail(Fault::crash, "{}", heard->error());
        return fail(Fault::crash, "it {}{}", described_end(TRY(ended).value_or(0)), last_words);
    }

    Program program_;
    Invocation invocation_;
    Secrets secrets_{invocation_.command};
    std::unique_ptr<Child> child_;
    std::vector<Child*> inherited_;
    std::uint64_t requests_ = 0;
};

}  // namespace

std::expected<Reply, Failure> ask_adapter_once(Program program, const Invocation& invocation,
                                               const Question& question) {
    Session session(std::move(program), invocation);
    TRY(session.try_to_start());
    return session.ask(question, "");
}

Adapter start_adapter(const Invocation& invocation) {
    auto session = std::make_shared<Session>(Program{invocation.command}, invocation);
    Hello hello = session->start();
    return {.ask = by_path(std::bind_front(&Session::ask, session)), .hello = std::move(hello)};
}

}  // namespace loadproof::subjects
