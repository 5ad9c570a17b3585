// Machines that were written down apart from the generator, after public reports. They are not in the repository.
#include <fstream>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "rehearse/machine/virtual_host.hpp"
#include "rehearse/rehearsal.hpp"

namespace loadproof::rehearse {
namespace {

using nlohmann::json;

ledger::Gpu gpu_described_by(const json& whole, std::size_t place) {
    const json& own = whole.contains("mig") ? whole["mig"][0] : whole;
    const auto bytes = [](const json& count) { return Bytes::of(count.get<std::uint64_t>()).value(); };
    ledger::Gpu gpu{{.card = card_with(bytes(own["total_bytes"]))}};
    gpu.card.is_integrated = whole.value("integrated", false);
    gpu.reserve = gpu.of_neighbours = gpu.card.memory.minus_or_zero(bytes(own["free_bytes"]));
    gpu.parent_memory = whole.contains("mig") ? bytes(whole["total_bytes"]) : 0_B;
    gpu.uuid = {0,    0,    0,    static_cast<unsigned char>(whole.contains("mig") ? 9 : place + 1),
                0x11, 0x11, 0x22, 0x22,
                0x33, 0x33, 0x44, 0x44,
                0x44, 0x44, 0x44, 0x44};
    return gpu;
}

json reading_on(const json& machine) {
    std::vector<ledger::Gpu> gpus;
    for (const json& gpu : machine["gpus"]) gpus.push_back(gpu_described_by(gpu, gpus.size()));
    ledger::LedgerServer books({gpus, ledger::Role::decides}, 1);
    cases::Image files;
    for (const auto& [path, text] : machine["files"].items()) files.add(path.substr(1), cases::Node::with_text(text));

    subjects::Program program{
        {std::filesystem::read_symlink("/proc/self/exe").replace_filename("loadproof"), "machine", "--json"},
        machine["environment"].get<std::map<std::string, std::string>>()};
    Libraries::find().value().stand_in_for_cuda(program, books.socket_name());
    const VirtualHost host(files, program);
    const Ending ending = supervise(program, nullptr, books, {.memory = 4_GiB}, {});
    return json::parse(ending.said.last_lines).at("machine");
}

void expect_within(const json& right, std::uint64_t read) {
    EXPECT_GE(read, right["at_least"].get<std::uint64_t>());
    EXPECT_LE(read, right["at_most"].get<std::uint64_t>());
}

TEST(PublishedMachines, AreReadRightly) {
    const char* real_files = std::getenv("LOADPROOF_REAL_FILES");
    std::ifstream file(std::string(real_files != nullptr ? real_files : "") + "/../facts/machines.json");
    if (!file) GTEST_SKIP() << "there is no facts/machines.json beside LOADPROOF_REAL_FILES";
    const json machines = json::parse(file).at("machines");
    ASSERT_GE(machines.size(), 15);
    for (const json& machine : machines) {
        SCOPED_TRACE(machine["name"].get<std::string>());
        const json read = reading_on(machine);
        const json& right = machine["right"];
        expect_within(right["host_free_bytes"], read["host"]["free_bytes"]);
        ASSERT_EQ(read["devices"].size(), right["device_free_bytes"].size());
        expect_within(right["device_free_bytes"][0], read["devices"][0]["free_bytes"]);
        EXPECT_EQ(read["unified"], right["one_pool"]);
        EXPECT_EQ(read["os"] == "wsl", right.contains("pinned_bytes"));
    }
}

}  // namespace
}  // namespace loadproof::rehearse
