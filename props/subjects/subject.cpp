#include "subjects/subject.hpp"

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "engines/registry/registry.hpp"
#include "subjects/protocol.hpp"
#include "subjects/trial.hpp"

namespace loadproof::subjects {
namespace {

// The GPUs are read through CUDA, which only another process can be given.
Reply reading_of(const Parts& parts, const Question& question) {
    const cases::Image image = cases::render(question.example);
    const Host host = parts.read_host([&image](const std::string& path) -> SystemText {
        const cases::Node* node = image.node_behind(path.substr(1));
        return node != nullptr ? SystemText(node->head) : std::unexpected(ENOENT);
    });
    const std::optional<Bytes> figure = question.quantity.name == "host_free_bytes" ? host.free : host.total;
    return figure ? Reply{.count = figure->count()} : Reply{.refusal = host.unknown_because};
}

Result<Reply> reply_of(const Parts& parts, const Question& question) {
    if (question.quantity.is_of_a_machine) return reading_of(parts, question);
    const Trial trial(parts, question.example);
    const Estimate estimate = TRY(trial.estimate());
    if (question.quantity.is_a_placement) {
        const cases::Launch launch{.pin_budget = question.example.launch->pin_budget.value_or(0),
                                   .experts = cases::Experts::host};
        const Placement placement = TRY(trial.plan(estimate, launch)).placement;
        return Reply{.residency = Residency{placement.pinned_layers, placement.pageable_layers}};
    }
    Reply reply{.count = answer_of(estimate).count(question.quantity.name)};
    if (!question.quantity.needs_banks || !estimate.banks) return reply;
    for (const BankLayer& layer : estimate.banks->layers) reply.layer_bytes.push_back(layer.bytes.count());
    return reply;
}

}  // namespace

Result<Estimate> reference_estimate(Source& source, const EstimateRequest& request) try {
    return all_engines().front().make()->sized(TRY(estimate_model(source, request)), request);
} catch (const std::bad_alloc&) {
    return out_of_memory();
}

Subject subject_of(const Parts& parts) {
    using enum cases::Format;
    Subject subject{.can = {.formats = {safetensors, gguf, table}}, .parts = parts};
    for (const Quantity& quantity : all_quantities) {
        if (!quantity.needs_gpus && !quantity.is_of_a_machine) subject.can.quantities.push_back(&quantity);
    }
    // The default engine does not draft, and sizes its cache as with flash attention.
    subject.can.without = cases::traits_from({cases::Feature::mtp_drafts, cases::Feature::flash_attention_off});
    subject.ask = [parts](const Question& question) {
        Result<Reply> reply = reply_of(parts, question);
        return reply ? std::move(*reply) : Reply{.refusal = reply.error().message};
    };
    return subject;
}

std::expected<void, std::string> Tolerance::add(std::string_view text) {
    if (text.contains(',') && !text.contains('=')) return std::unexpected(parse_size(text).error());
    for (const std::string_view part : split(text, ',')) {
        const std::size_t equals = part.find('=');
        const std::string_view side = equals == std::string_view::npos ? "" : trimmed(part.substr(0, equals));
        const std::string_view amount = trimmed(part.substr(equals + 1));
        if (!side.empty() && side != "over" && side != "under")
            return std::unexpected(excerpt(side) + " is neither over nor under");

        Margin margin;
        if (amount.ends_with('%')) {
            // A count is whole, so a percentage is read in billionths.
            const auto billionths =
                read_printed_count(std::string(trimmed(amount.substr(0, amount.size() - 1))) + "e7");
            if (!billionths || *billionths >= 1'000'000'000)
                return std::unexpected(excerpt(amount) + " is not a percentage below 100");
            margin.share = static_cast<double>(*billionths) / 1e9;
        } else {
            margin.bytes = TRY(parse_size(amount)).count();
        }
        if (side != "over") under = margin;
        if (side != "under") over = margin;
        states_over = states_over || side != "under";
    }
    return {};
}

}  // namespace loadproof::subjects
