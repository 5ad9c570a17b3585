// Restates common_params_parse_ex and common_models_handler_apply in common/arg.cpp, and the conditions under which
// common_params_fit_impl in common/fit.cpp gives up.

#include <fmt/core.h>

#include "core/text.hpp"
#include "engines/llama_cpp/engine.hpp"
#include "engines/llama_cpp/server/flag_table.hpp"
#include "engines/llama_cpp/server/inherited.hpp"
#include "engines/llama_cpp/server/launch.hpp"
#include "engines/llama_cpp/server/saved_state.hpp"
#include "io/subfolder.hpp"
#include "os/paths.hpp"

namespace loadproof::llama_cpp {
namespace {

std::size_t program_in(std::span<const std::string> words) {
    const std::string_view path = words.front();
    return has_word("llama-server llama-server.exe", path.substr(path.find_last_of(R"(/\)") + 1)) ? 1 : 0;
}

// Older versions had these, and they are still posted. Today's server stops at each.
constexpr auto older_flags = std::to_array<FlagRow>({
    {"--no-mmap --mmap --mlock --direct-io -dio --no-direct-io -ndio", Bearing::adds, Values::none},
    {"--defrag-thold -dt", Bearing::adds},
});

TypedFlag flag_in(std::span<const std::string> words) {
    std::string name = words.front();
    if (name.starts_with("--")) std::ranges::replace(name, '_', '-');
    const FlagRow* row = row_spelt(server_flags(), name);
    return flag_with_its_values(name, row != nullptr ? row : row_spelt(older_flags, name), words);
}

class Reader {
public:
    Reader(Pasted& command, const Inherited& inherited) : command_(&command) {
        declare_cache_flags(ours_, launch_);
        declare_placement_flags(ours_, launch_);
        // What has no rule stays in force, and the plan finds it there.
        for (const InheritedFlag& flag : inherited_flags(inherited)) {
            if (flag.row == nullptr || flag.row->is_handed_over()) continue;
            if (flag.row->other_value && !ours_.take(fmt::format("{}={}", flag.name, flag.value()))) continue;
            flags_.push_back(flag);
            command.variables.erase(flag.source);
        }
        launch_ = {};
        flags_.insert(flags_.end(), command.typed.begin(), command.typed.end());
    }

    void read() && {
        if (std::ranges::any_of(flags_, is_of_an_older_version)) respell();
        for (const TypedFlag& flag : flags_) take(flag);
        take_the_ways_of_drafting();
        add_the_servers_own_fit();
        // The server keeps this much whatever the host has, so a plan may not lower it.
        const SaveLimits usual;
        command_->flags.insert(command_->flags.begin(), {fmt::format("--cache-ram={}", usual.cache_ram),
                                                         fmt::format("--ctx-checkpoints={}", usual.checkpoints)});
        find_the_models();
    }

private:
    static bool is_of_an_older_version(const TypedFlag& flag) {
        const bool lacks_its_value = flag.is("--flash-attn") && flag.values.empty();
        return lacks_its_value || flag.is("--draft-max") || flag.is("--draft-min") ||
               row_spelt(older_flags, flag.name) != nullptr;
    }

    // Such as 32k, which the server reads as 32.
    static bool has_a_value_of_ours(const TypedFlag& flag) {
        const bool takes_numbers =
            flag.is("--ctx-size") || flag.is("--parallel") || flag.is("--n-cpu-moe") || flag.is("--tensor-split");
        return takes_numbers && (has_word("max auto all", flag.value()) || lower_case(flag.value()).ends_with('k') ||
                                 lower_case(flag.value()).ends_with('m'));
    }

    [[nodiscard]] bool has(std::string_view names) const {
        return std::ranges::any_of(flags_, [names](const TypedFlag& flag) { return has_word(names, flag.name); });
    }

    [[nodiscard]] std::string value_of(std::string_view name) const {
        const auto last =
            std::find_if(flags_.rbegin(), flags_.rend(), [name](const TypedFlag& flag) { return flag.is(name); });
        return last == flags_.rend() ? "" : last->value();
    }

    // Empty where this version needs no flag for it.
    [[nodiscard]] Words as_spelt_today(const TypedFlag& flag) const {
        if (flag.is("--flash-attn")) return {flag.name, "on"};
        if (flag.is("--draft-max")) return {"--spec-draft-n-max", flag.value()};
        if (flag.is("--draft-min")) return {"--spec-draft-n-min", flag.value()};
        if (!has_word("--no-mmap --mlock --direct-io -dio", flag.name)) return {};
        if (has("--direct-io -dio")) return {"--load-mode", "dio"};
        if (!has("--mlock")) return {"--load-mode", "none"};
        return {"--load-mode", has("--no-mmap") ? "mlock" : "mmap+mlock"};
    }

    // The plan is of today's spelling. It stays open, since the build that takes the older one has other rules.
    void respell() {
        std::vector<TypedFlag> respelt;
        for (const TypedFlag& flag : flags_) {
            if (!is_of_an_older_version(flag)) {
                respelt.push_back(flag);
                continue;
            }
            const std::string which = flag.is("--flash-attn") ? flag.name + " with no value" : flag.name;
            command_->unplanned.push_back(
                {flag.name, Bearing::adds, which + " is of an older llama.cpp, whose memory may differ"});
            const Words today = as_spelt_today(flag);
            if (!today.empty() && std::ranges::count(respelt, today, &TypedFlag::words) == 0)
                respelt.push_back(flag_in(today));
        }
        flags_ = std::move(respelt);
        for (const TypedFlag& flag : flags_)
            std::ranges::copy(flag.words, std::back_inserter(command_->in_todays_spelling));
    }

    // No rule reads the tokenizer's keys, and the trained length only caps a context that is stated.
    [[nodiscard]] bool is_harmless_override(const TypedFlag& flag) const {
        const bool has_a_context = parse_digits(value_of("--ctx-size")) > 0U;
        return flag.is("--override-kv") &&
               std::ranges::all_of(
                   split(flag.values.empty() ? "?" : std::string_view(flag.values.back()), ','),
                   [&](std::string_view item) {
                       return item.starts_with("tokenizer.") ||
                              (has_a_context && item.contains(".context_length=") && !item.starts_with("glm-dsa."));
                   });
    }

    void take(TypedFlag flag) {
        if (flag.is("--fit") && !flag.values.empty()) {
            fits_by_itself_ = has_word(words_for_on, flag.value());
            if (fits_by_itself_ || has_word(words_for_off, flag.value())) return;
            return command_->faults.push_back(
                fmt::format("{}: {} is not one of on|off", flag.name, excerpt(flag.value())));
        }
        if (flag.is("--spec-default"))
            return command_->flags.push_back(fmt::format("--spec-ngram-mod-n-max={}", DraftArgs().ngram_mod_tokens));
        if (flag.is("--spec-type") && !flag.values.empty()) return;
        if (flag.is("--no-mmproj") || flag.is("--mmproj-auto")) {
            fetches_a_projector_ = flag.is("--mmproj-auto");
            return;
        }
        if (has_a_value_of_ours(flag))
            return command_->faults.push_back(
                fmt::format("{}: llama-server takes only numbers, and not {}", flag.name, excerpt(flag.value())));
        if (is_harmless_override(flag)) {
            std::ranges::copy(flag.words, std::back_inserter(command_->kept));
            return;
        }
        if (flag.is("--gpu-layers") && has_word("auto -1", flag.value())) {
            std::erase_if(command_->flags, [](const std::string& word) { return word.starts_with("--gpu-layers="); });
            launch_.gpu_layers.reset();
            return;
        }
        // Each adds its patterns to those before, so the one with the most layers counts.
        const Count experts = launch_.cpu_expert_layers.value_or(Count());
        const auto layers = parse_digits(flag.value());
        if (flag.is("--n-cpu-moe") && layers && (experts.kind == Count::Kind::all || *layers <= experts.stated)) return;
        if (flag.row != nullptr && flag.row->bearing == Bearing::model && flag.words.empty())
            flag.words = {flag.name, flag.value()};
        command_->sort_out(flag, ours_);
    }

    void take_the_ways_of_drafting() {
        Words types;
        for (const TypedFlag& flag : flags_) {
            if (flag.is("--spec-type") || flag.is("--spec-default"))
                types.push_back(flag.values.empty() ? "ngram-mod" : flag.value());
        }
        if (types.empty()) return;
        command_->sort_out(flag_in(Words{"--spec-type", separated(types, ",")}), ours_);
    }

    // It moves layers only where the command says nothing of where they go.
    void add_the_servers_own_fit() {
        Words& flags = command_->flags;
        if (!fits_by_itself_) {
            std::erase_if(flags, [](const std::string& word) { return word.starts_with("--fit-"); });
            return;
        }
        flags.insert(flags.begin(), {"--fit-target=1024", "--fit-ctx=4096"});
        if (value_of("--ctx-size") == "0") flags.push_back(fmt::format("--fit-ctx={}", UINT32_MAX));
        const bool is_placed = launch_.gpu_layers || launch_.cpu_expert_layers || !launch_.overrides.empty() ||
                               launch_.tensor_split.size() > 1;
        if (!is_placed) flags.emplace_back("--fit");
    }

    // With a repository, the flag for a path names a file in it.
    static std::string named_by(const std::string& repository, const std::string& file, const std::string& url) {
        if (repository.empty()) return url.empty() ? file : url;
        if (!file.empty()) return fmt::format("hf:{}/{}", repository.substr(0, repository.find(':')), file);
        return fmt::format("hf:{}{}", repository, repository.contains(':') ? "" : ":");
    }

    void find_the_models() {
        CommandModels& models = command_->models;
        const std::string repository = value_of("--hf-repo");
        const bool names_a_file_there = !repository.empty() && !value_of("--hf-file").empty();
        models.model =
            named_by(repository, value_of(names_a_file_there ? "--hf-file" : "--model"), value_of("--model-url"));
        const std::string draft = named_by(value_of("--hf-repo-draft"), value_of("--model-draft"), "");
        std::error_code error;
        if (std::filesystem::is_directory(system_path(models.model), error))
            command_->faults.push_back(
                fmt::format("llama-server takes a file, and {} is a folder", excerpt(models.model)));

        // --no-mmproj only keeps -hf from fetching one.
        const std::string projector = named_by("", value_of("--mmproj"), value_of("--mmproj-url"));
        models.takes_its_projector = !repository.empty() && projector.empty() && fetches_a_projector_;
        if (projector.empty() && !fetches_a_projector_) command_->flags.emplace_back("--no-mmproj");

        Words& twinned = command_->with_placeholders;
        twinned = {"-m", "{}"};
        for (const auto& [flag, name] : {std::pair("-md", draft), std::pair("--mmproj", projector)}) {
            if (name.empty()) continue;
            twinned.insert(twinned.end(), {flag, placeholder_of_companion(models.companions.size())});
            models.companions.push_back(name);
        }
        for (const TypedFlag& flag : command_->typed) {
            if (flag.row == nullptr || flag.row->bearing != Bearing::model)
                std::ranges::copy(flag.words, std::back_inserter(twinned));
        }
    }

    Pasted* command_;
    std::vector<TypedFlag> flags_;  // Those that it inherits, and then its own.
    ServerArgs launch_;
    Flags ours_;
    bool fits_by_itself_ = true;
    bool fetches_a_projector_ = true;
};

void interpret(Pasted& command, const Inherited& inherited) { Reader(command, inherited).read(); }

}  // namespace

CommandSyntax command_syntax() { return {server_flags(), program_in, flag_in, interpret}; }

}  // namespace loadproof::llama_cpp
