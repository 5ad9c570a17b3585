#include "cli/flags/subject_flags.hpp"

#include "cli/installed_engine.hpp"
#include "core/text.hpp"
#include "laws/judged_laws.hpp"
#include "laws/launch_laws.hpp"
#include "laws/quantity_laws.hpp"
#include "rehearse/judges.hpp"
#include "rehearse/machine/machine_subject.hpp"
#include "rehearse/rehearsed_subject.hpp"
#include "remote/libcurl.hpp"
#include "report/secrets.hpp"
#include "runner/replay.hpp"
#include "runner/stored_case.hpp"
#include "subjects/children.hpp"
#include "subjects/planted/planted.hpp"
#include "subjects/serving.hpp"

namespace loadproof::cli {
namespace {

using subjects::Judge;

// Braces mean other things in a script, so only a plain argument is looked at, and it is never refused.
void note_unknown_placeholders(std::string_view word) {
    if (word.contains(' ')) return;
    for (std::size_t open = word.find('{'); open != std::string_view::npos; open = word.find('{', open + 1)) {
        const std::string_view name = word.substr(open + 1, word.find('}', open) - open - 1);
        if (!name.empty() && word.contains('}') && std::ranges::count(subjects::setting_names, name) == 0)
            Console::note(fmt::format("{{{}}} is no placeholder, and is passed as it is", name));
    }
}

void note_untold_settings(cases::Case example, const subjects::Capabilities& can) {
    if (example.manifest() == nullptr || !example.request.cache) return;
    if (std::ranges::none_of(can.quantities, &subjects::Quantity::needs_a_cache)) return;
    example.serving = example.serving.value_or(can.serving);
    const subjects::Question question{example, subjects::quantity_named("cache_bytes")};
    const std::vector<subjects::Setting> own = subjects::settings_of(question);
    subjects::leave_out(can.without, example);
    for (std::size_t at = 0; const subjects::Setting& asked : subjects::settings_of(question)) {
        if (const std::string text = own.at(at++).text(); text != asked.text())
            Console::note(
                fmt::format("the case has {0} {1}, but the estimator is not told {{{0}}}, so it is asked about {2}",
                            asked.name, text, asked.text()));
    }
}

// A finding is made to be posted. A variable's secret is left to the shell of whoever replays it.
std::string without_secrets(const std::vector<std::string>& command) {
    std::string line;
    for (const std::string& word : Secrets(command).hidden_in(command)) {
        const std::string name = word.substr(0, word.find('='));
        const bool is_a_variable =
            name != word && name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == std::string::npos;
        line += is_a_variable && is_a_secrets_name(name) ? fmt::format(R"( {0}="${0}")", name) : ' ' + shell_word(word);
    }
    return line;
}

}  // namespace

void SubjectFlags::declare_planted(Flags& flags) {
    const auto take = [this](const std::string& name) -> Flags::Taken {
        if (const subjects::PlantedBug* bug = subjects::planted_bug_named(name)) {
            parts_ = bug->parts;
            planted_ = name;
            return {};
        }
        std::vector<std::string> names;
        for (const subjects::PlantedBug& bug : subjects::planted_bugs()) names.emplace_back(bug.name);
        return std::unexpected(fmt::format("{} is not one of {}", excerpt(name), listed(names, names.size())));
    };
    flags.add({"--planted", "BUG", "Use the reference with a known bug planted in it, such as own_files_only", take});
}

void SubjectFlags::declare(Flags& flags) {
    declare_planted(flags);
    flags.text("--judge", "PROGRAM", judge_,
               "Hold our rules to the real engine: llama-server, llama_cpp_judge, vllm, adapters/vllm/judge or ft");
    flags.text("--record", "DIR", record_, "Keep each judged launch there as a case, with what the engine did");
    flags.toggle("--all-laws", wants_all_laws_, "Every law that applies to the subject, and not only its usual ones");
    flags.trailing_command(command_);
    terms_.declare(flags);
    const auto take_tolerance = [this](const std::string& typed) {
        return tolerance_.add(tolerance_words_.emplace_back(typed));
    };
    flags.add(
        {"--tolerance", "MARGIN", "For an estimator that rounds: 1%, 4KiB, or over=1%,under=0", take_tolerance, true});
    flags.number("--refusal-exit", refusal_exit_, {1, 255}, "The exit code by which it refuses (default 3)");
    flags.seconds("--timeout", timeout_,
                  "How long one answer may take (default 10; 120 to rehearse, or 900 with torch)");
    flags.toggle("--lasting", is_lasting_, "The command is one lasting process that speaks JSON lines");
    flags.toggle("--rehearse", rehearses_,
                 "The command is an engine: run it on virtual GPUs, and see that it finishes");
    flags.toggle("--strict", is_strict_, "Hold device_bytes and fits to the peak of the installed engine's rehearsal");
}

std::optional<Judge> SubjectFlags::judge_of_launches() const {
    const std::filesystem::path program = std::filesystem::path(judge_).filename();
    if (program == "ft") return Judge::freetoken;
    if (program == "vllm") return Judge::vllm_serve;
    if (judge_.contains("llama-server")) return Judge::llama_server;
    return terms_.engine() == "vllm" && !judge_.empty() ? std::optional(Judge::vllm_on_meta) : std::nullopt;
}

bool SubjectFlags::rehearses_torch() const {
    if (rehearses_ && command_) return rehearse::serves_with_torch(*command_);
    return judge_of_launches() == Judge::freetoken || judge_of_launches() == Judge::vllm_serve;
}

// Torch's engines compile their kernels the first time that they meet a shape.
std::chrono::milliseconds SubjectFlags::time_to_rehearse() const {
    if (rehearses_torch()) return timeout_.value_or(std::chrono::seconds(900));
    return timeout_.value_or(std::chrono::seconds(rehearses_ ? 120 : 30));
}

subjects::Invocation SubjectFlags::invocation() const {
    subjects::Invocation invocation{.command = command_.value_or(std::vector<std::string>())};
    invocation.timeout = rehearses_ ? time_to_rehearse() : timeout_.value_or(invocation.timeout);
    if (refusal_exit_) invocation.refusal_exit = static_cast<int>(*refusal_exit_);
    return invocation;
}

std::chrono::milliseconds SubjectFlags::patience() const {
    const std::chrono::milliseconds own = runner::Isolation().patience;
    if (judges_launches()) return own + time_to_rehearse() + std::chrono::minutes(3);
    if (is_strict_) return own + rehearse::Limits().time + (3 * invocation().time_to_start());
    return asks_another_process() ? own + (3 * invocation().time_to_start()) : timeout_.value_or(own);
}

std::expected<void, Stop> SubjectFlags::check_usage(const cases::CaseFile* stored) const {
    if (!record_.empty() && !judges_launches()) return usage_error("--record goes with a --judge of launches");
    if (command_ && terms_.engine() && !engine_named(*terms_.engine())->needs_cuda)
        return usage_error("another estimator's cache and fit are held to llama.cpp or vllm");
    if (!command_) {
        if (!terms_.is_any_given() && !is_lasting_ && !rehearses_ && !is_strict_ && !refusal_exit_ &&
            tolerance_words_.empty())
            return {};
        return usage_error("these flags describe another estimator: give its command after --, as in -- ./estimate {}");
    }
    if (command_->empty()) return usage_error("give the estimator's command after --");
    if (!planted_.empty() || !judge_.empty()) return usage_error("--planted and --judge cannot go with a command");
    if (rehearses_ && (is_lasting_ || is_strict_ || terms_.names_a_quantity()))
        return usage_error("--rehearse runs an engine, and goes with no --quantity, --lasting or --strict");
    const bool takes_a_path =
        std::ranges::any_of(*command_, [](const std::string& word) { return word.contains("{}"); });
    if (terms_.asks_about_a_machine() || (stored != nullptr && stored->example.machine() != nullptr)) return {};
    if (takes_a_path || is_lasting_ || (rehearses_ && rehearse::is_ollama_serve(*command_))) return {};
    return usage_error(
        "the command has no {} for the checkpoint's path; for one that speaks JSON lines, give --lasting");
}

std::expected<std::vector<laws::Law>, Stop> SubjectFlags::laws_of_the_judge() const {
    const std::optional<Judge> judge = judge_of_launches();
    const std::string_view engine = judge ? engine_judged_by(*judge) : "llama.cpp";
    if (terms_.engine() && terms_.engine() != engine)
        return usage_error(fmt::format("{} is no judge of {}", excerpt(judge_), *terms_.engine()));
    if (!judge) return laws::judged_laws(laws::start_judge(judge_));
    const auto record = [folder = record_](const cases::Case& example, const cases::Observation& observed,
                                           std::string name_of_the_judge) {
        const std::string text =
            cases::case_file_text({.judged_by = std::move(name_of_the_judge),
                                   .observed = observed,
                                   .example = example,
                                   .expected = cases::true_answer(example, cases::render(example))});
        const std::string name = example.decoder ? example.decoder->architecture : "model";
        std::filesystem::create_directories(folder);
        runner::replace_whole_file(fmt::format("{}/{}-{:016x}.json", folder, name, std::hash<std::string>()(text)),
                                   text);
    };
    const rehearse::Limits limits{time_to_rehearse(), TRY(usual_ram_limit())};
    return laws::launch_laws(*judge,
                             judge == Judge::vllm_on_meta ? laws::observe_through(judge_)
                                                          : rehearse::observe_by_rehearsal(*judge, judge_, limits),
                             record_.empty() ? laws::Record() : record);
}

std::expected<SubjectFlags::Setup, Stop> SubjectFlags::setup(const cases::CaseFile* stored) {
    TRY(check_usage(stored));
    if (asks_another_process() && !adapter_) subjects::adopt_orphans();
    Setup setup = command_ ? TRY(setup_of_command(stored)) : Setup{.subject = subjects::subject_of(parts_)};
    if (!judge_.empty()) {
        setup.properties = runner::properties_of(setup.subject, TRY(laws_of_the_judge()));
        return setup;
    }
    const laws::Reach reach = wants_all_laws_ ? laws::Reach::all_that_apply : laws::Reach::usual;
    setup.properties = runner::properties_of(setup.subject, laws::laws_for(setup.subject, reach));
    if (!command_ && terms_.engine())
        std::erase_if(setup.properties,
                      [this](const runner::Property& each) { return each.engine != terms_.engine(); });
    if (!command_ && !libcurl()) {
        std::erase_if(setup.properties, [](const runner::Property& each) { return each.name.starts_with("remote."); });
        if (stored == nullptr) Console::note("libcurl cannot be loaded, so the laws of remote models are left out");
    }
    if (stored != nullptr && !command_)
        setup.properties.insert(setup.properties.begin(), runner::stored_answer_property(parts_, *stored));
    return setup;
}

std::expected<SubjectFlags::Setup, Stop> SubjectFlags::setup_of_command(const cases::CaseFile* stored) {
    if (is_lasting_ && !adapter_) {
        adapter_ = subjects::start_adapter(invocation());
        for (const std::string& word : adapter_->hello.not_understood)
            Console::note(fmt::format("the hello's {} is no format or quantity that can be asked", excerpt(word)));
    }
    TermsFlags flags = terms_;
    if (rehearses_) flags.ask_for_a_rehearsal();
    if (rehearses_torch()) flags.unless_one_is_named_take("vllm");
    if (stored != nullptr) flags.fill_in_from(stored->example, stored->law);
    Setup setup{.subject = {.can = TRY(flags.capabilities(adapter_ ? &adapter_->hello : nullptr)),
                            .ask = adapter_ ? adapter_->ask : subjects::ask_command(invocation())}};
    setup.subject.ask = rehearse::also_about_machines(std::move(setup.subject.ask), invocation(), is_lasting_);
    subjects::Capabilities& can = setup.subject.can;
    can.tolerance = tolerance_;
    setup.left_out = can.without;
    TRY(keep_to_its_settings(can));
    if (stored != nullptr) note_untold_settings(stored->example, can);
    if (rehearses_) setup.subject.ask = rehearse::ask_by_rehearsal(invocation(), TRY(usual_ram_limit()));
    if (is_strict_) TRY(hold_to_the_installed_engine(can));
    if (!adapter_) return setup;
    setup.estimator = trimmed(adapter_->hello.name + ' ' + adapter_->hello.version);
    setup.not_understood = adapter_->hello.not_understood;
    return setup;
}

// A setting that the subject is not told is not varied.
std::expected<void, Stop> SubjectFlags::keep_to_its_settings(subjects::Capabilities& can) const {
    if (std::ranges::none_of(can.quantities, &subjects::Quantity::needs_a_cache) && adapter_) return {};
    if (adapter_) {
        const std::vector<std::string_view> usual{"parallel", "cache_type_k", "cache_type_v", "ubatch_size"};
        can.without |= subjects::traits_beyond(adapter_->hello.settings.value_or(usual));
        return {};
    }
    // A script that has the path pasted into it is the user's wrapper, and not the estimator.
    const auto is_a_script = [](const std::string& word) { return word.contains("{}") && word.contains(' '); };
    if (std::ranges::count(*command_, "{}") == 0 && std::ranges::any_of(*command_, is_a_script))
        can.without |= cases::traits_from({cases::Feature::quote_in_folder});

    std::vector<std::string_view> told;
    for (const std::string_view name : subjects::setting_names) {
        const auto has_it = [name](const std::string& word) { return word.contains(fmt::format("{{{}}}", name)); };
        if (std::ranges::any_of(*command_, has_it)) told.emplace_back(name);
    }
    const subjects::Quantity& quantity = *can.quantities.front();
    if (!quantity.needs_a_cache) return {};
    can.without |= subjects::traits_beyond(told);
    for (const std::string& word : *command_) note_unknown_placeholders(word);
    if (rehearses_) return {};
    if (std::ranges::count(told, "context") == 0)
        return usage_error(fmt::format("{} depends on the context, so put {{context}} in the command", quantity.name));
    if ((quantity.name == "fits") == (std::ranges::count(told, "device_memory") > 0)) return {};
    return usage_error(quantity.name == "fits" ? "fits depends on the GPUs, so put {device_memory} in the command"
                                               : "{device_memory} goes with --quantity fits");
}

std::vector<std::string> SubjectFlags::own_files() const {
    std::vector<std::string> files{judge_};
    for (const std::string& word : invocation().command)
        files.push_back(word.substr(word.starts_with('-') ? word.find('=') + 1 : 0));
    return files;
}

std::string SubjectFlags::replay_words() const {
    std::string words = planted_.empty() ? terms_.replay_words(wants_all_laws_) : " --planted " + planted_;
    if (!judge_.empty())
        words += fmt::format(" --engine {} --judge {}",
                             engine_judged_by(judge_of_launches().value_or(Judge::llama_server)), shell_word(judge_));
    for (const std::string& margin : tolerance_words_) words += " --tolerance " + shell_word(margin);
    if (refusal_exit_) words += fmt::format(" --refusal-exit {}", *refusal_exit_);
    if (timeout_) words += fmt::format(" --timeout {}", std::chrono::duration<double>(*timeout_).count());
    if (wants_all_laws_) words += " --all-laws";
    if (is_lasting_) words += " --lasting";
    if (rehearses_) words += " --rehearse";
    if (is_strict_) words += " --strict";
    if (command_) words += " --";
    return words + without_secrets(invocation().command);
}

}  // namespace loadproof::cli
