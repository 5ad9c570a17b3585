// `estimate`, `plan` and `verify`, for any engine but `banks`.
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "cli/flags/gpu_flags.hpp"
#include "cli/variants.hpp"
#include "cli/words.hpp"
#include "engines/interface/engine_report.hpp"
#include "engines/registry/registry.hpp"
#include "io/interrupt.hpp"
#include "machine/host_probe.hpp"
#include "query/model_query.hpp"
#include "report/json_report.hpp"
#include "report/text_report.hpp"
#include "verify/footprint_check.hpp"

namespace loadproof::cli {
namespace {

// The model is healthy, since it has been estimated. Safetensors may lack a config, and then no rule can be chosen.
bool is_for_want_of_a_rule(const Refusal& refusal, const Estimate& estimate) {
    if (refusal.is_the_engines_own) return false;
    const bool lacks_a_config = refusal.code == Code::incomplete_metadata || refusal.code == Code::missing_file;
    return refusal.code == Code::unsupported || (lacks_a_config && estimate.format == Format::safetensors);
}

class EngineCommand : public Command {
public:
    explicit EngineCommand(const EngineEntry& entry) : entry_(&entry), engine_(entry.make()) {}

    void declare(Flags& flags) override {
        flags.text("MODEL", "PATH", query_.model,
                   "A model's file or folder, hf:owner/name[@revision][/path|:QUANT], ollama:name[:tag] or a URL");
        flags.text("--variant", "NAME", query_.request.variant,
                   "Which of several in a folder, such as Q4_K_M; all for a table of each");
        flags.texts("--with", "FILE", query_.companions, "Add a projector or a draft model");
        flags.seconds("--http-timeout", query_.http_timeout, "How long a server may stay silent (default 10)");
        declare_engine(flags, name_);
        engine_->declare_sizing(flags);
    }

protected:
    [[nodiscard]] Help help_for(std::string_view command, std::string_view summary, std::string_view words) const {
        return {command, summary, fmt::format("  loadproof {} --engine {} {}", command, entry_->name, words)};
    }

    [[nodiscard]] const EngineEntry& entry() const { return *entry_; }
    [[nodiscard]] Engine& engine() const { return *engine_; }
    [[nodiscard]] ModelQuery& query() { return query_; }
    [[nodiscard]] const ModelQuery& query() const { return query_; }
    [[nodiscard]] bool is_engine_named() const { return !name_.empty(); }

    [[nodiscard]] std::expected<EstimatedModel, Stop> estimate_for(std::size_t gpus) {
        if (query_.model.empty()) return usage_error("give a MODEL");
        if (std::string misuse = engine_->misuse(gpus); !misuse.empty()) return usage_error(std::move(misuse));
        query_.announce_wait = Console::note;
        return TRY(estimate_anywhere(query_));
    }

    [[nodiscard]] bool wants_all_variants() const {
        return query_.request.variant == all_variants && !query_.model.empty();
    }

    // `answer` finds each variant in turn as this command's own model.
    Ending answer_each_variant(Console& console, const std::function<std::expected<VariantAnswer, Stop>()>& answer) {
        const ModelQuery whole = query_;
        return report_variants(console, whole, [&](const ModelQuery& each) {
            query_ = each;
            return answer();
        });
    }

private:
    const EngineEntry* entry_;
    std::unique_ptr<Engine> engine_;
    ModelQuery query_;
    std::string name_;
};

class EngineEstimate final : public EngineCommand {
public:
    using EngineCommand::EngineCommand;

    [[nodiscard]] Help help() const override {
        return help_for("estimate", "Size a checkpoint and the cache that an engine gives it", "MODEL");
    }

    void declare(Flags& flags) override {
        EngineCommand::declare(flags);
        flags.toggle("--sizes-only", sizes_only_, "Read no headers; Git LFS pointers count at the size they declare");
    }

    Ending run(Console& console) override {
        if (sizes_only_) query().request.depth = Depth::sizes_only;
        if (wants_all_variants()) {
            return answer_each_variant(console, [this]() -> std::expected<VariantAnswer, Stop> {
                return VariantAnswer{TRY(estimate_for(0)).estimate.weight_bytes};
            });
        }
        const Estimate estimate = TRY(engine().sized(TRY(estimate_for(0)).estimate));
        return console.report(
            Exit::yes, [&] { return estimate_text(estimate, console.palette()); },
            [&](JsonWriter& json) { write_estimate(json, estimate); });
    }

private:
    bool sizes_only_ = false;
};

class EngineLaunch : public EngineCommand {
public:
    using EngineCommand::EngineCommand;

    void declare(Flags& flags) override {
        EngineCommand::declare(flags);
        engine().declare_launch(flags);
        gpus_.declare(flags);
        flags.size_with_a_unit("--host-memory", host_memory_, "The host's free memory (default: probed)");
    }

protected:
    [[nodiscard]] const GpuFlags& gpus() const { return gpus_; }
    [[nodiscard]] const Estimate& estimate() const { return model_.estimate; }

    [[nodiscard]] std::expected<EnginePlan, Stop> plan_on(const std::vector<ledger::Gpu>& gpus, bool is_real) {
        model_ = TRY(estimate_for(gpus.size()));
        Site site{.gpus = {gpus.begin(), gpus.end()},
                  .model_folder = model_.local_folder(),
                  .remote_folder = model_.remote_folder(),
                  .is_imagined = !is_real && gpus_.are_stated(),
                  .inherited = Inherited::from_this_process()};
        const Host host = probe_host();
        site.set_host(host, is_real && host_memory_ ? std::min(host.free, host_memory_) : host_memory_);

        Result<EnginePlan> planned = engine().plan(model_.estimate, site);
        if (!planned && !is_engine_named() && is_for_want_of_a_rule(planned.error(), model_.estimate))
            planned = engine().plan_weights_alone(model_.estimate, site, planned.error().message);
        return TRY(std::move(planned));
    }

    // Empty unless it would settle the plan.
    [[nodiscard]] Words rehearsal_of(const EnginePlan& planned) const {
        if (planned.rehearsal.empty()) return {};
        Words words{"loadproof", "rehearse", query().model};
        if (!query().request.variant.empty()) words.insert(words.end(), {"--variant", query().request.variant});
        for (const std::string& companion : query().companions) words.insert(words.end(), {"--with", companion});
        std::ranges::move(gpus_.words(), std::back_inserter(words));
        words.emplace_back("--");
        words.insert(words.end(), planned.rehearsal.begin(), planned.rehearsal.end());
        return words;
    }

private:
    GpuFlags gpus_;
    std::optional<Bytes> host_memory_;
    EstimatedModel model_;
};

class EnginePlanning final : public EngineLaunch {
public:
    using EngineLaunch::EngineLaunch;

    [[nodiscard]] Help help() const override {
        return help_for("plan", "Place a model on GPUs as an engine would, and give the command", entry().example);
    }

    Ending run(Console& console) override {
        const std::vector<ledger::Gpu> cards = TRY(gpus().stated_or_real());
        if (wants_all_variants()) {
            return answer_each_variant(console, [&]() -> std::expected<VariantAnswer, Stop> {
                const EnginePlan planned = TRY(plan_on(cards, false));
                return VariantAnswer::of(estimate(), planned.plan,
                                         planned.context > 0 ? std::optional(planned.context) : std::nullopt);
            });
        }
        const EnginePlan planned = TRY(plan_on(cards, false));
        const Words rehearsal = console.secrets().hidden_in(rehearsal_of(planned));
        return console.report(
            exit_for(tone_of(planned.plan.verdict)),
            [&] {
                const std::string next = rehearsal.empty() ? "" : "\nTo settle it:\n" + command_line(rehearsal);
                return planned.text(console.palette()) + next;
            },
            [&](JsonWriter& json) {
                planned.write(json.field("verdict", name_of(planned.plan.verdict)));
                if (!rehearsal.empty()) json.field("rehearse", rehearsal);
            });
    }
};

class EngineVerify final : public EngineLaunch {
public:
    using EngineLaunch::EngineLaunch;

    [[nodiscard]] Help help() const override {
        return help_for("verify", "Allocate an engine's footprint on this machine's GPUs", "MODEL");
    }

    Ending run(Console& console) override {
        const auto real = gpu::survey_real_gpus();
        std::optional<EnginePlan> planned;
        if (real) planned = TRY(plan_on(TRY(gpus().within(real->gpus)), true));
        if (!real) TRY(estimate_for(most_gpus));  // A fault in the model or the flags outranks the missing GPU.
        defer_interrupts();
        const gpu::FootprintCheck check =
            real ? gpu::check_footprint(planned->plan) : gpu::FootprintCheck::of(real.error());
        return console.report(
            exit_for(tone_of(check.conclusion)),
            [&] {
                const std::string plan = planned ? planned->text(console.palette()) + '\n' : "";
                return plan + gpu::footprint_check_text(check, console.palette());
            },
            [&](JsonWriter& json) {
                gpu::write_footprint_check(json, check);
                if (planned) planned->write(json);
            });
    }
};

}  // namespace

void declare_engine(Flags& flags, std::string& name) {
    const std::string names = fmt::to_string(fmt::join(engine_names(), "|"));
    const auto take = [&name, names](const std::string& typed) -> Flags::Taken {
        name = typed;
        if (typed == banks_engine || engine_named(typed) != nullptr) return {};
        return std::unexpected("the engines are " + names);
    };
    flags.add(
        {"--engine", names, "Whose memory it is (default: by the model and flags); each has its own --help", take});
}

std::unique_ptr<Command> estimate_command(const EngineEntry& engine) {
    return std::make_unique<EngineEstimate>(engine);
}

std::unique_ptr<Command> plan_command(const EngineEntry& engine) { return std::make_unique<EnginePlanning>(engine); }

std::unique_ptr<Command> verify_command(const EngineEntry& engine) { return std::make_unique<EngineVerify>(engine); }

}  // namespace loadproof::cli
