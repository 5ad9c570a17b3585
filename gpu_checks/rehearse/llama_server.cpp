#include <numeric>

#include "core/text.hpp"
#include "rehearse/loopback_client.hpp"
#include "rehearse/server.hpp"

namespace loadproof::rehearse {
namespace {

class ServerFlags {
public:
    explicit ServerFlags(const std::vector<std::string>& command)
        : wrapper_(command.begin(), word_naming(command, "llama-server")),
          words_(command.begin() + std::ssize(wrapper_) + 1, command.end()) {}

    [[nodiscard]] bool has(std::string_view spellings) const {
        return std::ranges::any_of(words_, [spellings](const std::string& word) { return has_word(spellings, word); });
    }

    // A flag wins over its variable, and a later flag over an earlier.
    [[nodiscard]] std::string value(std::string_view spellings, const char* variable) const {
        const char* inherited = std::getenv(variable);
        std::string found = inherited == nullptr ? "" : inherited;
        for (const std::string& word : wrapper_) {
            if (word.starts_with(std::string(variable) + '=')) found = word.substr(word.find('=') + 1);
        }
        for (std::size_t i = 1; i < words_.size(); ++i) {
            if (has_word(spellings, words_[i - 1])) found = words_[i];
        }
        return found;
    }

private:
    std::vector<std::string> wrapper_;  // Such as `env NAME=VALUE`.
    std::vector<std::string> words_;
};

class LlamaServer final : public Server {
public:
    explicit LlamaServer(subjects::Program& program) {
        const ServerFlags flags(program.command);
        const bool has_stated_slots = parse_digits(flags.value("-np --parallel", "LLAMA_ARG_N_PARALLEL")).has_value();
        shares_one_cache_ = !has_stated_slots || flags.has("-kvu --kv-unified") ||
                            has_word("1 true on enabled", flags.value("", "LLAMA_ARG_KV_UNIFIED"));
        prefix_ = flags.value("--api-prefix", "LLAMA_ARG_API_PREFIX");
        stated_context_ = parse_digits(flags.value("-c --ctx-size", "LLAMA_ARG_CTX_SIZE")).value_or(0);
        if (!flags.value("--api-key --api-key-file", "LLAMA_API_KEY").empty()) {
            key_ = "rehearsal";
            program.command.insert(program.command.end(), {"--api-key", key_});
        }

        // The last of a flag is the one that counts.
        program.command.insert(program.command.end(), {"--host", "127.0.0.1", "--port", std::to_string(port_)});
    }

    void fill(Filling& filling, const std::stop_token& stop) const override {
        using Json = LoopbackClient::Json;
        const LoopbackClient client(port_, key_, stop);
        client.wait_for(prefix_ + "/health");
        const Json properties = client.ask(prefix_ + "/props");
        const std::vector<std::uint64_t> lengths =
            lengths_that_fill(properties.at("default_generation_settings").at("n_ctx"), properties.at("total_slots"));
        if (lengths.empty()) throw std::runtime_error("it has no context of its own, as a router has none");
        filling.context = std::reduce(lengths.begin(), lengths.end());
        const Json modalities = properties.value("modalities", Json::object());
        if (modalities.value("vision", false)) show_an_image_to(client, properties, filling);

        // The one token that is generated takes each sequence's last place.
        constexpr int any_token = 3;
        Json prompts;
        for (const std::uint64_t length : lengths) prompts.emplace_back(length - 1, Json(any_token));
        const Json request{{"prompt", prompts.size() == 1 ? prompts.front() : prompts},
                           {"n_predict", 1},
                           {"temperature", 0},
                           {"cache_prompt", false},
                           {"stream", true},
                           {"return_progress", true},
                           {"response_fields", Json::array({"stop", "index", "tokens_evaluated"})}};
        std::vector<std::uint64_t> filled(lengths.size());
        client.follow(prefix_ + "/completion", request, [&](const Json& event) {
            if (event.contains("error")) throw std::runtime_error(event.at("error").dump());
            std::uint64_t& of_this_prompt = filled.at(event.value("index", std::size_t{0}));
            if (event.contains("prompt_progress")) event.at("prompt_progress").at("processed").get_to(of_this_prompt);
            if (event.value("stop", false)) of_this_prompt = event.at("tokens_evaluated").get<std::uint64_t>() + 1;
            filling.tokens = std::reduce(filled.begin(), filled.end());
        });
        if (filling.tokens < filling.context) throw std::runtime_error("its reply ended early");
        if (modalities.value("audio", false))
            throw std::runtime_error("its projector takes sound too, and a rehearsal has none to give it");
    }

private:
    void show_an_image_to(const LoopbackClient& client, const LoopbackClient::Json& properties,
                          Filling& filling) const {
        using Json = LoopbackClient::Json;
        const std::string text = fmt::format("a {} a", properties.value("media_marker", "<__media__>"));
        show_an_image(filling, [&](const std::string& image) {
            const Json request{{"prompt", {{"prompt_string", text}, {"multimodal_data", Json::array({image})}}},
                               {"n_predict", 1},
                               {"temperature", 0},
                               {"response_fields", Json::array({"stop"})}};
            std::ignore = client.ask(prefix_ + "/completion", request);
        });
    }

    // A slot takes no more than the trained context, so even a shared cache may need several.
    [[nodiscard]] std::vector<std::uint64_t> lengths_that_fill(std::uint64_t of_a_slot, std::uint64_t slots) const {
        std::uint64_t unfilled = shares_one_cache_ ? std::max(of_a_slot, stated_context_) : of_a_slot * slots;
        std::vector<std::uint64_t> lengths;
        while (lengths.size() < slots && std::min(of_a_slot, unfilled) > 1)
            unfilled -= lengths.emplace_back(std::min(of_a_slot, unfilled));
        return lengths;
    }

    unsigned port_ = free_loopback_port();
    std::string prefix_;
    std::string key_;
    std::uint64_t stated_context_ = 0;
    bool shares_one_cache_ = true;
};

}  // namespace

std::unique_ptr<Server> as_llama_server(subjects::Program& program) {
    if (word_naming(program.command, "llama-server") == program.command.end()) return nullptr;
    return std::make_unique<LlamaServer>(program);
}

}  // namespace loadproof::rehearse
