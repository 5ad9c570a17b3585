#include <gtest/gtest.h>

#include "checkpoint/model_location.hpp"
#include "injector.hpp"
#include "render/write_image.hpp"
#include "runner/generation.hpp"
#include "subjects/trial.hpp"

namespace loadproof::faults {
namespace {

using Fault = Injector::Fault;

// A generated checkpoint on disk, sized as the command line does it.
class Written {
public:
    explicit Written(const cases::Case& example)
        : image_(cases::render(example)), request_(subjects::request_for(example, image_)) {
        rewrite();
    }

    void rewrite() {
        cases::write_image(image_, folder_.emplace().path());
        model_ = folder_->path() / image_.named_file;
    }

    [[nodiscard]] Result<Estimate> estimate() const {
        try {
            const Location location = TRY(locate_model(model_));
            EstimateRequest request = request_;
            request.file = location.file;
            return subjects::reference_estimate(*location.source, request);
        } catch (const std::bad_alloc&) {  // As in main.
            return out_of_memory();
        }
    }

private:
    cases::Image image_;
    EstimateRequest request_;
    std::optional<subjects::ScratchFolder> folder_;
    std::string model_;
};

// Small, since the work grows with the square of the number of calls.
std::vector<cases::Case> small_cases() {
    using enum cases::Format;
    const laws::Law source{.name = "faults",
                           .recipe = {.formats = {safetensors, gguf, table}, .health = cases::Recipe::Health::either}};
    std::vector<cases::Case> all;
    for (std::uint64_t index = 0; all.size() < 60; ++index) {
        cases::Case example = runner::generate_case(source, 1, index).example;
        const cases::Image image = cases::render(example);
        if (image.nodes.size() <= 10 && image.tensor_count <= 40 && cases::can_be_written(image))
            all.push_back(std::move(example));
    }
    return all;
}

bool may_refuse_with(const Fault& fault, Code code) {
    if (fault.effect == Effect::shrink_file) return true;
    return fault.effect == Effect::fail && code == (fault.error == ENOMEM ? Code::out_of_memory : Code::io_error);
}

bool says_what_failed(const Refusal& refusal) {
    return std::ranges::any_of(std::array{"open", "read", "list", "look at"}, [&refusal](const char* action) {
        return refusal.message.contains(fmt::format(": cannot {} it: ", action));
    });
}

// Gives how many faults were injected.
std::uint64_t sweep(const cases::Case& example, const Fault& fault) {
    Written written(example);
    const cases::Answer undisturbed = subjects::answer_of(written.estimate());
    for (std::uint64_t nth = 1;; ++nth) {
        std::optional<Injector> injector(std::in_place, fault, nth);
        const Result<Estimate> estimate = written.estimate();
        if (!injector->has_struck()) return nth - 1;
        injector.reset();

        const cases::Answer answer = subjects::answer_of(estimate);
        EXPECT_TRUE(answer == undisturbed || (!estimate && may_refuse_with(fault, estimate.error().code)))
            << "call " << nth << " gave " << (estimate ? "another number" : estimate.error().message);
        if (answer != undisturbed && !estimate && estimate.error().code == Code::io_error) {
            EXPECT_TRUE(says_what_failed(estimate.error())) << estimate.error().message;
        }
        if (fault.effect == Effect::shrink_file) written.rewrite();
    }
}

struct NamedFault {
    const char* name;
    Fault fault;
};

class EveryNth : public testing::TestWithParam<NamedFault> {};

TEST_P(EveryNth, GivesTheSameAnswerOrRefuses) {
    Fault fault = GetParam().fault;
    std::uint64_t injected = 0;
    for (const cases::Case& example : small_cases()) {
        for (const bool lasts : {false, true}) {
            fault.lasts = lasts;
            if (!lasts || fault.effect != Effect::interrupt)
                injected += sweep(example, fault);  // Endless EINTR is a hang by right.
        }
    }
    EXPECT_GT(injected, 50);
}

INSTANTIATE_TEST_SUITE_P(Faults, EveryNth,
                         testing::Values(NamedFault{"open", {Call::open, Effect::fail, EMFILE}},
                                         NamedFault{"stat", {Call::stat, Effect::fail, EACCES}},
                                         NamedFault{"stale_stat", {Call::stat, Effect::fail, ESTALE}},
                                         NamedFault{"denied_stat", {Call::stat, Effect::fail, EPERM}},
                                         NamedFault{"list", {Call::list, Effect::fail, EIO}},
                                         NamedFault{"list_without_memory", {Call::list, Effect::fail, ENOMEM}},
                                         NamedFault{"read", {Call::read, Effect::fail, EIO}},
                                         NamedFault{"allocation", {Call::allocate, Effect::fail, ENOMEM}},
                                         NamedFault{"interrupted_open", {Call::open, Effect::interrupt, EINTR}},
                                         NamedFault{"interrupted_stat", {Call::stat, Effect::interrupt, EINTR}},
                                         NamedFault{"interrupted_read", {Call::read, Effect::interrupt, EINTR}},
                                         NamedFault{"short_read", {Call::read, Effect::short_read}},
                                         NamedFault{"shrinking_file", {Call::read, Effect::shrink_file}}),
                         [](const auto& named) { return named.param.name; });

}  // namespace
}  // namespace loadproof::faults
