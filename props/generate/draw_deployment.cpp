// Each flag is mostly at its default, as in real launches, and then anything that people use.
#include <numeric>

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "case/outline.hpp"
#include "case/separated.hpp"
#include "generate/generators.hpp"
#include "oracle/truth.hpp"

namespace loadproof::cases {
namespace {

using Choices = std::initializer_list<std::string_view>;
using At = Draw::At;

class DeploymentDraw {
public:
    DeploymentDraw(Draw& draw, const Recipe& recipe, Case& example)
        : draw_(&draw), example_(&example), is_judged_(recipe.is_rehearsed), deployment_{.engine = recipe.engine} {}

    Deployment deployment() && {
        if (deployment_.engine == "llama.cpp") add_llama_cpp();
        if (deployment_.engine == "vllm") add_vllm();
        if (deployment_.engine == "banks") add_banks();
        return std::move(deployment_);
    }

private:
    void add(std::string_view flag, const auto& value) {
        deployment_.flags.push_back(fmt::format("{}={}", flag, value));
    }

    void sometimes(std::uint64_t odds, std::string_view flag, Choices values, At at = At::current()) {
        if (draw_->below(odds, at, 2) == odds - 1) add(flag, draw_->one_of(values, at));
    }

    void sometimes(std::uint64_t odds, std::string_view flag, At at = At::current()) {
        if (draw_->one_in(odds, at)) deployment_.flags.emplace_back(flag);
    }

    void machine_sometimes(std::uint64_t odds, std::string_view flag, Choices values, At at = At::current()) {
        if (draw_->below(odds, at, 2) == odds - 1)
            deployment_.machine.push_back(fmt::format("{}={}", flag, draw_->one_of(values, at)));
    }

    [[nodiscard]] std::uint64_t layers() const { return example_->decoder ? example_->decoder->blocks.size() : 32; }

    // Sizes are drawn around the model's own, where verdicts turn.
    void add_machine(std::uint64_t gpus, bool are_alike, std::uint64_t beside_the_model) {
        const Choices of_vllm{"h100", "a100", "rtx4090", "rtx5090", "b200"};
        const Choices of_any{"rtx3090", "rtx3060", "rtx4090", "rtx5090", "t4", "a100", "h100", "b200"};
        const auto weights = static_cast<std::uint64_t>(example_->decoder ? bulk_bytes(*example_) / 4 : Wide{1} << 33U);
        std::vector<std::string_view> cards;
        std::vector<std::uint64_t> sizes;
        while (cards.size() < gpus) {
            cards.push_back(are_alike && !cards.empty() ? cards.front() : draw_->one_of(are_alike ? of_vllm : of_any));
            sizes.push_back((weights / gpus / 8 * draw_->up_to(64)) + (beside_the_model / 4 * draw_->between(1, 8)));
        }
        if (gpus == 1 && !is_judged_ && draw_->one_in(8)) cards = {"gb10"};
        deployment_.machine = {fmt::format("--gpu={}", separated(cards, ","))};
        if (!(is_judged_ && are_alike) && !draw_->one_in(4))
            deployment_.machine.push_back(fmt::format("--device-memory={}", separated(sizes, ",")));
        if (is_judged_) {
            deployment_.machine.emplace_back("--host-memory=8TiB");
            return;
        }
        if (!draw_->one_in(12))
            machine_sometimes(1, "--host-memory", {"512GiB", "512GiB", "64GiB", "16GiB", "8GiB", "4GiB"});
        machine_sometimes(6, "--reserve", {"0", "300MiB", "2GiB"});
        machine_sometimes(8, "--host-reserve", {"0", "6GiB"});
        machine_sometimes(12, "--limit", {"4GiB", "20GiB"});
        if (!draw_->one_in(6)) return;
        const bool is_windows = deployment_.engine != "vllm" && !draw_->one_in(3);
        deployment_.machine.emplace_back(is_windows ? "--os=windows" : "--os=wsl");
        if (is_windows) machine_sometimes(3, "--commit-limit", {"4GiB", "12GiB", "40GiB", "1TiB"});
    }

    void add_context_and_cache(Choices types) {
        const std::uint64_t kind = is_judged_ ? 0 : draw_->below(8);
        if (kind >= 6) {
            sometimes(1, "--sequence-context", {"2048", "8192", "1000"});
            sometimes(1, "--parallel", {"auto", "auto", "3"});
        } else {
            const Choices ordinary{"4096", "2048", "4096", "6000", "8192", "8192", "16384", "32768"};
            const Choices lengthy{"65536", "100000", "131072", "262144"};
            const Choices usual = deployment_.engine == "llama.cpp" && draw_->one_in(8) ? lengthy : ordinary;
            sometimes(1, "--context", kind == 5 ? Choices{"max"} : (kind == 4 ? Choices{"0", "256k", "300"} : usual));
            sometimes(4, "--parallel", {"1", "2", "3", "8"});
        }
        sometimes(8, "--kv-unified");
        sometimes(8, "--swa-full");
        sometimes(3, "--ubatch-size", {"128", "1024", "2048", "4096"});
        if (!draw_->one_in(4)) return;
        const std::string_view type = draw_->one_of(types);
        add("--cache-type-k", type);
        if (!draw_->one_in(5)) add("--cache-type-v", type);
    }

    void add_llama_cpp() {
        const auto all_gpus = draw_->one_of<std::uint64_t>({1, 1, 1, 1, 2, 2, 3, 4, 8});
        add_machine(all_gpus, false, std::uint64_t{2} << 30U);
        const std::vector<std::uint64_t> used = add_devices(all_gpus);
        const std::uint64_t gpus = used.size();
        add_context_and_cache({"q8_0", "q8_0", "q4_0", "bf16", "f8_e4m3"});
        sometimes(2, "--batch-size", {"4096", "4096", "512"});
        sometimes(6, "--flash-attn", {"off"});
        // The CPU really works on the layers that a judged launch leaves with it, so those are few.
        const std::uint64_t placement = draw_->below(8);
        if (placement == 4) add("--gpu-layers", layers() - draw_->below(std::min(layers(), is_judged_ ? 5 : layers())));
        if (placement == 5) add("--n-cpu-moe", draw_->up_to(layers()));
        if (placement >= 6) deployment_.flags.emplace_back("--fit");
        if (placement >= 6) sometimes(3, "--fit-target", {"1024", "300", "1536,512"});
        if (placement == 2 || (placement == 5 && draw_->one_in(4))) add_overrides(used);
        if (placement == 1) sometimes(3, "--no-kv-offload");
        sometimes(8, "--load-mode", {"none", "none", "mlock", "mmap+mlock", "dio"});
        sometimes(10, "--context-shift");
        if (placement == 3 && !is_judged_)
            sometimes(1, draw_->one_of({"--gpu-layers", "--n-cpu-moe"}), {"auto", "all", "0"});
        if (gpus > 1 && draw_->one_in(3)) {
            std::vector<std::uint64_t> shares(gpus);
            for (std::uint64_t& share : shares) share = draw_->between(1, 5);
            add("--tensor-split", draw_->one_in(4) ? "auto" : separated(shares, ","));
        }
        sometimes(is_judged_ ? 2 : 8, "--cache-ram", {"0", "100", "20000"});
        // A rehearsal takes a turn for each checkpoint.
        if (is_judged_ && !draw_->one_in(16)) sometimes(1, "--ctx-checkpoints", {"2", "0", "3"});
        if (!is_judged_) sometimes(8, "--ctx-checkpoints", {"0", "2", "64"});
        if (!example_->decoder) return;
        add_drafting(all_gpus);
        if (!example_->damage && draw_->one_in(12)) add_projector(all_gpus);
    }

    // Gives the GPUs that get layers.
    std::vector<std::uint64_t> add_devices(std::uint64_t gpus) {
        std::vector<std::uint64_t> used(gpus);
        std::iota(used.begin(), used.end(), 0);
        if (gpus > 1 && draw_->one_in(5)) {
            std::ranges::rotate(used, used.begin() + static_cast<std::ptrdiff_t>(draw_->below(gpus)));
            used.resize(draw_->between(1, gpus));
            add("--device", fmt::format("CUDA{}", separated(used, ",CUDA")));
        }
        if (used.size() == 1 || !draw_->one_in(8)) return used;
        const std::uint64_t main = draw_->below(used.size());
        add("--split-mode", "none");
        add("--main-gpu", main);
        return {used[main]};
    }

    // As people post them: some layers' MLPs go to a GPU, and some kind of matrix goes to the host.
    void add_overrides(const std::vector<std::uint64_t>& gpus) {
        if (draw_->one_in(6))
            return draw_->one_in(2) ? sometimes(1, "--cpu-moe") : add("--n-cpu-ffn", draw_->between(1, 4));
        const Choices some_layers{R"(blk\.[0-2]\.)", R"(blk\.(3|5)\.)", R"(\.[0-9]*[13579]\.)"};
        if (draw_->one_in(gpus.size() > 1 ? 2 : 6)) {
            const std::string_view layers = draw_->one_of(some_layers);
            const std::string_view tensors = draw_->one_of({"ffn_.*", "ffn_.*_exps", "ffn_(up|gate)"});
            add("--override-tensor", fmt::format("{}{}=CUDA{}", layers, tensors, gpus[draw_->below(gpus.size())]));
        }
        sometimes(1, "--override-tensor",
                  {"exps=CPU", ".ffn_.*_exps.=CPU", ".ffn_(up|down)_exps.=CPU", "ffn_down_exps=CPU",
                   R"(blk\.[1-3]\.ffn_.*=CPU)", R"(\.[0-9]*[02468]\.ffn_.*_exps=CPU)", R"(blk\.[2-5]\.ffn_up=CPU)"});
    }

    void add_drafting(std::uint64_t gpus) {
        const Decoder& decoder = *example_->decoder;
        const bool has_mtp = decoder.tail > 0 && outline_of(decoder.architecture)->has(mtp_blocks) && !draw_->one_in(3);
        const bool has_a_file = example_->request.cache->with_draft = draw_->one_in(has_mtp ? 4 : 16);
        if (!has_mtp && !has_a_file) return sometimes(16, "--spec-type", {"ngram-mod", "ngram-simple"});
        if (has_mtp) add("--spec-type", draw_->one_in(6) ? "ngram-mod,draft-mtp" : "draft-mtp");
        sometimes(2, "--spec-draft-n-max", {"1", "8"});
        sometimes(8, "--spec-draft-n-ubatch", {"128"});
        if (draw_->one_in(3)) {
            const std::string_view type = draw_->one_of({"q8_0", "q4_0"});
            add("--cache-type-k-draft", type);
            add("--cache-type-v-draft", type);
        }
        if (has_a_file && draw_->one_in(3)) add("--device-draft", fmt::format("CUDA{}", draw_->below(gpus)));
        if (has_a_file && !has_mtp) sometimes(4, "--gpu-layers-draft", {"2", "99"});
    }

    void add_projector(std::uint64_t gpus) {
        auto& model = std::get<GgufModel>(example_->model);
        example_->request.with_companion = model.projector_beside = true;
        if (!is_judged_ && draw_->one_in(4)) return;
        model.tower = draw_->one_of({Tower::qwen3, Tower::gemma3, Tower::gemma4, Tower::qwen2_5, Tower::pixtral});
        // The CPU really encodes an image, so that one is small.
        if (model.tower != Tower::gemma3 && draw_->one_in(8)) {
            deployment_.flags.emplace_back("--no-mmproj-offload");
            return add("--image-max-tokens", 81);
        }
        sometimes(2, "--image-max-tokens", {"256", "1024", "2000"});
        if (draw_->one_in(4)) add("--mmproj-device", fmt::format("CUDA{}", draw_->below(gpus)));
    }

    void add_vllm() {
        add_machine(1, true, std::uint64_t{8} << 30U);
        sometimes(2, "--tensor-parallel-size",
                  is_judged_ ? Choices{"2", "4", "8", "2", "4", "8", "3"} : Choices{"2", "4", "8", "auto"});
        sometimes(5, "--pipeline-parallel-size", {"2", "2", "3"});
        sometimes(6, "--data-parallel-size", {"2"});
        if (example_->stored_experts() != nullptr) sometimes(3, "--enable-expert-parallel");
        if (!draw_->one_in(5)) sometimes(1, "--max-model-len", {"4096", "-1", "-1", "32768", "1000", "12345"});
        sometimes(4, "--max-num-batched-tokens", {"1024", "2048", "4000", "32768"});
        sometimes(5, "--max-num-seqs", {"1", "8", "64", "1024"});
        sometimes(3, "--kv-cache-dtype", {"fp8"});
        sometimes(5, "--dtype", {"float16", "bfloat16"});
        sometimes(6, "--block-size", {"16", "32", "64", "128"});
        sometimes(5, "--no-enable-prefix-caching");
        sometimes(8, "--disable-hybrid-kv-cache-manager");
        sometimes(4, "--language-model-only");
        sometimes(6, "--enforce-eager");
        sometimes(10, "--attention-backend", {"TRITON_ATTN", "FLASHINFER"});
        if (!is_judged_) sometimes(4, "--gpu-memory-utilization", {"0.8", "0.5", "0.95", "1"});
        if (is_judged_ || draw_->one_in(4))
            add("--kv-cache-memory-bytes", (std::uint64_t{1} << 20U) * (127 + draw_->up_to(12'000)));
    }

    // The budget is some part of the banks, and a little of it is left over.
    void add_judged_banks() {
        deployment_.machine = {"--gpu=rtx4090", "--host-memory=8TiB"};
        add("--experts", "host");
        add("--layout", "compact");
        if (draw_->one_in(3)) return;
        const auto banks = static_cast<std::uint64_t>(true_banks(*example_).payload_bytes);
        add("--pin-budget", banks / 64 * draw_->between(24, 72));
    }

    void add_banks() {
        if (is_judged_) return add_judged_banks();
        add_machine(1, false, std::uint64_t{3} << 30U);
        if (draw_->one_in(10)) deployment_.machine = {"--device=none", "--host-memory=24GiB"};
        if (!draw_->one_in(6)) add_context_and_cache({"q8_0", "q4_0", "bf16"});
        sometimes(4, "--experts", {"host", "auto"});
        sometimes(4, "--pin-budget", {"1GiB", "8GiB", "0"});
        sometimes(5, "--slots", {"0", "8", "1000"});
        sometimes(5, "--staging-slots", {"4"});
    }

    Draw* draw_;
    Case* example_;
    bool is_judged_;
    Deployment deployment_;
};

}  // namespace

void add_deployment(Draw& draw, const Recipe& recipe, Case& example) {
    if (example.decoder) example.request.cache = CacheRequest();
    example.deployment = DeploymentDraw(draw, recipe, example).deployment();
}

}  // namespace loadproof::cases
