#include "cli/command.hpp"
#include "cli/flags/model_flags.hpp"
#include "cli/variants.hpp"
#include "report/json_report.hpp"
#include "report/text_report.hpp"

namespace loadproof::cli {
namespace {

class EstimateCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"estimate", "Size a checkpoint without loading it",
                "  loadproof estimate models/Qwen3-30B-A3B\n"
                "  loadproof estimate model-00001-of-00003.gguf --layout compact --json\n"
                "  loadproof estimate model.gguf --context 32768 --parallel 4 --cache-type-k q8_0\n"
                "  loadproof estimate hf:openai/gpt-oss-20b\n"
                "  loadproof estimate a-clone-without-weights --sizes-only\n"
                "  loadproof estimate model.gguf --with mmproj-f16.gguf\n"
                "  loadproof estimate --table layers.json"};
    }

    void declare(Flags& flags) override {
        model_.declare(flags);
        declare_engine(flags, engine_);
        flags.toggle("--layers", lists_layers_, "Also give each layer's weights and cache");
    }

    Ending run(Console& console) override {
        if (model_.cache().grow() != Grow::nothing)
            return usage_error("what fits depends on a machine: --context max and --parallel auto go with plan");
        const ModelQuery query = TRY(model_.query());
        if (query.request.variant == all_variants) {
            return report_variants(console, query, [](const ModelQuery& each) -> std::expected<VariantAnswer, Stop> {
                return VariantAnswer{TRY(estimate_anywhere(each)).estimate.weight_bytes};
            });
        }
        const Estimate estimate = TRY(estimate_anywhere(query)).estimate;
        if (lists_layers_ && !estimate.breakdown) return usage_error("--layers cannot go with --sizes-only or --table");
        return console.report(
            Exit::yes,
            [&] { return estimate_text(estimate, console.palette()) + (lists_layers_ ? layers_text(estimate) : ""); },
            [&](JsonWriter& json) {
                write_estimate(json, estimate);
                if (lists_layers_) write_layers(json, estimate);
            });
    }

private:
    ModelFlags model_;
    std::string engine_;
    bool lists_layers_ = false;
};

}  // namespace

std::unique_ptr<Command> estimate_command() { return std::make_unique<EstimateCommand>(); }

}  // namespace loadproof::cli
