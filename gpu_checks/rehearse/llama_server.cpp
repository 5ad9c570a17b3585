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

// Enough for a draft to be made and checked, and for the steps that decode to be taken.
constexpr std::uint64_t generated_tokens = 6;

Json request_for(const Json& prompts, std::uint64_t generated) {
    return {{"prompt", prompts.size() == 1 ? prompts.front() : prompts},
            {"n_predict", generated},
            {"ignore_eos", true},
            {"temperature", 0},
            {"response_fields", Json::array({"stop", "index", "tokens_evaluated", "tokens_predicted"})}};
}

class LlamaServer final : public Server {
public:
    LlamaServer(const ServerFlags& flags, unsigned port, std::string key)
        : port_(port),
          prefix_(flags.value("--api-prefix", "LLAMA_ARG_API_PREFIX")),
          key_(std::move(key)),
          stated_context_(parse_digits(flags.value("-c --ctx-size", "LLAMA_ARG_CTX_SIZE")).value_or(0)),
          checkpoints_(
              parse_digits(flags.value("-ctxcp --ctx-checkpoints --swa-checkpoints", "LLAMA_ARG_CTX_CHECKPOINTS"))
                  .value_or(32)),
          shares_one_cache_(!parse_digits(flags.value("-np --parallel", "LLAMA_ARG_N_PARALLEL")) ||
                            flags.has("-kvu --kv-unified") ||
                            has_word("1 true on enabled", flags.value("", "LLAMA_ARG_KV_UNIFIED"))),
          shifts_(flags.has("--context-shift")),
          encodes_on_a_gpu_(!flags.has("--no-mmproj-offload") &&
                            flags.value("-mmdev --mmproj-device", "MTMD_BACKEND_DEVICE") != "none") {}

    void fill(Filling& filling, const std::stop_token& stop) const override {
        const LoopbackClient client(port_, key_, stop);
        client.wait_for(prefix_ + "/health");
        const Json properties = client.ask(prefix_ + "/props");
        const auto slots = properties.at("total_slots").get<std::uint64_t>();
        const std::vector<std::uint64_t> lengths =
            lengths_that_fill(properties.at("default_generation_settings").at("n_ctx"), slots);
        if (lengths.empty()) throw std::runtime_error("it has no context of its own, as a router has none");
        filling.context = std::reduce(lengths.begin(), lengths.end());
        const Json modalities = properties.value("modalities", Json::object());
        if (modalities.value("vision", false)) show_images_to(client, properties, filling);
        fill_the_context(client, lengths, filling);
        chat_in_every_slot(client, slots, std::min(lengths.front(), filling.context / slots), filling);
        if (modalities.value("audio", false))
            throw std::runtime_error("its projector takes sound too, and a rehearsal has none to give it");
    }

private:
    // The tokens that are generated take each sequence's last places. One that may shift its context goes on past them.
    void fill_the_context(const LoopbackClient& client, const std::vector<std::uint64_t>& lengths,
                          Filling& filling) const {
        const std::uint64_t generated = std::min(generated_tokens, std::ranges::min(lengths) - 1);
        Json prompts;
        for (const std::uint64_t length : lengths) prompts.emplace_back(length - generated, Json(any_token));
        Json request = request_for(
            prompts, shifts_ && lengths.size() * lengths.front() == filling.context ? generated + 2 : generated);
        request.update({{"cache_prompt", false}, {"stream", true}, {"return_progress", true}});
        if (lengths.size() == 1) request["id_slot"] = 0;  // An image that is left in another slot would keep its cells.
        std::vector<std::uint64_t> filled(lengths.size());
        client.follow(prefix_ + "/completion", request, [&](const Json& event) {
            if (event.contains("error")) throw std::runtime_error(event.at("error").dump());
            const auto index = event.value("index", std::size_t{0});
            if (event.contains("prompt_progress")) event.at("prompt_progress").at("processed").get_to(filled.at(index));
            if (event.value("stop", false))
                filled.at(index) = event.at("tokens_evaluated").get<std::uint64_t>() + generated;
            filling.tokens = std::reduce(filled.begin(), filled.end());
        });
        if (filling.tokens < filling.context) throw std::runtime_error("its reply ended early");
    }

    // Each turn leaves a checkpoint on the host, which is whole once the chat is longer than a sliding window. The CPU
    // really works on a turn's last tokens, and some builds really write to their checkpoints, so a chat that no
    // verdict hangs on is cut short.
    void chat_in_every_slot(const LoopbackClient& client, std::uint64_t slots, std::uint64_t room,
                            Filling& filling) const {
        constexpr std::uint64_t usual_windows = 4096;  // Few models have a longer one.
        // With fewer than 32, no GPU would help with the host's weights.
        constexpr std::uint64_t tokens_in_a_turn = 40;
        if (room < 2 * tokens_in_a_turn) return;
        const std::uint64_t turns = std::clamp<std::uint64_t>(
            std::min(checkpoints_, filling.most_turns.value_or(checkpoints_)), 1, room / 2 / tokens_in_a_turn);
        const std::uint64_t start =
            std::min(checkpoints_ > 0 ? usual_windows : 0, room - ((turns + 1) * tokens_in_a_turn)) + tokens_in_a_turn;
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
        for (bool is_last = false; !is_last; ++filling.turns) {
            const bool is_costly = filling.is_near_its_limit || std::chrono::steady_clock::now() > deadline;
            is_last = filling.turns + 1 == turns || (is_costly && filling.may_cut_the_chat_short);
            Json prompts;
            for (std::uint64_t slot = 0; slot < slots; ++slot)
                prompts.emplace_back(start + (filling.turns * tokens_in_a_turn), Json(any_token + 1 + slot));
            std::ignore = client.ask(prefix_ + "/completion", request_for(prompts, is_last ? generated_tokens : 1));
        }
    }

    // Some projectors encode several small images together, which can take more than the largest one does.
    void show_images_to(const LoopbackClient& client, const Json& properties, Filling& filling) const {
        const auto send = [&](const std::string& image, std::size_t copies) {
            std::string text = "a";
            for (std::size_t copy = 0; copy < copies; ++copy)
                text += fmt::format(" {} a", properties.value("media_marker", "<__media__>"));
            const Json prompt{{"prompt_string", text}, {"multimodal_data", Json(copies, image)}};
            Json request = request_for(Json::array({prompt}), 1);
            request["id_slot"] = 0;
            std::ignore = client.ask(prefix_ + "/completion", request);
        };
        show_an_image(filling, [&send](const std::string& image) { send(image, 1); });
        constexpr std::size_t copies = 12;
        try {
            if (encodes_on_a_gpu_) send(black_image(432), copies);
        } catch (const std::runtime_error& error) {
            if (!std::string_view(error.what()).contains("exceed")) throw;
        }
    }

    // A slot takes no more than the trained context, so even a shared cache may need several.
    [[nodiscard]] std::vector<std::uint64_t> lengths_that_fill(std::uint64_t of_a_slot, std::uint64_t slots) const {
        std::uint64_t unfilled = shares_one_cache_ ? std::max(of_a_slot, stated_context_) : of_a_slot * slots;
        std::vector<std::uint64_t> lengths;
        while (lengths.size() < slots && std::min(of_a_slot, unfilled) > 1)
            unfilled -= lengths.emplace_back(std::min(of_a_slot, unfilled));
        return lengths;
    }

    unsigned port_;
    std::string prefix_;
    std::string key_;
    std::uint64_t stated_context_;
    std::uint64_t checkpoints_;
    bool shares_one_cache_;
    bool shifts_;
    bool encodes_on_a_gpu_;
};

}  // namespace

std::unique_ptr<Server> as_llama_server(subjects::Program& program) {
    if (word_naming(program.command, "llama-server") == program.command.end()) return nullptr;
    const ServerFlags flags(program.command);
    const std::string key = flags.value("--api-key --api-key-file", "LLAMA_API_KEY").empty() ? "" : "rehearsal";
    if (!key.empty()) program.command.insert(program.command.end(), {"--api-key", key});

    // The last of a flag is the one that counts.
    const unsigned port = free_loopback_port();
    program.command.insert(program.command.end(), {"--host", "127.0.0.1", "--port", std::to_string(port)});
    return std::make_unique<LlamaServer>(flags, port, key);
}

std::unique_ptr<Server> llama_server_in(const Listener& listener) {
    if (word_naming(listener.words, "llama-server") == listener.words.end()) return nullptr;
    const ServerFlags flags(listener.words);
    const std::string keys = flags.value("--api-key", "LLAMA_API_KEY");
    return std::make_unique<LlamaServer>(flags, listener.port, keys.substr(0, keys.find(',')));
}

}  // namespace loadproof::rehearse
