#include "cli/flags/gpu_flags.hpp"

#include "core/size_text.hpp"
#include "core/text.hpp"
#include "rehearse/rehearsal.hpp"
#include "verify/real_gpus.hpp"

namespace loadproof::cli {

std::expected<std::vector<ledger::Gpu>, Stop> GpuFlags::stated_or_real() const {
    const auto stated = stated_.gpus();
    if (!stated) return usage_error(stated.error());
    std::vector<Card> cards;
    std::ranges::transform(*stated, std::back_inserter(cards), &ReservedCard::card);
    if (!cards.empty()) return rehearse::virtual_gpus(cards, stated_.reserve);
    const auto real = gpu::survey_real_gpus();
    if (!real) return usage_error("name the GPUs with --gpu or --device-memory, since " + real.error().message);
    return within(real->gpus);
}

std::vector<std::string> GpuFlags::words() const {
    std::vector<std::string> words;
    const auto add = [&words](const char* flag, const std::string& value) { words.insert(words.end(), {flag, value}); };
    if (stated_.names) add("--gpu", *stated_.names);
    if (stated_.sizes) add("--device-memory", *stated_.sizes);
    if (const auto& capability = stated_.capability)
        add("--compute-capability", fmt::format("{}.{}", capability->major, capability->minor));
    if (stated_.reserve) add("--reserve", as_typed(*stated_.reserve));
    if (stated_.is_unified) words.emplace_back("--unified");
    return words;
}

std::expected<std::vector<ledger::Gpu>, Stop> GpuFlags::within(std::vector<ledger::Gpu> real) const {
    const auto stated = stated_.gpus();
    if (!stated) return usage_error(stated.error());
    if (stated->size() > real.size()) return usage_error("this machine has only " + counted(real.size(), "GPU"));
    if (!stated->empty()) real.resize(stated->size());
    for (std::size_t number = 0; number < real.size(); ++number) {
        ledger::Gpu& gpu = real[number];
        if (!stated->empty()) gpu.card.memory = std::min(gpu.card.memory, (*stated)[number].card.memory);
        gpu.card.is_integrated = gpu.card.is_integrated || stated_.is_unified;
        gpu = {in_use(gpu.card, gpu.reserve, stated_.reserve), gpu.uuid};
    }
    return real;
}

}  // namespace loadproof::cli
