#include <charconv>

#include "case/whole_model.hpp"
#include "case_file/case_schema.hpp"
#include "cli/command.hpp"
#include "core/text.hpp"
#include "generate/case_gen.hpp"
#include "runner/generation.hpp"
#include "runner/stored_case.hpp"

namespace loadproof::cli {
namespace {

struct Generated {
    std::string path;
    std::string model;
    std::string architecture;
    std::uint64_t parameters = 0;
};

// "8B", "1.5b", "350M" or "1T".
std::optional<std::uint64_t> parameters_in(std::string_view typed) {
    double number = 0;
    const auto [end, error] = std::from_chars(typed.begin(), typed.end(), number);
    const std::string unit = lower_case({end, typed.end()});
    constexpr auto units =
        std::to_array<std::pair<std::string_view, double>>({{"", 1}, {"m", 1e6}, {"b", 1e9}, {"t", 1e12}});
    const auto* found = std::ranges::find(units, unit, &std::pair<std::string_view, double>::first);
    if (error != std::errc() || found == units.end()) return std::nullopt;
    number *= found->second;
    return number >= 1e7 && number <= 1e12 ? std::optional(static_cast<std::uint64_t>(number)) : std::nullopt;
}

class GenerateCommand final : public Command {
public:
    [[nodiscard]] Help help() const override {
        return {"generate", "Write whole models that an engine loads, as sparse files with their cases",
                "  loadproof generate models --count 200\n"
                "  loadproof generate models --format gguf --architecture deepseek2 --parameters 1T\n"
                "  loadproof generate models --architecture qwen3_moe --vocabulary 32000"};
    }

    void declare(Flags& flags) override {
        flags.text("DIR", "PATH", folder_, "A new or empty folder");
        flags.choice<cases::Format>("--format", format_, std::to_array<std::string_view>({"safetensors", "gguf"}),
                                    "Their format (default safetensors)");
        flags.number("--count", count_, {1, 100'000}, "How many (default 1)");
        flags.number("--seed", seed_, {0, Bytes::limit - 1}, "One seed gives the same models (default 1)");
        flags.text(
            "--architecture", "NAME", architecture_,
            "A GGUF's architecture, or a config's model_type, as `list architectures` gives (default: each in turn)");
        const auto take_parameters = [this](const std::string& typed) -> Flags::Taken {
            parameters_ = parameters_in(typed);
            if (parameters_) return {};
            return std::unexpected(excerpt(typed) + " is not a count from 10M to 1T, such as 8B");
        };
        flags.add({"--parameters", "COUNT", "So many to within a quarter, from 10M to 1T (default: mostly tiny)",
                   take_parameters});
        flags.number("--vocabulary", vocabulary_, {cases::smallest_tokenizer, 1U << 20U},
                     "The tokens in each one's tokenizer (default: as drawn)");
    }

    Ending run(Console& console) override {
        if (folder_.empty()) return usage_error("give a DIR to write the models to");
        const std::vector<std::string> names = TRY(architectures());
        std::vector<Generated> all;
        TRY(runner::fill_empty_folder(folder_, [&]() -> Result<void> {
            for (std::uint64_t index = 0; index < count_; ++index) {
                console.progress([&] { return fmt::format("model {} of {}", index + 1, count_); });
                all.push_back(TRY(write(names[index % names.size()], index)));
            }
            return {};
        }));
        std::string text;
        for (const Generated& each : all) text += printable(each.model) + '\n';
        return console.report(
            Exit::yes, [&] { return text; },
            [&](JsonWriter& json) {
                json.objects("models", all, [&](const Generated& each) {
                    json.field("case", each.path).field("model", each.model);
                    json.field("architecture", each.architecture).field("parameters", each.parameters);
                });
            });
    }

private:
    // One that transformers has no class for comes only by name.
    [[nodiscard]] std::expected<std::vector<std::string>, Stop> architectures() const {
        std::vector<std::string> names;
        if (format_ == cases::Format::gguf) {
            for (const cases::Outline& outline : cases::all_outlines()) names.emplace_back(outline.name);
        } else {
            for (const cases::ConfigType& type : cases::all_config_types()) {
                if (!type.has(cases::ConfigType::has_no_class) || !architecture_.empty()) names.emplace_back(type.name);
            }
        }
        // Some architectures have parts of a fixed size, and cannot be as small as the others.
        if (architecture_.empty() && parameters_)
            std::erase_if(names, [this](const std::string& name) {
                return !cases::draw_from(rc::Random(seed_), source_of(name).recipe);
            });
        if (architecture_.empty()) return names;
        if (std::ranges::count(names, architecture_) > 0) return std::vector{architecture_};
        std::ranges::sort(names);
        return usage_error(fmt::format("{} is not one of these for {}: {}", excerpt(architecture_), name_of(format_),
                                       listed(names, names.size())));
    }

    [[nodiscard]] laws::Law source_of(const std::string& architecture) const {
        laws::Law source{
            .name = "generate",
            .recipe = {.formats = {format_}, .cache = cases::Recipe::Cache::sized, .architecture = architecture}};
        source.recipe.whole = cases::Recipe::Whole::only;
        source.recipe.takes_judged_only = true;
        source.recipe.parameters = parameters_;
        return source;
    }

    [[nodiscard]] Result<Generated> write(const std::string& architecture, std::uint64_t index) const {
        cases::Case example = runner::generate_case(source_of(architecture), seed_, index).example;
        example.request = {.cache = cases::CacheRequest{.context = 4096}};
        cases::Body& body = example.decoder->body.value();
        body.has_tokenizer = true;
        cases::give_it_every_extra(example);
        body.vocabulary = vocabulary_.value_or(body.vocabulary);
        cases::fit_to_its_outline(example);

        const std::filesystem::path folder =
            std::filesystem::path(folder_) / fmt::format("{}-{}", architecture, index + 1);
        const cases::CaseFile file{.example = example, .expected = cases::true_answer(example, cases::render(example))};
        return Generated{.path = TRY(runner::keep_in_new_folder(folder, "case.json", cases::case_file_text(file))),
                         .model = TRY(runner::make_checkpoint(example, folder / "checkpoint")),
                         .architecture = architecture,
                         .parameters = cases::parameters_of(example)};
    }

    std::string folder_;
    cases::Format format_ = cases::Format::safetensors;
    std::uint64_t count_ = 1;
    std::uint64_t seed_ = 1;
    std::string architecture_;
    std::optional<std::uint64_t> parameters_;
    std::optional<std::uint64_t> vocabulary_;
};

}  // namespace

std::unique_ptr<Command> generate_command() { return std::make_unique<GenerateCommand>(); }

}  // namespace loadproof::cli
