#include <fstream>

#include "rehearse/loopback_client.hpp"
#include "rehearse/server.hpp"

namespace loadproof::rehearse {
namespace {

// A store as `ollama pull` leaves it. Digests are checked only as they are downloaded, so these are made up.
void write_store(const std::filesystem::path& store, const Twin& twin) {
    namespace fs = std::filesystem;
    using Json = LoopbackClient::Json;
    const fs::path manifests = store / "manifests/registry.ollama.ai/library/rehearsal";
    fs::create_directories(manifests);
    fs::create_directories(store / "blobs");
    const auto blob = [&store](char digit) { return store / "blobs" / ("sha256-" + std::string(64, digit)); };
    const auto layer = [&blob](std::string_view type, char digit) {
        return Json{
            {"mediaType", type}, {"digest", "sha256:" + std::string(64, digit)}, {"size", fs::file_size(blob(digit))}};
    };

    fs::create_symlink(twin.path, blob('1'));
    std::ofstream(blob('2')) << Json{{"model_format", "gguf"}};
    std::ofstream(manifests / "latest") << Json{
        {"schemaVersion", 2},
        {"mediaType", "application/vnd.docker.distribution.manifest.v2+json"},
        {"config", layer("application/vnd.docker.container.image.v1+json", '2')},
        {"layers", Json::array({layer("application/vnd.ollama.image.model", '1')})}};
}

class Ollama final : public Server {
public:
    Ollama(subjects::Program& program, const Twin& twin, const std::filesystem::path& home) {
        write_store(home / "models", twin);
        program.variables["HOME"] = home;
        program.variables["OLLAMA_MODELS"] = home / "models";
        program.variables["OLLAMA_HOST"] = fmt::format("127.0.0.1:{}", port_);
        program.variables["OLLAMA_NO_CLOUD"] = "1";

        // With `env OLLAMA_MODELS=... ollama serve`, the user's own store would win.
        std::erase_if(program.command, [&program](const std::string& word) {
            return word.contains('=') && program.variables.contains(word.substr(0, word.find('=')));
        });
    }

    // It takes text and reports no progress. So the prompt grows in steps, and each shows how many tokens a word is.
    void fill(Filling& filling, const std::stop_token& stop) const override {
        constexpr std::uint64_t steps = 16;
        const LoopbackClient client(port_, "", stop);
        client.wait_for("/api/version");
        const std::uint64_t of_one_word = tokens_of(client, 1);
        const std::uint64_t per_word = std::max<std::uint64_t>(tokens_of(client, 2) - of_one_word, 1);
        filling.context = client.ask("/api/ps").at("models").at(0).at("context_length").get<std::uint64_t>();

        const std::uint64_t room = filling.context - std::min(filling.context.load(), of_one_word + 1);
        for (std::uint64_t step = 1; step <= steps; ++step)
            filling.tokens = tokens_of(client, 1 + (room * step / steps / per_word)) + 1;
        if (filling.tokens + per_word < filling.context - (filling.context / 100))
            throw std::runtime_error("it counted fewer tokens than it was sent");
    }

private:
    static std::uint64_t tokens_of(const LoopbackClient& client, std::uint64_t words) {
        std::string prompt;
        for (std::uint64_t word = 0; word < words; ++word) prompt += " a";
        const LoopbackClient::Json request{
            {"model", "rehearsal"}, {"prompt", prompt}, {"raw", true},
            {"stream", false},      {"keep_alive", -1}, {"options", {{"num_predict", 1}, {"temperature", 0}}}};
        return client.ask("/api/generate", request).at("prompt_eval_count");
    }

    unsigned port_ = free_loopback_port();
};

}  // namespace

std::expected<std::unique_ptr<Server>, std::string> as_ollama(subjects::Program& program,
                                                              const std::optional<Twin>& twin,
                                                              const std::filesystem::path& scratch) {
    if (!is_ollama_serve(program.command)) return nullptr;
    if (!twin || !twin->is_one_gguf) return std::unexpected("ollama needs a MODEL, which is a GGUF in one file");
    return std::make_unique<Ollama>(program, *twin, scratch / "home");
}

}  // namespace loadproof::rehearse
