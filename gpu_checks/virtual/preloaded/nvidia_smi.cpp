// The forms of nvidia-smi that programs ask about memory with. Like the real one, it only prints what NVML says.
#include <nvml.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <span>
#include <vector>

#include "books.hpp"

namespace loadproof::stand_in {
namespace {

struct Field {
    std::string value;
    std::string unit;  // Only a figure has one.
};

using Fields = std::map<std::string, Field, std::less<>>;

std::string text_from(nvmlReturn_t (*call)(nvmlDevice_t, char*, unsigned), nvmlDevice_t device) {
    std::array<char, 128> text{};
    call(device, text.data(), text.size());
    return text.data();
}

void add_memory(Fields& fields, nvmlDevice_t device) {
    nvmlMemory_v2_t memory{};
    const nvmlReturn_t result = nvmlDeviceGetMemoryInfo_v2(device, &memory);
    const auto in_mebibytes = [result](std::uint64_t bytes) -> Field {
        if (result == NVML_SUCCESS) return {std::to_string(bytes >> 20U), "MiB"};
        return {result == NVML_ERROR_NO_PERMISSION ? "[Insufficient Permissions]" : "[N/A]"};
    };
    fields["memory.total"] = in_mebibytes(memory.total);
    fields["memory.used"] = in_mebibytes(memory.used);
    fields["memory.free"] = in_mebibytes(memory.free);
    fields["memory.reserved"] = in_mebibytes(memory.reserved);
    fields["addressing_mode"] = {result == NVML_ERROR_NOT_SUPPORTED ? "ATS" : "None"};
}

// Null where the card has none.
nvmlDevice_t slice_of(nvmlDevice_t device) {
    nvmlDevice_t slice = nullptr;
    nvmlDeviceGetMigDeviceHandleByIndex(device, 0, &slice);
    return slice;
}

Fields fields_of(nvmlDevice_t device) {
    unsigned number = 0;
    unsigned count = 0;
    int major = 0;
    int minor = 0;
    nvmlPciInfo_t bus{};
    nvmlDeviceGetIndex(device, &number);
    nvmlDeviceGetCount(&count);
    nvmlDeviceGetCudaComputeCapability(device, &major, &minor);
    nvmlDeviceGetPciInfo(device, &bus);
    Fields fields{{"index", {std::to_string(number)}},
                  {"count", {std::to_string(count)}},
                  {"compute_cap", {std::to_string(major) + '.' + std::to_string(minor)}},
                  {"driver_version", {"580.0"}},
                  {"compute_mode", {"Default"}},
                  {"persistence_mode", {"Enabled"}},
                  {"utilization.gpu", {"0", "%"}},
                  {"utilization.memory", {"0", "%"}},
                  {"temperature.gpu", {"30"}}};
    fields["name"] = fields["gpu_name"] = {text_from(nvmlDeviceGetName, device)};
    fields["uuid"] = fields["gpu_uuid"] = {text_from(nvmlDeviceGetUUID, device)};
    fields["pci.bus_id"] = fields["gpu_bus_id"] = {std::data(bus.busId)};
    fields["mig.mode.current"] = fields["mig.mode.pending"] = {slice_of(device) != nullptr ? "Enabled" : "[N/A]"};
    for (const std::string clock : {"memory", "mem", "sm", "graphics"})
        fields["clocks.max." + clock] = fields["clocks.current." + clock] = fields["clocks." + clock] = {"1500", "MHz"};
    add_memory(fields, device);
    return fields;
}

std::vector<std::string> items_of(std::string_view list) {
    std::vector<std::string> items;
    for (const auto item : std::views::split(list, ',')) std::erase(items.emplace_back(item.begin(), item.end()), ' ');
    return items;
}

std::string with_its_unit(const Field& field) {
    return field.unit.empty() ? field.value : field.value + ' ' + field.unit;
}

class Smi {
public:
    explicit Smi(std::span<const std::string> words) {
        for (std::size_t at = 0; at < words.size(); ++at) {
            std::string name = words[at].substr(0, words[at].find('='));
            std::string value = words[at].substr(std::min(name.size() + 1, words[at].size()));
            const bool takes_a_value =
                name == "-i" || name == "-d" || name == "--id" || name == "--format" || name.starts_with("--query-");
            if (takes_a_value && name == words[at] && at + 1 < words.size()) value = words[++at];
            options_[name == "--id" ? "-i" : name] = value;
        }
    }

    // False where the list of GPUs names one that is not there.
    bool choose_gpus() {
        unsigned count = 0;
        nvmlDeviceGetCount(&count);
        std::vector<nvmlDevice_t> all(count);
        for (unsigned gpu = 0; gpu < count; ++gpu) nvmlDeviceGetHandleByIndex(gpu, &all[gpu]);
        const auto list = options_.extract("-i");
        if (!list) gpus_ = all;
        for (const std::string& name : items_of(list ? list.mapped() : "")) {
            const auto found = std::ranges::find_if(all, [&name](nvmlDevice_t device) {
                Fields its = fields_of(device);
                return its["index"].value == name || its["uuid"].value == name || its["pci.bus_id"].value == name;
            });
            if (found == all.end()) return false;
            gpus_.push_back(*found);
        }
        return !gpus_.empty();
    }

    // Null for a form that is not here.
    [[nodiscard]] std::optional<std::string> output() const {
        if (options_.empty()) return summary();
        if (has_just({"-L"}) || has_just({"--list-gpus"})) return list();
        if (has_just({"-q", "-x"}) || has_just({"--query", "--xml-format"})) return xml();
        if (has_just({"-q"}) || (has_just({"-q", "-d"}) && options_.at("-d") == "MEMORY")) return memory_log();
        if (has_just({"--query-gpu", "--format"})) return table(items_of(options_.at("--query-gpu")));
        if (!has_just({"--query-compute-apps", "--format"})) return std::nullopt;
        return options_.at("--format").contains("noheader") ? "" : options_.at("--query-compute-apps") + '\n';
    }

private:
    [[nodiscard]] bool has_just(std::initializer_list<std::string_view> names) const {
        return options_.size() == names.size() &&
               std::ranges::all_of(names, [this](auto name) { return options_.contains(name); });
    }

    [[nodiscard]] std::optional<std::string> table(const std::vector<std::string>& names) const {
        const std::string& format = options_.at("--format");
        if (names.empty() || !format.contains("csv")) return std::nullopt;
        std::string header;
        std::string rows;
        for (nvmlDevice_t device : gpus_) {
            Fields fields = fields_of(device);
            header.clear();
            for (const std::string& name : names) {
                if (!fields.contains(name) && name.contains("mem")) return std::nullopt;
                const auto field = fields.try_emplace(name, Field{"[N/A]"}).first;
                const char* separator = &name == &names.back() ? "\n" : ", ";
                const std::string unit = name.starts_with("memory.") ? "MiB" : field->second.unit;
                header.append(name).append(unit.empty() ? "" : " [" + unit + ']').append(separator);
                rows.append(format.contains("nounits") ? field->second.value : with_its_unit(field->second))
                    .append(separator);
            }
        }
        return format.contains("noheader") ? rows : header + rows;
    }

    [[nodiscard]] std::string list() const {
        std::string text;
        for (nvmlDevice_t device : gpus_) {
            Fields its = fields_of(device);
            text += "GPU " + its["index"].value + ": " + its["name"].value + " (UUID: " + its["uuid"].value + ")\n";
            if (slice_of(device) == nullptr) continue;
            its = fields_of(slice_of(device));
            const std::string profile = its["name"].value.substr(its["name"].value.find(" MIG "));
            text += ' ' + profile + "     Device  0: (UUID: " + its["uuid"].value + ")\n";
        }
        return text;
    }

    [[nodiscard]] std::string summary() const {
        std::string text = "| NVIDIA-SMI 580.0      Driver Version: 580.0      CUDA Version: 13.0 |\n";
        for (nvmlDevice_t device : gpus_) {
            Fields its = fields_of(device);
            const bool is_known = !its["memory.total"].unit.empty();
            text +=
                "|   " + its["index"].value + "  " + its["name"].value + "  |  " + its["pci.bus_id"].value + "  |  ";
            text +=
                is_known ? its["memory.used"].value + "MiB / " + its["memory.total"].value + "MiB" : "Not Supported";
            text += "  |\n";
        }
        return text;
    }

    [[nodiscard]] std::string memory_log() const {
        std::string text = "Attached GPUs : " + std::to_string(gpus_.size()) + '\n';
        for (nvmlDevice_t device : gpus_) {
            Fields its = fields_of(device);
            text += "GPU " + its["pci.bus_id"].value + "\n    Product Name : " + its["name"].value +
                    "\n    FB Memory Usage\n";
            for (const auto& [title, name] :
                 {std::pair("Total", "total"), {"Reserved", "reserved"}, {"Used", "used"}, {"Free", "free"}})
                text.append("        ").append(title).append(" : ").append(memory_figure(its, name)).append("\n");
        }
        return text;
    }

    // Only a table puts what is not a figure in brackets.
    static std::string memory_figure(const Fields& fields, const std::string& name) {
        std::string figure = with_its_unit(fields.at("memory." + name));
        std::erase_if(figure, [](char c) { return c == '[' || c == ']'; });
        return figure;
    }

    static std::string element(const std::string& name, const std::string& content) {
        return '<' + name + '>' + content + "</" + name + ">\n";
    }

    static std::string memory_element(nvmlDevice_t device) {
        const Fields its = fields_of(device);
        std::string content = "\n";
        for (const char* name : {"total", "reserved", "used", "free"})
            content += element(name, memory_figure(its, name));
        return element("fb_memory_usage", content);
    }

    [[nodiscard]] std::string xml() const {
        std::string log = '\n' + element("driver_version", "580.0") + element("cuda_version", "13.0") +
                          element("attached_gpus", std::to_string(gpus_.size()));
        for (nvmlDevice_t device : gpus_) {
            Fields its = fields_of(device);
            log += "<gpu id=\"" + its["pci.bus_id"].value + "\">\n";
            log += element("product_name", its["name"].value) + element("uuid", its["uuid"].value) +
                   element("minor_number", its["index"].value);
            if (slice_of(device) != nullptr)
                log += element("mig_devices",
                               element("mig_device", element("index", "0") + memory_element(slice_of(device))));
            log += memory_element(device) + element("processes", "") + "</gpu>\n";
        }
        return "<?xml version=\"1.0\" ?>\n" + element("nvidia_smi_log", log);
    }

    std::map<std::string, std::string, std::less<>> options_;
    std::vector<nvmlDevice_t> gpus_;
};

int run(const std::vector<std::string>& words) {
    std::string command = "nvidia-smi";
    for (const std::string& word : words) command += ' ' + word;
    Books::prepare();
    note_reading(command);

    // These tell nothing of memory, and callers go on without them where a card has none.
    constexpr int not_supported = 3;
    if (!words.empty() && (words.front() == "topo" || words.front() == "nvlink")) return not_supported;

    Smi smi(words);
    const bool has_gpus = smi.choose_gpus();
    const std::optional<std::string> output = has_gpus ? smi.output() : "No devices were found\n";
    if (!output) report_missing(command);
    if (!output || std::fputs(output->c_str(), stdout) < 0) return 2;
    return has_gpus ? 0 : 6;
}

}  // namespace
}  // namespace loadproof::stand_in

int main(int argc, char** argv) try {
    const std::span words = std::span(argv, static_cast<std::size_t>(argc)).subspan(1);
    return loadproof::stand_in::run({words.begin(), words.end()});
} catch (const std::exception&) {
    return 2;
}
