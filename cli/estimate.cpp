#include "cli/command.hpp"
#include "cli/flags/engine_flags.hpp"
#include "cli/variants.hpp"
#include "report/json_report.hpp"
#include "report/text_report.hpp"

namespace loadproof::cli {
namespace {

class EstimateCommand final : public Command {
public:
    explicit EstimateCommand(const EngineEntry& engine) : launch_(engine) {}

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
        launch_.declare_sizing(flags);
        if (flags.named("--sizes-only") == nullptr) flags.toggle("--sizes-only", sizes_only_, "Read no headers");
        flags.toggle("--layers", lists_layers_, "Also give each layer's weights and cache");
    }

    Ending run(Console& console) override {
        TRY(as_usage(launch_.engine().check_use(nullptr)));
        ModelQuery query = TRY(launch_.query());
        if (query.model.empty()) return usage_error("give a MODEL");
        if (sizes_only_) query.request.depth = Depth::sizes_only;
        const auto estimate_of = [this](const ModelQuery& each) -> Result<Estimate> {
            return launch_.engine().sized(TRY(estimate_anywhere(each)).estimate, each.request);
        };
        if (query.request.variant == all_variants) {
            return report_variants(console, query, [&](const ModelQuery& each) -> std::expected<VariantAnswer, Stop> {
                return VariantAnswer{TRY(estimate_of(each)).weight_bytes};
            });
        }
        const Estimate estimate = TRY(estimate_of(query));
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
    EngineFlags launch_;
    bool sizes_only_ = false;
    bool lists_layers_ = false;
};

}  // namespace

std::unique_ptr<Command> estimate_command(const EngineEntry& engine) {
    return std::make_unique<EstimateCommand>(engine);
}

}  // namespace loadproof::cli
