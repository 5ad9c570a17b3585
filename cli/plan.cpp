#include "cli/command.hpp"
#include "cli/flags/model_flags.hpp"
#include "cli/flags/plan_flags.hpp"
#include "cli/variants.hpp"
#include "engines/interface/engine_report.hpp"
#include "report/json_report.hpp"
#include "report/text_report.hpp"
#include "verify/device.hpp"

namespace loadproof::cli {
namespace {

class PlanCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"plan", "Place a model on a machine, and admit or deny the launch",
                "  loadproof plan model.gguf --engine banks --context max\n"
                "  loadproof plan model.gguf --parallel auto --sequence-context 8192\n"
                "  loadproof plan model.gguf --pin-budget 15GiB --device-memory 8GiB --host-memory 32GiB\n"
                "  loadproof plan models/Llama-3.1-8B --device none --host-memory 32GB --json"};
    }

    void declare(Flags& flags) override {
        model_.declare(flags);
        declare_engine(flags, engine_);
        launch_.declare(flags);
    }

    Ending run(Console& console) override {
        const Machine stated = TRY(launch_.stated_machine());
        const ModelQuery query = TRY(model_.query());
        if (query.request.variant == all_variants) return plan_each_variant(console, query, stated);
        const Estimate estimate = TRY(estimate_anywhere(query)).estimate;
        const Machine machine = gpu::complete_by_probing(stated, launch_.device_number());
        const BankPlan plan = TRY(plan_launch(estimate, machine, launch_.launch(model_.cache().launch())));
        return console.report(
            exit_for(tone_of(plan.verdict)),
            [&] {
                const std::string card = launch_.card() ? cards_text({.gpus = {{*launch_.card()}}}) : "";
                return plan_text(estimate, plan, console.palette()) + card + '\n' +
                       verdict_text(plan, console.palette());
            },
            [&](JsonWriter& json) { write_plan(json.field("verdict", name_of(plan.verdict)), estimate, plan); });
    }

private:
    Ending plan_each_variant(Console& console, const ModelQuery& query, const Machine& stated) const {
        const Machine machine = gpu::complete_by_probing(stated, launch_.device_number());
        return report_variants(console, query, [&](const ModelQuery& each) -> std::expected<VariantAnswer, Stop> {
            const Estimate estimate = TRY(estimate_anywhere(each)).estimate;
            const BankPlan plan = TRY(plan_launch(estimate, machine, launch_.launch(model_.cache().launch())));
            const auto settings = plan.placement.cache.and_then([](const Cache& cache) { return cache.settings; });
            return VariantAnswer::of(estimate, plan, settings.transform([](const auto& it) { return it.context; }));
        });
    }

    ModelFlags model_;
    PlanFlags launch_;
    std::string engine_;
};

}  // namespace

std::unique_ptr<Command> plan_command() { return std::make_unique<PlanCommand>(); }

}  // namespace loadproof::cli
